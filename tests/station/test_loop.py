"""The loop, stepped by hand on a clock of its own."""

import itertools
import threading

import cv2
import numpy as np
import pytest
from running import until
from station.bench import Bench, raises

from edge_inspect import InspectError
from edge_inspect.core.commands import Calibrate, Cancel, GoodCloth, NewRoll
from edge_inspect.core.events import Alarm, Gap, Revision, Roll
from edge_inspect.core.status import Cause, State
from edge_inspect.simulation.cloth import Flaw
from edge_inspect.sources.latest_frame import LatestFrame
from edge_inspect.sources.reopening import Reopening
from edge_inspect.sources.source import Frame, Setup, Source


@pytest.mark.parametrize(
    "spoil", [np.zeros_like, lambda p: cv2.blur(p, (15, 15)), raises(TimeoutError()), raises(InspectError("lost"))]
)
def test_a_fault_shows_within_a_second_and_stops_after_ten(model, spoil):
    bench = Bench(model)
    assert not bench.run(1).fault
    bench.spoil = spoil
    assert [(s.fault, s.stop) for s in map(bench.run, (0.9, 8, 2))] == [(True, None), (True, None), (True, Cause.BLIND)]
    bench.spoil = lambda pixels: pixels
    status = bench.run(0.1)
    assert (status.fault, status.may_run) == (False, False)


def test_a_roll_that_ends_with_the_camera_lost_has_a_gap(model):
    bench = Bench(model)
    bench.run(1)
    bench.spoil = raises(InspectError("lost"))
    bench.run(1)
    bench.ask(NewRoll())
    assert [event.reason for event in bench.events if isinstance(event, Gap)] == ["no frames"]


def test_the_warning_is_a_pulse_and_alarms_go_on_during_a_stop(model):
    bench = Bench(model, Flaw.at("hole", 99, 400), Flaw.at("hole", 200, 1000))
    seen = [(s.warn, s.stop, s.defects) for s in map(bench.run, (0.3, 0.8, 0.9, 1.1))]
    assert seen == [(False, None, 0), (True, Cause.STRONG, 1), (False, Cause.STRONG, 1), (True, Cause.STRONG, 2)]


def test_a_new_roll_begins_without_a_restart(model):
    bench = Bench(model, Flaw.at("hole", 99, 400))
    bench.run(2)
    bench.ask(NewRoll("next"))
    assert [(e.defects, e.end_mm // 50) for e in bench.events if isinstance(e, Roll) and e.ended] == [(1, 8)]
    assert (bench.loop.status.roll, bench.loop.status.defects) == ("next", 0)
    with pytest.raises(InspectError, match="printable"):
        bench.ask(NewRoll("\x1b[2J"))


def test_good_cloth_extends_the_model_and_leaves_the_grade(model):
    mark = np.zeros((2000, 320), np.float32)
    mark[400:410, 150:160] = 1
    for depth in np.arange(0.06, 0.5, 0.01):  # the faintest mark that alarms
        bench = Bench(model)
        bench.spoil = lambda p, b=bench, d=depth: (p * (1 - d * mark[b.position :][:240])).astype(np.uint8)
        if bench.run(1.2).defects:
            break
    assert "good cloth" in bench.ask(GoodCloth(1))
    assert bench.fabrics.active.model is not model
    assert not [event for event in bench.events if isinstance(event, Alarm | Revision)][-1].finding.graded


def test_a_cancelled_calibration_keeps_the_old_model(model):
    bench = Bench(model)
    reply = bench.loop.links.commands.submit(Calibrate("new"))
    until(lambda: bench.run(1 / 30).state == State.CALIBRATING)
    bench.ask(Cancel())
    assert "cancelled" in str(reply.exception(60))
    assert (bench.run(0.5).state, bench.fabrics.active.model) == (State.INSPECTING, model)


def test_a_viewer_gets_the_latest_frame(model):
    loop = Bench(model).loop
    assert loop.links.viewfinder.look() is None
    snapshot = until(lambda: loop.step() and loop.links.viewfinder.look())
    assert (snapshot.result.verdict, snapshot.model) == ("good", model)


class Failing(Source):
    name, live = "camera", True

    def __init__(self, fault):
        self.fault, self.numbers, self.never = fault, itertools.count(), threading.Event()

    def read(self):
        self.never.wait(0.01)
        number = next(self.numbers)
        if number > 2 and self.fault == "stopped sending":
            return None
        if number > 2 and self.fault == "hangs":
            self.never.wait()
        seed = min(number, 2) if self.fault else 3 + number
        return Frame(np.random.default_rng(seed).integers(0, 255, (8, 8), np.uint8), self.name, number)


@pytest.mark.parametrize("fault", ["stopped sending", "hangs", "repeats one frame"])
def test_a_failed_camera_is_opened_again_with_its_settings(fault):
    setup, asked, frames, errors = Setup((8, 8), {"exposure": 40}), [], [], []

    def reopen(setup):
        asked.append(setup)
        if len(asked) == 1:
            raise InspectError("not there")
        return LatestFrame(Failing(""))

    with Reopening("camera", reopen, setup, LatestFrame(Failing(fault)), hung_s=1) as source:
        for item in source:
            (errors if isinstance(item, InspectError) else frames).append(item)
            if len(frames) == 6:
                break
    assert fault in str(errors[0])
    assert asked == [setup, setup]
    assert len({frame.pixels.tobytes() for frame in frames}) == len({frame.index for frame in frames}) == 6


def test_a_damaged_frame_of_a_video_is_not_a_view_of_cloth(model):
    bench = Bench(model, Flaw.at("hole", 99, 200))
    bench.live, read = False, bench.read
    bench.read = lambda: Frame(read().pixels, "video", 0, bench.now_s)
    for spoil in (np.copy, raises(InspectError("damaged")), np.copy):
        bench.spoil = spoil
        bench.run(0.1)
    status = bench.loop.status
    assert (status.defects, status.along_mm) == (1, pytest.approx((80 + 120) / 2, abs=1))
    assert not any(isinstance(event, Gap) for event in bench.events)
