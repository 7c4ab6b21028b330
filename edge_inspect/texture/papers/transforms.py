"""Unser's local linear transforms, and his criteria for choosing one.

A transform is a matrix with a row for each channel: a mask over the neighbourhood, row by row.
"""

import numpy as np
import scipy.fft
import scipy.linalg
import scipy.special
from numpy.lib.stride_tricks import sliding_window_view

from edge_inspect.texture.papers.extractor import batches
from edge_inspect.texture.papers.operators import HADAMARD_4X4
from edge_inspect.texture.tiles import Array, Tiles


def basis(name: str, size: int) -> Array:
    """The one-dimensional transform, with rows of length 1. All but `laws` are orthogonal."""
    rows: Array
    if name in ("dct", "dst", "dest"):
        function = scipy.fft.dct if name == "dct" else scipy.fft.dst
        rows = function(np.eye(size), type=1 if name == "dst" else 2, axis=0)
    elif name in ("dreft", "droft"):
        # Sines and cosines about the window's middle, of an even or an odd number of half periods.
        angles = np.pi / size * np.outer(np.arange(name == "droft", size + 1, 2), np.arange(size) - (size - 1) / 2)
        rows = np.array(
            [wave for angle in angles for wave in (np.cos(angle), np.sin(angle)) if np.abs(wave).max() > 1e-9]
        )
    elif name == "laws":
        # Level, edge, spot, wave and ripple: products of [1 1] and ever more [1 -1].
        rows = np.array([np.poly([-1] * (size - 1 - k) + [1] * k) for k in range(size)])
    elif name == "dht":
        rows = scipy.linalg.hadamard(size)
    elif name == "identity":
        rows = np.eye(size)
    else:
        raise ValueError(f"there is no transform {name!r}. Choose from dht, dst, dct, dreft, droft, dest and laws.")
    return np.asarray(rows / np.linalg.norm(rows, axis=1, keepdims=True))


def separable(name: str, size: int) -> Array:
    if (name, size) == ("dht", 4):  # in the order of the detector's butterflies
        return np.asarray(HADAMARD_4X4.reshape(16, 16) / 4)
    return np.kron(basis(name, size), basis(name, size))


def neighbourhoods(pictures: Tiles, size: int) -> Array:
    """By picture, neighbour, row and column."""
    windows = np.moveaxis(sliding_window_view(pictures, (size, size), axis=(1, 2)), (3, 4), (1, 2))
    return windows.astype(float, order="C").reshape(len(pictures), size * size, *windows.shape[3:])


def spatial_covariance(pictures: Tiles, size: int) -> Array:
    """Equation 1."""
    products, sums, count = np.zeros((size**2, size**2)), np.zeros(size**2), 0
    for batch in batches(pictures):
        vectors = neighbourhoods(batch, size).swapaxes(0, 1).reshape(size**2, -1)
        products, sums, count = products + vectors @ vectors.T, sums + vectors.sum(axis=1), count + vectors.shape[1]
    return np.asarray(products / count - np.outer(sums, sums) / count**2)


def karhunen_loeve(covariance: Array) -> Array:
    """The eigenfilters, strongest first (equation 11)."""
    return np.asarray(scipy.linalg.eigh(covariance)[1].T[::-1])


def two_class(first: Array, second: Array) -> Array:
    """The channels whose variances differ most between two covariances, best first (equations 13 and 14)."""
    rounding = np.eye(len(first)) * 1e-9 * (1 + np.trace(first + second))  # flat or ruled pictures have no full rank
    ratios, vectors = scipy.linalg.eigh(first + rounding, second + rounding)
    rows = vectors.T[np.argsort(-ratios - 1 / ratios)]
    return np.asarray(rows / np.linalg.norm(rows, axis=1, keepdims=True))


def channel_variances(transform: Array, covariance: Array) -> Array:
    """Equation 6."""
    return np.asarray(np.diag(transform @ covariance @ transform.T))


def entropy_criterion(transform: Array, covariance: Array) -> float:
    """Equation 9. Lower is better."""
    return float(scipy.special.entr(channel_variances(transform, covariance) / np.trace(covariance)).sum())


def energy_criterion(transform: Array, covariance: Array) -> float:
    """Equation 10. At 1 the channels are uncorrelated."""
    return float((channel_variances(transform, covariance) ** 2).sum() / (covariance**2).sum())


def two_class_criterion(transform: Array, first: Array, second: Array) -> float:
    """Equation 12. Higher is better."""
    ratios = channel_variances(transform, first) / channel_variances(transform, second)
    return float((ratios + 1 / ratios - 2).sum())


def efficiency(value: float, of_identity: float, of_eigenfilters: float) -> float:
    """From 0 to 1, as in Table 1. Equation 17 is printed as one minus this."""
    return (value - of_identity) / (of_eigenfilters - of_identity)
