"""From the channels' maps to one box for each defect."""

import math
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import NamedTuple

import cv2
import numpy as np

from edge_inspect.detect.result import Box, Defect, Kind
from edge_inspect.frames import MAX_SIDE_PX
from edge_inspect.kernels import channel
from edge_inspect.kernels.planes import INT16_MAX, Cells, Plane

OUTLINE_SHARE = 0.6  # of the threshold: a defect goes on as far as this, so that a faint line stays whole
CLEAR_SCORE = 2500  # from here on, one channel's outline of a defect is complete
SATURATING_SCORE = 8000  # from here on, channels cannot be compared
ECHO_RATIO = 5  # what is this much weaker than a defect close by is only its echo
ECHO_PX = 64  # the widest window, which is as far as an echo can lie
SMALLEST_PX = 8  # two of the finest cells: no map tells a size more exactly
LARGEST_SPOT_PX = 64  # what fits in one window is a spot, and a line must be at least half as long
LINE_RATIO = 3  # a spot's box can come out twice as long as wide, so a line must be longer still
MAX_PER_CHANNEL = 64  # keeps the time bounded on a frame that is all faults
# How far a defect goes on beyond the middles of its windows, in half windows. At the threshold it must fill much of
# a window. With each doubling of its score, less of it suffices, until the outermost windows only graze it.
FAINT_OVERHANG, OVERHANG_PER_DOUBLING, STRONG_OVERHANG = 0.36, -0.25, -0.25
GRAZING_REACH = 0.8  # in half windows: one that sees a defect has it at most this far from its middle
AS_CLEAR_SHARE = 0.75  # of a coarser channel's score: a finer one that has this much saw the same thing


class _Span(NamedTuple):
    low: float
    high: float

    def grown(self, by: float) -> "_Span":
        """Shrinking stops at the middle."""
        by = max(by, (self.low - self.high) / 2)
        return _Span(self.low - by, self.high + by)

    def touches(self, other: "_Span") -> bool:
        return self.low <= other.high and other.low <= self.high

    def joined(self, other: "_Span") -> "_Span":
        return _Span(min(self.low, other.low), max(self.high, other.high))


class _Side(NamedTuple):
    """A patch along x or y: the middles of its windows, half a window, and whether it meets the map's ends."""

    middles: _Span
    reach: float
    at_start: bool
    at_end: bool

    def likely(self, score: int) -> _Span:
        """A faint defect must fill its windows; a strong one shows from their edge."""
        overhang = FAINT_OVERHANG + OVERHANG_PER_DOUBLING * math.log2(score / channel.THRESHOLD)
        low, high = self.middles.grown(self.reach * max(overhang, STRONG_OVERHANG))
        long = high - low > 2 * self.reach  # if it then meets the map's end, it goes on to the frame's
        return _Span(0 if long and self.at_start else low, MAX_SIDE_PX if long and self.at_end else high)

    def certain(self) -> _Span:
        return self.middles.grown(-GRAZING_REACH * self.reach)


class _Patch(NamedTuple):
    """Neighbouring windows of one channel that are over its threshold."""

    sides: tuple[_Side, _Side]
    score: int


@dataclass(eq=False)
class _Group:
    spans: list[_Span]
    first_score: int
    score: int

    def within(self, patch: _Patch, margin: float = 0) -> bool:
        pairs = zip(self.spans, patch.sides, strict=True)
        return all(span.touches(side.middles.grown(side.reach + margin)) for span, side in pairs)


def find_defects(maps: Sequence[tuple[Plane, Cells]], readings: Cells, frame: Box) -> tuple[Defect, ...]:
    """The finest channel that sees a defect draws its box. Coarser ones add only what must lie beyond it."""
    groups: list[_Group] = []
    channels = sorted(zip(maps, readings.tolist(), strict=True), key=lambda pair: pair[0][0].width * pair[0][0].height)
    for (plane, cells), reading in channels:
        if reading[channel.SCORE] >= channel.THRESHOLD:
            patches = _patches(plane, cells, reading[channel.BASE], reading[channel.LIMIT])
            for patch in sorted(patches, key=lambda patch: -patch.score)[:MAX_PER_CHANNEL]:
                _add(patch, groups)
    return tuple(sorted((_defect(group, frame) for group in groups), key=lambda defect: -defect.score))


