"""What the loop tells its outputs.

Places on the cloth are in pixels, `along` the roll from its start and `across` it from the frame's edge.
`mm_per_px` turns them into millimetres, where the scale is known.
"""

from collections.abc import Mapping
from dataclasses import dataclass, field
from enum import StrEnum
from typing import TYPE_CHECKING, Protocol, TypeAlias

from edge_inspect.detect.result import Box, Kind

if TYPE_CHECKING:
    from edge_inspect.frames import Pixels

EXPIRY_S = 2  # a Status older than this says nothing: the loop may hang

Notices: TypeAlias = dict[str, str]
"""Trouble by topic. Any thread may set or remove its own, and the loop passes them on in each Status."""


class State(StrEnum):
    STARTING = "starting"
    UNCALIBRATED = "uncalibrated"
    CALIBRATING = "calibrating"
    INSPECTING = "inspecting"
    BLIND = "blind"
    FAULT = "fault"
    ENDED = "ended"


class Direction(StrEnum):
    """Which way the cloth moves in the picture when it runs forwards."""

    UP = "up"
    DOWN = "down"
    LEFT = "left"
    RIGHT = "right"

    @classmethod
    def of(cls, along_x: bool, sign: float) -> "Direction":
        return ((cls.UP, cls.DOWN), (cls.LEFT, cls.RIGHT))[along_x][sign < 0]

    @property
    def along_x(self) -> bool:
        return self in (Direction.LEFT, Direction.RIGHT)

    @property
    def sign(self) -> int:
        """1 if new cloth enters where x or y is highest."""
        return 1 if self in (Direction.UP, Direction.LEFT) else -1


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
    notices: Mapping[str, str] = field(default_factory=dict)
    """Trouble that does not halt inspection, by topic: `lens`, `travel`, `serial`, `log` and so on."""
    roll: str = ""
    along_px: int = 0
    """The middle of the view."""
    moving: bool = False
    mm_per_px: float | None = None
    fabric: str = ""
    sensitivity: float = 1
    calibration: float | None = None
    """How far a calibration has come, from 0 to 1."""

    @property
    def fault(self) -> bool:
        return self.state != State.INSPECTING


@dataclass(frozen=True, slots=True)
class Finding:
    """One defect of the cloth, however many frames show it."""

    number: int
    """Counts from 1 in each roll."""
    kind: Kind
    score: int
    along_px: int
    across_px: int
    """With `along_px`, its middle."""
    length_px: int
    width_px: int
    running: bool = False
    graded: bool = True
    """False until it is known to be part of the cloth: it may be a hand."""


@dataclass(frozen=True, slots=True)
class Alarm:
    """Sent once for each defect."""

    finding: Finding
    frame: int
    box: Box
    mm_per_px: float | None = None
    picture: "Pixels | None" = field(default=None, compare=False, repr=False)


@dataclass(frozen=True, slots=True)
class Revision:
    """More is known about a defect that has had its alarm."""

    finding: Finding
    box: Box | None = None
    picture: "Pixels | None" = field(default=None, compare=False, repr=False)
    """A better one, if there is any, and where in its frame that was."""


@dataclass(frozen=True, slots=True)
class Gap:
    """Cloth that passed unseen."""

    start_px: int
    end_px: int
    reason: str


@dataclass(frozen=True, slots=True)
class Reinspected:
    """Cloth of a gap that came back, and was seen after all."""

    start_px: int
    end_px: int


@dataclass(frozen=True, slots=True)
class Roll:
    """The roll under the camera: sent when it begins, and now and then as it grows."""

    id: str
    name: str
    fabric: str = ""
    mm_per_px: float | None = None
    start_px: int = 0
    end_px: int = 0
    width_px: int = 0
    """How much of the cloth's width is inspected."""
    position_px: int = 0
    """The view's rear edge."""
    direction: Direction | None = None
    estimated_px: int = 0
    """How much of the length was guessed, because travel could not be measured."""
    defects: int = 0
    ended: bool = False


Event: TypeAlias = Status | Alarm | Revision | Gap | Reinspected | Roll


class Output(Protocol):
    def send(self, event: Event) -> None:
        """Called by the loop, so it must not block. Pass over the events that are of no use."""

    def close(self, deadline_s: float) -> None:
        """Drain until the monotonic clock reaches the deadline, then let go."""
