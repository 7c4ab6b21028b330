"""Where pixels end: from a camera's position to a place on the roll."""

import bisect
from collections.abc import Sequence

from edge_inspect.core.events import Conditions, Stretch


class Placement:
    """Cloth that is already in the roll keeps the scale that it was measured with. New cloth gets the present one.

    The camera's position `anchor_px` is the place `anchor_mm`.
    """

    def __init__(self, stretches: Sequence[Stretch], now: Conditions, anchor_px: float, anchor_mm: float) -> None:
        outer = now.mm_per_px or 1
        self._knots_mm, self._knots_px = [stretches[0].start_mm if stretches else 0.0], [0.0]
        self._scales = [outer]
        for stretch in stretches:
            same_pixels = stretch.conditions.frame_size == now.frame_size
            scale = (stretch.conditions.mm_per_px or 1) if same_pixels else outer
            self._knots_px.append(self._knots_px[-1] + (stretch.end_mm - self._knots_mm[-1]) / scale)
            self._knots_mm.append(stretch.end_mm)
            self._scales.append(scale)
        self._scales.append(outer)
        shift_px = anchor_px - self.px(anchor_mm)
        self._knots_px = [px + shift_px for px in self._knots_px]

    def mm(self, position_px: float) -> float:
        piece = bisect.bisect(self._knots_px, position_px)
        knot = max(piece - 1, 0)
        return self._knots_mm[knot] + (position_px - self._knots_px[knot]) * self._scales[piece]

    def px(self, along_mm: float) -> float:
        piece = bisect.bisect(self._knots_mm, along_mm)
        knot = max(piece - 1, 0)
        return self._knots_px[knot] + (along_mm - self._knots_mm[knot]) / self._scales[piece]

    def scale_at(self, along_mm: float) -> float:
        return self._scales[bisect.bisect(self._knots_mm, along_mm)]
