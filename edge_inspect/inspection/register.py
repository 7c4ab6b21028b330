"""One roll's defects: their numbers, and what the rules make of them."""

import itertools
from collections.abc import Callable, Iterable
from dataclasses import dataclass, field, replace
from typing import NamedTuple

import cv2
import numpy as np

from edge_inspect.core.events import Alarm, Correction, Event, Finding, Rescaling, Revision
from edge_inspect.core.status import Cause
from edge_inspect.core.units import around, middle, size
from edge_inspect.detect.result import Box
from edge_inspect.errors import InspectError
from edge_inspect.frames import Pixels
from edge_inspect.inspection.camera_view import Sighted
from edge_inspect.inspection.line_settings import LineSettings
from edge_inspect.inspection.repeats import Revolutions
from edge_inspect.inspection.returns import with_return
from edge_inspect.inspection.rules import Rules
from edge_inspect.inspection.tracking import REMEMBERED

PICTURE_PX, PICTURE_MARGIN_PX = 160, 48
KEPT_FRAME_BYTES = 24 << 20
RUNS_ON_VIEWS = 0.5  # a defect of the last roll that grows by this much is in this roll too


@dataclass
class Outcome:
    events: list[Event] = field(default_factory=list)
    warn: bool = False
    stop: Cause | None = None


class KeptFrame(NamedTuple):
    pixels: Pixels
    box: Box


