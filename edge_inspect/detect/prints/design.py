"""What calibration learns of a print."""

import functools
import itertools
import zlib
from dataclasses import dataclass
from typing import Annotated, Self

import msgspec

from edge_inspect.detect.prints.comparison import MIN_LIMITS
from edge_inspect.detect.prints.placing import Position, Thumbnail
from edge_inspect.detect.prints.view import CELL_PX, View

MAX_BYTES, ADDED_BYTES = 64 << 20, 32 << 20  # of views, from the calibration and after it
MAX_LIMIT = 4000

_Limit = Annotated[int, msgspec.Meta(ge=16, le=MAX_LIMIT)]


class StoredDesign(msgspec.Struct):
    views: Annotated[list[bytes], msgspec.Meta(min_length=1)]
    positions: list[Position]
    limits: Annotated[tuple[_Limit, ...], msgspec.Meta(min_length=len(MIN_LIMITS), max_length=len(MIN_LIMITS))]
    repeat: Annotated[float, msgspec.Meta(gt=0)] | None


@dataclass(frozen=True, eq=False)
class Design:
    views: tuple[View, ...]
    """Good cloth, in the order in which it passed."""
    positions: tuple[Position, ...]
    """One for each view of the calibration."""
    limits: tuple[int, ...]
    """Each map's threshold."""
    repeat_px: float | None = None
    """Along the travel. None unless calibration saw the design come round again."""

    @property
    def added(self) -> int:
        """How many of the last views were taught as good cloth after the calibration."""
        return len(self.views) - len(self.positions)

    @functools.cached_property
    def thumbnails(self) -> list[Thumbnail]:
        return [Thumbnail(*pair) for pair in itertools.zip_longest(self.views, self.positions)]

    def shelve(self) -> None:
        """Free most of its memory, until it is next used."""
        for view in self.views:
            view.shelve()

    def stored(self) -> StoredDesign:
        return StoredDesign([view.packed() for view in self.views], list(self.positions), self.limits, self.repeat_px)

    @classmethod
    def from_stored(cls, stored: StoredDesign, width: int, height: int) -> Self:
        """Raises ValueError if the views are not of that size."""
        views = tuple(View(height // CELL_PX, width // CELL_PX, packed) for packed in stored.views)
        try:
            if any(len(views) * view.steps().nbytes > 2 * (MAX_BYTES + ADDED_BYTES) for view in views):
                raise ValueError("too many views")
        except zlib.error as error:
            raise ValueError(error) from error
        return cls(views, tuple(stored.positions[: len(views)]), stored.limits, stored.repeat)
