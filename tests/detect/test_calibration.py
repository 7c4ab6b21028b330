import re

import cv2
import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from support import HEIGHT, ROOT, camera, flawed_frame, good_frames

from edge_inspect import InspectError, Inspector, calibrate
from edge_inspect.detect.calibration import Sample, learn


def faint_spot(depth=0.2, seed=5):
    (frame,) = good_frames(1, seed=seed)
    return (frame * (1 - depth * cv2.circle(np.zeros(frame.shape), (90, 150), 5, 1, -1))).astype(np.uint8)


@pytest.mark.parametrize(("count", "spoilt"), [(8, [2]), (10, [0, 9]), (24, [3, 4, 5, 6, 20])])
def test_frames_with_defects_are_left_out_and_do_not_blunt_the_model(count, spoilt):
    frames = good_frames(count)
    clean = Inspector(calibrate(frames)).inspect(faint_spot()).score
    for i, kind in zip(spoilt, ["stain", "hole", "broken end", "weft bar", "thin place"], strict=False):
        frames[i] = flawed_frame(kind, seed=100 + i)
    calibration = learn(Sample.of(frames))
    assert [frame.name for frame in calibration.left_out] == [f"frame {i}" for i in spoilt]
    assert Inspector(calibration.model).inspect(faint_spot()).score > 0.8 * clean > 1000


def faulty_frames(count, kinds=("hole", "stain", "broken end", "thin place"), **fabric):
    places = np.random.default_rng(0).integers(50, 190, (count, 2)).tolist()
    return [flawed_frame(kinds[i % len(kinds)], x, y, seed=100 + i, **fabric) for i, (x, y) in enumerate(places)]


@pytest.mark.parametrize("fabric", [{}, {"colour": True, "weave": "twill"}, {"pattern": "dots"}])
def test_only_the_faulty_place_is_left_out(fabric):
    frames = good_frames(12, **fabric)
    frames[4] = flawed_frame("hole", 200, 100, **fabric)
    calibration = learn(Sample.of(frames))
    ((place,),) = (frame.places for frame in calibration.left_out)
    assert (calibration.frames, place.x, place.y) == (12, pytest.approx(194, abs=16), pytest.approx(94, abs=16))


def test_faults_in_nearly_half_of_the_frames_are_named_and_not_learnt():
    faulty = faulty_frames(9)
    calibration = learn(Sample.of([*good_frames(5), *faulty, *good_frames(6, seed=2)]))
    assert "This cloth is faulty: 9 of 20 frames" in " ".join(calibration.summary())
    inspector = Inspector(calibration.model)
    assert {inspector.inspect(frame).verdict for frame in [*faulty, faint_spot()]} == {"defect"}


def test_stains_in_many_frames_do_not_become_part_of_a_pattern():
    faulty = faulty_frames(7, ["stain"], pattern="checks")
    good = good_frames(11, pattern="checks")
    inspector = Inspector(calibrate([*faulty[:3], *good, *faulty[3:]]))
    assert {inspector.inspect(frame).verdict for frame in faulty} == {"defect"}


@pytest.mark.parametrize("count", [12, 16])
@pytest.mark.parametrize("kinds", [["hole"], ["stain"], ["broken end", "weft bar", "thin place"]])
def test_cloth_that_is_mostly_faulty_is_refused(count, kinds):
    with pytest.raises(InspectError, match="too faulty"):
        calibrate([*faulty_frames(count, kinds), *good_frames(16 - count)])


def test_a_few_dark_or_foreign_frames_are_left_out():
    frames = [*good_frames(10), np.zeros((240, 320), np.uint8), *good_frames(1, seed=9, pattern="checks")]
    assert [frame.name for frame in learn(Sample.of(frames)).left_out] == ["frame 10", "frame 11"]


def test_good_cloth_leaves_nothing_to_report():
    for weave in "woven", "twill", "knitted":
        assert learn(Sample.of(good_frames(24, weave=weave))).summary()[1].startswith("At sensitivity 1")


