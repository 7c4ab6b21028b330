"""Tracking, rules and coverage on boxes alone."""

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from machines import drive

from edge_inspect import Box, Defect, Kind, Result, Verdict
from edge_inspect.core.direction import Direction
from edge_inspect.core.events import Conditions, Finding, Gap
from edge_inspect.core.status import Cause
from edge_inspect.inspection.coverage import Coverage
from edge_inspect.inspection.judgement import Judgement
from edge_inspect.inspection.repeats import Revolutions
from edge_inspect.inspection.rules import Rules, StopLimits, WarnLimits
from edge_inspect.inspection.tracking import Tracker
from edge_inspect.motion.observation import View

LENGTH, PIXELS = 400, np.zeros((400, 400), np.uint8)
WHOLE = Box(0, 0, LENGTH, LENGTH)


def judged(defects, elsewhere=700):
    """Cloth that is no defect scores `elsewhere`."""
    score = max([elsewhere, *(defect.score for defect in defects)])
    result = Result(Verdict.DEFECT if defects else Verdict.GOOD, score, (0, 0), tuple(defects), None, WHOLE)
    return Judgement(PIXELS, result, lambda: np.full((LENGTH // 4, LENGTH // 4), elsewhere, np.int16))


def alarm_frames(positions, places, score, shown=lambda frame: True):
    tracker, frames = Tracker(3000), []
    for i, position in enumerate(positions):
        step = position - positions[max(i - 1, 0)]
        inside = [round(place - position) for place in places if 0 <= place - position <= LENGTH - 16 and shown(i)]
        view = View(Direction.UP, position, LENGTH, step, step != 0, time_s=i / 30)
        reports = tracker.update(i, judged([Defect(100, y, 16, 16, score, Kind.SPOT) for y in inside]), view)
        frames += [i for report in reports if report.first]
    return frames


@given(
    st.lists(st.tuples(st.integers(-150, 150), st.integers(1, 30)), max_size=8),
    st.sets(st.integers(1, 10), max_size=5),
    st.sampled_from([1200, 9000]),
)
def test_each_defect_alarms_once_however_the_cloth_is_driven(legs, slots, score):
    positions = drive((50, 110), *legs)
    assert len(alarm_frames(positions, [slot * 487 for slot in slots], score)) == len(slots)


def test_a_strong_defect_alarms_in_its_first_frame_and_a_weak_one_in_its_second():
    assert alarm_frames(drive((50, 20)), [600], 9000) == [5]
    assert alarm_frames(drive((50, 20)), [600], 1200) == [6]


@pytest.mark.parametrize("frame", range(5, 13))
def test_a_weak_flicker_is_no_defect(frame):
    assert alarm_frames(drive((50, 20)), [600], 1200, lambda i: i == frame) == []


def test_a_weak_mark_must_be_seen_more_often_than_it_is_missed():
    assert alarm_frames(drive((50, 20)), [600], 1200, lambda i: i in (7, 9)) == []
    assert alarm_frames(drive((50, 20)), [600], 1200, lambda i: i in (7, 9, 10)) == [10]


def test_a_weak_defect_does_not_wait_where_the_cloth_gives_no_second_look():
    assert alarm_frames(drive((400, 4)), [1000], 1200) == [2]


def spot(number=1, along=0, **fields):
    usual = {"kind": Kind.SPOT, "score": 1200, "across_mm": 0, "length_mm": 10, "width_mm": 10}
    return Finding(number, along_mm=along, **usual | fields)


def rules(**limits):
    return Rules(WarnLimits(), StopLimits(**limits), 3000, Revolutions(1000))


@pytest.mark.parametrize(
    ("limits", "findings", "cause"),
    [
        ({}, [spot()], None),
        ({}, [spot(score=3000)], Cause.STRONG),
        ({}, [spot(score=3000, graded=False)], None),
        ({}, [spot(running=True)], Cause.RUNNING),
        ({"running_mm": 1000}, [spot(running=True, length_mm=999)], None),
        ({"running_mm": 1000}, [spot(running=True, length_mm=1000)], Cause.RUNNING),
        ({"kinds": {Kind.SPOT}}, [spot()], Cause.KIND),
        ({"size_mm": 40}, [spot(width_mm=39), spot(2, width_mm=40)], Cause.SIZE),
        ({"defects": 3, "within_m": 2}, [spot(1, 0), spot(2, 1500), spot(3, 2100), spot(4, 3400)], Cause.DENSITY),
        ({"repeats": 3}, [spot(i, y) for i, y in enumerate([100, 1105, 2400, 3100, 4095, 5100])], Cause.REPEAT),
    ],
)
def test_only_the_last_defect_meets_the_rule(limits, findings, cause):
    judge = rules(**limits).judge
    assert [judge(finding) for finding in findings] == [(True, None)] * (len(findings) - 1) + [(True, cause)]
    assert judge(findings[-1]) == (False, None)


@given(st.floats(0.91, 1.09), st.integers(3, 12), st.randoms(use_true_random=False))
def test_a_needle_line_stops_although_the_stated_revolution_is_off(period, repeats, random):
    judge = rules(repeats=repeats).judge
    stops = [judge(spot(i, 1000 * period * i + random.uniform(-3, 3)))[1] for i in range(repeats)]
    assert stops == [None] * (repeats - 1) + [Cause.REPEAT]


@pytest.mark.parametrize("places", [(0, 950, 2000), (0, 800, 1600), (0, 2000, 4000)])
def test_returns_that_keep_no_period_near_the_stated_one_stop_nothing(places):
    judge = rules(repeats=3).judge
    assert not any(judge(spot(i, along))[1] for i, along in enumerate(places))


def test_warnings_can_be_limited_too():
    judge = Rules(WarnLimits(kinds=frozenset(), size_mm=20), StopLimits(), 3000, Revolutions()).judge
    assert [judge(spot(length_mm=length))[0] for length in (10, 20, 30)] == [False, True, False]


def test_a_running_defect_that_is_not_fixed_stops_again():
    judge = rules().judge
    lengths = range(400, 3000, 100)
    assert [length for length in lengths if judge(spot(running=True, length_mm=length))[1]] == [400, 1600, 2800]


@given(st.lists(st.integers(-20, 20), max_size=20))
def test_every_part_of_the_roll_is_seen_or_in_a_gap(places):
    coverage, seen, unseen = Coverage(), set(), set()
    for first in (0, *(10 * place for place in places)):
        for event in coverage.see((first, first + 30), 1, Conditions(), "fast"):
            span = set(range(event.start_mm, event.end_mm))
            unseen = unseen | span if isinstance(event, Gap) else unseen - span
        seen |= set(range(first, first + 30))
    assert unseen == set(range(*coverage.span)) - seen
