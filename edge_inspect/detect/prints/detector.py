"""Judging one frame of a print."""

from collections.abc import Sequence

import cv2
import numpy as np
from numpy.typing import NDArray

from edge_inspect.detect.boxes import find_defects
from edge_inspect.detect.prints.blindness import blindness
from edge_inspect.detect.prints.comparison import Comparison
from edge_inspect.detect.prints.design import Design
from edge_inspect.detect.prints.following import Follower
from edge_inspect.detect.prints.joining import joined
from edge_inspect.detect.prints.maps import BLOCK_PX, Map
from edge_inspect.detect.prints.matching import Matching
from edge_inspect.detect.prints.view import View
from edge_inspect.detect.result import Box, Reason, Result, Verdict
from edge_inspect.frames import Pixels
from edge_inspect.kernels.channel import THRESHOLD
from edge_inspect.kernels.planes import INT16_MAX

MAX_UNSEEN_SHARE = 0.1
TRIMMED_SHARE = 0.12  # of an outermost line. Over MAX_UNSEEN_SHARE, so that a band across the frame trims no side.
SLIVER_BLOCKS = 3  # an unseen corner that is no deeper than this is trimmed too


class PrintDetector:
    """Frames must suit the model. `maps` and `readings` are those of the last one."""

    def __init__(self, design: Design, whole: Box, excluded: Sequence[Box], sensitivity: float) -> None:
        self._design, self._whole, self._excluded = design, whole, excluded
        self._comparison = Comparison(design.views[0].shape, design.limits, sensitivity)
        self.readings = self._comparison.readings
        self._follower = Follower(design.thumbnails, MAX_UNSEEN_SHARE)
        for thumbnail in design.thumbnails:  # now, and not while cloth passes
            _ = thumbnail.blocks, thumbnail.view.small
        self._match(design.views[0])  # loads the kernels, which a black frame would not reach

    @property
    def maps(self) -> Sequence[Map]:
        return self._comparison.maps

    def inspect(self, frame: Pixels) -> Result:
        matching = self._match(View.of(frame).without(self._excluded))
        score, x, y = self._comparison.peak
        reason = blindness(matching, self._design.views)
        if not reason and score < THRESHOLD and matching.unseen_share > MAX_UNSEEN_SHARE:
            reason = Reason.UNKNOWN_PART
        if reason:
            return Result(Verdict.BLIND, score if matching.references else INT16_MAX, (x, y), (), reason, self._whole)
        defects = joined(find_defects(self.maps, self.readings, self._whole)) if score >= THRESHOLD else ()
        verdict = Verdict.DEFECT if defects else Verdict.GOOD
        return Result(verdict, score, (x, y), defects, None, *_compared(matching.unseen, self._whole))

    def _match(self, frame: View) -> Matching:
        """A defect is reported only once the whole design has been searched for a view that it fits."""
        matching = Matching(self._design.thumbnails, frame, self._comparison, self._design.added)
        searched = not self._follower.follow(matching) or self._comparison.peak[0] >= THRESHOLD
        if searched:
            matching.search(range(len(self._design.views)))
        self._follower.note(matching, searched)
        return matching


def _compared(unseen: NDArray[np.bool_], whole: Box) -> tuple[Box, tuple[Box, ...]]:
    """The frame less its unseen borders, and the unseen regions within that."""
    top, left, (bottom, right) = 0, 0, unseen.shape
    while min(bottom - top, right - left) > SLIVER_BLOCKS and (inner := unseen[top:bottom, left:right]).any():
        sides = inner, inner.T, inner[::-1], inner.T[::-1]
        shares = [np.count_nonzero(lines[0]) / lines.shape[1] for lines in sides]
        shares = [
            s * (s > TRIMMED_SHARE or not np.count_nonzero(lines[SLIVER_BLOCKS]))
            for s, lines in zip(shares, sides, strict=True)
        ]
        if not any(shares):
            break
        side = shares.index(max(shares))
        top, left, bottom, right = top + (side == 0), left + (side == 1), bottom - (side == 2), right - (side == 3)

    def pixels(x: int, y: int, cols: int, rows: int) -> Box:
        x, y = (left + x) * BLOCK_PX, (top + y) * BLOCK_PX
        return Box(x, y, min(cols * BLOCK_PX, whole.width - x), min(rows * BLOCK_PX, whole.height - y))

    outlines, _ = cv2.findContours(
        unseen[top:bottom, left:right].astype(np.uint8), cv2.RETR_EXTERNAL, cv2.CHAIN_APPROX_SIMPLE
    )
    return pixels(0, 0, right - left, bottom - top), tuple(pixels(*cv2.boundingRect(line)) for line in outlines)
