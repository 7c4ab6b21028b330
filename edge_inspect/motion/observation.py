"""What travel is measured from, and what comes of it."""

from collections.abc import Sequence
from dataclasses import dataclass
from enum import Enum, auto
from typing import NamedTuple

from edge_inspect.core.direction import Direction
from edge_inspect.core.units import Span
from edge_inspect.detect.result import Box
from edge_inspect.frames import Compression, Pixels

BRIEF_S = 0.5  # a machine's speed changes little in this time


class Observation(NamedTuple):
    pixels: Pixels
    time_s: float
    cloth: Box | None
    """None if the frame was not judged."""
    still: bool = False
    """A picture on its own, which need not follow the last in time."""
    marks: Sequence[Box] = ()
    """What the detector found, but for dirt on the lens."""
    frame: int | None = None
    encoder_count: int = 0
    halted_s: float = 0
    """For how long, in all, the station has not let the machine run."""
    after_outage: bool = False
    """The camera has failed since the last frame that was judged."""
    excluded: Sequence[Box] = ()
    compression: Compression | None = None
    sensor_width: int = 0
    """Of a Pi camera's mode or an industrial camera's whole view. Another shows other cloth at one frame size."""
    printed: bool = False
    """Then other cloth can match too, any number of repeats further on."""


class Link(Enum):
    """How well a frame's place is known from that of the last judged frame."""

    MEASURED = auto()
    ESTIMATED = auto()
    """From the speed, over a time too short for that to change much."""
    IN_DOUBT = auto()
    """The pictures should overlap, and do not match. The next frames will show whether the cloth jumped."""
    LOST = auto()
    """Any length of cloth may have passed."""


@dataclass(frozen=True, slots=True)
class View:
    """The stretch of cloth that a frame shows, in pixels."""

    direction: Direction
    position: float
    """Of its rear edge, where cloth leaves."""
    length: int
    step: float = 0
    moving: bool = False
    measured: bool = True
    """Whether the step from the last frame is more than a guess."""
    slack: float = 0
    """How far off the position may be from one frame to the next."""
    link: Link = Link.MEASURED
    judged_position: float = 0
    """That of the last judged frame. It changes if the cloth turns out to run another way."""
    time_s: float = 0
    mm_per_px: float = 1
    matched_position: float | None = None
    """By the pictures alone, if this one matched. It has its own origin."""

    @property
    def along(self) -> Span:
        return self.position, self.position + self.length

    def box(self, along: Span, across: Span) -> Box:
        """The reverse of `spans`."""
        along = along if self.direction.sign > 0 else (self.length - along[1], self.length - along[0])
        x, y = (along, across) if self.direction.along_x else (across, along)
        return Box(round(x[0]), round(y[0]), round(x[1] - x[0]), round(y[1] - y[0]))

    def spans(self, box: Box) -> tuple[Span, Span]:
        """A box along the view, from its rear edge, and across it."""
        x, y = (box.x, box.x + box.width), (box.y, box.y + box.height)
        along, across = (x, y) if self.direction.along_x else (y, x)
        return (along if self.direction.sign > 0 else (self.length - along[1], self.length - along[0])), across