class DefectRegister:
    """A defect belongs to the roll that graded it first. `earlier` are those of the rolls before, in this one's places.

    `own` are this roll's from before a restart. Both wait for `assign_tracks`.
    """

    def __init__(
        self, settings: LineSettings, count: int = 0, own: Iterable[Finding] = (), earlier: Iterable[Finding] = ()
    ) -> None:
        self.count = count
        self.frames: dict[int, KeptFrame] = {}
        """The frames of the latest defects, by number."""
        self._settings = settings
        self.revolutions = Revolutions(settings.travel.revolution_mm)
        self._rules = Rules(settings.warn, settings.stop, settings.strong_score, self.revolutions)
        untracked = itertools.count(-1, -1)
        self._own = {next(untracked): finding for finding in own}
        self._earlier = {next(untracked): finding for finding in earlier}
        self._returned: set[int] = set()
        """Tracks that were counted as returns of a print's defect."""
        for finding in self._own.values():
            self._rules.judge(finding)

    def assign_tracks(self, remember: Callable[[Finding], int]) -> None:
        """Give the known defects to a new tracker."""
        self._earlier = {remember(finding): finding for finding in self._earlier.values()}
        self._own = {remember(finding): finding for finding in self._own.values()}

    def next_roll(self, origin_mm: float) -> "DefectRegister":
        """The register of a roll that begins at this place."""
        settled = self._earlier | {track: it for track, it in self._own.items() if it.graded or it.dismissed}
        register = DefectRegister(self._settings)
        for track, it in list(settled.items())[-REMEMBERED:]:
            register._earlier[track] = replace(it, along_mm=it.along_mm - origin_mm)
        return register

    def enter(
        self, sightings: Iterable[Sighted], view_mm: float, pixels: Pixels | None = None, repeat_mm: float | None = None
    ) -> Outcome:
        """`pixels` is the latest frame, and `repeat_mm` that of a print."""
        outcome = Outcome()
        for sighted in sightings:
            if repeat_mm and self._enter_return(sighted, repeat_mm, view_mm, outcome):
                continue
            if event := self._event(sighted, view_mm, pixels):
                self._judge(event, outcome)
        return outcome

    def dismiss(self, number: int) -> Outcome:
        """Take a defect out of the grade: someone looked, and it was good cloth."""
        track = next((track for track, it in self._own.items() if it.number == number), None)
        if track is None or number not in self.frames:
            raise InspectError(f"defect {number} is not among the latest, whose frames are kept.")
        self._own[track] = finding = replace(self._own[track], graded=False, dismissed=True, withdrawn=False)
        self._rules.judge(finding)
        return Outcome([Correction(f"Defect {number} was marked as good cloth."), Revision(finding, regraded=True)])

    def rescale(self, rescaling: Rescaling) -> None:
        self._own = {track: rescaling.finding(it) for track, it in self._own.items()}
        self._earlier = {track: rescaling.finding(it) for track, it in self._earlier.items()}
        self._rules.rescale(rescaling)

    def _enter_return(self, sighted: Sighted, repeat_mm: float, view_mm: float, outcome: Outcome) -> bool:
        """Returns whether it is one."""
        if sighted.track in self._own or sighted.track in self._earlier or sighted.finding.running:
            return False
        if sighted.track in self._returned:
            return True
        for track, known in reversed(self._own.items()):
            if longer := with_return(known, sighted.finding, repeat_mm, view_mm, whole=sighted.whole):
                if longer != known:
                    self._own[track] = longer
                    self._returned.add(sighted.track)
                    self._judge(Revision(longer, regraded=True), outcome)
                return True
        return False

    def _event(self, sighted: Sighted, view_mm: float, latest: Pixels | None) -> Alarm | Revision | None:
        finding, track = sighted.finding, sighted.track
        if earlier := self._earlier.get(track):
            if not finding.running or finding.length_mm < earlier.length_mm + RUNS_ON_VIEWS * view_mm:
                return None
            finding = _beyond(finding, earlier)
        if known := self._own.pop(track, None):
            if known.dismissed:
                finding = replace(finding, graded=False, dismissed=True, withdrawn=False)
            self._own[track] = finding = replace(
                finding, number=known.number, period_mm=known.period_mm, returns=known.returns
            )
            picture = self._keep(finding.number, sighted.pixels, sighted.box)
            return Revision(finding, picture, regraded=finding.grading != known.grading)
        if not (sighted.first or finding.graded):  # it had its alarm in the last roll, and may still be a hand
            return None
        self.count += 1
        self._own[track] = finding = replace(finding, number=self.count)
        if len(self._own) > 2 * REMEMBERED:  # the tracker has forgotten it long ago
            del self._own[next(iter(self._own))]
        pixels = latest if sighted.pixels is None else sighted.pixels
        return Alarm(finding, sighted.frame, sighted.box, self._keep(finding.number, pixels, sighted.box))

    def _judge(self, event: Alarm | Revision, outcome: Outcome) -> None:
        warn, stop = self._rules.judge(event.finding)
        outcome.warn, outcome.stop = outcome.warn or warn, outcome.stop or stop
        outcome.events.append(event)

    def _keep(self, number: int, pixels: Pixels | None, box: Box) -> Pixels | None:
        """Returns the defect's small picture."""
        if pixels is None:
            return None
        self.frames[number] = KeptFrame(pixels, box)
        while len(self.frames) > max(KEPT_FRAME_BYTES // pixels.nbytes, 1):
            del self.frames[next(iter(self.frames))]
        return _cut_out(pixels, box)


def _beyond(finding: Finding, earlier: Finding) -> Finding:
    """The part of a running defect that the last roll does not have."""
    start, end = around(finding.along_mm, finding.length_mm)
    known_start, known_end = around(earlier.along_mm, earlier.length_mm)
    rest = max((start, known_start), (known_end, end), key=size)
    return replace(finding, along_mm=middle(rest), length_mm=size(rest))


def _cut_out(pixels: Pixels, box: Box) -> Pixels:
    x, y = max(box.x - PICTURE_MARGIN_PX, 0), max(box.y - PICTURE_MARGIN_PX, 0)
    part = pixels[y : box.y + box.height + PICTURE_MARGIN_PX, x : box.x + box.width + PICTURE_MARGIN_PX]
    scale = min(PICTURE_PX / max(part.shape[:2]), 1)
    shape = [max(round(side * scale), 1) for side in part.shape[1::-1]]
    return np.asarray(cv2.resize(part, shape))
