"""Prints: what calibration learns of a design, and how frames are judged against it."""

import itertools

import cv2
import numpy as np
import pytest
from flat_areas import flat_area_camera, flat_area_limits, flat_area_model
from support import (
    HEIGHT,
    REPEAT_PX,
    WIDTH,
    camera,
    command,
    good_frames,
    json_lines,
    print_camera,
    print_frames,
    write_images,
)

from edge_inspect import Box, InspectError, Inspector, Model, calibrate, extend
from edge_inspect.detect.calibration import Sample, extend_mark, gathering, learn
from edge_inspect.detect.calibration.design_contrast import FAINT
from edge_inspect.detect.limits import at_sensitivity
from edge_inspect.detect.prints.placing import Thumbnail
from edge_inspect.simulation.cloth import Flaw
from edge_inspect.simulation.design import along_design

FAR_PX = 20_000  # here the cloth has another stretch, skew and sideways place than at the calibration


@pytest.fixture
def inspector(print_model):
    return Inspector(print_model)


def good(position=FAR_PX):
    return print_camera().picture(position)


def stained(frame, x, y, share=0.7):
    frame = frame.copy()
    frame[y - 8 : y + 8, x - 8 : x + 8] = share * frame[y - 8 : y + 8, x - 8 : x + 8]
    return frame


def test_the_summary_names_a_print_and_its_repeat():
    calibration = learn(Sample.of(print_frames(colour=False)))
    lines = calibration.summary(mm_per_px=2)
    assert lines[0].startswith("Learnt a print in grey")
    assert int(lines[2].split()[-2]) == pytest.approx(2 * REPEAT_PX, rel=0.02)
    assert at_sensitivity(calibration.model.limits.hole) < 8
    assert Inspector(calibration.model).inspect(good()).verdict == "good"


@pytest.mark.parametrize("pattern", ["plain", "stripes", "checks", "dots"])
def test_a_weave_is_not_taken_for_a_print(pattern):
    sample = Sample.of(good_frames(17, pattern=pattern))
    assert sample.progress == 1
    assert not learn(sample).model.design


def with_clamp(frame):
    return cv2.circle(frame.copy(), (250, 60), 45, (15, 15, 15), cv2.FILLED)


@pytest.mark.parametrize("exclude", [(), [(200, 10, 100, 100)]])
def test_a_part_of_the_machine_is_no_motif(exclude):
    sample = Sample.of(map(with_clamp, good_frames(17)), exclude)
    assert sample.meter.typical.shapes < FAINT
    assert sample.progress == 1
    assert Sample.of(map(with_clamp, print_frames()), exclude).meter.typical.bold


@pytest.mark.parametrize("repeat_px", [160, 2400])
def test_a_live_calibration_goes_on_until_the_design_has_repeated(repeat_px):
    sample, view = Sample(), print_camera(repeat_px=repeat_px)
    for position in itertools.takewhile(lambda _: sample.progress < 1, itertools.count(0, 61)):
        sample.add(view.picture(position))
    assert position == pytest.approx(max(3 * repeat_px, 16 * HEIGHT), rel=0.15)
    assert learn(sample).model.design.repeat_px == pytest.approx(repeat_px, rel=0.025)


def test_a_design_that_outgrows_the_model_is_refused(monkeypatch):
    monkeypatch.setattr(gathering, "MAX_VIEWS", 10)
    assert calibrate(print_frames()).design  # the later repeats make room
    with pytest.raises(InspectError, match="did not repeat"):
        calibrate(print_frames(repeat_px=5000))


def test_views_may_come_in_any_order():
    frames = print_frames()[::2]
    inspector = Inspector(calibrate(frames[i] for i in np.random.default_rng(0).permutation(len(frames))))
    assert {inspector.inspect(good(FAR_PX + step)).verdict for step in range(0, REPEAT_PX, 70)} == {"good"}


