"""Cutting pictures into square tiles."""

from collections.abc import Iterator
from typing import Any, TypeAlias

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view
from numpy.typing import NDArray

from edge_inspect.errors import InspectError
from edge_inspect.frames import Pixels, check_not_too_large, checked, grey

Array: TypeAlias = NDArray[Any]
Tiles: TypeAlias = NDArray[np.uint8]  # by tile, row and column

TILES_PER_CLASS = 512


def grey_picture(picture: object, least_px: int) -> Pixels:
    pixels = checked(picture)
    height, width = pixels.shape[:2]
    check_not_too_large(width, height)
    if min(width, height) < least_px:
        raise InspectError(
            f"the picture is {width}x{height}, and must be at least {least_px} px a side. "
            "Use a larger one, or train with a smaller --tile."
        )
    return grey(pixels)


def starts(length: int, side: int, step: int) -> list[int]:
    """Where tiles begin, so that they cover the length: the last one ends with it."""
    return [*range(0, length - side, step), length - side]


def rows_of_tiles(picture: Pixels, side: int, step: int) -> Iterator[Tiles]:
    lefts = starts(picture.shape[1], side, step)
    for top in starts(picture.shape[0], side, step):
        yield np.array([picture[top : top + side, left : left + side] for left in lefts])


def cut(picture: Pixels, side: int, step: int | None = None) -> Tiles:
    """Tiles that cover a grey picture, row by row."""
    return np.concatenate(list(rows_of_tiles(picture, side, step or side)))


class TileSample:
    """A fair, seeded sample of the overlapping tiles of any number of pictures, in random order."""

    def __init__(self, side: int) -> None:
        self.tiles: Tiles = np.empty((0, side, side), np.uint8)
        self._side, self._lots, self._random = side, np.empty(0), np.random.default_rng(0)

    def add(self, picture: Pixels) -> None:
        tops, lefts = (np.array(starts(length, self._side, self._side // 4)) for length in picture.shape)
        lots = self._random.random(len(tops) * len(lefts))
        drawn = np.argsort(lots)[:TILES_PER_CLASS]
        windows = sliding_window_view(picture, (self._side, self._side))
        tiles = np.concatenate([self.tiles, windows[tops[drawn // len(lefts)], lefts[drawn % len(lefts)]]])
        lots = np.concatenate([self._lots, lots[drawn]])
        kept = np.argsort(lots)[:TILES_PER_CLASS]
        self.tiles, self._lots = tiles[kept], lots[kept]
