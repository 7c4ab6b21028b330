"""From the gauges' maps to one box for each defect."""

import math
from collections.abc import Sequence
from dataclasses import dataclass

import cv2
import numpy as np

from edge_inspect.detect.result import Box, Defect, Kind
from edge_inspect.kernels import gauge
from edge_inspect.kernels.planes import INT16_MAX, Cells, Plane

OUTLINE_SHARE = 0.6  # of the threshold: a defect goes on as far as this, so that a faint line stays whole
REACH_SHARE = 0.36  # of a window's side: how far from its middle a window still responds well
SMALLEST_PX = 8
LARGEST_SPOT_PX = 64
LINE_RATIO = 3
MOST_PER_GAUGE = 64

Span = tuple[float, float]


@dataclass
class _Patch:
    """Neighbouring windows of one gauge: the span of their middles along x and y, and their reach."""

    middles: tuple[Span, Span]
    at_border: tuple[tuple[bool, bool], tuple[bool, bool]]
    reach: tuple[float, float]
    score: int

    def grown(self, share: float) -> list[Span]:
        """The span, moved outwards by a share of the reach; inwards, no further than its middle."""
        spans = []
        for (low, high), reach in zip(self.middles, self.reach, strict=True):
            growth = max(share * reach, (low - high) / 2)
            spans.append((low - growth, high + growth))
        return spans

    def outline(self) -> list[Span]:
        """Where the defect most likely is. A faint one must fill its windows; a strong one shows from their edge."""
        spans = self.grown(max(0.5 - 0.4 * math.log2(self.score / gauge.THRESHOLD), -0.75))
        for axis, ((low, high), (first, last)) in enumerate(zip(spans, self.at_border, strict=True)):
            if high - low > 2 * self.reach[axis]:  # a long one that meets the map's border goes on to the frame's
                spans[axis] = (0 if first else low, math.inf if last else high)
        return spans


@dataclass
class _Group:
    spans: list[Span]
    score: int

    def touches(self, spans: list[Span]) -> bool:
        return all(a[0] <= b[1] and b[0] <= a[1] for a, b in zip(self.spans, spans, strict=True))

    def take(self, spans: list[Span], score: int) -> None:
        self.spans = [(min(a[0], b[0]), max(a[1], b[1])) for a, b in zip(self.spans, spans, strict=True)]
        self.score = max(self.score, score)


def find_defects(maps: Sequence[tuple[Plane, Cells]], readings: Cells, frame: Box) -> tuple[Defect, ...]:
    """The finest gauge that sees a defect draws its box. Coarser ones add only what must lie beyond it."""
    patches = [
        patch
        for (plane, cells), reading in zip(maps, readings.tolist(), strict=True)
        if reading[gauge.SCORE] >= gauge.THRESHOLD
        for patch in _patches(plane, cells, reading[gauge.BASE], reading[gauge.LIMIT])
    ]
    groups: list[_Group] = []
    for patch in sorted(patches, key=lambda patch: patch.reach[0] * patch.reach[1]):
        around, certain = patch.grown(1), patch.grown(-1.2)
        near = [group for group in groups if group.touches(around)]
        if not near:
            groups.append(_Group(patch.outline(), patch.score))
            continue
        first, *others = near
        first.take(certain if any(high > low for low, high in certain) else first.spans, patch.score)
        for other in others:
            first.take(other.spans, other.score)
            groups.remove(other)
    return tuple(sorted((_defect(group, frame) for group in groups), key=lambda defect: -defect.score))


def _patches(plane: Plane, cells: Cells, base: int, limit: int) -> list[_Patch]:
    outline = cv2.compare(cells, np.full(1, base + OUTLINE_SHARE * (limit - base)), cv2.CMP_GE)
    contours, _ = cv2.findContours(outline, cv2.RETR_EXTERNAL, cv2.CHAIN_APPROX_SIMPLE)
    middle_x, middle_y = plane.left + plane.width / 2, plane.top + plane.height / 2
    patches = []
    for x, y, cols, rows in map(cv2.boundingRect, contours):
        peak = int(cells[y : y + rows, x : x + cols].max())
        if peak >= limit:
            left, top = middle_x + (x - 0.5) * plane.step_x, middle_y + (y - 0.5) * plane.step_y
            middles = (left, left + cols * plane.step_x), (top, top + rows * plane.step_y)
            at_border = (x == 0, x + cols == plane.cols), (y == 0, y + rows == plane.rows)
            reach = (REACH_SHARE * plane.width, REACH_SHARE * plane.height)
            score = min((peak - base) * gauge.THRESHOLD // (limit - base), INT16_MAX)
            patches.append(_Patch(middles, at_border, reach, score))
    return sorted(patches, key=lambda patch: -patch.score)[:MOST_PER_GAUGE]


def _defect(group: _Group, frame: Box) -> Defect:
    (x, width), (y, height) = _pixels(group.spans[0], frame.width), _pixels(group.spans[1], frame.height)
    if height >= LINE_RATIO * width and height > LARGEST_SPOT_PX / 2:
        kind = Kind.WARP
    elif width >= LINE_RATIO * height and width > LARGEST_SPOT_PX / 2:
        kind = Kind.WEFT
    else:
        kind = Kind.SPOT if max(width, height) <= LARGEST_SPOT_PX else Kind.AREA
    return Defect(x, y, width, height, group.score, kind)


def _pixels(span: Span, size: int) -> tuple[int, int]:
    low, high = max(span[0], 0), min(span[1], size)
    length = max(round(high - low), SMALLEST_PX)
    return min(max(round((low + high - length) / 2), 0), size - length), length
