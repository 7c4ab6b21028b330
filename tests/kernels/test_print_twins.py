"""The print detector's kernels equal their twins exactly, on odd sizes and at the ends of their ranges."""

import naive
import naive_prints
import numpy as np
from hypothesis import given
from hypothesis import strategies as st
from numpy.testing import assert_array_equal

from edge_inspect.detect.prints.view import UNKNOWN_TONE, View
from edge_inspect.kernels import prints, residuals, slopes, warping
from edge_inspect.kernels.jit import LANES
from edge_inspect.kernels.planes import BLANK

randoms = st.integers(0, 2**32).map(np.random.default_rng)
shapes = st.tuples(st.integers(32, 70), st.integers(32, 110))


def drawn(random, low, high, shape):
    """Anywhere in the range, or only at its ends."""
    return random.integers(low, high + 1, shape) if random.random() < 0.6 else random.choice([low, high], shape)


def padded(cells):
    plane = np.full((*cells.shape[:-1], cells.shape[-1] + 8 * LANES), -77, np.int16)[..., : cells.shape[-1]]
    plane[:] = cells
    return plane


def view_of(random, shape):
    view = View(*shape)
    view.planes[:] = drawn(random, 0, 255, view.planes.shape)
    view.planes[3] = 255 * (random.random(shape) > 0.02)
    return view


@given(randoms, shapes, st.integers(0, 4095), st.sampled_from([0, 5, 50]))
def test_warping(random, shape, gain_q11, flow_q4):
    view, width = view_of(random, shape), shape[1] + -shape[1] % LANES
    fields = np.array(
        [drawn(random, -most, most, (5, width)) for most in (2047, 2047, 2047, flow_q4, flow_q4)], np.int16
    )
    shift, corner = (tuple(random.integers(low, high, 2).tolist()) for low, high in ((-90, 90), (-1, 9)))
    shift = shift if random.random() < 0.3 else (shift[0] // 10, shift[1] // 10)
    warped = np.empty((4, shape[0] - 8, width), np.int16)
    warping.warp(view.padded, fields, gain_q11, shift, corner, warped)
    assert_array_equal(warped, naive_prints.warp(view.planes, fields, gain_q11, shift, corner, warped.shape[1:]))


@given(randoms, shapes, st.sampled_from([6, 3000]))
def test_comparing(random, shape, spread):
    view, top, left = view_of(random, (shape[0] + 5, shape[1] + 9)), 3, 7
    part = view.planes[:, top:, left:][:, : shape[0], : shape[1]]
    expected = 4 * np.pad(part, ((0, 0), (1, 1), (1, 1)), "edge").astype(int) // random.choice([1, 50])
    reference = padded(expected + drawn(random, -spread, spread, expected.shape))
    reference[3] = 255 * (random.random(reference.shape[1:]) > 0.01)
    counts = np.zeros((3, 8, 128), np.int32)
    prints.count_differences(view.planes, reference, top, left, counts)
    assert_array_equal(counts, naive_prints.differences(part, reference, 128))

    weights, before = drawn(random, 250, 8192, (3, 8)).astype(np.int16), drawn(random, 0, 32767, view.shape)
    nearest, residual, inner = padded(before), padded(before), np.s_[top : top + shape[0], left : left + shape[1]]
    prints.keep_nearest(view.planes, reference, top, left, weights, nearest, residual)
    distances, signed = naive_prints.distances_and_residual(part, reference, weights)
    assert_array_equal(residual[inner], signed)
    before[inner] = np.minimum(before[inner], distances)
    assert_array_equal(nearest, before)

    spots, patches = (padded(before[side - 1 :, side - 1 :]) for side in (2, 8))
    prints.zone_means(nearest, residual, spots, patches, padded(before[:1]))
    for side, means in (2, spots), (8, patches):
        assert_array_equal(means, naive.zone_sums(np.where(before == prints.UNSEEN, 0, before), side, side))


@given(randoms, shapes)
def test_residuals(random, shape):
    planes = [np.where(random.random(shape) < 0.005, BLANK, drawn(random, -511, 511, shape)) for _ in range(2)]
    planes[1][:16] = np.where(planes[1][:16] == BLANK, BLANK, random.choice([-511, 511]))
    twins, spare = [naive_prints.slits_and_blocks(plane) for plane in planes], padded(planes[0])
    kept = [padded(np.full_like(sums, residuals.UNSEEN)) for sums in twins[0]]
    for plane in planes:
        residuals.keep_smallest(padded(plane), *kept, spare)
    for sums, first, second, (down, across) in zip(kept, *twins, [(4, 1), (1, 4), (2, 2)], strict=True):
        assert_array_equal(sums, np.where(abs(second) < abs(first), second, first))
        squares = padded(sums[down - 1 :, across - 1 :])
        median = residuals.squared_means(sums, squares, spare, padded(np.zeros((1, 512))))
        assert_array_equal(squares, naive_prints.squared_means(sums, down, across))
        assert median == naive.quantile(squares, 128)


@given(randoms, shapes)
def test_slopes(random, shape):
    first, second = (
        np.where(random.random(shape) < 0.02, UNKNOWN_TONE, drawn(random, -255, 255, shape)).astype(np.int16)
        for _ in range(2)
    )
    sums = np.empty((slopes.SUMS, *(-(-side // 4) for side in shape)), np.int32)
    slopes.slope_sums(first, second, sums)
    assert_array_equal(sums, naive_prints.slope_sums(first, second))
