"""The print detector's kernels equal their twins, on odd sizes and at the ends of their ranges."""

import naive
import naive_prints
import numpy as np
from hypothesis import given
from hypothesis import strategies as st
from numpy.testing import assert_allclose, assert_array_equal

from edge_inspect.detect.prints import grids
from edge_inspect.detect.prints.flats import FlatAreas
from edge_inspect.detect.prints.view import View, detail_of, picture_of
from edge_inspect.detect.prints.warping import warped_q2
from edge_inspect.kernels import flats, flow, lighting, prints, residuals, slopes, views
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


def picture(random, shape):
    return picture_of(*view_of(random, shape).planes[::3])


@given(randoms, shapes, st.booleans(), st.integers(0, 1), st.integers(2, 4))
def test_views(random, shape, colour, odd, bits):
    frame = drawn(random, 0, 255, (2 * shape[0] + odd, 2 * shape[1] + odd, *[3] * colour)).astype(np.uint8)
    view, small = View.of(frame), View(*(side >> bits for side in shape))
    assert_array_equal(view.planes[:3], naive_prints.view(frame))
    assert view.padded[3].sum() == view.planes[3].sum() == 255 * shape[0] * shape[1]
    views.reduce(view.planes, bits, small.planes, padded(np.zeros((1, shape[1]))))
    assert_array_equal(small.planes, naive_prints.reduced(view.planes, bits))
    assert small.padded.sum() == small.planes.sum()


