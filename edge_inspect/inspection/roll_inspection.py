"""The watch over one roll: from judged frames to events. It has no threads, no clock and no devices."""

import uuid
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field, replace

import cv2
import numpy as np

from edge_inspect.core.events import Alarm, Cause, Event, Finding, Gap, Notices, Revision, Roll
from edge_inspect.detect.result import Box, Reason, Result
from edge_inspect.frames import Pixels
from edge_inspect.inspection.coverage import Coverage
from edge_inspect.inspection.rules import Revolutions, Rules, StopLimits, WarnLimits
from edge_inspect.inspection.track import size
from edge_inspect.inspection.tracking import STRONG_SCORE, Tracker
from edge_inspect.motion.estimator import Observation
from edge_inspect.motion.settings import TravelSettings
from edge_inspect.motion.travel import Travel, View

PICTURE_PX, PICTURE_MARGIN_PX = 160, 48
KEPT_FRAME_BYTES = 24 << 20
TROUBLE_S = 2  # a notice stays this long, so that it does not flicker
OUTRUN, NO_FRAMES = "the cloth outran the camera", "no frames"


@dataclass(frozen=True)
class LineSettings:
    """What the watch knows of the machine. `pulses` and `turns` read the encoder and the revolution sensor."""

    travel: TravelSettings = field(default_factory=TravelSettings)
    warn: WarnLimits = field(default_factory=WarnLimits)
    stop: StopLimits = field(default_factory=StopLimits)
    strong_score: int = STRONG_SCORE
    timeout_s: float = 0.7
    """This long without a new frame is a fault."""
    pulses: Callable[[], int] = int
    turns: Callable[[], list[float]] = list
    """When the sensor fired since the last call, on the frames' clock."""


@dataclass
class Outcome:
    events: list[Event] = field(default_factory=list)
    warn: bool = False
    stop: Cause | None = None


def new_roll(name: str, mm_per_px: float | None = None) -> Roll:
    return Roll(uuid.uuid4().hex, name, mm_per_px=mm_per_px)


