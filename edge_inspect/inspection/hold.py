"""Whether a mark keeps its place on the cloth, as a defect does and lint does not. Lengths are the camera's pixels."""

from dataclasses import dataclass

from edge_inspect.core.units import Span, middle, size
from edge_inspect.inspection.detection import Detection
from edge_inspect.motion.observation import View

DECISIVE_TRAVEL_PX = 12  # the travel that tells moving with the cloth from staying put
LINE_TRAVEL_MM = 25  # a line never seems to move, so it must keep its place across the cloth for this far
HOLD_S, HOLD_SHARE = 0.12, 0.25  # lint in the air keeps pace with the cloth for less time, and less of the view
SWING_S = 0.5  # a thread that swings rests for less than this at each turn
PLAY_PX = 4  # one cell of the detector's finest map
# Shares of the travel. Perspective and a lens's distortion act along it, and cloth that runs askew across it.
ALONG_SHARE, ACROSS_SHARE = 0.1, 0.06
COUNTED_SHARE = 0.3  # an encoder or a fixed speed is only as right as the scale
STRAY_SHARE = 0.25  # of the detections may be off the place, as on a machine that shakes


@dataclass
class Hold:
    """The detections of a mark since it came to one place on the cloth."""

    anchor: Detection
    latest: Detection
    detections: int = 1
    strays: int = 0
    travelled: bool = False
    """It has gone with the cloth, and not stayed in the picture."""

    @classmethod
    def at(cls, detection: Detection) -> "Hold":
        return cls(detection, detection)

    @property
    def seconds(self) -> float:
        return self.latest.view.time_s - self.anchor.view.time_s

    @property
    def share(self) -> float:
        """Its travel, in views."""
        return abs(self.latest.view.position - self.anchor.view.position) / self.anchor.view.length

    def has_lasted(self, until: View) -> bool:
        since = self.anchor.view
        return (
            until.time_s - since.time_s >= HOLD_S or abs(until.position - since.position) >= HOLD_SHARE * since.length
        )

    @property
    def slipped(self) -> bool:
        return self.strays > STRAY_SHARE * self.detections

    def add(self, detection: Detection) -> None:
        anchor, view = self.anchor, detection.view
        self.detections += 1
        if not (keeps_lane(anchor, detection) and _keeps_pace(anchor, detection)):
            self.strays += 1
            return
        self.latest, travel = detection, abs(view.position - anchor.view.position)
        on_lens = detection.outlined and detection.is_where(anchor)
        if detection.lengthwise and not on_lens and travel * view.mm_per_px >= LINE_TRAVEL_MM:
            self.travelled = True
        elif anchor.compact and view.moving and travel >= DECISIVE_TRAVEL_PX:
            self.travelled |= detection.moved_with_cloth(anchor)


def keeps_lane(earlier: Detection, later: Detection) -> bool:
    """Whether the two are at the same place across the cloth."""
    return _same_place(earlier.across, later.across, ACROSS_SHARE * abs(later.view.position - earlier.view.position))


def _keeps_pace(earlier: Detection, later: Detection) -> bool:
    if earlier.lengthwise or later.lengthwise:
        return True
    travel, slack = abs(later.view.position - earlier.view.position), later.view.slack
    return _same_place(earlier.along, later.along, slack + (COUNTED_SHARE if slack else ALONG_SHARE) * travel)


def _same_place(a: Span, b: Span, play: float) -> bool:
    """A box grows and shrinks with what is seen of its mark, but the smaller one's middle stays in the larger."""
    return abs(middle(a) - middle(b)) <= max(size(a), size(b)) / 2 + PLAY_PX + play