def _add(patch: _Patch, groups: list[_Group]) -> None:
    near = [group for group in groups if group.within(patch)]
    if not near:
        if not any(group.score > ECHO_RATIO * patch.score and group.within(patch, ECHO_PX) for group in groups):
            groups.append(_Group([side.likely(patch.score) for side in patch.sides], patch.score, patch.score))
        return
    strongest = max(near, key=lambda group: group.score)
    strongest.score = max(strongest.score, patch.score)
    spans = strongest.spans
    for group in near:
        spans = [a.joined(b) for a, b in zip(spans, group.spans, strict=True)]
    pairs = [(span, side.certain(), side.reach) for span, side in zip(spans, patch.sides, strict=True)]
    covered = all(span.low - reach <= sure.low and sure.high <= span.high + reach for span, sure, reach in pairs)
    clear = min(max(AS_CLEAR_SHARE * patch.score, CLEAR_SCORE), SATURATING_SCORE)
    if covered and all(group.first_score >= clear for group in near):
        return
    strongest.spans = [span.joined(sure) if sure.high > sure.low else span for span, sure, _ in pairs]
    groups[:] = [group for group in groups if group is strongest or group not in near]


def _patches(plane: Plane, cells: Cells, base: int, limit: int) -> Iterator[_Patch]:
    outline = base + OUTLINE_SHARE * (limit - base)
    for x, y, cols, rows in _islands(cells, outline):
        island = cells[y : y + rows, x : x + cols]
        if (peak := int(island.max())) < limit:
            continue
        echo = base + (peak - base) / ECHO_RATIO
        for left, top, width, height in _islands(island, echo) if echo > limit else [(0, 0, cols, rows)]:
            peak = int(island[top : top + height, left : left + width].max())
            across = _side(x + left, width, plane.cols, plane.left, plane.width, plane.step_x)
            down = _side(y + top, height, plane.rows, plane.top, plane.height, plane.step_y)
            yield _Patch((across, down), min((peak - base) * channel.THRESHOLD // (limit - base), INT16_MAX))


def _islands(cells: Cells, level: float) -> list[Sequence[int]]:
    above = (cells >= np.int16(math.ceil(level))).view(np.uint8)
    return [cv2.boundingRect(line) for line in cv2.findContours(above, cv2.RETR_EXTERNAL, cv2.CHAIN_APPROX_SIMPLE)[0]]


def _side(first: int, count: int, cells: int, origin: int, window: int, step: int) -> _Side:
    low = origin + window / 2 + (first - 0.5) * step
    return _Side(_Span(low, low + count * step), window / 2, first == 0, first + count == cells)


def _defect(group: _Group, frame: Box) -> Defect:
    (x, width), (y, height) = _pixels(group.spans[0], frame.width), _pixels(group.spans[1], frame.height)
    if height >= LINE_RATIO * width and height > LARGEST_SPOT_PX / 2:
        kind = Kind.WARP
    elif width >= LINE_RATIO * height and width > LARGEST_SPOT_PX / 2:
        kind = Kind.WEFT
    else:
        kind = Kind.SPOT if max(width, height) <= LARGEST_SPOT_PX else Kind.AREA
    return Defect(x, y, width, height, group.score, kind)


def _pixels(span: _Span, size: int) -> tuple[int, int]:
    low, high = max(span.low, 0), min(span.high, size)
    length = max(round(high - low), SMALLEST_PX)
    return min(max(round((low + high - length) / 2), 0), size - length), length
