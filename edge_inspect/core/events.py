"""What the station tells its outputs.

Places are in millimetres (see `units`), `along` the roll from its start and `across` it from the frame's edge.
"""

from dataclasses import dataclass, field, replace
from typing import TYPE_CHECKING, Protocol, TypeAlias

from edge_inspect.core.choices import Choices
from edge_inspect.core.direction import Direction
from edge_inspect.core.status import Status
from edge_inspect.core.units import Size, Span
from edge_inspect.detect.limits import DetectionLimits
from edge_inspect.detect.result import Box, Kind

if TYPE_CHECKING:
    from edge_inspect.frames import Pixels


@dataclass(frozen=True, slots=True)
class Finding:
    """One defect of the cloth, however many frames show it."""

    number: int
    """Counts from 1 in each roll."""
    kind: Kind
    score: int
    along_mm: float
    across_mm: float
    """With `along_mm`, its middle."""
    length_mm: float
    width_mm: float
    running: bool = False
    graded: bool = True
    """False until it is known to be part of the cloth: it may be lint or a hand."""
    dismissed: bool = False
    """Someone looked, and it was good cloth. It is never graded again."""
    mm_per_px: float | None = None
    """The scale that it was measured with."""
    withdrawn: bool = False
    """Later frames showed good cloth at its place, so it is not graded."""
    period_mm: float | None = None
    """On a print, how far apart it comes back. `along_mm` is the first place."""
    returns: int = 0
    """How many periods it has gone on for."""

    @property
    def grading(self) -> tuple[bool, bool, bool]:
        return self.graded, self.dismissed, self.withdrawn


@dataclass(frozen=True, slots=True)
class Alarm:
    """Sent once for each defect."""

    finding: Finding
    frame: int
    box: Box
    picture: "Pixels | None" = field(default=None, compare=False, repr=False)


@dataclass(frozen=True, slots=True)
class Revision:
    """More is known about a defect that has had its alarm."""

    finding: Finding
    picture: "Pixels | None" = field(default=None, compare=False, repr=False)
    """A better one, if there is any."""
    regraded: bool = False
    """It has entered the grade, or was taken out of it."""


@dataclass(frozen=True, slots=True)
class Gap:
    """Cloth that passed unseen."""

    start_mm: float
    end_mm: float
    reason: str
    length_known: bool = True
    """If not, its ends are only a guess, and may be one place."""


@dataclass(frozen=True, slots=True)
class Reinspected:
    """Cloth of a gap that came back, and was seen after all."""

    start_mm: float
    end_mm: float


@dataclass(frozen=True, slots=True)
class Conditions:
    """What cloth is inspected with."""

    fabric: str = ""
    sensitivity: float | None = None
    mm_per_px: float | None = None
    scale_guessed: bool = False
    """The scale was set for frames of another size."""
    frame_size: Size | None = None
    limits: DetectionLimits | None = None
    printed: bool = False
    repeat_px: float | None = None


@dataclass(frozen=True, slots=True)
class Stretch:
    """A part of a roll that first passed under one set of conditions."""

    start_mm: float
    end_mm: float
    conditions: Conditions
    seen_mm: float = 0
    width_mm: float = 0
    """The mean width that was inspected."""


@dataclass(frozen=True, slots=True)
class Roll:
    """The roll under the camera: sent when it begins, and now and then as it grows."""

    id: str
    name: str
    fabric: str = ""
    """The one that inspected most of it."""
    mm_per_px: float | None = None
    """The scale of its newest cloth."""
    start_mm: float = 0
    end_mm: float = 0
    width_mm: float = 0
    """How much of the cloth's width is inspected."""
    position_mm: float = 0
    """The view's rear edge."""
    direction: Direction | None = None
    estimated_mm: float = 0
    """How much of the length was guessed, because travel could not be measured."""
    defects: int = 0
    ended: bool = False
    lapse: str = ""
    """Why cloth may be passing unseen just now. Until that ends in a gap or in none, the roll cannot pass."""
    follows: bool = False
    """It began in the same view in which the roll before it ended."""
    moving: bool = False
    stretches: tuple[Stretch, ...] = ()


@dataclass(frozen=True, slots=True)
class Rescaling:
    """Another scale for cloth that has passed."""

    parts: tuple[tuple[Span, float | None, float], ...]
    """Each stretch, with its old and its new scale. The outer ones go on without end."""
    moves_places: bool
    """False where an encoder or a fixed speed measured the travel, with no help from the scale."""

    def place(self, along_mm: float) -> float:
        if not self.moves_places:
            return along_mm
        return sum((_held(along_mm, span) - _held(0, span)) * new / (old or 1) for span, old, new in self.parts)

    def gap(self, gap: Gap) -> Gap:
        return replace(gap, start_mm=self.place(gap.start_mm), end_mm=self.place(gap.end_mm))

    def finding(self, it: Finding) -> Finding:
        old, new = next((old, new) for span, old, new in self.parts if it.along_mm <= span[1])
        factor, half_mm = new / (old or 1), it.length_mm / 2
        spanned_mm = self.place(it.along_mm + half_mm) - self.place(it.along_mm - half_mm)
        last_mm = self.place(it.along_mm + it.returns * (it.period_mm or 0))
        return replace(
            it,
            along_mm=self.place(it.along_mm),
            across_mm=it.across_mm * factor,
            length_mm=spanned_mm if it.running else it.length_mm * factor,
            width_mm=it.width_mm * factor,
            mm_per_px=new,
            period_mm=it.period_mm and (last_mm - self.place(it.along_mm)) / it.returns,
        )


def _held(value: float, span: Span) -> float:
    return min(max(value, span[0]), span[1])


@dataclass(frozen=True, slots=True)
class Correction:
    """Someone changed the record of cloth that has passed. Nothing else ever does."""

    text: str
    rescaling: Rescaling | None = None


Event: TypeAlias = Status | Alarm | Revision | Gap | Reinspected | Roll | Correction | Choices


class Output(Protocol):
    def send(self, event: Event) -> None:
        """Called by the loop, so it must not block. Pass over the events that are of no use."""

    def close(self, deadline_s: float) -> None:
        """Drain until the monotonic clock reaches the deadline, then let go."""
