"""One mark, followed from frame to frame."""

from dataclasses import dataclass, field
from typing import Self

from edge_inspect.core.events import Finding
from edge_inspect.detect.result import Box, Defect, Kind
from edge_inspect.frames import Pixels
from edge_inspect.motion.regular import JITTER_PX
from edge_inspect.motion.travel import Span, View

NEAR_PX = 12
BORDER_PX = 16  # the detector is less sure this near to the frame's edge
DECISIVE_TRAVEL_PX = 12  # the travel that tells moving with the cloth from staying put
DRIFT_SHARE = 0.005  # of the travel since the last detection
SPANNING_SHARE = 0.9
_TURNED = {Kind.WARP: Kind.WEFT, Kind.WEFT: Kind.WARP}


@dataclass(frozen=True, slots=True)
class Detection:
    frame: int
    defect: Defect
    view: View
    inside: Span
    """Along the view."""
    across: Span

    @classmethod
    def of(cls, frame: int, defect: Defect, view: View) -> Self:
        return cls(frame, defect, view, *view.spans(Box(defect.x, defect.y, defect.width, defect.height)))

    @property
    def box(self) -> Box:
        return Box(self.defect.x, self.defect.y, self.defect.width, self.defect.height)

    @property
    def along(self) -> Span:
        return self.view.position + self.inside[0], self.view.position + self.inside[1]

    @property
    def kind(self) -> Kind:
        kind = self.defect.kind
        return _TURNED.get(kind, kind) if self.view.direction.along_x else kind

    @property
    def whole(self) -> bool:
        return self.inside[0] >= BORDER_PX and self.inside[1] <= self.view.length - BORDER_PX

    @property
    def compact(self) -> bool:
        return size(self.inside) < self.view.length / 2

    def is_where(self, other: "Detection") -> bool:
        """Whether the two are at the same place in the picture."""
        pairs = (self.inside, other.inside), (self.across, other.across)
        return all(abs(middle(a) - middle(b)) <= max(JITTER_PX, size(b) / 8) for a, b in pairs)

    def moved_with_cloth(self, earlier: "Detection") -> bool:
        """The frame's edge may cut one end off, so one end that kept to the cloth is enough."""
        travel = abs(self.view.position - earlier.view.position)
        if not self.compact and not earlier.compact:
            return True
        if self.whole and earlier.whole:
            return abs(middle(self.along) - middle(earlier.along)) < travel / 2
        return any(abs(now - then) < travel / 2 for now, then in zip(self.along, earlier.along, strict=True))


@dataclass(eq=False)
class Track:
    along: Span
    across: Span
    kind: Kind
    score: int
    last: Detection | None = None
    anchor: Detection | None = None
    """The detection that motion is judged against."""
    seen_at_px: float = 0
    """The travel in both directions up to the last detection."""
    detections: int = 0
    clean_frames: int = 0
    """Frames since the last detection, or just before the first, that showed its place well and nothing there."""
    unseen: int = 0
    appeared: bool = False
    """It did not come into view with the cloth."""
    moved: bool = False
    graded: bool = False
    dismissed: bool = False
    running: bool = False
    whole: bool = False
    twin: "Track | None" = None
    """A track at the same place in an earlier picture."""
    reported: Finding | None = None
    pixels: Pixels | None = field(default=None, repr=False)

    @classmethod
    def of(cls, finding: Finding) -> Self:
        """A defect that was announced before a restart."""
        along, across = _around(finding.along_px, finding.length_px), _around(finding.across_px, finding.width_px)
        known = finding.graded
        return cls(
            along,
            across,
            finding.kind,
            finding.score,
            moved=known,
            graded=known,
            running=finding.running,
            reported=finding,
        )

    def distance(self, detection: Detection, travelled_px: float) -> float | None:
        """How far a detection is from this track on the cloth; None if it cannot be the same defect."""
        drift = DRIFT_SHARE * (travelled_px - self.seen_at_px)
        reach = NEAR_PX + detection.view.slack + min(drift, detection.view.length)
        if self.kind == detection.kind == Kind.WARP and (self.running or not detection.compact):
            reach += detection.view.length / 2  # a faint line comes and goes
        along, across = apart(self.along, detection.along), apart(self.across, detection.across)
        if along > reach or across > NEAR_PX + min(drift, 2 * NEAR_PX):
            return None
        return max(along, 0) + abs(middle(self.across) - middle(detection.across))

    def see(self, detection: Detection, travelled_px: float) -> None:
        again = self.last is not None and self.last.frame == detection.frame
        self._judge_motion(detection)
        # What shows on standing cloth may be a hand, and must not change a known defect.
        if not self.graded or detection.view.moving:
            self._measure(detection, again)
        if not again:
            self.last, self.detections = detection, self.detections + 1
        self.seen_at_px, self.unseen = travelled_px, 0

    def finding(self, number: int) -> Finding:
        place = (
            round(value) for value in (middle(self.along), middle(self.across), size(self.along), size(self.across))
        )
        along, across, length, width = place
        graded = self.graded and not self.dismissed
        return Finding(number, self.kind, self.score, along, across, length, width, self.running, graded)

    def _judge_motion(self, detection: Detection) -> None:
        if self.anchor is None or not detection.view.moving:
            self.anchor = detection
        elif abs(detection.view.position - self.anchor.view.position) >= DECISIVE_TRAVEL_PX and not self.moved:
            self.moved = detection.moved_with_cloth(self.anchor) and apart(detection.across, self.anchor.across) <= 0

    def _measure(self, detection: Detection, again: bool) -> None:
        score, along = detection.defect.score, detection.along
        if self.whole and size(detection.across) > size(self.across) + 3 * BORDER_PX and score < 1.5 * self.score:
            return  # one box around this and a neighbour, which must still get its own alarm
        if not (self.moved or self.graded or again):
            self.along, self.across, self.kind, self.score = along, detection.across, detection.kind, score
        elif detection.whole and not again and size(along) >= size(self.along) - 2 * BORDER_PX:
            if score >= self.score or not self.whole or apart(self.along, along) > 0:
                self.along, self.across, self.kind, self.whole = along, detection.across, detection.kind, True
        elif not self.whole or not detection.compact or self.kind == Kind.WARP:
            self.along = _union(self.along, along)
            self.across = detection.across if self.running else _union(self.across, detection.across)
            if score > self.score or not detection.compact:
                self.kind = detection.kind
        self.score = max(self.score, score)
        if size(self.along) >= SPANNING_SHARE * detection.view.length and self.moved:
            self.running = True
            self.kind = Kind.WARP if size(self.along) > 3 * size(self.across) else self.kind


def size(span: Span) -> float:
    return span[1] - span[0]


def middle(span: Span) -> float:
    return (span[0] + span[1]) / 2


def apart(a: Span, b: Span) -> float:
    """The space between two spans; negative by as much as they overlap."""
    return max(a[0], b[0]) - min(a[1], b[1])


def _union(a: Span, b: Span) -> Span:
    return min(a[0], b[0]), max(a[1], b[1])


def _around(centre: float, length: float) -> Span:
    return centre - length / 2, centre + length / 2
