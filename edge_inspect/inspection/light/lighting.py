"""Judging a frame again under even light, when a shadow or flicker may be what the detector saw."""

from dataclasses import replace

import numpy as np

from edge_inspect.core.status import State
from edge_inspect.detect.detector import Detector
from edge_inspect.detect.result import Box, Defect, Reason, Result, Verdict
from edge_inspect.frames import Pixels
from edge_inspect.inspection.lapse import Hindrance
from edge_inspect.inspection.light.flicker import Flicker, is_steady, looks_like_flicker
from edge_inspect.inspection.light.overlap import PlacedFrame, relit
from edge_inspect.inspection.light.shadows import Shadows
from edge_inspect.kernels.channel import THRESHOLD
from edge_inspect.motion.observation import View

MIN_LIGHT_PX = 48  # light makes no smaller mark
MAX_STEP_SHARE = 0.75  # of the view: frames that are further apart share too little
KEY_REACH_SHARE = 0.25
CALM_S = 1  # the lamp must be steady for this long before frames are judged again

FLICKERING_LAMP = Hindrance(
    State.FAULT,
    "the lamp flickers, and its bands hide the cloth. Use a DC lamp, or an exposure of one whole mains period.",
    "the lamp flickers",
)


class Lighting:
    def __init__(self) -> None:
        self._flicker, self._shadows = Flicker(), Shadows()
        self._last: PlacedFrame | None = None
        """Without its flicker."""
        self._key: PlacedFrame | None = None
        """As it came. Bands can stand still, and only travel then shows that they are no bars."""
        self._unsteady_until_s = -np.inf

    def judge(
        self, pixels: Pixels, view: View, result: Result, detector: Detector
    ) -> tuple[Pixels, Result | Hindrance]:
        """The frame as it was judged at last, and that judgement."""
        frame, first = PlacedFrame(pixels, view), self._last is None
        last = self._last if self._last and _overlap(self._last.view, view) else None
        key = self._key if last and self._key and _overlap(self._key.view, view) else None
        if not key or abs(view.position - key.view.position) > KEY_REACH_SHARE * view.length:
            self._key = frame
        if _may_be_light(result) or (self._flicker.cycles and result.defects):  # a hole outshines the bands
            frame, result = self._without_flicker(last, key, frame, result, detector)
        else:
            self._flicker.cycles, self._flicker.good = None, self._flicker.good if result.reason else pixels
        self._last = frame
        if first and _may_be_light(result) and looks_like_flicker(pixels):
            return pixels, Hindrance(State.STARTING)  # the next frame will tell
        if view.time_s < self._unsteady_until_s:
            return pixels, FLICKERING_LAMP
        shaded = _may_be_light(result) or (self._shadows.present and result.defects)
        if not (last and shaded) or self._flicker.cycles:
            self._shadows.forget()
        elif (light := self._shadows.follow(last, frame)) is not None:
            return self._without_shadow(frame.pixels, result, relit(frame.pixels, light), detector)
        return frame.pixels, result

    def _without_flicker(
        self, last: PlacedFrame | None, key: PlacedFrame | None, frame: PlacedFrame, result: Result, detector: Detector
    ) -> tuple[PlacedFrame, Result]:
        known = self._flicker.cycles is not None
        if (bands := self._flicker.bands(key, frame)) is None:
            return frame, result
        frame = frame._replace(pixels=relit(frame.pixels, bands[:, None].astype(np.float32)))
        result = detector.inspect(frame.pixels)
        if self._flicker.cycles and _may_be_light(result) and not (last and (not known or is_steady(last, frame))):
            self._unsteady_until_s = frame.view.time_s + CALM_S
        return frame, result

    def _without_shadow(
        self, pixels: Pixels, result: Result, even: Pixels, detector: Detector
    ) -> tuple[Pixels, Result]:
        """An error in the light's map can look like a large defect, so that must show in both frames."""
        again = detector.inspect(even)
        if again.reason:
            return pixels, detector.inspect(pixels)
        defects = tuple(
            it
            for it in again.defects
            if it.size < MIN_LIGHT_PX or result.reason or any(_box(it).overlaps(_box(seen)) for seen in result.defects)
        )
        if defects:
            return even, replace(again, defects=defects)
        return even, replace(again, verdict=Verdict.GOOD, defects=(), score=min(again.score, THRESHOLD - 1))


def _overlap(earlier: View, view: View) -> bool:
    near = abs(view.position - earlier.position) < MAX_STEP_SHARE * view.length
    return near and view.measured and view.direction == earlier.direction


def _may_be_light(result: Result) -> bool:
    return result.reason == Reason.ANOTHER_CLOTH or any(defect.size >= MIN_LIGHT_PX for defect in result.defects)


def _box(defect: Defect) -> Box:
    return Box(defect.x, defect.y, defect.width, defect.height)
