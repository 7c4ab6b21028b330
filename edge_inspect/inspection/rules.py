"""Which defects warn, and which stop the machine."""

from typing import Annotated

import msgspec

from edge_inspect.core.events import Finding, Rescaling
from edge_inspect.core.section import Positive, Section
from edge_inspect.core.status import Cause
from edge_inspect.detect.result import Kind
from edge_inspect.inspection.repeats import Revolutions

STRONG_SCORE = 3000
REMEMBERED = 1000
SURE_RETURNS = 2  # one may be another defect, at that distance by chance
RETURNS_ON = 10  # after the screen is cleaned, spoilt cloth is still on its way to the camera
RUNS_ON = 3  # a running defect that was not fixed stops again after this many times its length at the first stop


class Limits(Section):
    """A defect that meets any of these triggers the action."""

    strong: bool = True
    kinds: frozenset[Kind] = frozenset()
    size_mm: Positive | None = None
    running: bool = True
    repeating: bool = True
    running_mm: Positive | None = None
    defects: Annotated[int, msgspec.Meta(ge=2, le=REMEMBERED)] | None = None
    within_m: Positive | None = None
    repeats: Annotated[int, msgspec.Meta(ge=2, le=50)] | None = None

    def __post_init__(self) -> None:
        if (self.defects is None) != (self.within_m is None):
            raise ValueError("`defects` and `within_m` go together")

    @property
    def needs_scale(self) -> bool:
        return bool(self.size_mm or self.running_mm or self.within_m)


class WarnLimits(Limits):
    kinds: frozenset[Kind] = frozenset(Kind)
    pulse_s: Positive = 1


class StopLimits(Limits):
    blind_s: Annotated[float, msgspec.Meta(gt=0)] = 10


class Rules:
    """Judges one roll's defects. Each warns at most once, and stops at most once unless it runs on or returns."""

    def __init__(self, warn: Limits, stop: Limits, strong_score: int, revolutions: Revolutions) -> None:
        self.revolutions = revolutions
        self._warn, self._stop, self._strong_score = warn, stop, strong_score
        self._findings: dict[int, Finding] = {}
        self._warned: set[int] = set()
        self._stopped: dict[int, tuple[float, float]] = {}  # its length at the first stop, and at the last
        self._stopped_returns: dict[int, int] = {}

    def judge(self, finding: Finding) -> tuple[bool, Cause | None]:
        """Whether to warn now, and why to stop now, given the latest that is known of a defect."""
        number = finding.number
        self._findings.pop(number, None)
        self._findings[number] = finding
        if len(self._findings) > REMEMBERED:
            oldest = next(iter(self._findings))
            del self._findings[oldest]
            self._warned.discard(oldest)
            self._stopped.pop(oldest, None)
            self._stopped_returns.pop(oldest, None)
        first, last = self._stopped.get(number, (finding.length_mm, None))
        due = last is None or (finding.running and finding.length_mm >= last + RUNS_ON * first)
        returns = self._stopped_returns.get(number, 0)
        due |= finding.returns >= returns + (1 if returns < SURE_RETURNS else RETURNS_ON)
        stop = self._cause(self._stop, finding) if finding.graded and due else None
        if stop:
            self._stopped[number], self._stopped_returns[number] = (first, finding.length_mm), finding.returns
        warn = number not in self._warned and bool(stop or self._cause(self._warn, finding))
        if warn:
            self._warned.add(number)
        return warn, stop

    def rescale(self, rescaling: Rescaling) -> None:
        """A correction stops nothing by itself."""
        for number, old in self._findings.items():
            self._findings[number] = new = rescaling.finding(old)
            if number in self._stopped and old.length_mm:
                first, last = (length * new.length_mm / old.length_mm for length in self._stopped[number])
                self._stopped[number] = first, last
        self.revolutions.move(rescaling.place)

    def _cause(self, limits: Limits, finding: Finding) -> Cause | None:
        if limits.running and finding.running and finding.length_mm >= (limits.running_mm or 0):
            return Cause.RUNNING
        if limits.repeating and finding.returns >= SURE_RETURNS:
            return Cause.REPEAT
        if limits.strong and finding.score >= self._strong_score:
            return Cause.STRONG
        if finding.kind in limits.kinds:
            return Cause.KIND
        if limits.size_mm and max(finding.length_mm, finding.width_mm) >= limits.size_mm:
            return Cause.SIZE
        if limits.defects and limits.within_m and self._dense(finding, limits.defects, limits.within_m):
            return Cause.DENSITY
        if limits.repeats and self.revolutions.repeats(finding.along_mm, self._others(finding), limits.repeats):
            return Cause.REPEAT
        return None

    def _others(self, finding: Finding) -> list[float]:
        """The places of the graded defects that were found before it."""
        return [other.along_mm for other in self._findings.values() if other.graded and other.number < finding.number]

    def _dense(self, finding: Finding, count: int, within_m: float) -> bool:
        places = sorted([*self._others(finding), finding.along_mm])
        groups = zip(places, places[count - 1 :], strict=False)
        return any(low <= finding.along_mm <= high <= low + 1000 * within_m for low, high in groups)
