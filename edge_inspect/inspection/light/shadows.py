"""Judging a frame that a shadow crosses.

Only where the same piece of cloth has changed its tone is a mark taken for light. A defect is in both frames.
"""

from dataclasses import replace
from typing import TypeAlias

import cv2
import numpy as np
from numpy.typing import NDArray

from edge_inspect.detect.detector import Detector
from edge_inspect.detect.result import Defect, Verdict
from edge_inspect.frames import Pixels
from edge_inspect.inspection.detection import OUTLINED_SCORE
from edge_inspect.inspection.judgement import Heat, Judgement, cells_of
from edge_inspect.inspection.light.overlap import MIN_LIGHT_PX, PlacedFrame, log_tone, relit, shared
from edge_inspect.kernels.channel import THRESHOLD
from edge_inspect.phase_correlation import Floats

Mask: TypeAlias = NDArray[np.uint8]

CELL_PX = 8
LINT_CELLS = 5  # what fills under half of such a square is a mark, and no light
LAMP_CELLS = 5  # the lamp's own falloff is even over a blur of this spread
HALO_CELLS = 4  # the detector's windows see an edge from this far
MIN_CHANGE, PLAIN_SPREAD = 0.015, 0.02  # these three are logarithms of the tone
MAX_DEPTH = 0.7  # half the light: more gain would raise the noise to a defect
MIN_REACH = 0.5  # of the view's length or width: anything smaller may be a hand, or a drop of oil
LIGHT_SHARE = 0.5  # of a mark
FADED_SHARE, MAX_REMAINS = 0.75, 8 * THRESHOLD  # what is left of a shadow under even light scores less than both


class Shadows:
    def __init__(self) -> None:
        self._edges: Mask | None = None
        """Where a shadow's edges lie. One that comes to rest stays here while the detector sees it."""

    @property
    def present(self) -> bool:
        return self._edges is not None

    @property
    def share(self) -> float:
        """Of the view, in which a faint stain would pass for light."""
        return 0 if self._edges is None else float(self._edges.mean())

    def forget(self) -> None:
        self._edges = None

    def judge(
        self, seen: Judgement, frame: PlacedFrame, earlier: PlacedFrame, good: Pixels | None, detector: Detector
    ) -> Judgement:
        """`good` is a frame without a shadow."""
        changed, defects = _changed(earlier, frame), seen.result.defects
        if self._edges is None and not changed.any():
            return seen
        heat = detector.heat()
        edges = np.asarray(cv2.resize(_with_halo(changed), heat.shape[::-1], interpolation=cv2.INTER_NEAREST), np.uint8)
        if self._edges is not None:
            edges |= self._edges & (heat >= THRESHOLD // 2)
        lit = [it for it in defects if it.size >= MIN_LIGHT_PX and _lies_on(edges, it, heat)]
        if self._edges is None and max(changed.any(axis=0).mean(), changed.any(axis=1).mean()) < MIN_REACH:
            return replace(seen, shaded=[it for it in lit if it.score < MAX_REMAINS])
        self._edges = edges if edges.any() else None
        return _under_even_light(seen, [it for it in defects if it not in lit], heat, good, detector)


def _under_even_light(
    seen: Judgement, clear: list[Defect], heat: Heat, good: Pixels | None, detector: Detector
) -> Judgement:
    """Evening the tone uncovers the marks beside an edge. It would wipe out a stain, so those that are `clear` stay."""
    remaining: list[Defect] = []
    result, pixels = seen.result, seen.pixels
    if good is not None and np.std(_detail(usual := _smoothed(_tone(good)))) < PLAIN_SPREAD:
        light = _smoothed(_tone(pixels)) - (usual - _detail(usual))
        pixels = relit(pixels, np.clip(light - np.median(light), -MAX_DEPTH, MAX_DEPTH))
        if not (even := detector.inspect(pixels)).reason:
            result, both = even, np.minimum(heat, detector.heat())
            remaining = [it for it in even.defects if both[cells_of(it.box)].max() >= THRESHOLD]
    uncovered = [it for it in remaining if not any(it.box.overlaps(other.box) for other in clear)]
    defects = tuple(sorted(clear + uncovered, key=lambda it: -it.score))
    if not result.reason:
        verdict, score = (Verdict.DEFECT, defects[0].score) if defects else (Verdict.GOOD, THRESHOLD - 1)
        result = replace(result, verdict=verdict, score=score, defects=defects)
    unfaded = [it for it in remaining if it.score >= min(FADED_SHARE * heat[cells_of(it.box)].max(), MAX_REMAINS)]
    sure = [it.box for it in unfaded if it.score >= OUTLINED_SCORE]
    shaded = [it for it in defects if it.size >= MIN_LIGHT_PX and not any(map(it.box.overlaps, sure))]
    return Judgement(pixels, result, lambda: heat, seen.excluded, shaded, light_changes=True)


def _lies_on(edges: Mask, defect: Defect, heat: Heat) -> bool:
    place = cells_of(defect.box)
    hot = heat[place] >= min(THRESHOLD, heat[place].max())
    return bool(edges[place][hot].mean() >= LIGHT_SHARE)


def _changed(earlier: PlacedFrame, frame: PlacedFrame) -> Mask:
    """New cloth counts like the cloth beside it."""
    (height, width), (x, y) = frame.pixels.shape[:2], frame.shift_since(earlier)
    (rows_then, rows), (columns_then, columns) = shared(height, y), shared(width, x)
    change = _tone(frame.pixels[rows, columns]) - _tone(earlier.pixels[rows_then, columns_then])
    changed = np.abs(_detail(_smoothed(change))) > MIN_CHANGE
    new_rows, new_columns = ((max(-px, 0) // CELL_PX, max(px, 0) // CELL_PX) for px in (y, x))
    return np.pad(changed, (new_rows, new_columns), "edge").astype(np.uint8)


def _tone(pixels: Pixels) -> Floats:
    return log_tone(pixels, (pixels.shape[1] // CELL_PX, pixels.shape[0] // CELL_PX))


def _smoothed(tone: Floats) -> Floats:
    median = cv2.medianBlur(tone, LINT_CELLS)
    return np.asarray(cv2.blur(_sloping_on(np.asarray(median, np.float32), 1), (3, 3))[1:-1, 1:-1], np.float32)


def _detail(tone: Floats) -> Floats:
    """Without the lamp's falloff."""
    margin = 3 * LAMP_CELLS
    lamp = cv2.GaussianBlur(_sloping_on(tone, margin), (0, 0), LAMP_CELLS)
    return np.asarray(tone - lamp[margin:-margin, margin:-margin], np.float32)


def _sloping_on(tone: Floats, margin: int) -> Floats:
    return np.pad(tone, margin, "reflect", reflect_type="odd")


def _with_halo(changed: Mask) -> Mask:
    return np.asarray(cv2.dilate(changed, np.ones((2 * HALO_CELLS + 1,) * 2, np.uint8)), np.uint8)
