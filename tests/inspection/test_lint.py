"""A defect belongs to the cloth. Lint does not."""

import cv2
import numpy as np
import pytest
from machines import RATE, drive, inspected
from support import HEIGHT, camera, good_frames

import edge_inspect
from edge_inspect.core.direction import Direction
from edge_inspect.core.events import Alarm
from edge_inspect.core.status import Cause
from edge_inspect.inspection.line_settings import LineSettings
from edge_inspect.motion.settings import TravelSettings
from edge_inspect.simulation.cloth import Flaw
from edge_inspect.simulation.nuisances import FlyingLint, RidingLint, spoilt


def film(positions, starts, *flaws):
    view = camera(*flaws)
    return spoilt(((view.picture(position), position) for position in positions), starts)


def random(seed=0):
    return np.random.default_rng(seed)


def graded(record):
    return [finding for finding in record.findings if finding.graded]


@pytest.mark.parametrize("speed", [0, 0.5, 20, 70])
@pytest.mark.parametrize("y", [30, 120, 215])
def test_lint_in_one_frame_warns_and_no_more(model, speed, y):
    record = inspected(model, film(drive((speed, 60)), {10: FlyingLint(random(), (150, y), (0, 0), 1)}))
    assert (record.warnings, record.stops, graded(record)) == ([10], [], [])


@pytest.mark.parametrize("speed", [0.5, 20, 40, 70])
@pytest.mark.parametrize("seed", range(3))
def test_each_drifting_tuft_warns_once(model, speed, seed):
    steps = random(seed).uniform((8, -8), (20, 8), (3, 2))
    starts = {10 + 25 * i: FlyingLint(random(seed + i), (20, 120), step, 12) for i, step in enumerate(steps)}
    record = inspected(model, film(drive((speed, 90)), starts))
    assert (record.warnings, record.stops, graded(record), record.notices) == (list(starts), [], [], set())


@pytest.mark.parametrize(
    ("speed", "frames", "stop_s"), [(0.5, 4 * RATE, None), (0.5, 7 * RATE, 5), (10, 10, None), (10, RATE, 0.6)]
)
def test_lint_that_lands_stops_after_5_s_or_when_it_leaves_the_view(model, speed, frames, stop_s):
    record = inspected(model, film(drive((speed, frames + 30)), {10: RidingLint(random(), (150, 170), frames)}))
    assert record.warnings == [10]
    assert [(frame - 10) / RATE for frame, _ in record.stops] == ([pytest.approx(stop_s, abs=0.1)] if stop_s else [])
    assert [finding.withdrawn for finding in record.findings] == [speed < 1 or not stop_s]


def test_lint_that_is_picked_off_leaves_the_grade_even_after_going_back_for_it(model):
    positions = drive((20, 40), (0, 10), (-20, 22), (0, 10), (20, 30))
    lint = RidingLint(random(), (150, 500), 45)
    record = inspected(model, film(positions, {0: lint}))
    assert [cause for _, cause in record.stops] == [Cause.STRONG]
    assert [(finding.graded, finding.withdrawn) for finding in record.findings] == [(False, True)]


@pytest.mark.parametrize("rest_y", [-4, 2, 10, 120])
def test_a_hole_that_rests_anywhere_in_view_stays_graded(model, rest_y):
    positions = [*range(0, 400 - rest_y - 20, 10), *[400 - rest_y - px for px in (12, 6, 2)], *[400 - rest_y] * 20]
    record = inspected(model, film(positions, {}, Flaw.at("hole", 150, 400)))
    assert len(graded(record)) == len(record.findings) == 1


def test_a_hole_under_an_excluded_region_stays_graded():
    model = edge_inspect.calibrate(good_frames(24), exclude=[(100, 0, 100, 110)])
    record = inspected(model, film(drive((10, 60)), {}, Flaw.at("hole", 150, 400)))
    assert len(graded(record)) == len(record.findings) == 1


@pytest.mark.parametrize("speed", [0.5, 20, 70, 150, 230])
def test_a_hole_warns_at_once_and_stops_before_it_is_a_view_on(model, speed):
    first = HEIGHT + 10 + 3 * speed
    positions = drive((speed, int((first + 40) / speed) + 1 if speed > 1 else 160))
    record = inspected(model, film(positions, {}, Flaw.at("hole", 150, round(first) + 6)))
    ((frame, _),) = record.stops
    assert first < positions[record.warnings[0]] + HEIGHT <= first + speed + 8
    assert positions[frame] + HEIGHT - first < (0.6 * HEIGHT if speed < 30 else HEIGHT + speed)


