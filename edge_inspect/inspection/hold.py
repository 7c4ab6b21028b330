"""Whether a mark keeps its place on the cloth, as a defect does and lint does not. Lengths are the camera's pixels."""

from dataclasses import dataclass
from typing import NamedTuple

from edge_inspect.core.units import Span, apart, middle, size
from edge_inspect.inspection.detection import MIN_LIGHT_PX, OUTLINED_SCORE, Detection
from edge_inspect.motion.observation import View

DECISIVE_TRAVEL_PX = 12  # the travel that tells moving with the cloth from staying put
LINE_TRAVEL_MM = 25  # a line never seems to move, so it must keep its place across the cloth for this far
PLAY_PX = 4  # one cell of the detector's finest map
# Shares of the travel. Perspective and a lens's distortion act along it, and cloth that runs askew across it.
ALONG_SHARE, ACROSS_SHARE, EXACT_SHARE = 0.12, 0.1, 0.04
COUNTED_SHARE = 0.3  # an encoder or a fixed speed is only as right as the scale
MISMEASURED = 2.5  # travel that is set up wrongly can be out by this factor
STRAY_SHARE = 0.25  # of the detections may be off the place, as on a machine that shakes


class Term(NamedTuple):
    """It is over after this time, or after travel of this share of the view."""

    seconds: float
    views: float

    def is_over(self, since: View, until: View) -> bool:
        travel = abs(until.position - since.position)
        return until.time_s - since.time_s >= self.seconds or travel >= self.views * since.length


@dataclass
class Hold:
    """The detections of a mark since it came to one place on the cloth."""

    anchor: Detection
    latest: Detection
    score: int
    detections: int = 1
    strays: int = 0
    travelled: bool = False
    """It has gone with the cloth, and not stayed in the picture."""
    sharp: Detection | None = None
    """The first box that gave its place to within a cell."""
    exact: bool = True
    """No such box has left that place."""
    slid: bool = False
    """The threads around it show that it has moved over them."""

    @classmethod
    def at(cls, detection: Detection) -> "Hold":
        return cls(detection, detection, detection.defect.score, sharp=detection if detection.sharp else None)

    @property
    def slipped(self) -> bool:
        return self.strays > STRAY_SHARE * self.detections

    def has_lasted(self, term: Term) -> bool:
        return term.is_over(self.anchor.view, self.latest.view)

    def add(self, detection: Detection) -> None:
        anchor, view = self.anchor, detection.view
        self.detections += 1
        attached = None
        if detection.sharp:
            self.sharp = self.sharp or detection
            attached = _is_attached(self.sharp, detection)
            self.exact &= _is_exactly_at(self.sharp, detection) if attached is None else attached
            self.slid |= attached is False
        if not (_keeps_lane(anchor, detection) and _keeps_pace(anchor, detection) if attached is None else attached):
            self.strays += 1
            return
        self.score = max(self.score, detection.defect.score)
        self.latest, travel = detection, _travel(anchor, detection)
        on_lens = detection.outlined and detection.is_where(anchor)
        if detection.lengthwise and not on_lens and travel * view.mm_per_px >= LINE_TRAVEL_MM:
            self.travelled = True
        elif (anchor.compact or detection.compact) and view.moving and travel >= DECISIVE_TRAVEL_PX:
            self.travelled |= detection.moved_with_cloth(anchor)


def keeps_course(first: Detection, last: Detection, detection: Detection) -> bool:
    """Whether a mark goes on down its lane as cloth does, if not at the measured speed."""
    travel, own_travel = detection.view.position - last.view.position, middle(last.inside) - middle(detection.inside)
    slowest, fastest = sorted((travel / MISMEASURED, travel * MISMEASURED))
    return _keeps_lane(first, detection) and slowest - 2 * PLAY_PX <= own_travel <= fastest + 2 * PLAY_PX


def along_play(view: View, travel: float, share: float = ALONG_SHARE) -> float:
    """How far from its measured place a mark may be, after so much travel."""
    return view.slack + (COUNTED_SHARE if view.slack else share) * travel


def _travel(earlier: Detection, later: Detection) -> float:
    return abs(later.view.position - earlier.view.position)


def _are_cut_off(earlier: Detection, later: Detection) -> bool:
    """Each shows another part of a large mark. Of a slanting line, that part moves sideways."""
    large = any(min(size(it.inside), size(it.across)) >= MIN_LIGHT_PX for it in (earlier, later))
    return large and not (earlier.whole and later.whole) and not (earlier.shaded or later.shaded)


def _keeps_lane(earlier: Detection, later: Detection) -> bool:
    if earlier.band and later.band and later.defect.score < OUTLINED_SCORE:  # a wide box would hide a shadow's creeping
        return abs(middle(earlier.across) - middle(later.across)) <= max(size(earlier.across), size(later.across)) / 4
    if _are_cut_off(earlier, later):
        return apart(earlier.across, later.across) <= _travel(earlier, later)
    share = EXACT_SHARE if later.lengthwise and not later.outlined else ACROSS_SHARE
    return _share_a_place(earlier.across, later.across, share * _travel(earlier, later))


def _keeps_pace(earlier: Detection, later: Detection) -> bool:
    play = along_play(later.view, _travel(earlier, later))
    if _are_cut_off(earlier, later):
        return apart(earlier.along, later.along) <= play
    return earlier.lengthwise or later.lengthwise or _share_a_place(earlier.along, later.along, play)


def _is_attached(earlier: Detection, later: Detection) -> bool | None:
    """By the threads around it, if they tell."""
    if later is earlier or not (later.surroundings and earlier.surroundings):
        return None
    if (slide := later.surroundings.slid_since(earlier.surroundings)) is None:
        return None
    growth = later.defect.width - earlier.defect.width, later.defect.height - earlier.defect.height
    return all(abs(px) <= PLAY_PX + abs(grown) / 2 for px, grown in zip(slide, growth, strict=True))


def _is_exactly_at(earlier: Detection, later: Detection) -> bool:
    travel = _travel(earlier, later)
    along, across = along_play(later.view, travel, EXACT_SHARE), EXACT_SHARE * travel
    pairs = (earlier.along, later.along, along), (earlier.across, later.across, across)
    return all(abs(middle(a) - middle(b)) <= abs(size(a) - size(b)) / 2 + PLAY_PX + play for a, b, play in pairs)


def _share_a_place(a: Span, b: Span, play: float) -> bool:
    """A box grows and shrinks with what is seen of its mark, but the smaller one's middle stays in the larger."""
    return abs(middle(a) - middle(b)) <= max(size(a), size(b)) / 2 + PLAY_PX + play
