"""One mark, followed from frame to frame. Lengths here are the camera's pixels."""

from dataclasses import dataclass, field
from enum import Enum, auto
from typing import NamedTuple, Self

from edge_inspect.core.units import Span, apart, middle, size, union
from edge_inspect.detect.result import Kind
from edge_inspect.frames import Pixels
from edge_inspect.inspection.detection import BORDER_PX, Detection

NEAR_PX = 12  # boxes of one defect lie this close: it is the detector's finest window
DECISIVE_TRAVEL_PX = 12  # the travel that tells moving with the cloth from staying put
DRIFT_SHARE = 0.005  # of the travel since the last detection: how far the measured position can be off
MAX_SIDEWAYS_DRIFT_PX = 2 * NEAR_PX
SPANNING_SHARE = 0.9  # of the view: a defect this long is a running one
LINE_RATIO = 3  # of length to width
# A box that is this much wider, and not this much stronger, has taken in a neighbour.
MERGED_WIDER_PX, MERGED_STRONGER = 3 * BORDER_PX, 1.5


class Belief(Enum):
    """Whether the mark is part of the cloth."""

    TENTATIVE = auto()
    """It has not been seen to move, and may be a hand or lint."""
    TRAVELLING = auto()
    """It moves with the cloth, but is weak and has been missed too often."""
    PRESUMED = auto()
    """It has not been seen to move, but could not wait for that."""
    CONFIRMED = auto()

    @property
    def moved(self) -> bool:
        return self in (Belief.TRAVELLING, Belief.CONFIRMED)

    @property
    def graded(self) -> bool:
        return self in (Belief.PRESUMED, Belief.CONFIRMED)

    def once_moved(self) -> "Belief":
        return Belief.CONFIRMED if self.graded else Belief.TRAVELLING

    def once_graded(self) -> "Belief":
        return Belief.CONFIRMED if self.moved else Belief.PRESUMED


class Extent(Enum):
    """How much of the mark has been seen."""

    PARTIAL = auto()
    WHOLE = auto()
    RUNNING = auto()
    """It is longer than the view."""


class Origin(Enum):
    ENTERED = auto()
    """It came into view with the cloth."""
    APPEARED = auto()
    """It showed on cloth that was already in view."""


class Mark(NamedTuple):
    """What is known of a track at one moment."""

    track: int
    kind: Kind
    score: int
    along: Span
    across: Span
    running: bool
    graded: bool


@dataclass(eq=False)
class Track:
    number: int
    along: Span
    across: Span
    kind: Kind
    score: int
    belief: Belief = Belief.TENTATIVE
    extent: Extent = Extent.PARTIAL
    origin: Origin = Origin.ENTERED
    last: Detection | None = None
    anchor: Detection | None = None
    """The detection that motion is judged against."""
    seen_at_px: float = 0
    """The travel in both directions up to the last detection."""
    detections: int = 0
    clean_frames: int = 0
    """Frames since the last detection, or just before the first, that showed its place well and nothing there."""
    unseen: int = 0
    twin: "Track | None" = None
    """A track at the same place in an earlier picture."""
    reported: Mark | None = None
    pixels: Pixels | None = field(default=None, repr=False)

    @classmethod
    def of(cls, mark: Mark) -> Self:
        """A defect that an earlier tracker reported."""
        belief = Belief.CONFIRMED if mark.graded else Belief.TENTATIVE
        extent = Extent.RUNNING if mark.running else Extent.PARTIAL
        return cls(mark.track, mark.along, mark.across, mark.kind, mark.score, belief, extent, reported=mark)

    @property
    def mark(self) -> Mark:
        running = self.extent == Extent.RUNNING
        return Mark(self.number, self.kind, self.score, self.along, self.across, running, self.belief.graded)

    def distance(self, detection: Detection, travelled_px: float) -> float | None:
        """How far a detection is from this track on the cloth; None if it cannot be the same defect."""
        drift = DRIFT_SHARE * (travelled_px - self.seen_at_px)
        reach = NEAR_PX + detection.view.slack + min(drift, detection.view.length)
        if self.kind == detection.kind == Kind.WARP and (self.extent == Extent.RUNNING or not detection.compact):
            reach += detection.view.length / 2  # a faint line comes and goes
        along, across = apart(self.along, detection.along), apart(self.across, detection.across)
        if along > reach or across > NEAR_PX + min(drift, MAX_SIDEWAYS_DRIFT_PX):
            return None
        return max(along, 0) + abs(middle(self.across) - middle(detection.across))

    def see(self, detection: Detection, travelled_px: float) -> None:
        again = self.last is not None and self.last.frame == detection.frame
        self._judge_motion(detection)
        # What shows on standing cloth may be a hand, and must not change a known defect.
        if (not self.belief.graded or detection.view.moving) and not self._took_in_neighbour(detection):
            self._measure(detection, again)
        if not again:
            self.last, self.detections = detection, self.detections + 1
        self.seen_at_px, self.unseen = travelled_px, 0

    def _judge_motion(self, detection: Detection) -> None:
        anchor = self.anchor
        if anchor is None or not detection.view.moving:
            self.anchor = detection
        elif (
            abs(detection.view.position - anchor.view.position) >= DECISIVE_TRAVEL_PX
            and detection.moved_with_cloth(anchor)
            and apart(detection.across, anchor.across) <= 0
        ):
            self.belief = self.belief.once_moved()

    def _took_in_neighbour(self, detection: Detection) -> bool:
        """The neighbour must still get its own alarm."""
        wider = size(detection.across) > size(self.across) + MERGED_WIDER_PX
        return self.extent == Extent.WHOLE and wider and detection.defect.score < MERGED_STRONGER * self.score

    def _measure(self, detection: Detection, again: bool) -> None:
        score, along, running = detection.defect.score, detection.along, self.extent == Extent.RUNNING
        if self.belief == Belief.TENTATIVE and not again:
            self.along, self.across, self.kind, self.score = along, detection.across, detection.kind, score
        elif detection.whole and not (again or running) and size(along) >= size(self.along) - 2 * BORDER_PX:
            if score >= self.score or self.extent == Extent.PARTIAL or apart(self.along, along) > 0:
                self.along, self.across, self.kind, self.extent = along, detection.across, detection.kind, Extent.WHOLE
        elif self.extent != Extent.WHOLE or not detection.compact or self.kind == Kind.WARP:
            self.along = union(self.along, along)
            self.across = detection.across if running else union(self.across, detection.across)
            if score > self.score or not detection.compact:
                self.kind = detection.kind
        self.score = max(self.score, score)
        if size(self.along) >= SPANNING_SHARE * detection.view.length and self.belief.moved:
            self.extent = Extent.RUNNING
            self.kind = Kind.WARP if size(self.along) > LINE_RATIO * size(self.across) else self.kind
