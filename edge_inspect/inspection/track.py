"""One mark, followed from frame to frame. Lengths here are the camera's pixels."""

import math
from dataclasses import dataclass, field, replace
from enum import Enum, auto
from typing import NamedTuple, Self

from edge_inspect.core.units import Span, apart, middle, size, union
from edge_inspect.detect.result import Kind
from edge_inspect.frames import Pixels
from edge_inspect.inspection.detection import BORDER_PX, Detection
from edge_inspect.inspection.hold import Hold, keeps_course
from edge_inspect.inspection.light.overlap import MAX_LIGHT_SCORE

NEAR_PX = 12  # boxes of one defect lie this close: it is the detector's finest window
DRIFT_SHARE = 0.005  # of the travel since the last detection: how far the measured position can be off
MAX_SIDEWAYS_DRIFT_PX = 2 * NEAR_PX
SPANNING_SHARE = 0.9  # of the view: a defect this long is a running one
LINE_RATIO = 3  # of length to width
WITHDRAWING_LOOKS = 3
SHADED_S = 0.25  # in a corner, a shadow's first and last marks are too small to be known for light
FORGOTTEN_FRAMES = 15  # what shows at its place after so long may be something else
# A box that is this much wider, and not this much stronger, has taken in a neighbour.
MERGED_WIDER_PX, MERGED_STRONGER = 3 * BORDER_PX, 1.5


class Belief(Enum):
    """Whether the mark is part of the cloth."""

    TENTATIVE = auto()
    """It has not been seen to move, and may be a hand or lint."""
    TRAVELLING = auto()
    """It moves with the cloth, but is too weak or too new to be graded."""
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
    """It showed on cloth that was already in view, where it may have been just too faint."""
    LANDED = auto()
    """It showed on cloth that had just been seen clean."""


