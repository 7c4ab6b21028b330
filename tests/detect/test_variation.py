"""What a running line does to good cloth, and the faint or lasting faults that must still be told from it."""

import functools

import cv2
import numpy as np
import pytest
from support import HEIGHT, WIDTH, flawed_frame, good_frames

from edge_inspect import InspectError, Inspector, calibrate


def u8(frame):
    return np.clip(np.rint(frame), 0, 255).astype(np.uint8)


@functools.cache
def inspector_for(**fabric):
    return Inspector(calibrate(good_frames(24, **fabric)))


def alarms(inspector, frames):
    return [result for result in map(inspector.inspect, frames) if result.verdict != "good"]


def resampled(frame, rows):
    """As a line-scan camera sees it, when each of its rows falls at one of these."""
    x, y = np.meshgrid(np.arange(frame.shape[1], dtype=np.float32), rows.astype(np.float32))
    return cv2.remap(frame, x, y, cv2.INTER_CUBIC)


def with_line(frame, x, share, width=3):
    frame = frame.astype(float)
    frame[:, x : x + width] *= 1 - share
    return u8(frame)


@pytest.mark.parametrize("weave", ["woven", "twill", "knitted"])
def test_a_line_scan_cameras_speed_changes_within_a_frame(weave):
    rng, frames = np.random.default_rng(0), []
    for frame in good_frames(20, seed=2, weave=weave, height=2 * HEIGHT):
        share = np.clip((np.arange(HEIGHT) - rng.uniform(-0.3, 0.8) * HEIGHT) / 24, 0, 1)
        frames.append(resampled(frame, 4 + np.cumsum(1 + share * rng.uniform(-0.25, 0.35))))
    inspector = inspector_for(weave=weave)
    assert alarms(inspector, frames) == []
    assert len(alarms(inspector, (with_line(frame.T, 150, 0.3, 4).T for frame in frames))) == len(frames)


@pytest.mark.parametrize("radius", [40, 60, 80])
def test_a_hole_that_raises_whole_rows_keeps_one_box(radius):
    (box,) = inspector_for().inspect(cv2.circle(good_frames(1, seed=2)[0], (160, 120), radius, 30, -1)).defects
    assert (box.width, box.height) == pytest.approx((2 * radius, 2 * radius), abs=30)


@pytest.mark.parametrize("weave", ["woven", "twill", "knitted"])
@pytest.mark.parametrize("size", [(1, 3), (1, 4), (4, 1)])
def test_motion_blur_is_not_another_cloth(weave, size):
    inspector = inspector_for(weave=weave)
    assert alarms(inspector, (cv2.blur(frame, size) for frame in good_frames(10, seed=2, weave=weave))) == []
    assert inspector.inspect(cv2.blur(flawed_frame(weave=weave), size)).verdict == "defect"


@pytest.mark.parametrize("degrees", [-3, 1.5, 3])
def test_checks_that_run_askew(degrees):
    shear = np.array([[1, 0, 0], [np.tan(np.radians(degrees)), 1, -30]])
    frames = good_frames(15, seed=2, pattern="checks", height=HEIGHT + 60)
    askew = [cv2.warpAffine(frame, shear, (WIDTH, HEIGHT), flags=cv2.INTER_CUBIC) for frame in frames]
    inspector = inspector_for(pattern="checks")
    assert alarms(inspector, askew) == []
    assert inspector.inspect(cv2.circle(askew[0], (20, 100), 5, 30, -1)).verdict == "defect"


@pytest.mark.parametrize("zoom", [0.8, 1.2])
def test_the_same_tone_and_contrast_at_another_pitch_is_another_cloth(zoom):
    frames = good_frames(5, seed=2, width=2 * WIDTH)
    others = [cv2.resize(frame, None, fx=zoom, fy=1, interpolation=cv2.INTER_CUBIC)[:, :WIDTH] for frame in frames]
    assert {inspector_for().inspect(frame).reason for frame in others} == {"another cloth"}


@pytest.mark.parametrize("degrees", [20, 35, 45, 55, 125, 135, 145, 160])
def test_a_faint_slanting_crease(degrees):
    middle = np.array([160, 120])
    reach = np.rint(70 * np.array([np.cos(np.radians(degrees)), np.sin(np.radians(degrees))])).astype(int)
    crease = cv2.line(np.zeros((HEIGHT, WIDTH), np.uint8), middle - reach, middle + reach, 1, 5)
    result = inspector_for().inspect(u8(good_frames(1, seed=2)[0] * (1 - 0.075 * crease)))
    assert result.verdict == "defect"
    assert cv2.dilate(crease, np.ones((33, 33)))[result.peak[::-1]]


