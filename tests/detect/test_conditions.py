"""The cloth and the conditions of a mill, simulated."""

import functools

import cv2
import numpy as np
import pytest
from support import HEIGHT, WIDTH, camera, flawed_frame, good_frames

from edge_inspect import Inspector, calibrate
from edge_inspect.detect.calibration.whitening import class_means
from edge_inspect.simulation.cloth import Flaw


def u8(frame):
    return np.clip(np.rint(frame), 0, 255).astype(np.uint8)


def jpeg(frame, quality=80):
    return cv2.imdecode(cv2.imencode(".jpg", frame, [cv2.IMWRITE_JPEG_QUALITY, quality])[1], cv2.IMREAD_UNCHANGED)


def assert_found(result, x, y):
    assert result.verdict == "defect"
    (box,) = result.defects
    assert box.x - 8 <= x <= box.x + box.width + 8
    assert box.y - 8 <= y <= box.y + box.height + 8


def assert_quiet(inspector, frames):
    assert [result for result in map(inspector.inspect, frames) if result.verdict != "good"] == []


@functools.cache
def inspector_for(**fabric):
    return Inspector(calibrate(good_frames(24, **fabric)))


@pytest.mark.parametrize("weave", ["woven", "twill", "knitted"])
@pytest.mark.parametrize("pattern", ["plain", "stripes", "checks", "dots"])
def test_every_cloth(weave, pattern):
    inspector = inspector_for(weave=weave, pattern=pattern)
    assert_quiet(inspector, good_frames(40, seed=2, weave=weave, pattern=pattern))
    for kind in "hole", "stain", "broken end", "weft bar", "thin place":
        assert_found(inspector.inspect(flawed_frame(kind, 150, 120, weave=weave, pattern=pattern)), 150, 120)
    means = [class_means(table) for table in inspector.model.tables.whitenings.values()]
    assert (max(means) > 1) == (pattern != "plain")


@pytest.mark.parametrize(
    ("flaw", "kind"),
    [("hole", "spot"), ("stain", "area"), ("broken end", "warp"), ("weft bar", "weft"), ("thin place", "area")],
)
@pytest.mark.parametrize(("x", "y"), [(160, 120), (163, 131), (154, 110)])
def test_a_defect_has_one_box_its_size_and_its_kind(flaw, kind, x, y):
    planted = Flaw.at(flaw, x, y)
    (box,) = inspector_for().inspect(camera(planted).picture(0)).defects
    assert box.kind == kind
    assert (box.width, box.height) == pytest.approx((planted.width, planted.height), rel=0.2, abs=25)
    assert (box.x + box.width / 2, box.y + box.height / 2) == pytest.approx((x, y), abs=10)


@pytest.mark.parametrize("period", [6, 8, 16])
def test_a_perfectly_even_weave_at_any_phase(period):
    rng, (y, x) = np.random.default_rng(0), np.indices((HEIGHT, WIDTH))

    def frames(count):
        for shift_x, shift_y in rng.uniform(0, period, (count, 2)):
            threads = np.sin(2 * np.pi * (x + shift_x) / period) + np.sin(2 * np.pi * (y + shift_y) / period)
            yield u8(rng.normal(128 + 25 * threads, 3))

    inspector = Inspector(calibrate(frames(24)))
    assert inspector.model.tables.edges is None
    assert_quiet(inspector, frames(40))
    assert_found(inspector.inspect(cv2.circle(next(frames(1)), (200, 100), 3, 90, -1)), 200, 100)


@pytest.mark.parametrize("x", [150, 153, 170, 260])
def test_two_holes_are_two_defects(x):
    frame = camera(Flaw.at("hole", 100, 100), Flaw.at("hole", x, 104)).picture(0)
    middles = sorted(box.x + box.width / 2 for box in inspector_for().inspect(frame).defects)
    assert middles == pytest.approx([100, x], abs=5)


@pytest.mark.parametrize(("width", "height"), [(320, 240), (323, 241), (301, 255)])
def test_the_very_border_is_inspected(width, height):
    inspector = inspector_for(width=width, height=height)
    (good,) = good_frames(1, seed=2, width=width, height=height)
    for x in 0, width // 2, width - 1:
        for y in 0, height // 2, height - 1:
            assert_found(inspector.inspect(cv2.circle(good.copy(), (x, y), 4, 30, -1)), x, y)


