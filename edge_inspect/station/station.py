"""The station's state machine. It is a function of its inputs: it has no clock, thread or file of its own."""

import math
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, replace

from edge_inspect.core import commands as asked
from edge_inspect.core.choices import Choices
from edge_inspect.core.commands import Answer, Command, Reply, checked_name
from edge_inspect.core.events import Conditions, Event, Roll
from edge_inspect.core.notices import Topic
from edge_inspect.core.status import Cause, State, Status
from edge_inspect.detect.result import Result
from edge_inspect.errors import InspectError
from edge_inspect.fabrics.manager import FabricManager
from edge_inspect.inspection.freezes import FreezeCheck
from edge_inspect.inspection.lapse import Hindrance
from edge_inspect.inspection.line_settings import LineSettings
from edge_inspect.inspection.register import Outcome
from edge_inspect.inspection.roll_inspection import OpenRoll, RollInspection
from edge_inspect.inspection.scales import Scales
from edge_inspect.motion.observation import Observation
from edge_inspect.sources.source import Frame, Source
from edge_inspect.station.permit import Permit

HEARTBEAT_S = 0.25
ROLL_NEWS_S = 1
STILLS_RATE = 30  # stills have no time, so they count as this many a second


@dataclass(frozen=True)
class Start:
    """What a run takes over from the last one."""

    open_roll: OpenRoll
    stop: Cause | None = None
    choices: Choices = Choices()  # noqa: RUF009  (it is frozen)


class UnsuitedFrameError(InspectError):
    """The frame does not suit the model."""


