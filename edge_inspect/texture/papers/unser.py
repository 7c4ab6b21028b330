"""Unser's preprocessing and channel statistics, as scikit-learn transformers."""

import math
from collections.abc import Sequence
from typing import Self

import cv2
import numpy as np
import scipy.stats
from numpy.typing import ArrayLike
from sklearn.utils.validation import check_is_fitted

from edge_inspect.frames import Pixels
from edge_inspect.texture.papers import transforms
from edge_inspect.texture.papers.extractor import Extractor, SlidingExtractor, Stateless, as_tiles, mirrored
from edge_inspect.texture.papers.operators import responses
from edge_inspect.texture.papers.zones import zonal_sums
from edge_inspect.texture.tiles import Array, Tiles

_FLAT = 1e-6  # a variance below this is rounding


def flatten(picture: Pixels, window: int = 64, levels: int = 32) -> Pixels:
    """Even out the local mean and deviation, then map to grey levels that are equally common."""
    values = picture.astype(float)
    mean = cv2.blur(values, (window, window))
    deviation = np.sqrt(np.maximum(cv2.blur(values**2, (window, window)) - mean**2, _FLAT))
    ranks = scipy.stats.rankdata((values - mean) / deviation).reshape(picture.shape)
    return np.asarray((ranks - 0.5) * levels / picture.size, np.uint8)


class Flattening(Stateless):
    """`flatten` on each sample. Unser does it to whole pictures, before cutting them."""

    def __init__(self, window: int = 64, levels: int = 32) -> None:
        self.window, self.levels = window, levels

    def transform(self, samples: ArrayLike) -> Tiles:
        return np.array([flatten(picture, self.window, self.levels) for picture in as_tiles(samples)])


def channels(pictures: Tiles, transform: Array) -> Array:
    """By picture, channel, row and column, where the masks fit. Masks of ±1 go through the integer kernels."""
    size = math.isqrt(transform.shape[1])
    if np.allclose(np.abs(transform), 1 / size):
        return responses(pictures, np.sign(transform).reshape(-1, size, size)) / size
    vectors = transforms.neighbourhoods(pictures, size)
    return np.asarray(transform @ vectors.reshape(*vectors.shape[:2], -1)).reshape(
        len(pictures), -1, *vectors.shape[2:]
    )


class ChannelMoments(SlidingExtractor):
    """Each channel's variance (2), skewness (3) or kurtosis (4), moment after moment (equations 6 and 7).

    `masks` names a separable transform of that `size`, or is any matrix with a row for each channel.
    """

    def __init__(self, masks: str | Array = "dht", size: int = 4, moments: Sequence[int] = (2,)) -> None:
        self.masks, self.size, self.moments = masks, size, moments

    def matrix(self) -> Array:
        return transforms.separable(self.masks, self.size) if isinstance(self.masks, str) else np.asarray(self.masks)

    def sliding(self, pictures: Tiles, side: int) -> Array:
        matrix = self.matrix()
        planes = channels(mirrored(pictures, side + math.isqrt(matrix.shape[1]) - 2), matrix)
        return self._moments(planes, side, side)

    def _features(self, tiles: Tiles) -> Array:
        planes = channels(tiles, self.matrix())
        return self._moments(planes, *planes.shape[2:])[:, 0, 0]

    def _moments(self, planes: Array, rows: int, cols: int) -> Array:
        if not self.moments or not set(self.moments) <= {2, 3, 4}:
            raise ValueError(f"the moments must be among 2, 3 and 4, not {self.moments}.")
        planes -= planes.mean(axis=(2, 3), keepdims=True)  # so that the powers lose no digits
        raw, power = [np.ones(1)], np.ones(1)
        for _ in range(max(self.moments)):
            power = power * planes
            raw.append(zonal_sums(power, np.ones((1, rows, cols), bool))[:, :, 0] / (rows * cols))
        variance = np.maximum(raw[2] - raw[1] ** 2, 0)

        def normalised(order: int) -> Array:
            central = sum(math.comb(order, k) * raw[k] * (-raw[1]) ** (order - k) for k in range(order + 1))
            return np.where(variance > _FLAT, central / np.maximum(variance, _FLAT) ** (order / 2), 0)

        return np.moveaxis(np.concatenate([variance if p == 2 else normalised(p) for p in self.moments], axis=1), 1, -1)


class _LearntMoments(ChannelMoments):
    masks_: Array

    def __init__(self, size: int = 3, channels: int | None = None, moments: Sequence[int] = (2,)) -> None:
        self.size, self.channels, self.moments = size, channels, moments

    def matrix(self) -> Array:
        check_is_fitted(self)
        return self.masks_[: self.channels]

    def __sklearn_is_fitted__(self) -> bool:
        return hasattr(self, "masks_")


class Eigenfilters(_LearntMoments):
    """Moments of the first `channels` of the training tiles' Karhunen-Loève transform."""

    def fit(self, samples: ArrayLike, y: ArrayLike | None = None) -> Self:
        self.masks_ = transforms.karhunen_loeve(transforms.spatial_covariance(as_tiles(samples, self.size), self.size))
        return self


class TwoClassFilters(_LearntMoments):
    """Moments of the first `channels` of the transform that best tells two classes apart."""

    def fit(self, samples: ArrayLike, y: ArrayLike | None = None) -> Self:
        tiles, labels = as_tiles(samples, self.size), np.asarray(y)
        if len(classes := np.unique(labels)) != 2:
            raise ValueError(f"the two-class transform needs exactly two classes, not {len(classes)}.")
        self.masks_ = transforms.two_class(
            *(transforms.spatial_covariance(tiles[labels == c], self.size) for c in classes)
        )
        return self


class ChannelHistograms(Extractor):
    """Each channel's share of pixels in each bin (equation 5).

    A channel's bins divide all that it can hold on pictures of so many grey `levels`.
    """

    def __init__(self, masks: str | Array = "dht", size: int = 2, bins: int = 32, levels: int = 256) -> None:
        self.masks, self.size, self.bins, self.levels = masks, size, bins, levels

    def _features(self, tiles: Tiles) -> Array:
        matrix = ChannelMoments(self.masks, self.size).matrix()
        values = channels(tiles, matrix).reshape(len(tiles), len(matrix), -1) / (self.levels - 1)
        fractions = (values - np.minimum(matrix, 0).sum(axis=1)[:, None]) / np.abs(matrix).sum(axis=1)[:, None]
        bins = np.clip(fractions * self.bins, 0, self.bins - 1).astype(int).reshape(-1, values.shape[2])
        counts = np.array([np.bincount(row, minlength=self.bins) for row in bins])
        return np.asarray(counts.reshape(len(tiles), -1) / values.shape[2])
