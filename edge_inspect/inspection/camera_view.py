"""One camera at one frame size: from its pixels to millimetres on the roll."""

from collections.abc import Sequence
from dataclasses import replace
from typing import NamedTuple

from edge_inspect.core.direction import Direction
from edge_inspect.core.events import Conditions, Finding, Stretch
from edge_inspect.core.notices import Topic
from edge_inspect.core.units import Span, around, middle, size
from edge_inspect.detect.detector import Detector
from edge_inspect.detect.result import Box, Kind, Result
from edge_inspect.frames import Pixels
from edge_inspect.inspection.cloth_end import shows_cloth_end
from edge_inspect.inspection.compression import OVER_COMPRESSED, CompressionCheck
from edge_inspect.inspection.judgement import Judgement
from edge_inspect.inspection.lapse import Hindrance, Window
from edge_inspect.inspection.light.lighting import Lighting
from edge_inspect.inspection.placement import Placement
from edge_inspect.inspection.reporting import Report
from edge_inspect.inspection.track import Mark
from edge_inspect.inspection.tracking import Tracker
from edge_inspect.motion.observation import Link, Observation, View
from edge_inspect.motion.settings import TravelSettings
from edge_inspect.motion.travel import Travel

TROUBLE_S = 2  # a notice stays this long, so that it does not flicker


class Sighted(NamedTuple):
    """What a camera reports of one mark. Its finding has no number yet."""

    track: int
    finding: Finding
    first: bool
    frame: int
    box: Box
    pixels: Pixels | None
    whole: bool
    """Neither end of the view cuts it off."""


