"""The three machines, from pictures to alarms."""

import cv2
import numpy as np
import pytest
from machines import RATE, drive, inspected
from support import HEIGHT, camera, flawed_frame, good_frames

import edge_inspect
from edge_inspect.core.events import Alarm, Gap, Reinspected
from edge_inspect.core.status import Cause
from edge_inspect.inspection.line_settings import LineSettings
from edge_inspect.inspection.rules import StopLimits
from edge_inspect.motion.settings import TravelSettings
from edge_inspect.simulation.cloth import Flaw

TURNS = {"up": lambda f: f, "down": lambda f: f[::-1], "left": lambda f: f.T, "right": lambda f: f.T[:, ::-1]}
TABLE = drive((0, 5), (20, 60), (0, 20), (-20, 40), (0, 10), (23, 130), (-31, 30), (20, 70))
KINDS = ["hole", "weft bar", "stain", "broken end", "thin place", "hole"]
FLAWS = [Flaw.at(kind, 130 + 12 * i, 500 + 600 * i) for i, kind in enumerate(KINDS)]


def assert_one_alarm_each(record, flaws, positions):
    assert len(record.of(Alarm)) == len(record.warnings) == len(flaws), record.findings
    for finding, flaw in zip(record.findings, flaws, strict=True):
        assert abs(finding.along_mm - flaw.y) <= 0.01 * (max(positions) + HEIGHT)
        assert finding.graded
    assert not record.of(Gap)
    assert not record.notices


@pytest.mark.parametrize("direction", TURNS)
def test_an_inspection_table_that_stops_and_reverses(direction):
    turn = TURNS[direction]
    model = edge_inspect.calibrate(map(turn, good_frames(24)))
    record = inspected(model, map(turn, map(camera(*FLAWS).picture, TABLE)))
    assert_one_alarm_each(record, FLAWS, TABLE)
    assert record.inspection.roll.direction == direction
    assert [record.findings[i].kind for i in (0, 1, 3)] == ["spot", "weft", "warp"]


def test_a_loom_at_a_tenth_of_a_pixel_a_frame(model):
    flaws = [Flaw.at("hole", 100, 270), Flaw.at("hole", 220, 400)]
    positions = drive((0.1, 1200), (0, 200), (-0.3, 100), (0.26, 750))
    record = inspected(model, map(camera(*flaws).picture, positions))
    assert_one_alarm_each(record, flaws, positions)
    assert all(roll.moving for roll in record.rolls[30:1200])
    assert not any(roll.moving for roll in record.rolls[1300:1400])
    assert [cause for _, cause in record.stops] == [Cause.STRONG] * 2


def test_a_knitter_stops_at_the_third_repeat():
    model, turn_px = edge_inspect.calibrate(good_frames(24, weave="knitted")), 2400
    flaws = [Flaw.at("hole", 150, y) for y in (700, 1500, 700 + turn_px, 4300, 700 + 2 * turn_px)]
    positions = drive((80, 42), (0, 12), (-40, 14), (80, 45))
    frames, turned = enumerate(positions), []

    def pictures():
        view, last = camera(*flaws, weave="knitted"), -1
        for i, position in frames:
            if position // turn_px != last // turn_px:
                turned.append((i - position % turn_px / 80) / RATE)
            last = position
            yield view.picture(position)

    record = inspected(
        model,
        pictures(),
        LineSettings(stop=StopLimits(strong=False, repeats=3)),
        turns=lambda: [turned.pop()] if turned else [],
    )
    assert_one_alarm_each(record, flaws, positions)
    assert record.stops == [(record.warnings[-1] + 1, Cause.REPEAT)]


@pytest.mark.parametrize("way", ["encoder", "dead encoder", "speed"])
def test_other_ways_to_know_the_travel(model, way):
    positions, now = drive((20, 190)) if way == "speed" else TABLE, [0]
    view = camera(*FLAWS)
    frames = (view.picture(now.append(position) or position) for position in positions)
    settings = TravelSettings("speed", m_per_min=36) if way == "speed" else TravelSettings("encoder", mm_per_pulse=2)
    record = inspected(
        model, frames, LineSettings(settings), encoder=lambda: 0 if way == "dead encoder" else int(now[-1] / 2)
    )
    if way == "dead encoder":
        assert "travel" in record.notices
        assert [finding.graded for finding in record.findings] == [True] * len(FLAWS)
    else:
        assert_one_alarm_each(record, FLAWS, positions)


