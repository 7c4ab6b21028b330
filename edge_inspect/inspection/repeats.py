"""Defects that return with each revolution of a circular knitter."""

import bisect
from collections import deque
from collections.abc import Callable, Sequence

MIN_REVOLUTION_MM, MIN_REVOLUTION_SHARE = 32, 0.25  # of the last one
# Shares of a revolution.
SAME_ANGLE = 5 / 360
MAX_ERROR = 0.1  # of a stated length: the tube stretches, and the scale is never exact
MAX_UNCONFIRMED_ERROR = 0.03  # one return has no other to confirm its period


class Revolutions:
    """Turns a place on the cloth into revolutions, by a sensor or else by their stated length."""

    def __init__(self, length_mm: float | None = None) -> None:
        self._length_mm = length_mm
        self._marks: deque[float] = deque(maxlen=64)

    def mark(self, along_mm: float) -> None:
        """The once-per-revolution input fired here. Rocking over the sensor gives no new revolution."""
        marks = self._marks
        if not marks or along_mm - marks[-1] > (
            (marks[-1] - marks[-2]) * MIN_REVOLUTION_SHARE if len(marks) > 1 else MIN_REVOLUTION_MM
        ):
            marks.append(along_mm)

    def move(self, place: Callable[[float], float]) -> None:
        self._marks = deque(map(place, self._marks), self._marks.maxlen)

    def repeats(self, along_mm: float, earlier_mm: Sequence[float], count: int) -> bool:
        """Whether this is the last of `count` defects, each one revolution after the one before.

        A stated length is only a first guess. The defect's own returns give the period.
        """
        sensed = len(self._marks) > 1
        if not (sensed or self._length_mm):
            return False
        backs = [self._at(along_mm) - self._at(place) for place in earlier_mm]
        error = SAME_ANGLE if sensed else MAX_ERROR if count > 2 else MAX_UNCONFIRMED_ERROR
        return any(_returns(back, backs, count, sensed=sensed) for back in backs if abs(back - 1) <= error)

    def _at(self, along_mm: float) -> float:
        marks = self._marks
        if len(marks) < 2:
            return along_mm / (self._length_mm or 1)
        i = min(max(bisect.bisect(marks, along_mm) - 1, 0), len(marks) - 2)
        return i + (along_mm - marks[i]) / (marks[i + 1] - marks[i])


def _returns(back: float, backs: Sequence[float], count: int, *, sensed: bool) -> bool:
    """Follows a defect back from its last return. Each further one makes the period surer."""
    for n in range(2, count):
        expected = n if sensed else back * n / (n - 1)
        back = min(backs, key=lambda other: abs(other - expected))
        if abs(back - expected) > SAME_ANGLE:
            return False
    return True