def test_cloth_may_run_along_x():
    model = calibrate(np.rot90(frame) for frame in print_frames())
    assert model.design.repeat_px == pytest.approx(REPEAT_PX, rel=0.02)


def test_good_cloth_passes_and_is_followed(inspector, print_model, monkeypatch):
    searched, places = [], Thumbnail.places
    monkeypatch.setattr(Thumbnail, "places", lambda *given: searched.append(len(found := places(*given))) or found)
    view = print_camera()
    assert {inspector.inspect(view.picture(FAR_PX + 83.7 * i)).verdict for i in range(100)} == {"good"}
    assert sum(searched) < 0.2 * 100 * len(print_model.design.views)


@pytest.mark.parametrize("kind", ["hole", "stain", "broken end", "weft bar", "dye"])
def test_a_flaw_is_found_once_and_again(inspector, kind):
    frame = print_camera(Flaw.at(kind, 150, FAR_PX + 120)).picture(FAR_PX)
    result = inspector.inspect(frame)
    assert any(it.box.grown(40).overlaps(Box(150, 120, 1, 1)) for it in result.defects)
    assert inspector.heat().max() > 1000
    assert inspector.inspect(frame).verdict == "defect"


def test_a_colour_out_of_register_is_found(inspector):
    assert inspector.inspect(print_camera(Flaw.at("misregister", 0, FAR_PX + 120)).picture(FAR_PX)).verdict == "defect"


def test_a_flat_area_is_inspected_nearly_as_keenly_as_plain_cloth():
    plain, flat = (flat_area_limits(printed) for printed in (False, True))
    assert {name: flat[name] / plain[name] for name in plain} == pytest.approx(dict.fromkeys(plain, 1), abs=0.45)


def test_a_faint_mark_on_a_flat_area_can_be_taught_as_good():
    model, view = flat_area_model(printed=True), flat_area_camera(printed=True, seed=2)
    frame = view.picture(FAR_PX)
    frame[200:296, 500:502] = 0.6 * frame[200:296, 500:502]
    assert Inspector(model).inspect(frame).verdict == "defect"
    extended = Inspector(extend(model, [frame]))
    assert extended.inspect(frame).verdict == "good"
    frame[300:396, 420:422] = 0.6 * frame[300:396, 420:422]
    assert extended.inspect(frame).verdict == "defect"


def test_a_shelved_design_judges_as_before(print_model):
    model = Model.from_bytes(print_model.to_bytes())
    inspector, frame = Inspector(model), stained(good(), 100, 100)
    before = inspector.inspect(frame)
    model.design.shelve()
    assert inspector.inspect(frame) == before


def test_a_blocked_screen_is_found(inspector):
    y, x = np.unravel_index(cv2.blur(good()[30:-30, 30:-30].min(axis=2), (16, 16)).argmin(), (HEIGHT - 60, WIDTH - 60))
    (defect,) = inspector.inspect(
        print_camera(Flaw.at("blocked screen", x + 30, FAR_PX + y + 30)).picture(FAR_PX)
    ).defects
    assert (defect.x + defect.width / 2, defect.y + defect.height / 2) == pytest.approx((x + 30, y + 30), abs=6)


@pytest.mark.parametrize("degrees", [-3, 3])
def test_skew_stretch_and_uneven_light_are_borne(inspector, degrees):
    tall = print_camera(height=HEIGHT + 80).picture(FAR_PX)
    turned = cv2.warpAffine(tall, cv2.getRotationMatrix2D((160, 160), degrees, 1.045), (WIDTH, HEIGHT + 80))[40:-40]
    lit = turned * np.linspace(0.7, 1, WIDTH)[:, None]
    assert inspector.inspect(lit.astype(np.uint8)).verdict == "good"