class Station:
    """Give it one input, then take what follows from `news`. `now_s` is always the monotonic time.

    `new_roll` makes a roll of a given name, or for none, one that is named after the time.
    """

    def __init__(
        self,
        fabrics: FabricManager,
        camera: Source,
        settings: LineSettings,
        start: Start,
        new_roll: Callable[[str], Roll],
        now_s: float,
    ) -> None:
        self.status = Status(State.STARTING)
        self._fabrics, self._camera, self._settings, self._new_roll = fabrics, camera, settings, new_roll
        self._time_s = now_s if camera.live else 0.0
        """On the frames' clock, which for a recording is its own."""
        scales = Scales(start.choices.mm_per_px, start.choices.scales)
        self._inspection = RollInspection(settings, start.open_roll, scales, self._time_s, live=camera.live)
        self._permit = Permit(self._inspection.ledger, settings.stop.blind_s, start.stop, now_s)
        self._news: list[Event] = []
        self._answers: list[Answer] = []
        self._frames, self._still = 0, False
        self._freezes = FreezeCheck(live=camera.live)
        self._conditions, self._choices = Conditions(), start.choices
        self._warn_until_s = self._heartbeat_s = self._roll_news_s = -math.inf
        self._follow_fabric()
        self._roll = self._inspection.roll
        self._news.append(self._roll)
        if start.open_roll.resumed:
            self._act(self._inspection.resume(), now_s)

    def see(self, frame: Frame, now_s: float, turns_s: Sequence[float] = ()) -> Result | None:
        """Returns the frame's result, if it was inspected. Raises UnsuitedFrameError, which belongs in `fail`."""
        self._still = not self._camera.live and frame.time_s is None
        time_s = self._time_of(frame)
        if not self._still and self._freezes.is_frozen(frame.pixels, self._fabrics.active.excluded):
            self._time_s = time_s
            self._inspection.ledger.wait(time_s, f"{self._camera.name}: it repeats one frame. Check the camera.")
            return None
        result = self._inspect(frame)
        self._time_s, self._frames = time_s, self._frames + (result is not None)
        live = self._camera.live
        observation = Observation(
            frame.pixels,
            time_s,
            None,
            self._still,
            frame=frame.index,
            encoder_count=frame.encoder_count,
            halted_s=self._permit.halted_s(now_s) if live else 0,
            after_outage=live and self._inspection.ledger.outage,
            excluded=self._fabrics.active.excluded,
            compression=frame.compression,
            sensor_width=self._camera.sensor_width,
        )
        if result and (detector := self._fabrics.active.detector):
            self._act(self._inspection.see(observation, result, detector, turns_s), now_s)
        else:
            self._act(self._inspection.pass_by(observation, self._hindrance(), turns_s), now_s)
        self._freezes.note_step(self._inspection.step_px)
        self._fabrics.offer(frame.pixels)
        return result

    def fail(self, error: InspectError, now_s: float) -> None:
        """An error came in place of a frame."""
        hindrance = Hindrance.no_frames(str(error))
        if self._still:
            self._time_s += 1 / STILLS_RATE
            self._inspection.skip_still(self._time_s, hindrance)
        else:
            self._inspection.ledger.miss(now_s if self._camera.live else self._time_s, hindrance)

    def obey(self, command: Command, reply: Reply, now_s: float) -> None:
        self._pass_time(now_s)
        try:
            if text := self._obey(command, reply, now_s):
                self._answers.append(Answer(reply, text))
        except InspectError as error:
            self._answers.append(Answer(reply, error))

    def end(self, now_s: float) -> None:
        """A camera's roll stays open for the next run."""
        self._pass_time(now_s)
        self._answers += self._fabrics.close()
        self._end_roll(now_s, ended=not self._camera.live)
        self._permit.end()

    def news(self, now_s: float, notices: Mapping[Topic, str]) -> tuple[list[Event], list[Answer]]:
        """Let time pass, and take all that there is to tell. `notices` are those of the outputs."""
        ended = self._permit.ended
        if not ended:
            self._answers += self._fabrics.advance(now_s, self._inspection.conditions.mm_per_px)
            self._follow_fabric()
            self._pass_time(now_s)
        before, self.status = self.status, self._status(now_s, notices)
        changed = self.status.differs_from(before, warning=True) or self.status.defects != before.defects
        if not ended:
            self._report_roll(now_s, due=changed or bool(self._news))
        self._report_choices()
        if changed or self._answers or now_s >= self._heartbeat_s:
            self._heartbeat_s = now_s + HEARTBEAT_S
            self._news.append(self.status)
        news, answers, self._news, self._answers = self._news, self._answers, [], []
        return news, answers

    def _pass_time(self, now_s: float) -> None:
        """Before a command too, since the loop may have hung."""
        if self._camera.live:
            self._inspection.ledger.wait(now_s, f"{self._camera.name}: no new frames.")
        self._permit.update(now_s, calibrating=self._fabrics.calibrating)

    def _time_of(self, frame: Frame) -> float:
        if self._still:
            return self._time_s + 1 / STILLS_RATE
        return frame.arrived_s if frame.time_s is None else frame.time_s

    def _inspect(self, frame: Frame) -> Result | None:
        active = self._fabrics.active
        if self._fabrics.calibrating or active.adjusted or not active.detector:
            return None
        try:
            return active.detector.inspect(frame.pixels)
        except InspectError as error:
            raise UnsuitedFrameError(f"{frame.name}: {error}") from error

    def _hindrance(self) -> Hindrance:
        active = self._fabrics.active
        if self._fabrics.calibrating:
            return Hindrance(State.CALIBRATING)
        if active.adjusted and active.detector:
            return Hindrance(State.UNCALIBRATED, "the camera was adjusted: calibrate, or choose the fabric again")
        if active.trouble:
            return Hindrance(State.FAULT, active.trouble)
        return Hindrance(State.UNCALIBRATED, "calibrate on good cloth")

    def _obey(self, command: Command, reply: Reply, now_s: float) -> str:
        """Returns the answer, unless that comes later."""
        match command:
            case asked.Reset():
                stopped = self._permit.stop
                self._permit.reset()
                return "The stop is reset." if stopped else "There was no stop."
            case asked.NewRoll(name):
                roll = self._new_roll(checked_name(name))
                self._end_roll(now_s, ended=True)
                self._inspection.begin_roll(roll)
                self._report_roll(now_s, due=True)
                return f"Began the roll {roll.name}."
            case asked.Scale(mm_per_px) | asked.CorrectScale(mm_per_px):
                # Just after a change of fabric, its first frame may still be on the way.
                size = None if self._fabrics.calibrating or not self._frames else self._fabrics.active.setup.size
                whole_roll = isinstance(command, asked.CorrectScale)
                outcome = self._inspection.set_scale(mm_per_px, whole_roll=whole_roll, frame_size=size)
                self._act(outcome, now_s)
                reach = "for this whole roll" if outcome.events else "for the cloth that passes from now on"
                return f"The scale is now {mm_per_px:g} mm a pixel, {reach}."
            case asked.GoodCloth(number):
                self._fabrics.check_idle()
                self._act(self._inspection.register.dismiss(number), now_s)
                self._fabrics.learn_as_good(*self._inspection.register.frames[number], reply)
            case asked.Cancel():
                return self._fabrics.cancel()
            case _:
                self._fabrics.obey(command, reply)
        return ""

    def _act(self, outcome: Outcome, now_s: float) -> None:
        self._permit.trip(outcome.stop)
        if outcome.warn:
            self._warn_until_s = now_s + self._settings.warn.pulse_s
        self._news += outcome.events

    def _end_roll(self, now_s: float, *, ended: bool) -> None:
        self._act(self._inspection.end_roll(), now_s)
        self._news.append(replace(self._inspection.roll, ended=ended, lapse=""))

    def _follow_fabric(self) -> None:
        if (conditions := self._fabrics.active.conditions) is not self._conditions:
            self._conditions = conditions
            self._inspection.use_fabric(conditions)

    def _report_roll(self, now_s: float, *, due: bool) -> None:
        inspection, last = self._inspection, self._roll
        changed = (inspection.ledger.open_reason, inspection.moving) != (last.lapse, last.moving)
        if due or changed or now_s >= self._roll_news_s:
            self._roll, self._roll_news_s = inspection.roll, now_s + ROLL_NEWS_S
            self._news.append(self._roll)

    def _report_choices(self) -> None:
        active, scales = self._fabrics.active, self._inspection.scales
        choices = Choices(active.name, active.sensitivity, scales.latest, tuple(scales.by_size.items()))
        if choices != self._choices:
            self._choices = choices
            self._news.append(choices)

    def _status(self, now_s: float, notices: Mapping[Topic, str]) -> Status:
        inspection, active = self._inspection, self._fabrics.active
        return Status(
            *((State.ENDED, "") if self._permit.ended else inspection.ledger.state),
            frames=self._frames,
            dropped=self._camera.dropped,
            damaged=self._camera.damaged,
            defects=inspection.register.count,
            warn=now_s < self._warn_until_s,
            stop=self._permit.stop,
            may_run=self._permit.may_run,
            notices={**notices, **inspection.notices},
            roll=self._roll.name,
            along_mm=inspection.along_mm,
            moving=inspection.moving,
            mm_per_px=inspection.conditions.mm_per_px,
            fabric=active.name,
            sensitivity=active.sensitivity,
            calibration=self._fabrics.progress,
        )