@pytest.mark.parametrize("pattern", ["plain", "checks"])
def test_a_stain_of_another_hue_alone(pattern):
    frame = flawed_frame("dye", colour=True, pattern=pattern)
    inspector = inspector_for(colour=True, pattern=pattern)
    assert_found(inspector.inspect(frame), 200, 100)
    assert_quiet(inspector, good_frames(30, seed=2, colour=True, pattern=pattern))
    assert_quiet(inspector_for(pattern=pattern), [frame])


def test_hue_bears_dim_light_and_compression_that_calibration_did_not_see():
    frames = good_frames(10, seed=2, colour=True)
    dim = np.linspace(0.5, 0.7, WIDTH)[:, None]
    assert_quiet(inspector_for(colour=True), [*(u8(frame * dim) for frame in frames), *(jpeg(f, 90) for f in frames)])


def test_vignetting_that_calibration_did_not_see():
    y, x = np.indices((HEIGHT, WIDTH))
    lens = 1 - 0.2 * (np.hypot(x - 160, y - 120) / 200) ** 2
    assert_quiet(inspector_for(), [u8(frame * lens) for frame in good_frames(20, seed=2)])


def test_a_grey_camera_is_not_taken_for_a_colour_one():
    rng = np.random.default_rng(0)
    frames = [u8(frame[..., None] + rng.integers(-1, 2, (HEIGHT, WIDTH, 3))) for frame in good_frames(8)]
    assert not calibrate(frames).colour


@pytest.mark.parametrize("gain", [0.5, 0.7, 1.3, 1.6])
def test_light_that_drifts_and_falls_off(gain):
    dim = Inspector(calibrate(u8(0.7 * frame) for frame in good_frames(24)))
    light = 0.7 * gain * np.linspace(0.88, 1.12, WIDTH)
    noise = np.random.default_rng(0).normal(0, 1, (HEIGHT, WIDTH))
    assert_quiet(dim, [u8(frame * light + noise) for frame in good_frames(20, seed=2)])
    assert_found(dim.inspect(u8(flawed_frame() * light)), 200, 100)


def test_vignetting_dust_noise_and_jpeg():
    y, x = np.indices((HEIGHT, WIDTH))
    lens = 1 - 0.5 * (np.hypot(x - 160, y - 120) / 200) ** 2
    lens *= 1 - 0.4 * np.exp(-((np.hypot(x - 70, y - 60) / 7) ** 2))
    rng = np.random.default_rng(0)

    def photograph(frame):
        return jpeg(u8(frame * lens + rng.normal(0, 3, frame.shape)))

    inspector = Inspector(calibrate(map(photograph, good_frames(16))))
    assert_quiet(inspector, map(photograph, good_frames(30, seed=2)))
    for place in (20, 20), (72, 62), (200, 100):
        assert_found(inspector.inspect(photograph(flawed_frame("hole", *place))), *place)


@pytest.mark.parametrize(
    ("reason", "change"),
    [
        ("dark", lambda frame: frame * 0.1),
        ("glare", lambda frame: frame * 0 + 255),
        ("glare", lambda frame: frame * 3.0),
        ("out of focus", lambda frame: cv2.GaussianBlur(frame, (0, 0), 2.5)),
        ("no cloth", lambda frame: np.random.default_rng(0).normal(110, 1.5, frame.shape)),
        ("another cloth", lambda frame: cv2.resize(frame, None, fx=3, fy=3)[:HEIGHT, :WIDTH]),
        ("another cloth", lambda frame: good_frames(1, pattern="checks")[0]),
        ("another cloth", lambda frame: np.random.default_rng(0).normal(120, 50, frame.shape)),
    ],
)
def test_blind_frames_say_why(reason, change):
    result = inspector_for().inspect(u8(change(good_frames(1, seed=2)[0])))
    assert (result.verdict, result.reason, result.defects) == ("blind", reason, ())


def test_cloth_of_another_colour_is_another_cloth():
    frame = good_frames(1, seed=2, colour=True)[0][..., ::-1]
    assert inspector_for(colour=True).inspect(frame).reason == "another cloth"


