"""Judging one frame of a print."""

from collections.abc import Sequence

import cv2
import numpy as np
from numpy.typing import NDArray

from edge_inspect.detect.boxes import find_defects
from edge_inspect.detect.prints.blindness import blindness
from edge_inspect.detect.prints.comparison import Comparison
from edge_inspect.detect.prints.design import Design
from edge_inspect.detect.prints.joining import joined
from edge_inspect.detect.prints.matching import BLOCK_PX, Matching
from edge_inspect.detect.prints.view import View
from edge_inspect.detect.result import Box, Reason, Result, Verdict
from edge_inspect.frames import Pixels
from edge_inspect.kernels.channel import THRESHOLD
from edge_inspect.kernels.planes import INT16_MAX

MAX_UNSEEN_SHARE = 0.1
TRIMMED_SHARE = 0.12  # of an outermost line. Over MAX_UNSEEN_SHARE, so that a band across the frame trims no side.
SLIVER_BLOCKS = 3  # an unseen corner that is no deeper than this is trimmed too
FOLLOWED_PLACES = 4
STEADY_FRAMES, FOLLOWING_DOUBT = 3, 700  # on a running line, time matters more than how good a good frame is
LOST_SHARE = 0.02  # of the frame: with this much more of it unseen, other views may know it


class PrintDetector:
    """Frames must suit the model. `maps` and `readings` are those of the last one."""

    def __init__(self, design: Design, whole: Box, excluded: Sequence[Box], sensitivity: float) -> None:
        self._design, self._whole, self._excluded = design, whole, excluded
        self._comparison = Comparison(design.views[0].shape, design.limits, sensitivity)
        self.maps, self.readings = self._comparison.maps, self._comparison.readings
        self._near: set[int] = set()
        """The views at and beside the last frame's place."""
        self._followed, self._unseen_share = 0, 0.0
        self._match(design.views[0])  # loads the kernels, which a black frame would not reach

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
        design, count = self._design, len(self._design.views)
        matching = Matching(design.thumbnails, frame, self._comparison, design.added)
        following = self._followed >= STEADY_FRAMES
        if following:
            matching.search(self._near, FOLLOWING_DOUBT)
        if (
            not following
            or matching.unseen_share > self._unseen_share + LOST_SHARE
            or self._comparison.peak[0] >= THRESHOLD
        ):
            matching.search(range(count))
            self._unseen_share = MAX_UNSEEN_SHARE - LOST_SHARE
        self._unseen_share = min(matching.unseen_share, self._unseen_share)
        best = [place.number for place in matching.places[:FOLLOWED_PLACES]]
        self._followed = self._followed + 1 if best and best[0] in self._near else 0
        self._near = {(number + step) % count for number in best for step in (-1, 0, 1)}
        return matching


def _compared(unseen: NDArray[np.bool_], whole: Box) -> tuple[Box, tuple[Box, ...]]:
    """The frame less its unseen borders, and the unseen regions within that."""
    top, left, (bottom, right) = 0, 0, unseen.shape
    while min(bottom - top, right - left) > SLIVER_BLOCKS and (inner := unseen[top:bottom, left:right]).any():
        sides = inner, inner.T, inner[::-1], inner.T[::-1]
        shares = [lines[0].mean() for lines in sides]
        shares = [
            s * (s > TRIMMED_SHARE or not lines[SLIVER_BLOCKS].any()) for s, lines in zip(shares, sides, strict=True)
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
