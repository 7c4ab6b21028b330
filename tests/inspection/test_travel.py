"""Travel where the pictures mislead: a weave that repeats exactly, and frames that show nothing."""

import cv2
import numpy as np
import pytest
from machines import drive, inspected
from support import HEIGHT, camera

import edge_inspect
from edge_inspect.core.events import Alarm, Gap
from edge_inspect.detect.result import Box
from edge_inspect.inspection.ledger import NOT_JOINED
from edge_inspect.motion.observation import Observation
from edge_inspect.motion.settings import TravelSettings
from edge_inspect.motion.travel import Travel
from edge_inspect.simulation.cloth import Flaw


def regular(positions, holes=(), seed=0):
    random, (y, x) = np.random.default_rng(seed), np.mgrid[:HEIGHT, :320]
    for position in positions:
        frame = np.where((x // 4 + (y + position) // 4) % 2, 160, 100) + random.normal(0, 2, x.shape)
        for across, along in holes:
            frame[np.hypot(x - across, y + position - along) < 6] = 20
        yield frame.astype(np.uint8)


@pytest.mark.parametrize("turn", [lambda f: f, lambda f: f[::-1].T], ids=["up", "right"])
@pytest.mark.parametrize("speed", [3, 16, 21, 40])
def test_a_hole_in_a_weave_that_repeats_exactly_alarms_once(speed, turn):
    model = edge_inspect.calibrate(map(turn, regular(range(24), seed=1)))
    holes = [(32, 270), (290, 560)]  # beside the bands that are matched
    record = inspected(model, map(turn, regular(range(0, 640, speed), holes)))
    assert [(f.across_mm < 160, f.graded) for f in record.findings] == [(True, True), (False, True)]
    assert {gap.reason for gap in record.of(Gap)} <= {NOT_JOINED}  # until the first hole shows the speed


@pytest.mark.parametrize("turn", [lambda f: f[::-1], lambda f: f.T], ids=["down", "left"])
def test_what_was_guessed_stays_forwards_when_the_direction_shows(turn):
    travel, view = Travel(TravelSettings()), camera()
    frames = [turn(view.picture(position)) for position in (0, 1000, 2000, 2020, 2040)]
    views = [travel.advance(Observation(f, i / 30, Box(0, 0, *f.shape[::-1]))) for i, f in enumerate(frames)]
    assert [each.position - views[2].position for each in views[2:]] == pytest.approx([0, 20, 40], abs=1)
    assert views[2].position >= 2 * HEIGHT


def test_dark_frames_that_fit_each_other_do_not_shift_the_roll(model):
    positions = drive((20, 30))
    frames = list(map(camera(Flaw.at("hole", 99, 400)).picture, positions))
    noise = np.random.default_rng(0).integers(0, 6, frames[0].shape, np.uint8)
    frames[11:15] = [cv2.blur(noise, (2, 2))] * 4
    record = inspected(model, frames)
    assert len(record.of(Alarm)) == 1
    assert record.rolls[-1].position_mm == pytest.approx(positions[-1], abs=2)