@given(randoms, shapes, st.floats(0.7, 1.4), st.sampled_from([0, 5, 30]))
def test_warping(random, shape, gain, flow_q4):
    view, nodes = view_of(random, shape), tuple(random.integers(2, 9, 2))
    shift = random.integers(-90, 90, (2, 1, 1)) // random.choice([1, 10])
    moves = (shift + drawn(random, -flow_q4, flow_q4, (2, *nodes)) / 16).astype(np.float32)
    offsets = (drawn(random, -400, 400, (3, *nodes)) / 4).astype(np.float32)
    rows, cols = (range(random.integers(-1, 9), side + 1) for side in shape)
    wanted = (255 * (random.random((len(rows) // 4 + 1, len(cols) + LANES)) < random.choice([0.02, 1]))).astype(
        np.uint8
    )
    warped = warped_q2(view, moves, gain, offsets, (rows, cols), wanted)
    colours, known = naive_prints.warp(view.planes, moves, gain, offsets, rows, cols)
    assert_array_equal(warped[0] > BLANK, known := known & (wanted.repeat(4, axis=0)[: len(rows), : len(cols)] > 0))
    assert_array_equal(warped[:, known], colours[:, known])


@given(randoms, shapes, st.sampled_from([6, 3000]))
def test_comparing(random, shape, spread):
    view, top, left = view_of(random, (shape[0] + 5, shape[1] + 9)), 4, 8
    inner = np.s_[top : top + shape[0], left : left + shape[1]]
    part = view.planes[:, *inner]
    expected = 4 * np.pad(part[:3], ((0, 0), (1, 1), (1, 1)), "edge").astype(int) // random.choice([1, 50])
    reference = padded(expected + drawn(random, -spread, spread, expected.shape))
    reference[0, random.random(reference.shape[1:]) < 0.01] = BLANK
    laid = view.planes, reference, top, left
    counts, usual = np.zeros((3, 8, 128), np.int32), np.empty((3, 8), np.int64)
    prints.count_differences(*laid, counts)
    assert_array_equal(counts, naive_prints.differences(part, reference, 128))
    prints.usual_differences(counts, usual)
    assert_array_equal(usual, naive_prints.usual_differences(counts))
    assert prints.slope_energies(*laid) == naive_prints.slope_energies(part, reference)
    opinions, twin = np.zeros_like(view.known_blocks), naive_prints.opinions(reference)
    prints.count_opinions(*laid[1:], opinions)
    assert_array_equal(opinions[1:, 2:][: len(twin), : twin.shape[1]], twin)

    weights, before = drawn(random, 250, 8192, (3, 8)).astype(np.int16), drawn(random, -1, 32767, view.shape)
    nearest, distances = padded(before), naive_prints.distances(part, reference, weights)
    twins = naive_prints.slits(part, reference, weights, view.shape, top, left)
    earlier = [drawn(random, -4096, 4088, twin.shape) for twin in twins]
    slits, scratch = list(map(padded, earlier)), padded(before[:16])
    prints.keep_nearest(*laid, weights, nearest, *slits, scratch)
    for sums, first, second, (down, across) in zip(slits, earlier, twins, [(4, 1), (1, 4)], strict=True):
        assert_array_equal(sums, np.where(abs(second) < abs(first), second, first))
        squares = padded(sums[down - 1 :, across - 1 :])
        residuals.squared_means(sums, squares, padded(sums), scratch)
        assert_array_equal(squares, naive_prints.squared_means(sums, down, across))
    before[inner] = np.minimum(before[inner] % 65536, distances % 65536).astype(np.int16)  # -1 is the farthest
    assert_array_equal(nearest, before)
    for side in 2, 8:
        means, twin = padded(before[side - 1 :, side - 1 :]), naive.zone_sums(before, side, side)
        prints.zone_means(nearest, side, means, padded(before[:1]))
        assert_array_equal(means, twin)
        assert prints.zone_peak(nearest, side, padded(before[:8])) == (twin.max(), *divmod(twin.argmax(), len(twin.T)))


@given(randoms, shapes)
def test_shades(random, shape):
    tone, weights = picture(random, shape), drawn(random, 250, 8192, (3, 8)).astype(np.int16)
    shades, patterns = padded(np.zeros(shape)), padded(np.full(shape, -1))
    expected, highest = np.zeros(shape, int), np.full(shape, -1)
    for _ in range(2):
        blocks = padded(drawn(random, 0, 1428, (3, *shape)))
        blocks[0, random.random(shape) < 0.3] = BLANK
        flats.add_view(tone, blocks, weights, shades, patterns)
        known = np.minimum(blocks[0], tone[:, : shape[1]]) > BLANK
        twin = naive_prints.shades(tone[:, : shape[1]], blocks, weights)
        expected = np.where(known & ((highest < 0) | (abs(twin) < abs(expected))), twin, expected)
        highest = np.maximum(highest, np.where(known, blocks[1], -1))
    assert_array_equal([shades, patterns], [expected, highest])


@given(randoms, shapes, st.sampled_from([3, 127]))
def test_flat_areas(random, shape, roughness):
    view, areas = View(*shape), FlatAreas(shape)
    view.planes[0] = 127 + drawn(random, -roughness, roughness, shape)
    flat = (random.random(view.known_blocks.shape) < 0.9).astype(np.uint8)
    areas.read(view, flat)

    def standing(step):
        tone, scale = view.tone_by(step), 4 // step
        known = np.kron(flat, np.ones((scale, scale)))[: len(tone), : len(tone.T)]
        return naive_prints.in_spreads(np.where(known, tone.astype(int), BLANK))

    twins = *naive_prints.flat_maps(standing(2)), naive.zone_sums(standing(4), 4, 4).astype(int) ** 2 >> 8
    for (_, cells), twin in zip(areas.maps, twins, strict=True):
        assert_array_equal(cells, twin)


@given(randoms, shapes)
def test_slopes(random, shape):
    ours, theirs_q2 = picture(random, shape), padded(drawn(random, 0, 1020, shape))
    theirs_q2[random.random(shape) < 0.02] = BLANK
    difference, inner = np.empty_like(ours), np.s_[:, : shape[1]]
    slopes.difference(ours, theirs_q2, difference)
    known = np.minimum(ours[inner], theirs_q2) > BLANK
    assert_array_equal(difference[inner], np.where(known, (theirs_q2 + 2 >> 2) - ours[inner], BLANK))
    first, change = detail_of(ours), detail_of(difference)
    assert_array_equal(change, naive_prints.detail(difference))

    sums = np.empty((slopes.SUMS, *(-(-side // 4) for side in shape)), np.int32)
    slopes.slope_sums(first, change, sums, np.empty((slopes.SUMS, len(ours.T) + 4), np.int32))
    assert_array_equal(sums, naive_prints.slope_sums(first[inner], change[inner]))


@given(randoms, shapes)
def test_the_flow(random, shape):
    first, change = detail_of(picture(random, shape)), picture(random, shape) // 8
    change[(first == BLANK) | (change < 0)] = BLANK
    sums = naive_prints.slope_sums(first, change).astype(np.int32)
    evidence, (twin, fit) = np.empty((5, *sums.shape[1:]), np.float32), naive_prints.block_evidence(sums, 4)
    assert_allclose(flow.weigh(sums, 4, evidence), fit)
    assert_allclose(evidence, twin, 1e-5)

    basis, evidence = grids.affine_basis(*sums.shape[1:]), evidence.reshape(5, -1)
    moves = random.normal(40, 3, (2, len(basis))).astype(np.float32)
    twin = naive_prints.better_flow(evidence, basis, moves)
    flow.fit_overall(evidence, basis, moves, np.zeros((6, 7)))
    flow.add_local(evidence, moves)
    assert_allclose(moves, twin, atol=1e-3)


@given(randoms, shapes)
def test_the_light(random, shape):
    view, theirs, pairs = (
        view_of(random, shape),
        padded(drawn(random, 0, 1020, (3, *shape))),
        padded(np.ones((7, *shape))),
    )
    theirs[0, random.random(shape) < 0.1] = BLANK
    lighting.known_pairs(view.planes, theirs, pairs)
    known = (view.planes[3] > 0) & (theirs[0] > BLANK)
    assert_array_equal(pairs, np.array([*(4 * view.planes[:3].astype(int)), *theirs, known]) * known)

    means, basis = (pairs[:6].reshape(6, -1) / 4).astype(np.float32), grids.affine_basis(*shape)
    rests, (*twin, twin_rests) = np.empty_like(means[:3]), naive_prints.light(means, known.ravel(), basis)
    assert_allclose(lighting.fit_gain(means, known.ravel(), basis, rests, np.zeros((3, 9))), twin, atol=1e-3)
    assert_allclose(rests, twin_rests, atol=1e-2)