def test_a_stain_on_a_coarse_weave():
    def coarse(frames):
        return [cv2.resize(frame, None, fx=3, fy=3, interpolation=cv2.INTER_CUBIC) for frame in frames]

    inspector = Inspector(calibrate(coarse(good_frames(24, width=128, height=128))))
    frames = coarse(good_frames(10, seed=2, width=128, height=128))
    stain = cv2.GaussianBlur(cv2.ellipse(np.zeros((384, 384)), (190, 150), (90, 25), 0, 0, 360, 1, -1), (0, 0), 8)
    assert alarms(inspector, frames) == []
    assert {inspector.inspect(u8(frame * (1 - 0.2 * stain))).verdict for frame in frames} == {"defect"}


def fine_cloth(count, seed, edge=None):
    """Threads finer than pixels, under a lamp that falls off by half. The machine is dark, and just as grainy."""
    rng, frames = np.random.default_rng(seed), []
    for frame in good_frames(count, seed=seed, width=1920, height=960):
        cloth = 1 + 0.25 * (cv2.resize(frame / frame.mean(), (640, 320), interpolation=cv2.INTER_AREA) - 1)
        if edge:
            cloth[:, : edge + rng.integers(8)] *= 0.15
        frames.append(u8(rng.normal(cloth * np.linspace(200, 100, 320)[:, None], 2 * np.sqrt(cloth))))
    return frames


def test_fine_cloth_passes_lint_and_shows_a_missing_end():
    inspector, frames = Inspector(calibrate(fine_cloth(10, 1))), fine_cloth(4, 2)
    assert {inspector.inspect(with_line(frame, 400, -0.02, 6)).verdict for frame in frames} == {"defect"}
    for frame in frames:
        frame[100:104, 201:205] = frame[100:104, 201:205] * 0.88
    assert alarms(inspector, frames) == []


def test_an_edge_that_only_its_tone_shows():
    inspector = Inspector(calibrate(fine_cloth(10, 1, edge=230)))
    for result in map(inspector.inspect, fine_cloth(4, 2, edge=245)):
        assert result.verdict == "good"
        assert 245 <= result.cloth.x <= 300


@pytest.mark.parametrize("pattern", ["plain", "checks", "dots"])
@pytest.mark.parametrize("every", [1, 2])
@pytest.mark.parametrize("wander_px", [0, 20])
def test_a_line_through_the_sample_is_not_learnt(pattern, every, wander_px):
    frames = good_frames(16, pattern=pattern)
    frames[: 16 // every] = [with_line(f, 130 + i * wander_px // 16, 0.3) for i, f in enumerate(frames[: 16 // every])]
    with pytest.raises(InspectError, match=r"a line runs along the cloth near x = 1[2-5]\d"):
        calibrate(frames)


@pytest.mark.parametrize("share", [0.35, 1])
@pytest.mark.parametrize("fault", ["two lines", "no threads"])
def test_nor_are_other_running_faults(fault, share):
    def spoilt(frame):
        if fault == "two lines":
            return with_line(with_line(frame, 100, 0.3), 220, 0.3)
        frame[:, 130:142] = cv2.GaussianBlur(frame, (0, 0), 3)[:, 130:142]
        return frame

    with pytest.raises(InspectError, match="a line runs along the cloth"):
        calibrate(spoilt(frame) if i < 20 * share else frame for i, frame in enumerate(good_frames(20, width=640)))


def test_a_line_along_x_is_not_learnt_either():
    with pytest.raises(InspectError, match=r"near y = 1[23]\d"):
        calibrate(with_line(frame, 130, 0.3).T for frame in good_frames(16))


def test_a_line_that_belongs_there_can_be_excluded():
    model = calibrate((with_line(frame, 130, 0.3) for frame in good_frames(16)), exclude=[(126, 0, 12, HEIGHT)])
    assert alarms(Inspector(model), (with_line(frame, 130, 0.3) for frame in good_frames(10, seed=2))) == []


def test_pinstripes_are_no_running_line():
    def pinstriped(frames):
        return [functools.reduce(lambda f, x: with_line(f, x, -0.5, 2), range(20, WIDTH, 70), f) for f in frames]

    assert alarms(Inspector(calibrate(pinstriped(good_frames(16)))), pinstriped(good_frames(10, seed=2))) == []
