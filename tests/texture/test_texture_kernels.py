"""Each kernel against a plain NumPy twin that computes in 64 bits."""

import naive
import numpy as np
from hypothesis import given
from hypothesis import strategies as st
from numpy.lib.stride_tricks import sliding_window_view

from edge_inspect.kernels.class_means import MAX_WEIGHT
from edge_inspect.kernels.operators import SQUARE_OPERATORS
from edge_inspect.texture.class_means import ClassMeans
from edge_inspect.texture.energies import patch_energies, tile_energies
from edge_inspect.texture.papers import operators

SEEDS = st.integers(0, 2**32)


def picture(seed, height, width):
    """Noise, or the black and white that would overflow first."""
    random = np.random.default_rng(seed)
    y, x = np.indices((height, width)) // random.integers(1, 9, (2, 1, 1))
    kinds = random.integers(0, 256, y.shape), random.integers(0, 2, y.shape) * 255, (x + y) % 2 * 255, 0 * x + 255
    return kinds[seed % 4].astype(np.uint8)


def correlate(cells, masks):
    return np.einsum("yxij,cij->cyx", sliding_window_view(cells.astype(int), masks.shape[1:]), masks)


def channel_planes(pixels):
    plane = pixels.astype(int) * 8
    for scale in range(3):
        a, b, c, d = middle = np.array([plane[y : y - 3, x : x - 3] for y in (1, 2) for x in (1, 2)])
        mean = middle.sum(axis=0) >> 2
        tone = [] if scale else correlate(plane, np.ones((1, 4, 4), int)) >> 4
        pairs = abs(a - b), abs(a - c), abs(a - d), abs(b - c)
        yield np.array(
            [*tone, *abs(correlate(plane, SQUARE_OPERATORS)) >> 3, *pairs, middle.max(0) - mean, mean - middle.min(0)]
        )
        plane = naive.halve(plane)


def log_mean(sums, count):
    return naive.log2((sums * ((16 << 24) // count) >> 24) + 32)


@given(SEEDS, st.sampled_from([16, 17, 30, 35, 64, 67, 256]))
def test_tile_energies(seed, side):
    tiles = np.array([picture(seed + i, side, side) for i in range(1 if side > 100 else 2)])
    twin = [np.hstack([log_mean(p.sum(axis=(1, 2)), p[0].size) for p in channel_planes(tile)]) for tile in tiles]
    assert np.array_equal(tile_energies(tiles), twin)


@given(SEEDS, st.integers(16, 40), st.integers(16, 150))
def test_patch_energies(seed, height, width):
    pixels, rows, cols, twin = picture(seed, height, width), -(-height // 4), -(-width // 4), []
    for planes, side in zip(channel_planes(np.pad(pixels, (8, 16), "reflect")), (4, 2, 1), strict=True):
        zones = sliding_window_view(planes[:, side - 1 :, side - 1 :], (3 * side, 3 * side), axis=(1, 2))
        twin += list(log_mean(zones[:, ::side, ::side][:, :rows, :cols].sum(axis=(3, 4)), 9 * side**2))
    assert np.array_equal(patch_energies(pixels[None])[0], np.dstack(twin))


@given(SEEDS, st.sampled_from([3, 50, MAX_WEIGHT]))
def test_class_distances(seed, largest):
    random = np.random.default_rng(seed)
    features, weights = random.integers(0, 8192, (5, 64)), random.integers(-largest, largest + 1, (64, 64))
    origin, means = random.integers(-500, 500, 64), random.integers(-2047, 2048, (3, 2, 64))
    gains = random.integers(1, 65537, (3, 2))
    features[0], weights[0], means[0, 0], gains[0] = 8191, largest, -2047, 65536
    axes = naive.clamp((features @ weights.T >> 11) - origin)
    twin = (((axes[:, None, None] - means) ** 2).sum(axis=3) * gains >> 16).min(axis=2)
    tables = ClassMeans(weights.astype("i2"), origin.astype("i4"), means.astype("i2"), gains.astype("i4")).check(3)
    assert np.array_equal(tables.distances(features.astype("i2")), twin)


@given(SEEDS, st.integers(8, 20), st.integers(8, 80))
def test_responses(seed, height, width):
    pixels = picture(seed, height, width)
    for masks in operators.ALL_OPERATORS, operators.HADAMARD_4X4, np.ones((1, 8, 8), int):
        assert np.array_equal(operators.responses(pixels[None], masks)[0], correlate(pixels, masks))


@given(SEEDS, st.integers(8, 40), st.integers(0, 80), st.sampled_from([2, 4, 8]))
def test_deviations(seed, width, number, order):
    pixels, mask = picture(seed, 11, width), operators.kronecker_power(operators.ALL_OPERATORS[number], order)
    convolved = correlate(np.pad(pixels, (order // 2 + 2, order // 2 + 1)), mask[None, ::-1, ::-1])[0]
    twin = 25 * sliding_window_view(convolved, (5, 5)).std(axis=(2, 3))
    assert np.array_equal(operators.deviations(pixels[None], mask[None])[0, 0], (twin + 1e-8).astype(int))
