"""Light is not cloth."""

import numpy as np
import pytest
from machines import drive, inspected
from support import HEIGHT, WIDTH, camera, good_frames

import edge_inspect
from edge_inspect.core.events import Gap
from edge_inspect.inspection.light.lighting import FLICKERING_LAMP
from edge_inspect.inspection.line_settings import LineSettings
from edge_inspect.motion.settings import TravelSettings
from edge_inspect.simulation.cloth import Flaw
from edge_inspect.simulation.nuisances import Shadow, spoilt

KINDS = ["hole", "weft bar", "stain", "broken end"]


def film(positions, starts, *flaws, **cloth):
    view = camera(*flaws, **cloth)
    return spoilt(((view.picture(position), position) for position in positions), starts)


def lamp(depth=0.1, rate=29.97, readout_s=0.025, wave=np.sin):
    """On 50 Hz mains, under a rolling shutter."""
    times = (i / rate + readout_s * np.arange(HEIGHT)[:, None] / HEIGHT for i in range(10_000))
    return lambda frame, _: np.clip(frame * (1 + depth * wave(200 * np.pi * next(times))), 0, 255).astype(np.uint8)


def graded_places(record):
    return [round(finding.along_mm / 100) for finding in record.findings if finding.graded]


@pytest.mark.parametrize("speed", [0, 0.5, 20])
@pytest.mark.parametrize("angle", [0, 0.5, np.pi / 2, 3])
@pytest.mark.parametrize(("step_px", "depth"), [(6, 0.2), (25, 0.35)])
def test_a_passing_shadow_stops_nothing(model, speed, angle, step_px, depth):
    record = inspected(model, film(drive((speed, 20 + 700 // step_px)), {5: Shadow(angle, step_px, 200, depth)}))
    assert (record.stops, graded_places(record), record.of(Gap), record.notices) == ([], [], [], set())
    assert len(record.warnings) <= 2  # one for each edge


def test_a_shadow_that_comes_to_rest_stops_nothing(model):
    shade = 1 - 0.125 * (1 + np.tanh((np.minimum(15 * np.arange(91), 260)[:, None] - 100 - np.arange(WIDTH)) / 20))
    frames = (np.uint8(frame * light) for frame, light in zip(film(drive((20, 90)), {}), shade, strict=True))
    record = inspected(model, frames)
    assert (record.stops, graded_places(record), record.reasons) == ([], [], set())


@pytest.mark.parametrize("kind", KINDS)
@pytest.mark.parametrize("start", [2, 10, 18])
def test_a_defect_is_found_through_a_shadow(model, kind, start):
    record = inspected(model, film(drive((15, 70)), {start: Shadow(0, 15, 200, 0.25)}, Flaw.at(kind, 160, 600)))
    assert graded_places(record) == [6]


@pytest.mark.parametrize("kind", KINDS)
@pytest.mark.parametrize(
    "light", [{}, {"rate": 25}, {"depth": 0.2, "readout_s": 0.014}], ids=["rolls", "stands", "wide"]
)
def test_a_defect_is_found_through_flicker(model, kind, light):
    record = inspected(model, film(drive((15, 130)), {0: lamp(**light)}, Flaw.at(kind, 160, 1500)))
    assert graded_places(record) == [15]
    assert all(gap.end_mm < 1000 for gap in record.of(Gap))  # until the ripple is known


@pytest.mark.parametrize("start", [2, 10, 18])
def test_a_hole_under_a_shadow_on_checks_is_found_or_in_a_gap(start):
    model, hole = edge_inspect.calibrate(good_frames(24, pattern="checks")), Flaw.at("hole", 160, 600)
    record = inspected(model, film(drive((15, 70)), {start: Shadow(0, 15, 200, 0.25)}, hole, pattern="checks"))
    unseen = any(gap.start_mm < hole.y < gap.end_mm for gap in record.of(Gap))
    assert graded_places(record) == [6] or (unseen and not graded_places(record))


def test_flicker_that_cannot_be_taken_out_is_a_fault_that_names_the_lamp(model):
    record = inspected(model, film(drive((20, 90)), {10: lamp(0.15, wave=lambda phase: np.sign(np.sin(phase)))}))
    assert (record.stops, graded_places(record), FLICKERING_LAMP.reason in record.reasons) == ([], [], True)
    assert sum(gap.end_mm - gap.start_mm for gap in record.of(Gap) if "lamp" in gap.reason) > 1200


def test_flicker_on_checks_is_no_defect():
    model = edge_inspect.calibrate(good_frames(24, pattern="checks"))
    record = inspected(model, film(drive((20, 90)), {10: lamp(0.15)}, pattern="checks"))
    assert (record.stops, graded_places(record)) == ([], [])


@pytest.mark.parametrize("first", [-1000, 500])
def test_bars_in_the_cloth_that_look_like_flicker_are_defects(model, first):
    def barred(frame, position):
        y = position + np.arange(HEIGHT)[:, None]
        return np.uint8(frame * (1 + 0.15 * np.sin(y / 15) * (y > first)))

    record = inspected(model, film(drive((20, 60)), {0: barred}))
    assert (bool(record.stops), FLICKERING_LAMP.reason in record.reasons) == (True, False)


LARGE = {
    "hole": Flaw("hole", 160, 1020, 120, 140),
    "stain": Flaw("stain", 160, 1020, 180, 150),
    "bar": Flaw("weft bar", 160, 1000, 400, 6),
}


@pytest.mark.parametrize("kind", LARGE)
@pytest.mark.parametrize("speed", [25, 70])
def test_a_steady_lamp_with_a_narrow_beam_is_no_shadow(kind, speed):
    beam = 0.6 + 0.6 * np.exp(-3 * np.linspace(-1, 1, HEIGHT)[:, None] ** 2)
    model = edge_inspect.calibrate(np.uint8(frame * beam) for frame in good_frames(24))
    record = inspected(model, film(range(400, 1300, speed), {0: lambda frame, _: np.uint8(frame * beam)}, LARGE[kind]))
    assert (len(record.stops), record.of(Gap)) == (1, [])


@pytest.mark.parametrize("kind", LARGE)
@pytest.mark.parametrize("factor", [0.85, 1.05])
def test_an_error_of_the_encoder_is_no_change_of_light(model, kind, factor):
    counts = iter(positions := range(400, 1300, 60))
    settings = LineSettings(TravelSettings("encoder", mm_per_pulse=factor))
    assert inspected(model, film(positions, {}, LARGE[kind]), settings, encoder=lambda: next(counts)).stops


@pytest.mark.parametrize("size", [(60, 60), (120, 100), (200, 120)])
def test_oil_that_lands_and_stays_is_no_shadow(model, size):
    positions = range(100, 700, 15)
    frames = [*film(positions[:16], {}), *film(positions[16:], {}, Flaw("stain", 160, 490, *size))]
    record = inspected(model, frames)
    assert (record.warnings[0], bool(record.stops)) == (16, True)


def test_a_dark_frame_is_no_shadow(model):
    frames = list(film(range(100, 900, 60), {}, Flaw.at("stain", 150, 500)))
    frames[3] = np.zeros_like(frames[3])
    assert inspected(model, frames).stops


@pytest.mark.parametrize("seed", range(12))
def test_a_large_stain_is_found_through_a_shadow_on_fast_cloth(model, seed):
    random = np.random.default_rng(seed)
    x, width, length, speed = random.integers((10, 50, 50, 35), (WIDTH - 10, 200, 400, 80)).tolist()
    shadow = Shadow(random.uniform(-0.2, 0.2), random.uniform(25, 35), 200, random.uniform(0.1, 0.35))
    stain = Flaw("stain", x, 7 * speed + HEIGHT + length // 2, width, length)
    assert graded_places(inspected(model, film(range(0, stain.y + length + speed, speed), {4: shadow}, stain)))


@pytest.mark.parametrize("angle", [-0.4, 3.55])
@pytest.mark.parametrize("creep_px", [-9, 9, 14])
def test_a_faint_shadow_that_nearly_keeps_pace_with_fast_cloth_stops_nothing(model, angle, creep_px):
    step_px = creep_px - 60 * np.sin(angle)
    frames = film(drive((60, 12 + round(700 / step_px))), {8: Shadow(angle, step_px, 150, 0.14)})
    assert inspected(model, frames, mm_per_px=0.5).stops == []
