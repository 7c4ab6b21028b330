"""Small grids of nodes over a frame, as (layer, row, column). At this size, matrices are the quickest filters."""

import functools

import numpy as np

from edge_inspect.frames import Floats


def blurred(layers: Floats, nodes: float) -> Floats:
    return _blur(layers.shape[-2], nodes) @ layers @ _blur(layers.shape[-1], nodes).T


def resized(layers: Floats, shape: tuple[int, ...]) -> Floats:
    """Each new node is the mean of the area that it covers."""
    return _areas(shape[0], layers.shape[-2]) @ layers @ _areas(shape[1], layers.shape[-1]).T


@functools.lru_cache(maxsize=8)
def affine_basis(rows: int, cols: int) -> Floats:
    """1, x and y for each node, from the middle and as shares of the frame."""
    y, x = np.mgrid[:rows, :cols]
    return np.array([np.ones(x.size), x.ravel() / cols - 0.5, y.ravel() / rows - 0.5], np.float32).T


@functools.lru_cache(maxsize=64)
def _blur(size: int, sigma: float) -> Floats:
    weights = np.exp(-0.5 * (np.subtract.outer(np.arange(size), np.arange(size)) / sigma) ** 2)
    weights[weights < 1e-3] = 0
    return np.asarray(weights / weights.sum(axis=1, keepdims=True), np.float32)


@functools.lru_cache(maxsize=64)
def _areas(new: int, old: int) -> Floats:
    ends = np.clip(np.arange(old + 1) * new / old - np.arange(new)[:, None], 0, 1)
    return np.asarray(np.diff(ends), np.float32)