@pytest.mark.parametrize("factor", [0.5, 0.7, 1.4, 2])
def test_a_hole_stops_the_machine_although_the_encoder_is_set_up_wrongly(model, factor):
    positions = iter(counts := drive((16, 60)))
    settings = LineSettings(TravelSettings("encoder", mm_per_pulse=factor))
    frames = film(counts, {}, Flaw.at("hole", 150, 500))
    assert inspected(model, frames, settings, encoder=lambda: int(next(positions))).stops


@pytest.mark.parametrize("speed", [0.5, 20])
@pytest.mark.parametrize(("travel_mm", "stops"), [(20, False), (30, True)])
def test_a_line_counts_once_it_has_kept_its_place_for_25_mm(model, speed, travel_mm, stops):
    count = round(travel_mm / 0.25 / speed) + 1
    frames = list(film(drive((speed, count + 15)), {}))
    for frame in frames[5 : 5 + count]:
        cv2.line(frame, (150, 0), (150, HEIGHT), 70, 2)
    record = inspected(model, frames, mm_per_px=0.25)
    assert (record.warnings, bool(record.stops), bool(graded(record))) == ([5], stops, stops)


@pytest.mark.parametrize("speed", [1, 8, 20, 45])
@pytest.mark.parametrize("length", [40, 70, 110, 160])
def test_a_short_warp_line_alarms_once_and_is_no_dirty_lens(model, speed, length):
    line = Flaw("broken end", 150, HEIGHT + 30 + length // 2, 3, length)
    record = inspected(model, film(np.arange(0, HEIGHT + length + 90, speed), {}, line), mm_per_px=0.25)
    assert (len(record.of(Alarm)), len(graded(record)), record.notices) == (1, 1, set())


@pytest.mark.parametrize("kind", ["hole", "broken end"])
def test_a_defect_that_comes_in_where_a_tuft_has_just_vanished_gets_its_own_alarm(model, kind):

    flaw = Flaw.at(kind, 150, HEIGHT + 390 + Flaw.at(kind, 0, 0).height // 2)
    record = inspected(model, film(drive((20, 50)), {14: FlyingLint(random(), (60, 190), (16, 0), 6)}, flaw))
    assert [finding.graded for finding in record.findings] == [False, True]
    assert (len(record.warnings), len(record.stops)) == (2, 1)


@pytest.mark.parametrize("speed", [20, 60, 100])
@pytest.mark.parametrize("slant", [(280, 280), (130, 350), (280, 140)])
def test_a_slanting_line_stops_the_machine_although_its_box_moves_sideways(model, speed, slant):
    def drawn(frame, position):
        return cv2.line(frame, (20, 420 - position), (20 + slant[0], 420 + slant[1] - position), 60, 3)

    assert inspected(model, film(range(100, 620 + slant[1], speed), {0: drawn}), mm_per_px=0.25).stops


@pytest.mark.parametrize("first", [100, 126, 152, 430])
def test_a_large_hole_keeps_its_score_as_it_leaves(model, first):
    record = inspected(model, film(range(first, 760, 70), {}, Flaw("hole", 160, 520, 120, 140)), mm_per_px=0.25)
    assert [(finding.graded, finding.score > 20_000) for finding in record.findings] == [(True, True)]


@pytest.mark.parametrize("later", [2, 3])
def test_two_tufts_at_one_place_on_fast_cloth_are_no_defect(model, later):
    starts = {10 + i: FlyingLint(random(i), (150, 210 - 60 * i), (12, 0), 1 + 3 * i) for i in (0, later)}
    record = inspected(model, film(drive((60, 30)), starts))
    assert (record.stops, graded(record)) == ([], [])


@pytest.mark.parametrize("lost", [1, 2])
def test_a_tuft_after_a_lost_frame_still_gets_its_second_look(model, lost):
    positions = [60 * i for i in range(30) if not 10 <= i < 10 + lost]
    record = inspected(model, film(positions, {10: FlyingLint(random(), (150, 110), (0, 0), 1)}))
    assert (record.warnings, record.stops, graded(record)) == ([10], [], [])


@pytest.mark.parametrize("speed", [1, 16, 60])
def test_a_hole_stops_the_machine_although_the_encoder_counts_the_wrong_way(model, speed):
    positions = iter(counts := drive((speed, 600 // speed)))
    settings = LineSettings(TravelSettings("encoder", mm_per_pulse=1, direction=Direction.UP))
    frames = film(counts, {}, Flaw.at("hole", 150, 400))
    record = inspected(model, frames, settings, encoder=lambda: -int(next(positions)))
    assert (len(record.stops), record.inspection.roll.end_mm) == (1, pytest.approx(counts[-1] + HEIGHT, rel=0.02))
