"""Judging a calibration frame by the views of other cloth: the same place in other repeats."""

from collections.abc import Collection, Sequence

import numpy as np

from edge_inspect.detect.calibration.scores import windows
from edge_inspect.detect.prints.comparison import Comparison
from edge_inspect.detect.prints.design import Design
from edge_inspect.detect.prints.maps import BLOCK_PX
from edge_inspect.detect.prints.matching import Matching
from edge_inspect.detect.prints.view import View
from edge_inspect.detect.result import Box
from edge_inspect.frames import Pixels
from edge_inspect.kernels import channel

SAME_CLOTH_Q2 = 2  # the threads of other cloth differ by more
MIN_SEEN_SHARE = 0.5


class HeldOut:
    """`same_cloth` are the views to leave out. Answers hold until the comparison is used for another frame."""

    def __init__(
        self, design: Design, comparison: Comparison, excluded: Sequence[Box], same_cloth: Collection[int]
    ) -> None:
        self._design, self._comparison, self._excluded = design, comparison, excluded
        self._others = [number for number in range(len(design.views)) if number not in same_cloth]

    def read(self, frame: Pixels) -> None:
        self.read_view(View.of(frame))

    def read_view(self, view: View) -> None:
        matching = Matching(self._design.thumbnails, view.without(self._excluded), self._comparison)
        matching.search(self._others)
        self._others = [place.number for place in matching.places]  # it will be given the same place again
        # The matching itself holds several frames' worth of memory.
        self._opinions, self._seen = matching.opinions, matching.wanted & ~matching.unseen
        self._unseen_share = matching.unseen_share

    @property
    def is_fair(self) -> bool:
        """Most of it was compared, and not with a picture of the very same threads."""
        other_threads = np.median(self._comparison.usual_q2()[0]) > SAME_CLOTH_Q2
        return bool(other_threads and self._unseen_share < 1 - MIN_SEEN_SHARE)

    def opinions(self, box: Box) -> int:
        """The views that most of a box was compared with."""
        return int(np.median(self._opinions[box.cells(BLOCK_PX)]))

    def covers(self, box: Box) -> bool:
        return bool(self._seen[box.cells(BLOCK_PX)].all())

    def highest(self, boxes: Sequence[Box]) -> list[float]:
        """For each box, over all maps. The threshold is 1."""
        maps = list(zip(self._comparison.maps, self._comparison.readings[:, channel.LIMIT].tolist(), strict=True))
        return [max(int(cells[windows(zone, box)].max()) / limit for (zone, cells), limit in maps) for box in boxes]