@pytest.mark.parametrize("still", [True, False])
def test_frames_that_do_not_overlap_are_each_new_cloth(model, still):
    frames = good_frames(8, seed=3)
    frames[2], frames[3], frames[7] = (flawed_frame(y=y, seed=y) for y in (60, 150, 100))
    record = inspected(model, frames, still=still)
    assert [(f.along_mm // HEIGHT, f.graded) for f in record.findings] == [(2, True), (3, True), (7, True)]
    assert record.warnings == [2, 3, 7]
    assert ("travel" in record.notices) != still


@pytest.mark.parametrize("speed", [0.5, 20, 100])
@pytest.mark.parametrize("landing", [0, 12])
def test_lint_is_a_dirty_lens(model, speed, landing):
    view = camera(Flaw.at("hole", 250, 290 + round(20 * speed)))
    frames = [view.picture(position) for position in drive((speed, 200 if speed < 1 else 40))]
    for frame in frames[landing:]:
        cv2.circle(frame, (110, 100), 7, 30, cv2.FILLED)
    record = inspected(model, frames)
    assert record.notices == {"lens"}
    assert [(finding.graded, finding.across_mm > 200) for finding in record.findings] == [(False, False), (True, True)]
    assert len(record.stops) == 1


@pytest.mark.parametrize("speed", [2, 20, 150])
def test_a_line_along_the_travel_is_one_running_defect(model, speed):
    length = max(40 * speed, 500)
    view = camera(Flaw("broken end", 150, 300 + length // 2, 3, length))
    record = inspected(
        model, map(view.picture, range(0, length + 400, speed)), LineSettings(stop=StopLimits(strong=False))
    )
    (finding,) = record.findings
    assert (finding.running, finding.kind, finding.length_mm) == (True, "warp", pytest.approx(length, abs=100))
    assert {cause for _, cause in record.stops} == {Cause.RUNNING}
    assert not record.notices


def test_a_holed_sample_warns_at_once_and_stops_only_when_it_moves(model):
    record = inspected(model, map(camera(Flaw.at("hole", 200, 100)).picture, drive((0, 50), (3, 20))))
    assert record.warnings == [0]
    assert [frame > 50 for frame, _ in record.stops] == [True]


@pytest.mark.parametrize(("first", "graded"), [(0, True), (10, False)])
def test_a_mark_in_view_at_the_end_is_graded_unless_it_was_put_there(model, first, graded):
    frames = list(map(camera().picture, drive((0, 20))))
    for frame in frames[first:]:
        cv2.circle(frame, (110, 100), 7, 30, cv2.FILLED)
    record = inspected(model, frames)
    assert ([finding.graded for finding in record.findings], record.warnings, record.stops) == ([graded], [first], [])


def test_a_hand_on_standing_cloth_stops_nothing_and_is_not_graded(model):
    positions = drive((10, 20), (0, 80), (10, 40))
    frames = list(map(camera().picture, positions))
    for i in range(40):
        cv2.ellipse(frames[45 + i], (0, 100 + i), (130 - 6 * abs(i - 20), 22), 0, 0, 360, 190, cv2.FILLED)
    record = inspected(model, frames)
    assert (len(record.warnings), record.stops) == (1, [])
    assert not any(finding.graded for finding in record.findings)
    assert record.rolls[-1].position_mm == pytest.approx(positions[-1], abs=2)


def test_cloth_that_passes_in_the_dark_is_a_gap_until_it_comes_back(model):
    frames = list(map(camera().picture, drive((20, 70), (-20, 50))))
    frames[20:50] = [np.zeros_like(frames[0])] * 30
    record = inspected(model, frames)
    (gap,) = record.of(Gap)
    assert (gap.start_mm, gap.end_mm) == pytest.approx((19 * 20 + HEIGHT, 50 * 20), abs=10)
    assert gap.reason == "blind: dark"
    assert min(again.start_mm for again in record.of(Reinspected)) <= gap.start_mm


def test_darkness_over_standing_cloth_is_no_gap(model):
    frames = list(map(camera().picture, drive((20, 10), (0, 80))))
    frames[30:80] = [np.zeros_like(frames[0])] * 50
    record = inspected(model, frames)
    assert not record.of(Gap)
    assert record.inspection.roll.estimated_mm < 5
