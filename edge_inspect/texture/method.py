"""What a model asks of a method."""

from collections.abc import Mapping, Sequence
from typing import Protocol, Self

import numpy as np

from edge_inspect.frames import Pixels
from edge_inspect.texture.settings import Settings
from edge_inspect.texture.tiles import Array, Tiles

# A class that is this much further than the nearest is simply wrong, so no odd place outvotes its neighbours.
FULL_VOTE = 127


class Method(Protocol):
    cell_px: int
    reach_px: int
    """How far a cell's distances depend on the picture around it. A whole number of cells."""
    window_px: int
    """The usual side of the window in which cells vote."""
    familiar_within: int | None
    """A tile further than this from every class is like none of them. None if the method cannot tell."""

    @classmethod
    def learn(cls, settings: Settings, classes: Sequence[Tiles]) -> Self: ...

    @classmethod
    def restore(cls, settings: Settings, classes: int, tables: Mapping[str, Array]) -> Self:
        """Raises ValueError or KeyError if the tables do not fit."""

    def tables(self) -> dict[str, Array]: ...

    @staticmethod
    def prepare(settings: Settings, picture: Pixels) -> Pixels:
        """What is done to a whole picture before it is cut."""

    def tile_distances(self, tiles: Tiles) -> Array:
        """Integers by tile and class."""

    def cell_distances(self, picture: Pixels) -> Array:
        """Integers by row, column and class."""


def votes_against(distances: Array) -> Array:
    """From 0 for the nearest class, along the last axis, to FULL_VOTE."""
    return np.asarray(np.minimum(distances - distances.min(axis=-1, keepdims=True), FULL_VOTE), np.uint8)