class Mark(NamedTuple):
    """What is known of a track at one moment."""

    track: int
    kind: Kind
    score: int
    along: Span
    across: Span
    running: bool
    graded: bool
    withdrawn: bool = False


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
    first: Detection | None = None
    last: Detection | None = None
    hold: Hold | None = None
    came_s: float = 0
    """When it came to lie on the cloth."""
    loose: bool = False
    """It was seen to move over the cloth."""
    jumped: bool = False
    """Since its alarm, so that this may have been another mark's."""
    on_course: bool = True
    """It has gone straight on from its first place, the way that the cloth goes."""
    gross: bool = False
    """It was once too large and strong to be lint."""
    edged: bool = False
    """It once had an edge that belongs to the cloth."""
    shaded_s: float = -math.inf
    """When it may last have been a part of a shadow."""
    resting: Detection | None = None
    """Its first detection at its present place in the picture."""
    tied: bool = False
    """The travel was measured and the frames were judged alike, since it was graded or else last seen."""
    adrift: bool = False
    """The cloth's place was lost since it was last seen, so what shows at its place may be another defect."""
    seen_at_px: float = 0
    """The travel in both directions up to the last detection."""
    detections: int = 0
    misses: int = 0
    """Frames that showed its place well and no detection there, from just before the first. An alarm clears them."""
    clean_looks: int = 0
    """Frames since the last detection in which its place scored well under the threshold."""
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
        graded, withdrawn = self.belief.graded, self.clean_looks >= WITHDRAWING_LOOKS
        return Mark(self.number, self.kind, self.score, self.along, self.across, running, graded, withdrawn)

    @property
    def rest_s(self) -> float:
        """For how long it has kept its place in the picture."""
        return self.last.view.time_s - self.resting.view.time_s if self.last and self.resting else 0

    @property
    def shaded(self) -> bool:
        lately = self.last is not None and self.last.view.time_s - self.shaded_s < SHADED_S
        return lately and self.score < MAX_LIGHT_SCORE and not self.edged

    @property
    def doubted(self) -> bool:
        """Something speaks against its being part of the cloth."""
        return self.loose or self.origin == Origin.LANDED or self.shaded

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

    def accounts_for(self, detection: Detection) -> bool:
        """The detection is not much stronger or larger than this defect is known to be."""
        growth = max(size(detection.along) - size(self.along), size(detection.across) - size(self.across))
        return growth <= MERGED_WIDER_PX and detection.defect.score < MERGED_STRONGER * self.score

    def see(self, detection: Detection, travelled_px: float, *, crowded: bool = False) -> None:
        """A `crowded` box also holds lint."""
        again = self.last is not None and self.last.view is detection.view
        self.edged |= detection.edged
        if not again:
            self._judge_motion(detection)
        # What shows on standing cloth may be a hand, and must not change a known defect.
        alone = not (self._took_in_neighbour(detection) or (crowded and self.belief.moved and self.kind == Kind.SPOT))
        if alone and (not self.belief.graded or detection.view.moving):
            self._measure(detection, again)
        if not again:
            self.last, self.detections = detection, self.detections + 1
            self.shaded_s = detection.view.time_s if detection.shaded else self.shaded_s
        self.seen_at_px, self.unseen, self.clean_looks, self.adrift = travelled_px, 0, 0, False
        self.tied |= not self.belief.graded  # what shows at a defect's doubtful place may be only lint

    def jump(self, detection: Detection, origin: Origin, travelled_px: float) -> None:
        """It has turned up at another place on the cloth. On new cloth, that may as well be a defect coming in."""
        self._let_go(detection)
        self.jumped, self.gross, self.edged = self.reported is not None, False, False
        if origin != Origin.LANDED and not keeps_course(self.first or detection, self.last or detection, detection):
            self.loose, self.on_course, self.first, self.last = False, True, None, None
        self.origin, self.misses = origin, int(origin != Origin.ENTERED)
        self.see(detection, travelled_px)

    def land(self, detection: Detection) -> None:
        """Its place was seen clean, and shows a mark again. What was seen before proves nothing."""
        self._drop_proof()
        self.origin, self.came_s, self.first = Origin.LANDED, detection.view.time_s, None

    def clear(self) -> None:
        """A frame has shown good cloth at its place."""
        self.clean_looks += 1
        if self.clean_looks == WITHDRAWING_LOOKS:
            self._drop_proof()

    def pass_out_of_view(self) -> None:
        """Only what is needed to know it again is kept."""
        self.pixels = self.twin = self.hold = self.first = self.resting = None
        self.last = self.last and replace(self.last, surroundings=None)

    def turn(self, last: Detection) -> None:
        """Its last detection, now that the cloth has shown which way it runs."""
        self.first = self.last = self.resting = last
        self.hold, self.loose, self.on_course = Hold.at(last), False, True
        self.along, self.across, self.kind = last.along, last.across, last.kind

    def _judge_motion(self, detection: Detection) -> None:
        self.first, self.gross = self.first or detection, self.gross or detection.gross
        self.on_course &= keeps_course(self.first, self.last or detection, detection)
        self.resting = self.resting if self.resting and detection.is_where(self.resting) else detection
        if self.unseen > FORGOTTEN_FRAMES and not self.belief.moved:
            self.hold = None
        if self.hold and not self.belief.moved and _is_part(detection, self.hold.anchor):
            self.hold, self.first, self.on_course = None, detection, True  # the first box held several marks
            self.gross = detection.gross
            self.origin = Origin.APPEARED if self.origin == Origin.LANDED else self.origin
        if self.hold:
            self.hold.add(detection)
            self.on_course &= not (self.hold.slid and self.hold.slipped)
            if self.hold.slipped and not (self.belief.graded or (self.gross and self.belief.moved)):
                self._let_go(detection)
        if self.hold is None or self.hold.slipped:
            self.hold = Hold.at(detection)
        if self.hold.travelled:
            self.belief = self.belief.once_moved()

    def _let_go(self, detection: Detection) -> None:
        self.loose |= self.tied and detection.view.measured and not self.gross
        self._drop_proof()
        self.came_s = detection.view.time_s

    def _drop_proof(self) -> None:
        self.belief, self.extent, self.hold = Belief.TENTATIVE, Extent.PARTIAL, None

    def _took_in_neighbour(self, detection: Detection) -> bool:
        """The neighbour must still get its own alarm."""
        wider = size(detection.across) > size(self.across) + MERGED_WIDER_PX
        return self.extent == Extent.WHOLE and wider and detection.defect.score < MERGED_STRONGER * self.score

    def _measure(self, detection: Detection, again: bool) -> None:
        score, along, running = detection.defect.score, detection.along, self.extent == Extent.RUNNING
        if self.belief == Belief.TENTATIVE and not again:
            self.along, self.across, self.kind = along, detection.across, detection.kind
            self.score = self.score if self.gross else self.hold.score if self.hold else score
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


def _is_part(detection: Detection, earlier: Detection) -> bool:
    return detection.compact and detection.whole and size(earlier.across) > size(detection.across) + MERGED_WIDER_PX
