"""Judging a frame that a shadow crosses.

Only where the same piece of cloth has changed its tone is a mark taken for light. A defect is in both frames.
"""

from dataclasses import replace
from typing import TypeAlias

import cv2
import numpy as np
from numpy.typing import NDArray

from edge_inspect.detect.detector import Detector
from edge_inspect.detect.inspector import HEAT_CELL_PX
from edge_inspect.detect.result import Defect
from edge_inspect.inspection.detection import MIN_LIGHT_PX, OUTLINED_SCORE
from edge_inspect.inspection.judgement import Heat, Judgement
from edge_inspect.inspection.light import tones
from edge_inspect.inspection.light.overlap import MAX_LIGHT_SCORE, PlacedFrame, relit
from edge_inspect.inspection.light.tones import CELL_PX, UsualTone
from edge_inspect.kernels.channel import THRESHOLD

Mask: TypeAlias = NDArray[np.uint8]

HALO = np.ones((9, 9), np.uint8)  # in cells: the detector's windows see an edge from this far
SPECK = np.ones((2, 2), np.uint8)
MIN_CHANGE, MAX_DEPTH = 0.015, 0.7  # logarithms. With more gain than that, noise would be a defect.
CONTRAST_SHARE = 0.1  # a smaller change beside a dark mark comes from laying the frames over each other
OUTLINE_SHARE = 0.6  # of the least change: once a shadow is found, it goes on as far as this
MIN_REACH = 0.5  # of the view's length or width: anything smaller may be a hand
LIGHT_SHARE = 0.5  # of a mark
FADED_SHARE, MAX_REMAINS = 0.75, 8 * THRESHOLD  # what is left of a shadow under even light scores less than both


class Shadows:
    def __init__(self) -> None:
        self.opaque = False
        """The light could not be evened, so that a mark under an edge may be lost in the edge's own box."""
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
        self,
        seen: Judgement,
        frame: PlacedFrame,
        earlier: list[PlacedFrame],
        usual: UsualTone | None,
        detector: Detector,
    ) -> Judgement:
        changed, defects = np.bitwise_or.reduce([_changed(it, frame, usual) for it in earlier]), seen.result.defects
        from_outside = changed[[0, -1]].any() or changed[:, [0, -1]].any()  # unlike a drop of oil
        if self._edges is None and not from_outside:
            return seen
        heat = detector.heat()
        edges = np.asarray(
            cv2.resize(cv2.dilate(changed, HALO), heat.shape[::-1], interpolation=cv2.INTER_NEAREST), np.uint8
        )
        if self._edges is not None:
            edges |= self._edges & (heat >= THRESHOLD // 2)
        lit = [it for it in defects if it.size >= MIN_LIGHT_PX and _lies_on(edges, it, heat)]
        if self._edges is None and max(changed.any(axis=0).mean(), changed.any(axis=1).mean()) < MIN_REACH:
            return replace(seen, shaded=[it for it in lit if it.score < MAX_LIGHT_SCORE])
        self._edges, seen = edges if edges.any() else None, replace(seen, draw_heat=lambda: heat)
        even = _evened(seen, usual, detector) if usual and usual.plain else None
        self.opaque = even is None
        if even is None:
            return _with_defects(seen, list(defects), sure=[it for it in defects if it.score >= MAX_LIGHT_SCORE])
        both = np.minimum(heat, detector.heat())
        remaining = [it for it in even.result.defects if both[it.box.cells(HEAT_CELL_PX)].max() >= THRESHOLD]
        sure = [it for it in remaining if it.score >= _unfaded_score(int(heat[it.box.cells(HEAT_CELL_PX)].max()))]
        # Evening uncovers the marks beside an edge. But it wipes out a stain that reaches the border.
        clear = [it for it in defects if it not in lit and not _touches(it, sure)]
        return _with_defects(even, clear + [it for it in remaining if not _touches(it, clear)], sure)


def _evened(seen: Judgement, usual: UsualTone, detector: Detector) -> Judgement | None:
    """The frame with the usual tone, if it can be judged so."""
    light = tones.without_islands(tones.smoothed(tones.tone(seen.pixels)) - usual.lamp)
    pixels = relit(seen.pixels, np.clip(light - np.median(light), -MAX_DEPTH, MAX_DEPTH))
    result = detector.inspect(pixels)
    return None if result.reason else replace(seen, pixels=pixels, result=result)


def _unfaded_score(first_score: int) -> float:
    return max(min(FADED_SHARE * first_score, MAX_REMAINS), OUTLINED_SCORE)


def _with_defects(seen: Judgement, defects: list[Defect], sure: list[Defect]) -> Judgement:
    shaded = [it for it in defects if it.size >= MIN_LIGHT_PX and it not in sure]
    return replace(seen if seen.result.reason else seen.with_defects(defects), shaded=shaded, light_changes=True)


def _touches(defect: Defect, others: list[Defect]) -> bool:
    return any(defect.box.overlaps(other.box) for other in others)


def _lies_on(edges: Mask, defect: Defect, heat: Heat) -> bool:
    place = defect.box.cells(HEAT_CELL_PX)
    hot = heat[place] >= min(THRESHOLD, heat[place].max())
    return bool(edges[place][hot].mean() >= LIGHT_SHARE)


def _changed(earlier: PlacedFrame, frame: PlacedFrame, usual: UsualTone | None) -> Mask:
    """New cloth counts like the cloth beside it."""
    (height, width), (x, y) = frame.pixels.shape[:2], frame.shift_since(earlier)
    then, now = map(tones.detail, tones.of_shared_cloth(earlier, frame, usual))
    least = np.maximum(CONTRAST_SHARE * cv2.dilate(np.abs(now), HALO), MIN_CHANGE + (usual.error if usual else 0))
    excess = cv2.morphologyEx(np.abs(tones.beyond(now, then)) / least, cv2.MORPH_OPEN, SPECK)
    changed = excess > (OUTLINE_SHARE if excess.max() > 1 else 1)
    lacking = (height // CELL_PX - changed.shape[0], y), (width // CELL_PX - changed.shape[1], x)
    return np.pad(changed, [(0, cells) if px > 0 else (cells, 0) for cells, px in lacking], "edge").astype(np.uint8)