def test_dust_is_reported_as_a_mark():
    (mark,) = learn(Sample.of(cv2.circle(frame, (100, 80), 5, 40, -1) for frame in good_frames(16))).marks
    assert mark.x < 100 < mark.x + mark.width
    assert mark.y < 80 < mark.y + mark.height


@pytest.mark.parametrize("pattern", ["plain", "checks", "dots"])
def test_repeats_of_a_standing_picture_count_once(pattern):
    view = camera(pattern=pattern)
    places = [0, 0, 0.3, 500, 0, 500, 1000, 1003, 1500, 1000]
    assert Sample.of(view.picture(place) for place in places).distinct == 4
    assert Sample.of(good_frames(20, pattern=pattern)).views == 20


def test_new_cloth_is_measured_on_a_slow_loom():
    view = camera()
    assert Sample.of(view.picture(1.7 * i) for i in range(600)).views == pytest.approx(1 + 1020 / HEIGHT, rel=0.15)


def test_the_sample_is_bounded_seeded_and_spread():
    first, second = (Sample.of(good_frames(200, width=96, height=96)) for _ in range(2))
    numbers = [kept.number for kept in first.frames]
    assert numbers == [kept.number for kept in second.frames]
    assert len(numbers) == 64
    assert 70 < np.median(numbers) < 130


@pytest.mark.parametrize("frames", [[], good_frames(7), good_frames(3) * 5])
def test_too_little_cloth_is_refused(frames):
    with pytest.raises(InspectError, match="at least 8"):
        calibrate(frames)


@pytest.mark.parametrize(
    "frame", [None, np.zeros((240, 320)), np.zeros((240, 320, 2), np.uint8), np.zeros(9, np.uint8)]
)
def test_what_is_no_frame_is_refused(model, frame):
    for use in Inspector(model).inspect, lambda frame: calibrate([frame]):
        with pytest.raises(InspectError, match="a frame must be"):
            use(frame)


def test_views_and_read_only_frames_judge_the_same(model):
    inspector, frame = Inspector(model), flawed_frame()
    frozen = frame.copy()
    frozen.flags.writeable = False
    forms = (
        frozen,
        np.asfortranarray(frame),
        np.repeat(frame, 2, axis=1)[:, ::2],
        cv2.cvtColor(frame, cv2.COLOR_GRAY2BGRA),
    )
    assert {inspector.inspect(form) for form in forms} == {inspector.inspect(frame)}


@settings(max_examples=10)
@given(st.integers(64, 200), st.integers(64, 200), st.booleans())
def test_any_size_finds_a_hole(width, height, colour):
    size = {"width": width, "height": height, "colour": colour}
    inspector = Inspector(calibrate(good_frames(16, **size)))
    assert inspector.inspect(good_frames(1, seed=2, **size)[0]).verdict == "good"
    assert inspector.inspect(flawed_frame("hole", 30, 30, **size)).peak == pytest.approx((30, 30), abs=12)


def test_sensitivity_scales_the_score(model):
    usual = Inspector(model).inspect(faint_spot()).score
    for sensitivity in 0.25, 2:
        assert Inspector(model, sensitivity=sensitivity).inspect(faint_spot()).score == pytest.approx(
            usual * sensitivity, rel=0.03
        )
    for sensitivity in 0, 5, float("nan"):
        with pytest.raises(InspectError, match="sensitivity"):
            Inspector(model, sensitivity=sensitivity)


def test_the_documented_example_runs(tmp_path, monkeypatch, capsys):
    monkeypatch.chdir(tmp_path)
    example = re.search(r"```python\n(.*?)```", (ROOT / "docs/python.md").read_text(), re.S)[1]
    exec(example, {"good_frames": good_frames(8), "frame": flawed_frame()})
    assert capsys.readouterr().out.startswith("spot ")
