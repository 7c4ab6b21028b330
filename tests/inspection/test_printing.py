"""A printing machine, from pictures to alarms."""

import dataclasses

import numpy as np
import pytest
from machines import drive, inspected
from support import HEIGHT, REPEAT_PX, print_camera, print_frames

from edge_inspect import Box, calibrate
from edge_inspect.core.events import Alarm, Gap
from edge_inspect.core.status import Cause
from edge_inspect.inspection.line_settings import LineSettings
from edge_inspect.inspection.rules import StopLimits
from edge_inspect.roll.grading import Grading, total_points
from edge_inspect.simulation.cloth import Flaw
from edge_inspect.simulation.design import along_design

ONLY_REPEATS = LineSettings(stop=StopLimits(strong=False))


def on_screen(first, repeats, count):
    """The rows of the cloth at which one place of a screen prints."""
    rows = np.arange(100_000)
    return np.interp(along_design(first) + repeats * REPEAT_PX * np.arange(count), along_design(rows), rows).astype(int)


def test_each_flaw_has_one_alarm_through_stops_and_reversals(print_model):
    kinds = "hole", "stain", "broken end", "weft bar"
    flaws = [Flaw.at(kind, 110 + 35 * i, 500 + 930 * i) for i, kind in enumerate(kinds)]
    positions = drive((0, 5), (30, 50), (0, 20), (-20, 30), (43, 70))
    record = inspected(print_model, map(print_camera(*flaws).picture, positions))
    assert [finding.along_mm for finding in record.findings] == pytest.approx([flaw.y for flaw in flaws], abs=40)
    assert all(finding.graded and not finding.returns for finding in record.findings)
    assert not (record.of(Gap) or record.notices or record.reasons)


@pytest.mark.parametrize("step_px", [7.3, 61, 100])
def test_travel_is_right_on_a_repeat_that_is_shorter_than_the_view(step_px):
    model, positions = calibrate(print_frames(repeat_px=128, length_px=1000)), drive((0, 3), (step_px, 60))
    record = inspected(model, map(print_camera(repeat_px=128).picture, positions))
    assert record.inspection.roll.end_mm == pytest.approx(positions[-1] + HEIGHT, rel=0.01)


@pytest.mark.parametrize(("moved_px", "length_known"), [(0, True), (2 * REPEAT_PX + 40, False)])
def test_a_later_repeat_is_not_taken_for_the_cloth_before_a_lapse(print_model, moved_px, length_known):
    view = print_camera()
    frames = [*map(view.picture, drive((20, 20), (0, 10))), *[np.zeros((HEIGHT, 320, 3), np.uint8)] * 30]
    frames += [view.picture(drive((20, 20), (0, 10))[-1] + moved_px + step) for step in drive((0, 3), (20, 20))]
    gaps = inspected(print_model, frames).of(Gap)
    assert [gap.length_known for gap in gaps] == ([] if length_known else [False])


@pytest.mark.parametrize("repeats", [1, 2])
def test_a_flaw_on_the_screen_is_one_repeating_defect_that_stops_the_machine(print_model, repeats):
    rows = on_screen(400, repeats, 5)
    flaws = [Flaw.at("hole", 150, y) for y in rows]
    positions = drive((50, rows[-1] // 50 + 3), (-50, 20))
    record = inspected(print_model, map(print_camera(*flaws).picture, positions), ONLY_REPEATS)
    (finding,) = record.findings
    assert len(record.of(Alarm)) == 1
    assert (finding.returns, finding.period_mm) == pytest.approx((4, repeats * REPEAT_PX), rel=0.025)
    ((frame, cause),) = record.stops
    assert cause == Cause.REPEAT
    assert positions[frame] < rows[2] < positions[frame] + HEIGHT
    once = dataclasses.replace(finding, returns=0)
    assert total_points([finding], 0, Grading()) >= 4 * total_points([once], 0, Grading())


def test_a_band_that_calibration_did_not_see_is_a_gap_in_each_repeat(print_model):
    design, rows = print_model.design, np.arange(HEIGHT)

    def without_band(view, position):
        hidden = np.flatnonzero(abs(along_design(position.y * HEIGHT + rows) % REPEAT_PX - 400) < 5)
        return view.without([Box(0, y, 320, 1) for y in hidden])

    views = tuple(map(without_band, design.views, design.positions))
    model = dataclasses.replace(print_model, design=dataclasses.replace(design, views=views))
    record = inspected(model, map(print_camera().picture, drive((31, 40))))
    for y in on_screen(393, 1, 2):
        assert any(gap.start_mm < y < gap.end_mm and "unknown part" in gap.reason for gap in record.of(Gap))
    assert 1350 < sum(stretch.seen_mm for stretch in record.inspection.roll.stretches) < 1460


def test_another_kind_of_flaw_at_the_same_place_in_the_design_is_no_return(print_model):
    first, second = on_screen(500, 1, 2)
    flaws = Flaw("stain", 160, first, 90, 70), Flaw("weft bar", 160, second, 100, 4)
    record = inspected(print_model, map(print_camera(*flaws).picture, drive((40, 38))))
    assert [(finding.graded, finding.returns) for finding in record.findings] == [(True, 0), (True, 0)]
