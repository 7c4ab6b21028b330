"""Judging a frame again under even light, when a shadow or flicker may be what the detector saw."""

import math
from dataclasses import replace

import numpy as np

from edge_inspect.core.status import State
from edge_inspect.detect.detector import Detector
from edge_inspect.detect.result import Box, Reason, Result, Verdict
from edge_inspect.frames import Pixels
from edge_inspect.inspection.detection import MIN_LIGHT_PX
from edge_inspect.inspection.judgement import Judgement
from edge_inspect.inspection.lapse import Hindrance
from edge_inspect.inspection.light.flicker import SURE_CYCLES, Flicker, is_steady, looks_like_flicker
from edge_inspect.inspection.light.overlap import PlacedFrame, relit
from edge_inspect.inspection.light.shadows import Shadows
from edge_inspect.kernels.channel import THRESHOLD
from edge_inspect.motion.observation import View
from edge_inspect.phase_correlation import Floats

MAX_STEP_SHARE = 0.75  # of the view: frames that are further apart share too little
KEY_REACH_SHARE = 0.25
CALM_S = 1  # the lamp must be steady for this long before frames are judged again
PASSING_S = 2  # a wide band that lasts longer is no shadow

FLICKERING_LAMP = Hindrance(
    State.FAULT,
    "the lamp flickers, and its bands hide the cloth. Use a DC lamp, or an exposure of one whole mains period.",
    "the lamp flickers",
)


class Lighting:
    """A frame with no large mark costs nothing here."""

    def __init__(self) -> None:
        self._flicker, self._shadows = Flicker(), Shadows()
        self._last: PlacedFrame | None = None
        self._last_unbanded: PlacedFrame | None = None
        self._key: PlacedFrame | None = None
        """Bands can stand still, and only travel then shows that they are no bars."""
        self._good: Pixels | None = None
        self._even_s, self._unsteady_until_s = 0.0, -math.inf

    def judge(self, seen: Judgement, view: View, detector: Detector) -> Judgement | Hindrance:
        frame, first = PlacedFrame(seen.pixels, view), self._last is None
        last = self._last if self._last and _overlap(self._last.view, view) else None
        key = self._key if last and self._key and _overlap(self._key.view, view) else None
        self._last, unbanded, self._last_unbanded = frame, self._last_unbanded if last else None, None
        if not key or abs(view.position - key.view.position) > KEY_REACH_SHARE * view.length:
            self._key = frame
        known = self._flicker.cycles or self._shadows.present  # a hole can outshine what is left of them
        if not (_may_be_light(seen.result) or (known and seen.result.defects)):
            self._flicker.cycles, self._good = None, self._good if seen.result.reason else seen.pixels
            self._shadows.forget()
            self._even_s = view.time_s
        elif first and looks_like_flicker(seen.pixels):
            return Hindrance(State.STARTING)  # the next frame will tell
        elif (bands := self._flicker.bands(key, frame, self._good)) is not None:
            self._shadows.forget()
            seen = self._without_bands(frame, bands, unbanded, detector)
        elif not last:
            self._shadows.forget()
        else:
            light = self._shadows.follow(last, frame, self._good)
            seen = replace(seen, shaded=self._shadows.is_moving(view.time_s))
            seen = seen if light is None else _without_shadow(seen, light, detector)
        return FLICKERING_LAMP if view.time_s < self._unsteady_until_s else seen

    def _without_bands(
        self, frame: PlacedFrame, bands: Floats, last: PlacedFrame | None, detector: Detector
    ) -> Judgement:
        self._last_unbanded = frame = frame._replace(pixels=relit(frame.pixels, bands))
        result, time_s = detector.inspect(frame.pixels), frame.view.time_s
        unsteady = _may_be_light(result) and not (last and is_steady(last, frame))
        surely_lamp = (self._flicker.cycles or 0) >= SURE_CYCLES or time_s - self._even_s > PASSING_S
        if unsteady and surely_lamp and (last or not frame.view.measured):
            self._unsteady_until_s = time_s + CALM_S
        return Judgement(frame.pixels, result, detector.heat, unsteady)


def _without_shadow(seen: Judgement, light: Floats, detector: Detector) -> Judgement:
    """An error in the light's map looks like a large defect. So that must show at one place in both frames."""
    heat, pixels = detector.heat(), relit(seen.pixels, light)
    result = detector.inspect(pixels)
    if result.reason:
        return replace(seen, draw_heat=lambda: heat)
    both = Judgement(pixels, result, lambda: np.minimum(heat, detector.heat()), seen.shaded)
    defects = tuple(
        it
        for it in result.defects
        if it.size < MIN_LIGHT_PX or both.score_in(Box(it.x, it.y, it.width, it.height)) >= THRESHOLD
    )
    good = replace(result, verdict=Verdict.GOOD, defects=(), score=min(result.score, THRESHOLD - 1))
    return replace(both, result=replace(result, defects=defects) if defects else good)


def _overlap(earlier: View, view: View) -> bool:
    near = abs(view.position - earlier.position) < MAX_STEP_SHARE * view.length
    return near and view.measured and view.direction == earlier.direction


def _may_be_light(result: Result) -> bool:
    return result.reason == Reason.ANOTHER_CLOTH or any(defect.size >= MIN_LIGHT_PX for defect in result.defects)
