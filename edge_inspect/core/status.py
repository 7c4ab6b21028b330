"""The station's state, and how long a report of it holds."""

import math
import time
from collections.abc import Callable, Mapping
from dataclasses import dataclass, field, replace
from enum import StrEnum

from edge_inspect.core.notices import Topic

EXPIRY_S = 2  # an older Status says nothing: the loop may hang
HUNG = "the inspector does not answer."


class State(StrEnum):
    STARTING = "starting"
    UNCALIBRATED = "uncalibrated"
    CALIBRATING = "calibrating"
    INSPECTING = "inspecting"
    BLIND = "blind"
    FAULT = "fault"
    ENDED = "ended"


class Cause(StrEnum):
    """The rule that stopped the machine."""

    STRONG = "strong"
    KIND = "kind"
    SIZE = "size"
    RUNNING = "running"
    DENSITY = "density"
    REPEAT = "repeat"
    BLIND = "blind"
    UNKNOWN = "unknown"


@dataclass(frozen=True, slots=True)
class Status:
    """The whole state. Sent at each change, and as a heartbeat."""

    state: State
    reason: str = ""
    frames: int = 0
    dropped: int = 0
    defects: int = 0
    """In this roll."""
    warn: bool = False
    stop: Cause | None = None
    """Holds until a reset."""
    may_run: bool = False
    """The stop relay's level: false in a stop, and also before inspection begins and after it ends."""
    notices: Mapping[Topic, str] = field(default_factory=dict)
    roll: str = ""
    along_mm: float = 0
    """The middle of the view."""
    moving: bool = False
    mm_per_px: float | None = None
    fabric: str = ""
    sensitivity: float = 1
    calibration: float | None = None
    """How far a calibration has come, from 0 to 1."""
    damaged: int = 0
    """Frames that arrived damaged, and were passed over."""

    @property
    def fault(self) -> bool:
        return self.state != State.INSPECTING

    def differs_from(self, other: "Status | None", *, warning: bool = False) -> bool:
        """Counters and the position are no change. The `warning` pulse is one only for those who ask."""
        return other is None or _levels(self) != _levels(other) or (warning and self.warn != other.warn)


def _levels(s: Status) -> tuple[object, ...]:
    return s.state, s.reason, s.stop, s.may_run, s.notices, s.roll, s.mm_per_px, s.fabric, s.sensitivity


class LatestStatus:
    """The loop sends, and any thread reads. Age is judged at each read, so a hung loop cannot look healthy."""

    def __init__(self, clock: Callable[[], float] = time.monotonic) -> None:
        self._clock, self._heard = clock, (Status(State.STARTING), -math.inf)

    def hear(self, status: Status) -> None:
        self._heard = status, self._clock()

    @property
    def last_heard(self) -> Status:
        return self._heard[0]

    @property
    def silent(self) -> bool:
        """The loop has not begun, has hung or has ended."""
        return self._clock() - self._heard[1] > EXPIRY_S

    @property
    def hung(self) -> bool:
        status, heard_s = self._heard
        return self.silent and heard_s > -math.inf and status.state != State.ENDED

    @property
    def current(self) -> Status:
        hung, status = self.hung, self.last_heard
        return replace(status, state=State.FAULT, reason=HUNG, may_run=False, warn=False) if hung else status
