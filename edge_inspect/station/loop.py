"""The capture loop: source → inspector → watch → signals → outputs, with commands between frames."""

import threading
import time
from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace

from edge_inspect.core import commands as asked
from edge_inspect.core.clock import Clock
from edge_inspect.core.commands import Command, Reply, checked_name
from edge_inspect.core.events import Cause, Event, Finding, Output, Roll, State, Status
from edge_inspect.detect.result import Result
from edge_inspect.errors import InspectError
from edge_inspect.fabrics.manager import ActiveFabric, FabricManager
from edge_inspect.inspection.roll_inspection import LineSettings, Outcome, RollInspection, new_roll
from edge_inspect.outputs.links import Links
from edge_inspect.sources.source import Frame, Source
from edge_inspect.station.signals import Signals

HEARTBEAT_S = 0.25
ROLL_NEWS_S = 1
DRAIN_S = 2
STILLS_RATE = 30  # stills have no time, so they count as this many a second
MAX_ERRORS = 100


@dataclass(frozen=True)
class Start:
    """What a run takes over from the last one."""

    roll: Roll | None = None
    known: Sequence[Finding] = ()
    stop: Cause | None = None
    mm_per_px: float | None = None
    name: str = ""
    """For a new roll; by default, the time."""


class Loop:
    """Inspects a source until it ends or `stopping` is set.

    In every state it sends a Status each HEARTBEAT_S, from its own thread: an output can feed a watchdog with that.
    A `retrying` loop shows frames that do not suit the model as a fault; another one ends.
    """

    def __init__(
        self,
        fabrics: FabricManager,
        source: Source,
        outputs: Sequence[Output],
        machine: LineSettings | None = None,
        start: Start | None = None,
        links: Links | None = None,
        *,
        retrying: bool = False,
        clock: Callable[[], float] = time.monotonic,
    ) -> None:
        start = start or Start()
        self.stopping = threading.Event()
        self.errors: list[str] = []
        """What could not be inspected and will not come again."""
        self.status = Status(State.STARTING)
        self.links = links or Links()
        self.fabrics, self.source, self._outputs, self._machine = fabrics, source, outputs, machine or LineSettings()
        self._retrying, self._clock, self._unsuited, self._still = retrying, clock, False, False
        self._signals = Signals(self._machine.warn.pulse_s, self._machine.stop.blind_s, start.stop)
        self._mm_per_px, self._active = start.mm_per_px, fabrics.active
        self._frames = self._read = 0
        self._frame_s, self._time_s, self._heartbeat_s, self._roll_news_s = clock(), 0.0, 0.0, 0.0
        self._roll = start.roll or new_roll(start.name or _now())
        self._begin(self._roll, start.known)

    def run(self) -> None:
        self.fabrics.start()
        try:
            self._report_roll()
            self._act(Outcome(self._inspection.resumed()))
            self._report(State.STARTING)
            while not self.stopping.is_set() and self.step():
                pass
        finally:
            self.fabrics.close()
            self._act(self._inspection.finish())
            self._report_roll(ended=not self.source.live)
            self._report(State.ENDED)
            deadline_s = time.monotonic() + DRAIN_S
            for output in self._outputs:
                output.close(deadline_s)

    def step(self) -> bool:
        """Obey what is waiting, and judge one frame. False at the source's end."""
        for command, reply in self.links.commands.drain():
            self._obey(command, reply)
        self._take(self.fabrics.active)
        try:
            if (frame := self.source.read()) is None:
                return False
            state, reason = self._judge(frame)
        except TimeoutError:
            state, reason = self.status.state, self.status.reason
            if self._clock() - self._frame_s > self._machine.timeout_s and state != State.FAULT:
                state, reason = State.FAULT, f"{self.source.name}: no new frames."
                self._inspection.miss()
        except InspectError as error:
            state, reason = State.FAULT, str(error)
            self._inspection.miss(still=self._still)
            if (not self.source.live or self._unsuited) and len(self.errors) < MAX_ERRORS:
                self.errors.append(reason)
        time_s = self._clock() if self.source.live else self._time_s
        self._signals.observe(state, time_s, calibrating=self._active.calibrating)
        self._report(state, reason)
        if self._clock() >= self._roll_news_s:
            self._report_roll()
        return True

    def _take(self, active: ActiveFabric) -> None:
        if active is not self._active:
            # What a camera chose when it was opened may be from before it was aimed.
            chooses = active.calibrating and not active.setup.camera and self.source.ranges
            if active.setup != self._active.setup or chooses:
                self.source.change(active.setup)
            self._active = active
            self._inspection.describe(active.name, self._mm_per_px)

    def _judge(self, frame: Frame) -> tuple[State, str]:
        if (newer := self.fabrics.active).adjusted:  # perhaps while this frame was awaited
            self._take(newer)
        active = self._active
        still = self._still = not self.source.live and frame.time_s is None
        self._frame_s, self._read = self._clock(), self._read + 1
        self._time_s = self._read / STILLS_RATE if still else frame.arrived_s if frame.time_s is None else frame.time_s
        result = None
        try:
            result = self._inspect(frame, still)
        finally:
            self.links.viewfinder.show(frame, result, active.inspector)
        self._frames += result is not None
        self._act(self._inspection.see(frame.index, frame.pixels, self._time_s, result, still=still))
        if result:
            return (State.BLIND, result.reason) if result.reason else (State.INSPECTING, "")
        if active.calibrating:
            self.fabrics.offer(frame.pixels, self.source.settings)
            return State.CALIBRATING, ""
        if active.adjusted and active.inspector:
            return State.UNCALIBRATED, "the camera was adjusted: calibrate, or choose the fabric again"
        return (State.FAULT, active.trouble) if active.trouble else (State.UNCALIBRATED, "calibrate on good cloth")

    def _inspect(self, frame: Frame, still: bool) -> Result | None:
        if self._active.calibrating or self._active.adjusted or not self._active.inspector:
            return None
        try:
            return self._active.inspector.inspect(frame.pixels)
        except InspectError as error:
            if not still and not (self._retrying and self.source.live):  # the next frame will be no different
                self._unsuited = True
                self.stopping.set()
            raise InspectError(f"{frame.name}: {error}") from error

    def _act(self, outcome: Outcome) -> None:
        self._signals.trigger(outcome.warn, outcome.stop, self._clock())
        for event in outcome.events:
            self._send(event)

    def _obey(self, command: Command, reply: Reply) -> None:
        fabrics = self.fabrics
        try:
            match command:
                case asked.Reset():
                    stopped = self._signals.stop
                    self._signals.reset()
                    self._answer(reply, "The stop is reset." if stopped else "There was no stop.")
                case asked.NewRoll(name):
                    self._change_roll(checked_name(name) or _now())
                    self._answer(reply, f"Began the roll {self._roll.name}.")
                case asked.Scale(mm_per_px):
                    if not 0.001 <= mm_per_px <= 100:
                        raise InspectError(f"the scale must be from 0.001 to 100 mm a pixel, not {mm_per_px:g}.")
                    self._mm_per_px = mm_per_px
                    self._inspection.describe(self._active.name, mm_per_px)
                    self._answer(reply, f"The scale is now {mm_per_px:g} mm a pixel.")
                case asked.Cancel():
                    reply.set_result(fabrics.cancel())
                case asked.Calibrate(name, seconds, keep_camera):
                    fabric = checked_name(name) or time.strftime("%Y-%m-%d %H.%M.%S")
                    keep = fabrics.active.adjusted if keep_camera is None else keep_camera
                    camera = dict(self.source.settings) if keep else {}
                    fabrics.later(lambda: fabrics.calibrate(fabric, seconds, camera), reply)
                case asked.ChangeFabric(name):
                    fabrics.later(lambda: fabrics.choose(name), reply)
                case asked.Sensitivity(value):
                    fabrics.later(lambda: fabrics.set_sensitivity(value), reply)
                case asked.Adjust(control, value):
                    fabrics.later(lambda: fabrics.adjust(self.source, control, value), reply)
                case asked.GoodCloth(number):
                    if (pixels := self._inspection.frames.get(number)) is None:
                        raise InspectError(f"defect {number} is not among the latest, whose frames are kept.")
                    fabrics.later(lambda: fabrics.extend(pixels), reply)
                    self._act(self._inspection.dismiss(number))
        except InspectError as error:
            reply.set_exception(error)

    def _answer(self, reply: Reply, text: str) -> None:
        self._report(self.status.state, self.status.reason)
        reply.set_result(text)

    def _change_roll(self, name: str) -> None:
        self._act(self._inspection.finish())
        self._report_roll(ended=True)
        self._begin(new_roll(name))
        self._report_roll()

    def _begin(self, roll: Roll, known: Sequence[Finding] = ()) -> None:
        self._inspection = RollInspection(
            self._machine, replace(roll, fabric=self._active.name, mm_per_px=self._mm_per_px), known
        )

    def _report_roll(self, *, ended: bool = False) -> None:
        self._roll, self._roll_news_s = replace(self._inspection.roll, ended=ended), self._clock() + ROLL_NEWS_S
        self._send(self._roll)

    def _report(self, state: State, reason: str = "") -> None:
        now_s, view, active, last = self._clock(), self._inspection.view, self._active, self.status
        self.status = status = Status(
            state,
            reason,
            self._frames,
            self.source.dropped,
            self._inspection.defects,
            self._signals.warns(now_s),
            self._signals.stop,
            self._signals.may_run(state, calibrating=active.calibrating),
            self.links.notices | self._inspection.notices,
            self._roll.name,
            round(view.position + view.length / 2) if view else self._roll.position_px,
            bool(view and view.moving),
            self._mm_per_px,
            active.name,
            active.sensitivity,
            self.fabrics.progress if active.calibrating else None,
        )
        if now_s >= self._heartbeat_s or _news(status) != _news(last):
            self._heartbeat_s = now_s + HEARTBEAT_S
            self._send(status)

    def _send(self, event: Event) -> None:
        for output in self._outputs:
            output.send(event)


def _news(s: Status) -> tuple[object, ...]:
    """All but the counters, which can wait for the next heartbeat."""
    return (
        s.state,
        s.reason,
        s.defects,
        s.warn,
        s.stop,
        s.may_run,
        s.notices,
        s.roll,
        s.mm_per_px,
        s.fabric,
        s.sensitivity,
    )


def _now() -> str:
    return time.strftime("%Y-%m-%d %H:%M:%S") + ("" if Clock().is_set() else " (clock not set)")