class RollInspection:
    """`roll` is new, or goes on after a restart with its latest defects in `known`."""

    def __init__(self, machine: LineSettings, roll: Roll, known: Sequence[Finding] = ()) -> None:
        self.view: View | None = None
        self.frames: dict[int, Pixels] = {}
        """The frames of the latest defects, by number."""
        self._machine, self._roll = machine, roll
        self._travel = Travel(
            machine.travel, roll.mm_per_px, machine.pulses, position=roll.position_px, direction=roll.direction
        )
        self._tracker = Tracker(machine.strong_score, roll.defects, known)
        revolution_px = (machine.travel.revolution_mm or 0) / (roll.mm_per_px or 1)
        self._rules = Rules(machine.warn, machine.stop, machine.strong_score, Revolutions(revolution_px))
        for finding in known:
            self._rules.judge(finding, roll.mm_per_px)
        self._coverage = Coverage(roll.start_px, roll.end_px)
        self._width_px, self._estimated_px = float(roll.width_px), float(roll.estimated_px)
        self._guessed_px = self._time_s = 0.0
        self._unseen, self._trouble, self._trouble_until_s = "", "", 0.0

    @property
    def defects(self) -> int:
        return self._tracker.count

    @property
    def roll(self) -> Roll:
        return replace(
            self._roll,
            start_px=self._coverage.start_px,
            end_px=self._coverage.end_px,
            width_px=round(self._width_px),
            position_px=round(self.view.position) if self.view else self._roll.position_px,
            direction=self._travel.settled,
            estimated_px=round(self._estimated_px),
            defects=self.defects,
        )

    @property
    def notices(self) -> Notices:
        notices = {"travel": self._trouble} if self._time_s < self._trouble_until_s else {}
        if marks := self._tracker.lens:
            box = marks[0].box
            notices["lens"] = f"Dirty lens: a mark at {box.x},{box.y} stays put while the cloth moves. Clean it."
        return notices

    def describe(self, fabric: str, mm_per_px: float | None) -> None:
        self._roll = replace(self._roll, fabric=fabric, mm_per_px=mm_per_px)
        self._travel.mm_per_px = mm_per_px

    def see(self, frame: int, pixels: Pixels, time_s: float, result: Result | None, *, still: bool = False) -> Outcome:
        """Take in a frame. Without a result it was not inspected, and only tells of the travel."""
        seeing = result is not None and result.reason is None
        marks = self._tracker.marks(result.defects) if result else []
        view = self._advance(Observation(pixels, time_s, result.cloth if result and seeing else None, still, marks))
        if not (result and seeing):
            self._unseen = f"blind: {result.reason}" if result else "not inspecting"
            return Outcome()
        if abs(view.step) > 0 or not self._width_px:
            width = size(view.spans(result.cloth)[1])
            self._width_px += (width - self._width_px) * (0.05 if self._width_px and self._travel.settled else 1)
        self._estimated_px, self._guessed_px = self._estimated_px + abs(self._guessed_px), 0
        outcome = self._judge(self._tracker.update(frame, pixels, result.defects, view))
        first = round(view.position)
        outcome.events += self._coverage.see(first, first + view.length, self._unseen or OUTRUN)
        self._unseen = ""
        return outcome

    def miss(self, *, still: bool = False) -> None:
        """No frame came. A still that cannot be read is one view of cloth."""
        self._unseen = NO_FRAMES
        if still and self.view:
            self.view = replace(self.view, position=self._travel.skip(self.view.length))

    def dismiss(self, number: int) -> Outcome:
        return self._judge(self._tracker.dismiss(number))

    def finish(self) -> Outcome:
        outcome = self._judge(self._tracker.finish())
        outcome.stop = outcome.stop if self.view and self.view.moving else None
        if self._unseen and self.view and self._unseen != f"blind: {Reason.NO_CLOTH}":  # as every roll ends
            first = round(self.view.position)
            self._estimated_px += abs(self._guessed_px)
            gaps, end_px = self._coverage.reach(first, first + self.view.length, self._unseen), self._coverage.end_px
            outcome.events += gaps or ([Gap(end_px, end_px, self._unseen)] if self._unseen == NO_FRAMES else [])
        return outcome

    def resumed(self) -> list[Event]:
        """How much cloth passed while the program was off is not known, but the place is."""
        end_px = self._coverage.end_px
        return [Gap(end_px, end_px, "the inspector was off")] if end_px else []

    def _advance(self, observation: Observation) -> View:
        view = self.view = self._travel.advance(observation)
        for turned_s in self._machine.turns():
            late = min(max((observation.time_s - turned_s) / max(observation.time_s - self._time_s, 1e-3), -1), 1)
            self._rules.revolutions.mark(view.position - late * view.step)
        self._time_s = observation.time_s
        if self._travel.trouble:
            self._trouble, self._trouble_until_s = self._travel.trouble, observation.time_s + TROUBLE_S
        # A guess made while blind is taken back if the key frame turns up again.
        if not observation.still and (not view.measured or self._guessed_px):
            self._guessed_px += view.step
        return view

    def _judge(self, events: list[Alarm | Revision]) -> Outcome:
        outcome = Outcome()
        for event in events:
            warn, stop = self._rules.judge(event.finding, self._roll.mm_per_px)
            outcome.warn, outcome.stop = outcome.warn or warn, outcome.stop or stop
            if event.picture is not None:
                self._keep(event.finding.number, event.picture)
                event = replace(event, picture=_cut_out(event.picture, event.box)) if event.box else event
            outcome.events.append(replace(event, mm_per_px=self._roll.mm_per_px) if isinstance(event, Alarm) else event)
        return outcome

    def _keep(self, number: int, pixels: Pixels) -> None:
        self.frames[number] = pixels
        while len(self.frames) > max(KEPT_FRAME_BYTES // pixels.nbytes, 1):
            del self.frames[next(iter(self.frames))]


def _cut_out(pixels: Pixels, box: Box) -> Pixels:
    x, y = max(box.x - PICTURE_MARGIN_PX, 0), max(box.y - PICTURE_MARGIN_PX, 0)
    part = pixels[y : box.y + box.height + PICTURE_MARGIN_PX, x : box.x + box.width + PICTURE_MARGIN_PX]
    scale = min(PICTURE_PX / max(part.shape[:2]), 1)
    shape = [max(round(side * scale), 1) for side in part.shape[1::-1]]
    return np.asarray(cv2.resize(part, shape))
