"""What the scikit-learn transformers over tiles share."""

import math
from typing import Any, Self

import numpy as np
from numpy.typing import ArrayLike
from sklearn.base import BaseEstimator, TransformerMixin

from edge_inspect.texture.tiles import Array, Tiles

_BATCH_PIXELS = 1 << 16  # so that a batch's channels stay in the cache


def as_tiles(samples: ArrayLike, least_px: int = 1) -> Tiles:
    """Grey tiles of one size, stacked or, if square, flattened into rows."""
    tiles = np.asarray(samples)
    if tiles.ndim == 2 and (side := math.isqrt(tiles.shape[1])) ** 2 == tiles.shape[1]:
        tiles = tiles.reshape(len(tiles), side, side)
    if tiles.ndim != 3 or not len(tiles) or min(tiles.shape[1:]) < least_px:
        raise ValueError(
            f"tiles must be grey, as (count, height, width), and at least {least_px} px a side, not {tiles.shape}."
        )
    if tiles.dtype != np.uint8 and not np.isin(tiles, np.arange(256)).all():
        raise ValueError("tiles must hold whole grey levels from 0 to 255. Scale them, and convert them to uint8.")
    return tiles.astype(np.uint8, copy=False)


def batches(tiles: Tiles) -> list[Tiles]:
    count = max(_BATCH_PIXELS // tiles[0].size, 1)
    return [tiles[first : first + count] for first in range(0, len(tiles), count)]


class Stateless(TransformerMixin, BaseEstimator):  # type: ignore[misc]
    def fit(self, samples: ArrayLike, y: ArrayLike | None = None) -> Self:
        return self

    def __sklearn_is_fitted__(self) -> bool:
        return True


class Extractor(Stateless):
    """Gives a row of features for each tile."""

    least_px = 8

    def transform(self, samples: ArrayLike) -> Any:
        return np.concatenate([self._features(batch) for batch in batches(as_tiles(samples, self.least_px))])

    def _features(self, tiles: Tiles) -> Array:
        raise NotImplementedError


class SlidingExtractor(Extractor):
    """Its features are sums over filtered planes, so they can also be had for a window at every pixel."""

    def sliding(self, pictures: Tiles, side: int) -> Array:
        """By picture, row, column and feature. The pictures are mirrored at their borders."""
        raise NotImplementedError


def mirrored(pictures: Tiles, extra_px: int) -> Tiles:
    border = extra_px - extra_px // 2, extra_px // 2
    return np.pad(pictures, ((0, 0), border, border), "reflect")
