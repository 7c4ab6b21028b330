"""What calibration learns of a print."""

import functools
import itertools
import zlib
from dataclasses import dataclass
from typing import Annotated, Self

import msgspec
import numpy as np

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

    def stored(self) -> StoredDesign:
        """Each view is packed by itself, so that saving and loading need no second copy of them all."""
        views = [zlib.compress(np.diff(view.planes, prepend=np.uint8(0)).tobytes(), 1) for view in self.views]
        return StoredDesign(views, list(self.positions), self.limits, self.repeat_px)

    @classmethod
    def from_stored(cls, stored: StoredDesign, width: int, height: int) -> Self:
        """Raises ValueError if the views are not of that size."""
        views = []
        for content in stored.views:
            views.append(view := View(height // CELL_PX, width // CELL_PX))
            if len(stored.views) * view.planes.nbytes > 2 * (MAX_BYTES + ADDED_BYTES):
                raise ValueError("too many views")
            try:
                steps = zlib.decompressobj().decompress(content, view.planes.nbytes)
            except zlib.error as error:
                raise ValueError(error) from error
            np.cumsum(np.frombuffer(steps, np.uint8).reshape(view.planes.shape), 2, np.uint8, view.planes)
        return cls(tuple(views), tuple(stored.positions[: len(views)]), stored.limits, stored.repeat)