@pytest.mark.parametrize(
    "stain",
    [
        lambda frame: frame * 0.7,
        lambda frame: frame * 0.3,
        lambda frame: cv2.GaussianBlur(frame, (0, 0), 3),
        lambda frame: frame * [0.7, 1, 1.2],
    ],
)
@pytest.mark.parametrize("softness_px", [1, 30])
def test_a_stain_over_most_of_the_frame_is_a_defect(stain, softness_px):
    (frame,) = good_frames(1, seed=2, colour=True)
    cover = np.clip((220 - np.arange(WIDTH)) / softness_px, 0, 1)[:, None]
    result = inspector_for(colour=True).inspect(u8(frame + cover * (stain(frame) - frame.astype(float))))
    assert result.verdict == "defect"
    assert result.peak[0] < 244


def with_selvedges(frame, left, right, background, seed):
    """Cloth from `left` to `right`, slanting a little, with a denser and brighter 12 px at each edge."""
    rng, (y, x) = np.random.default_rng(seed), np.indices(frame.shape)
    machine = {
        "black": rng.normal(8, 1.5, frame.shape),
        "white": np.full(frame.shape, 255),
        "roller": 120 + cv2.GaussianBlur(rng.normal(0, 200, frame.shape), (0, 0), 20, sigmaY=2),
    }[background]
    depth = np.minimum(x - left, right - x + y * 0.02)
    return u8(np.select([depth < 0, depth < 12], [machine, 1.2 * frame + 20 * (y % 4 < 2)], frame))


@pytest.mark.parametrize("background", ["black", "white", "roller"])
@pytest.mark.parametrize("turned", [False, True])
def test_cloth_that_wanders_between_its_selvedges(background, turned):
    def view(frame, shift, seed=0):
        seen = with_selvedges(frame, 90 + shift, 560 + shift, background, seed)
        return seen.T if turned else seen

    inspector = Inspector(calibrate(view(f, i % 5 * 3, i) for i, f in enumerate(good_frames(16, width=640))))
    assert_quiet(inspector, (view(f, 5 * i - 60, i) for i, f in enumerate(good_frames(25, seed=2, width=640))))
    for shift in -50, 0, 50:
        for x in 90 + shift + 40, 560 + shift - 40:
            result = inspector.inspect(view(flawed_frame("hole", x, 100, width=640), shift))
            assert_found(result, *((100, x) if turned else (x, 100)))
            assert result.cloth[turned] == pytest.approx(90 + shift + 24, abs=16)
    stained = good_frames(1, seed=2, width=640)[0] * np.where(np.arange(640) < 420, 0.6, 1)
    assert inspector.inspect(view(stained, 0)).verdict == "defect"
    assert inspector.inspect(view(stained, 700)).verdict == "blind"


@pytest.mark.parametrize("turned", [False, True])
def test_checks_between_selvedges(turned):
    def view(frame, shift, seed=0):
        seen = with_selvedges(frame, 90 + shift, 560 + shift, "roller", seed)
        return seen.T if turned else seen

    cloth = {"width": 640, "pattern": "checks"}
    inspector = Inspector(calibrate(view(f, i % 5 * 3, i) for i, f in enumerate(good_frames(24, **cloth))))
    assert_quiet(inspector, (view(f, 4 * i - 50, i) for i, f in enumerate(good_frames(25, seed=2, **cloth))))
    assert_found(
        inspector.inspect(view(flawed_frame("hole", 140, 100, **cloth), 0)), *(140, 100)[:: -1 if turned else 1]
    )


@pytest.mark.parametrize("pattern", ["plain", "checks"])
def test_an_excluded_region_is_ignored_and_its_neighbours_are_not(pattern):
    rng = np.random.default_rng(0)

    def with_label(frame):
        frame[30:80, 40:120] = rng.integers(256)
        return frame

    inspector = Inspector(calibrate(map(with_label, good_frames(16, pattern=pattern)), exclude=[(40, 30, 80, 50)]))
    assert_quiet(inspector, map(with_label, good_frames(20, seed=2, pattern=pattern)))
    assert_found(inspector.inspect(with_label(flawed_frame("hole", 130, 60, pattern=pattern))), 130, 60)