@pytest.mark.parametrize(
    ("reason", "spoilt"),
    [
        ("dark", lambda frame: frame // 4),
        ("dark", lambda frame: frame // 60),
        ("glare", lambda frame: cv2.convertScaleAbs(frame, alpha=2.5)),
        ("out of focus", lambda frame: cv2.GaussianBlur(frame, (0, 0), 4)),
        ("no cloth", lambda frame: np.full_like(frame, 120)),
        ("another cloth", lambda frame: frame[..., [1, 2, 0]]),
        ("another cloth", lambda frame: print_camera(design_number=1).picture(0)),
        ("another cloth", lambda frame: camera(colour=True).picture(0)),
    ],
)
def test_what_cannot_be_compared_is_blind(inspector, reason, spoilt):
    assert inspector.inspect(spoilt(good())).reason == reason
    assert inspector.inspect(good()).verdict == "good"


def test_what_calibration_did_not_see_is_never_passed():
    inspector = Inspector(model := calibrate(print_frames(repeat_px=2000, length_px=500)))
    assert model.limits is None
    view, known_px = print_camera(repeat_px=2000), 473 + HEIGHT
    results = {top: inspector.inspect(view.picture(top)) for top in range(400, 1000, 9)}
    assert {result.reason for result in results.values()} == {None, "unknown part of the design", "another cloth"}
    assert all(top + it.cloth.y + it.cloth.height <= known_px + 4 for top, it in results.items() if not it.reason)


def test_a_flaw_in_the_sample_is_not_learnt():
    calibration = learn(Sample.of(print_frames(Flaw.at("hole", 150, 1000))))
    assert calibration.left_out
    inspector = Inspector(calibration.model)
    same_place = next(y for y in range(FAR_PX, 2 * FAR_PX) if (along_design(y) - along_design(1000)) % REPEAT_PX < 1)
    assert inspector.inspect(good(same_place - 100)).verdict == "good"
    assert inspector.inspect(print_camera(Flaw.at("hole", 150, 1000)).picture(900)).verdict == "defect"


def test_an_excluded_region_is_not_inspected():
    def with_clock(frame):
        return cv2.putText(frame, str(frame[100].sum() % 100), (4, 24), 0, 0.8, (255, 255, 255), 2)

    inspector = Inspector(calibrate(map(with_clock, print_frames()), exclude=[(0, 0, 50, 32)]))
    assert {inspector.inspect(with_clock(good(FAR_PX + 70 * i))).verdict for i in range(10)} == {"good"}


def test_sensitivity_multiplies_the_score(print_model):
    frame = stained(good(), 100, 100)
    usual, doubled = (Inspector(print_model, sensitivity=each).inspect(frame).score for each in (1, 2))
    assert doubled == pytest.approx(2 * usual, rel=0.1)


def test_good_cloth_is_learnt_at_its_place_alone(print_model, inspector):
    frame = stained(stained(good(), 100, 100), 240, 100)
    first, second = (it.box for it in inspector.inspect(frame).defects)
    (left,) = Inspector(extend_mark(print_model, frame, first)).inspect(frame).defects
    assert second.overlaps(left.box)
    extended = Inspector(Model.from_bytes(extend(print_model, [frame]).to_bytes()))
    assert extended.inspect(frame).verdict == "good"
    assert extended.inspect(stained(good(), 160, 60)).verdict == "defect"
    with pytest.raises(InspectError, match="hide a real defect"):
        extend(print_model, [stained(good(), 80, 60, 0)])


def test_the_commands_take_a_print(tmp_path):
    model, frames = tmp_path / "print.model", write_images(tmp_path / "test", [good(), stained(good(), 80, 60, 0)])
    assert "repeats every" in command("calibrate", write_images(tmp_path / "good", print_frames()), "-o", model).stdout
    assert [line["verdict"] for line in json_lines(command("inspect", model, frames, "--json").stdout)] == [
        "good",
        "defect",
    ]
    assert "Only weaves" in command("export", model, "--target", "cortex-m4", "-o", tmp_path / "out").stderr
