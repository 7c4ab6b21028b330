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
        self.opaque = False
        """The light could not be evened, so that only a gross defect shows under an edge."""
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
        self._edges, self.opaque = None, False

    def judge(
        self, seen: Judgement, frame: PlacedFrame, earlier: list[PlacedFrame], good: Pixels | None, detector: Detector
    ) -> Judgement:
        """`good` is a frame without a shadow."""
        changed, defects = np.bitwise_or.reduce([_changed(it, frame) for it in earlier]), seen.result.defects
        if self._edges is None and not changed.any():
            return seen
        heat = detector.heat()
        edges = np.asarray(cv2.resize(_with_halo(changed), heat.shape[::-1], interpolation=cv2.INTER_NEAREST), np.uint8)
        if self._edges is not None:
            edges |= self._edges & (heat >= THRESHOLD // 2)
        lit = [it for it in defects if it.size >= MIN_LIGHT_PX and _lies_on(edges, it, heat)]
        if self._edges is None and max(changed.any(axis=0).mean(), changed.any(axis=1).mean()) < MIN_REACH:
            return replace(seen, shaded=lit)
        self._edges = edges if edges.any() else None
        even = _evened(seen.pixels, good)
        result = None if even is None else detector.inspect(even)
        self.opaque = result is None or result.reason is not None
        if even is None or result is None or self.opaque:
            kept = [it for it in defects if it not in lit or it.score >= MAX_REMAINS]
            return _with_defects(replace(seen, draw_heat=lambda: heat), kept, sure=[])
        both = np.minimum(heat, detector.heat())
        remaining = [it for it in result.defects if both[cells_of(it.box)].max() >= THRESHOLD]
        sure = [it for it in remaining if it.score >= _unfaded_score(int(heat[cells_of(it.box)].max()))]
        # Evening the tone uncovers the marks beside an edge. But it wipes out a stain, which only the first look has.
        clear = [it for it in defects if it not in lit and not _touches(it, sure)]
        kept = clear + [it for it in remaining if not _touches(it, clear)]
        return _with_defects(Judgement(even, result, lambda: heat, seen.excluded), kept, sure)


def _evened(pixels: Pixels, good: Pixels | None) -> Pixels | None:
    """The frame with the usual tone everywhere. None for a pattern, which that would wipe out."""
    if good is None or np.std(_detail(usual := _smoothed(_tone(good)))) > PLAIN_SPREAD:
        return None
    light = _smoothed(_tone(pixels)) - (usual - _detail(usual))
    return relit(pixels, np.clip(light - np.median(light), -MAX_DEPTH, MAX_DEPTH))


def _unfaded_score(first_score: int) -> float:
    return max(min(FADED_SHARE * first_score, MAX_REMAINS), OUTLINED_SCORE)


def _with_defects(seen: Judgement, defects: list[Defect], sure: list[Defect]) -> Judgement:
    result, defects = seen.result, sorted(defects, key=lambda it: -it.score)
    if not result.reason:
        verdict, score = (Verdict.DEFECT, defects[0].score) if defects else (Verdict.GOOD, THRESHOLD - 1)
        result = replace(result, verdict=verdict, score=score, defects=tuple(defects))
    shaded = [it for it in defects if it.size >= MIN_LIGHT_PX and it not in sure]
    return replace(seen, result=result, shaded=shaded, light_changes=True)


def _touches(defect: Defect, others: list[Defect]) -> bool:
    return any(defect.box.overlaps(other.box) for other in others)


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
    lacking = (height // CELL_PX - changed.shape[0], y), (width // CELL_PX - changed.shape[1], x)
    return np.pad(changed, [(0, cells) if px > 0 else (cells, 0) for cells, px in lacking], "edge").astype(np.uint8)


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
