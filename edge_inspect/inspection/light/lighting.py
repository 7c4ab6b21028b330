"""Judging a frame again under even light, when a shadow or flicker may be what the detector saw."""

import math
from dataclasses import replace

from edge_inspect.core.status import State
from edge_inspect.detect.detector import Detector
from edge_inspect.detect.result import Reason, Result
from edge_inspect.frames import Floats
from edge_inspect.inspection.detection import MIN_LIGHT_PX
from edge_inspect.inspection.judgement import Judgement
from edge_inspect.inspection.lapse import Hindrance
from edge_inspect.inspection.light.cloth_edges import with_cloth_edges
from edge_inspect.inspection.light.flicker import Flicker, is_steady, looks_like_flicker
from edge_inspect.inspection.light.overlap import PlacedFrame, relit
from edge_inspect.inspection.light.recent import Earlier, RecentFrames
from edge_inspect.inspection.light.shadows import Shadows
from edge_inspect.inspection.light.tones import UsualTone
from edge_inspect.motion.observation import View

GOOD_AGE_S = 1
EVEN_LAMP = 0.01  # the most that its falloff may be misjudged by
CALM_S = 1  # the lamp must be steady for this long before frames are judged again
HIDING_SHARE, PASSING_S = 0.5, 5

FLICKERING_LAMP = Hindrance(
    State.FAULT,
    "the lamp flickers, or its light keeps changing. Use a DC lamp, and screen the view from other light.",
    "the lamp flickers",
)


class Lighting:
    """A frame with no large mark costs nothing here."""

    def __init__(self) -> None:
        self._flicker, self._shadows, self._recent = Flicker(), Shadows(), RecentFrames()
        self._last_unbanded: PlacedFrame | None = None
        self._usual: UsualTone | None = None
        """From two frames with no large mark. The newer one may already hold the start of a shadow."""
        self._clear_s: float | None = None
        """When shadows last left most of the view clear."""
        self._good_s = self._unsteady_until_s = -math.inf

    def judge(self, seen: Judgement, view: View, detector: Detector) -> Judgement | Hindrance:
        if seen.result.reason not in (None, Reason.ANOTHER_CLOTH):  # such a frame tells nothing of the light
            self._recent.interrupt()
            return seen
        # An encoder is not exact enough to lay one frame over another.
        view = replace(view, position=view.matched_position or 0, measured=view.matched_position is not None)
        frame, first = PlacedFrame(seen.pixels, view), self._recent.empty
        earlier = self._recent.add(frame)
        unbanded, self._last_unbanded = self._last_unbanded if earlier else None, None
        key, good = earlier.key if earlier else None, self._usual.frames[0] if self._usual else None
        known = self._flicker.present or self._shadows.present  # a hole can outshine what is left of them
        if not (_may_be_light(seen.result) or (known and seen.result.defects)):
            self._note_good(frame)
        elif first and looks_like_flicker(seen.pixels):
            return Hindrance(State.STARTING)  # the next frame will tell
        elif (bands := self._flicker.bands(key, frame, good)) is not None:
            self._shadows.forget()
            seen = self._without_bands(seen, frame, bands, unbanded, detector)
        elif earlier:
            seen = self._through_shadows(seen, frame, earlier, detector)
        if self._is_unsteady(view.time_s):
            return FLICKERING_LAMP
        hidden = self._shadows.opaque and self._shadows.share >= HIDING_SHARE
        return replace(seen, hindrance=FLICKERING_LAMP) if hidden else seen

    def _note_good(self, frame: PlacedFrame) -> None:
        """It has no large mark."""
        self._flicker.forget()
        self._shadows.forget()
        known = self._usual.frames if self._usual else ()
        if len(known) < 2 or frame.view.time_s - self._good_s >= GOOD_AGE_S:
            self._usual, self._good_s = UsualTone([*known[-1:], frame.pixels]), frame.view.time_s

    def _through_shadows(self, seen: Judgement, frame: PlacedFrame, earlier: Earlier, detector: Detector) -> Judgement:
        usual = self._usual
        frames = earlier.for_shadows(even_lamp=usual is not None and usual.error < EVEN_LAMP)
        seen = self._shadows.judge(seen, frame, frames, usual, detector)
        return with_cloth_edges(seen, frames, frame, usual) if usual else seen

    def _is_unsteady(self, time_s: float) -> bool:
        """A shadow may hide a part of the view for a while, since the cloth there is seen before or after it."""
        wide, opaque = self._shadows.share >= HIDING_SHARE, self._shadows.present and self._shadows.opaque
        self._clear_s = self._clear_s if (wide or opaque) and self._clear_s is not None else time_s
        if time_s - self._clear_s > PASSING_S:
            self._unsteady_until_s = time_s + CALM_S
        return time_s < self._unsteady_until_s

    def _without_bands(
        self, seen: Judgement, frame: PlacedFrame, bands: Floats, last: PlacedFrame | None, detector: Detector
    ) -> Judgement:
        self._last_unbanded = frame = frame._replace(pixels=relit(frame.pixels, bands))
        result, time_s = detector.inspect(frame.pixels), frame.view.time_s
        unsteady = _may_be_light(result) and not (last and is_steady(last, frame))
        if unsteady and self._flicker.present and (last or not frame.view.measured):
            self._unsteady_until_s = time_s + CALM_S
        shaded = [defect for defect in result.defects if unsteady and defect.size >= MIN_LIGHT_PX]
        return replace(seen, pixels=frame.pixels, result=result, shaded=shaded, light_changes=unsteady)


def _may_be_light(result: Result) -> bool:
    return result.reason == Reason.ANOTHER_CLOTH or any(defect.size >= MIN_LIGHT_PX for defect in result.defects)