class CameraView:
    """Unless it is `tied` to the cloth seen before, the place of its first judged frame is only a guess."""

    def __init__(
        self, travel: TravelSettings, strong_score: int, direction: Direction | None, *, tied: bool = True
    ) -> None:
        self.view: View | None = None
        self.cloth_ends = self.turned = False
        """Of the latest frame. It has `turned` if the cloth proved to run along the picture's other axis."""
        self._travel, self._tracker, self._tied = Travel(travel, direction), Tracker(strong_score), tied
        self.conditions, self._lighting = Conditions(), Lighting()
        self._compression = None if travel.by in ("encoder", "frames") else CompressionCheck()
        self._placement = Placement((), self.conditions, 0, 0)
        self._width_px = self._time_s = self._trouble_until_s = 0.0
        self._trouble = ""
        self._unseen_px: list[Span] = []

    @property
    def direction(self) -> Direction | None:
        return self._travel.direction

    @property
    def position_mm(self) -> float:
        """The view's rear edge."""
        return self._placement.mm(self.view.position if self.view else 0)

    @property
    def window(self) -> Window | None:
        if not (view := self.view):
            return None
        along = self.position_mm, self._placement.mm(view.position + view.length)
        return Window(
            along,
            self._width_px * self._scale,
            view.link if self._tied else Link.LOST,
            self.conditions,
            self.cloth_ends,
            tuple((start * self._scale, end * self._scale) for start, end in self._unseen_px),
        )

    @property
    def repeat_mm(self) -> float | None:
        return self.conditions.repeat_px and self.conditions.repeat_px * self._scale

    @property
    def notices(self) -> dict[Topic, str]:
        notices = {Topic.TRAVEL: self._trouble} if self._time_s < self._trouble_until_s else {}
        if marks := self._tracker.lens.marks:
            box = marks[0].defect.box
            notices[Topic.LENS] = f"Dirty lens: a mark at {box.x},{box.y} stays put while the cloth moves. Clean it."
        return notices

    def place(self, position_mm: float, stretches: Sequence[Stretch], conditions: Conditions) -> None:
        """Say where on the roll the view now is."""
        if conditions.fabric != self.conditions.fabric:
            self._travel.expect_other_cloth()
        self.conditions = conditions
        self._tracker.untie()
        self._placement = Placement(stretches, conditions, self.view.position if self.view else 0, position_mm)

    def remember(self, it: Finding) -> int:
        """Take over a defect that has had its alarm. Returns its track."""
        start, end = map(self._placement.px, around(it.along_mm, it.length_mm))
        scale = self._placement.scale_at(it.along_mm)
        across = around(it.across_mm / scale, it.width_mm / scale)
        mark = Mark(0, it.kind, it.score, (start, end), across, it.running, it.graded or it.dismissed, it.withdrawn)
        return self._tracker.remember(mark)

    def follow(self, observation: Observation, result: Result | None) -> None:
        marks = self._tracker.marks(result.defects) if result else []
        before, self.view = (
            self.view,
            self._travel.advance(observation._replace(marks=marks, printed=self.conditions.printed), self._scale),
        )
        self.turned = before is not None and before.direction.along_x != self.view.direction.along_x
        self._time_s = observation.time_s
        if observation.cloth:
            self._width_px = size(self.view.spans(observation.cloth)[1])
        self._unseen_px = _unseen_along(result, self.view) if result and self.conditions.printed else []
        spoilt = not result or any(defect.size > self._width_px / 2 for defect in result.defects)
        self.cloth_ends = spoilt and shows_cloth_end(observation.pixels, self.view.direction.along_x)
        if self._travel.trouble:
            self._trouble, self._trouble_until_s = self._travel.trouble, observation.time_s + TROUBLE_S

    def review(self, observation: Observation, result: Result, detector: Detector) -> Judgement | Hindrance:
        """After `follow`: the frame's judgement, given what earlier frames say of the light and of the video."""
        assert self.view
        if self._compression and not result.reason and self._compression.declines(observation, self.view):
            self._tied = False
            self._tracker.forget(set(Kind))
            return OVER_COMPRESSED
        unseen = [self.view.box(span, (0, max(observation.pixels.shape))) for span in self._unseen_px]
        seen = Judgement(observation.pixels, result, detector.heat, (*observation.excluded, *unseen))
        # The print detector matches the light itself, and a design's shapes would pass for shadows.
        judgement = (
            seen if observation.still or self.conditions.printed else self._lighting.judge(seen, self.view, detector)
        )
        if isinstance(judgement, Judgement):
            return Hindrance.blind(judgement.result.reason) if judgement.result.reason else judgement
        self._tied &= bool(result.reason) or self.view.link != Link.LOST  # travel has already counted from this frame
        self._tracker.forget(set(Kind) - {Kind.SPOT})
        return judgement

    def track(self, frame: int, judgement: Judgement) -> list[Sighted]:
        """After `review`, for a frame that was judged."""
        assert self.view
        self._tied = not judgement.hindrance or (self._tied and self.view.link != Link.LOST)
        return list(map(self._sighted, self._tracker.update(frame, judgement, self.view)))

    def skip(self) -> None:
        """A still that cannot be read is one view of cloth."""
        if self.view:
            self.view = replace(self.view, position=self._travel.skip(self.view.length))

    def begin_roll(self) -> None:
        self._travel.expect_other_cloth()
        self._travel.find_direction_again()

    def end_roll(self) -> list[Sighted]:
        return list(map(self._sighted, self._tracker.settle()))

    @property
    def _scale(self) -> float:
        return self.conditions.mm_per_px or 1

    def _sighted(self, report: Report) -> Sighted:
        mark, detection = report.mark, report.detection
        along = self._placement.mm(mark.along[0]), self._placement.mm(mark.along[1])
        scale = self._placement.scale_at(middle(along))
        place = middle(along), middle(mark.across) * scale, size(along), size(mark.across) * scale
        known_scale = self.conditions.mm_per_px and scale
        finding = Finding(
            0, mark.kind, mark.score, *place, mark.running, mark.graded, mm_per_px=known_scale, withdrawn=mark.withdrawn
        )
        frame, box = (detection.frame, detection.defect.box) if detection else (0, Box(0, 0, 0, 0))
        return Sighted(
            mark.track, finding, report.first, frame, box, report.pixels, bool(detection and detection.whole)
        )


def _unseen_along(result: Result, view: View) -> list[Span]:
    """The rows of a print that were not wholly compared."""
    first, last = view.spans(result.cloth)[0]
    spans = [(0, first), *(view.spans(box)[0] for box in result.unseen), (last, view.length)]
    return [span for span in spans if size(span) > 0]
