"""Which defects warn, and which stop the machine."""

import bisect
from collections import deque
from typing import Annotated

import msgspec

from edge_inspect.core.events import Cause, Finding
from edge_inspect.core.section import Positive, Section
from edge_inspect.detect.result import Kind

REMEMBERED = 1000
SAME_ANGLE = 5 / 360
RUNS_ON = 3  # a running defect that was not fixed stops again after this many times its length at the first stop


class Limits(Section):
    """A defect that meets any of these triggers the action."""

    strong: bool = True
    kinds: frozenset[Kind] = frozenset()
    size_mm: Positive | None = None
    running: bool = True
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


class Revolutions:
    """Turns a place on the cloth into revolutions of a circular knitter."""

    def __init__(self, length_px: float | None = None) -> None:
        self._length_px = length_px
        self._marks: deque[float] = deque(maxlen=64)

    def mark(self, along_px: float) -> None:
        """The once-per-revolution input fired here. Rocking over the sensor gives no new revolution."""
        marks = self._marks
        if not marks or along_px - marks[-1] > ((marks[-1] - marks[-2]) / 4 if len(marks) > 1 else 64):
            marks.append(along_px)

    def at(self, along_px: float) -> float | None:
        marks = self._marks
        if len(marks) < 2:
            return along_px / self._length_px if self._length_px else None
        i = min(max(bisect.bisect(marks, along_px) - 1, 0), len(marks) - 2)
        return i + (along_px - marks[i]) / (marks[i + 1] - marks[i])


class Rules:
    """Judges one roll's defects. Each warns at most once, and stops at most once unless it runs on."""

    def __init__(self, warn: Limits, stop: Limits, strong_score: int, revolutions: Revolutions) -> None:
        self.revolutions = revolutions
        self._warn, self._stop, self._strong_score = warn, stop, strong_score
        self._findings: dict[int, Finding] = {}
        self._warned: set[int] = set()
        self._stopped: dict[int, tuple[int, int]] = {}  # its length at the first stop, and at the last

    def judge(self, finding: Finding, mm_per_px: float | None) -> tuple[bool, Cause | None]:
        """Whether to warn now, and why to stop now, given the latest that is known of a defect."""
        number = finding.number
        self._findings.pop(number, None)
        self._findings[number] = finding
        if len(self._findings) > REMEMBERED:
            oldest = next(iter(self._findings))
            del self._findings[oldest]
            self._warned.discard(oldest)
            self._stopped.pop(oldest, None)
        first, last = self._stopped.get(number, (finding.length_px, None))
        due = last is None or (finding.running and finding.length_px >= last + RUNS_ON * first)
        stop = self._cause(self._stop, finding, mm_per_px) if finding.graded and due else None
        if stop:
            self._stopped[number] = (first, finding.length_px)
        warn = number not in self._warned and bool(stop or self._cause(self._warn, finding, mm_per_px))
        if warn:
            self._warned.add(number)
        return warn, stop

    def _cause(self, limits: Limits, finding: Finding, mm_per_px: float | None) -> Cause | None:
        scale = mm_per_px or 0
        if limits.running and finding.running and finding.length_px * scale >= (limits.running_mm or 0):
            return Cause.RUNNING
        if limits.strong and finding.score >= self._strong_score:
            return Cause.STRONG
        if finding.kind in limits.kinds:
            return Cause.KIND
        if limits.size_mm and max(finding.length_px, finding.width_px) * scale >= limits.size_mm:
            return Cause.SIZE
        if (
            limits.defects
            and limits.within_m
            and scale
            and self._dense(finding, limits.defects, limits.within_m / scale)
        ):
            return Cause.DENSITY
        if limits.repeats and self._repeats(finding, limits.repeats):
            return Cause.REPEAT
        return None

    def _others(self, finding: Finding) -> list[int]:
        """The places of the graded defects that were found before it."""
        return [other.along_px for other in self._findings.values() if other.graded and other.number < finding.number]

    def _dense(self, finding: Finding, count: int, within_kpx: float) -> bool:
        places = sorted([*self._others(finding), finding.along_px])
        groups = zip(places, places[count - 1 :], strict=False)
        return any(low <= finding.along_px <= high <= low + 1000 * within_kpx for low, high in groups)

    def _repeats(self, finding: Finding, count: int) -> bool:
        if (turn := self.revolutions.at(finding.along_px)) is None:
            return False
        earlier = [turn - (self.revolutions.at(place) or 0) for place in self._others(finding)]
        return all(any(abs(back - n) <= SAME_ANGLE for back in earlier) for n in range(1, count))
