"""Keeping views of all of a design, from moving cloth or from pictures in any order."""

from collections.abc import Sequence
from typing import NamedTuple

from edge_inspect.detect.calibration.design_contrast import STRONG, DesignMeter
from edge_inspect.detect.prints.aligning import align
from edge_inspect.detect.prints.comparison import MIN_LIMITS, Comparison
from edge_inspect.detect.prints.design import MAX_BYTES
from edge_inspect.detect.prints.matching import Matching
from edge_inspect.detect.prints.placing import Position, Thumbnail
from edge_inspect.detect.prints.view import View
from edge_inspect.detect.result import Box
from edge_inspect.frames import Pixels
from edge_inspect.kernels.planes import INT16_MAX

REPEATS = 3  # so that two good ones outvote a flaw
# Shares of the view.
SMALLEST_MOVE, LONGEST_STEP, SLIVER = 1 / 16, 0.6, 0.03
LINKED_FIT = 0.7
SPARE_BYTES = 32 << 20  # up to here, a view is kept even if others show the same
MAX_VIEWS = 400


class Gathered(NamedTuple):
    name: str
    thumbnail: Thumbnail
    position: Position
    novelty: float = 1
    """The share of it that no earlier view showed."""


class Gathering:
    """It begins once the meter has seen what may be a design, so plain cloth costs little."""

    def __init__(self, meter: DesignMeter) -> None:
        self._meter = meter
        self.length = self.design_length = 0.0
        """In views: the cloth that has passed, and how much of it was new."""
        self.overflowed = False
        self.positions: dict[int, Position] = {}
        """By the frame's number."""
        self._kept: list[Gathered] = []
        self._latest: Gathered | None = None
        self._passed: Position | None = None
        """That of the last view that was kept or found needless."""

    @property
    def views(self) -> list[Gathered]:
        unsettled = self._latest and self._latest.position != self._passed
        return [*self._kept, self._latest] if self._latest and unsettled else list(self._kept)

    @property
    def progress(self) -> float:
        """1 once more cloth would add nothing."""
        if self._meter.typical.shapes < STRONG or self.overflowed:
            return 1
        return min(self.length / (REPEATS * max(self.design_length, 1)), 1)

    def add(self, frame: Pixels, excluded: Sequence[Box], name: str, number: int) -> None:
        if self.overflowed or not self._meter.any_shapes:
            return
        thumbnail, latest = Thumbnail(View.of(frame).without(excluded)), self._latest
        self.positions[number] = position = _position(thumbnail, latest) if latest else Position(0, 0.0, 0.0)
        if latest and position == latest.position:
            return
        thumbnail.position = position
        self._latest = Gathered(name, thumbnail, position)
        if not latest:
            self._keep(self._latest)
        elif latest.position != self._passed and self._is_needed(latest.position, position):
            self._keep(latest)

    def _is_needed(self, middle: Position, following: Position) -> bool:
        """Whether the views before and after it would fail to overlap well, or leave some of it out."""
        before = self._passed
        assert before
        shown = middle.overlap(before) + middle.overlap(following) - middle.overlap(before, following)
        return before.overlap(following) < 1 - LONGEST_STEP or shown < 1 - SLIVER

    def _keep(self, new: Gathered) -> None:
        view, known = new.thumbnail.view, [kept.thumbnail for kept in self._kept]
        matching = Matching(known, view, Comparison(view.shape, MIN_LIMITS))
        matching.search(range(len(known)), doubtful_score=INT16_MAX)
        novelty = matching.unseen_share if matching.unseen_share > SLIVER else 0
        ample = self.progress == 1 and len(known) * view.planes.nbytes > SPARE_BYTES
        self.length += 1 - new.position.overlap(self._passed) if self._passed else 1
        self.design_length, self._passed = self.design_length + novelty, new.position
        if novelty or not ample:
            self._kept.append(new._replace(novelty=novelty))
        if len(self._kept) >= min(MAX_BYTES // view.planes.nbytes, MAX_VIEWS):
            spare = min(reversed(range(len(self._kept))), key=lambda i: self._kept[i].novelty)
            self.overflowed = self._kept.pop(spare).novelty > 2 * SLIVER


def _position(thumbnail: Thumbnail, latest: Gathered) -> Position:
    """That of the latest frame, unless the cloth has moved."""
    (place,) = thumbnail.places([(0, latest.thumbnail)])
    flow, fit = align(thumbnail.view, latest.thumbnail.view, place)
    run, x, y = latest.position
    if fit < LINKED_FIT:
        return Position(run + 1, 0.0, 0.0)
    across, down = (flow.mean(axis=(1, 2)) / thumbnail.view.shape[::-1]).tolist()
    return latest.position if max(abs(across), abs(down)) < SMALLEST_MOVE else Position(run, x + across, y + down)
