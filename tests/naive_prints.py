"""Slow, plain twins of the print detector's kernels."""

import naive
import numpy as np
from numpy.lib.stride_tricks import sliding_window_view

from edge_inspect.kernels.planes import BLANK


def warp(view, fields, gain_q11, shift, corner, shape):
    """`view` has no margins."""
    y, x = np.indices(shape)
    nodes = fields.shape[1]
    place_q13 = ((2 * (corner[0] + y) + 1) * nodes << 12) // view.shape[1] - 4096
    node = np.clip(place_q13 >> 13, 0, nodes - 2)
    first, second = fields[:, node, x].astype(int), fields[:, node + 1, x]
    *offsets, across, down = first + ((second - first) * (place_q13 - (node << 13)) >> 13)
    colours, known = np.zeros((3, *shape), int), np.full(shape, 255)
    for dy, dx in np.ndindex(2, 2):
        weight = (down % 16 if dy else 16 - down % 16) * (across % 16 if dx else 16 - across % 16)
        row, column = corner[0] + shift[0] + y + down // 16 + dy, corner[1] + shift[1] + x + across // 16 + dx
        inside = (row >= 0) & (row < view.shape[1]) & (column >= 0) & (column < view.shape[2])
        cells = view[:, row * inside, column * inside].astype(int) * inside
        colours += cells[:3] * weight >> 3
        known = np.where(weight, np.minimum(known, cells[3]), known)
    return np.array([*((colours * gain_q11 >> 14) + offsets), known])


def _tone_class(tones_q2):
    return np.clip(tones_q2 // 128, 0, 7)


def differences(frame, reference, bins):
    """`frame` is the part that the reference lies on."""
    i, reference = np.arange(1024)[:, None], reference[:, 1:-1, 1:-1]
    y, x = i * 49471 % 65536 * frame.shape[1] >> 16, (i * 37345 % 65536 * (frame.shape[2] - 3) >> 16) + np.arange(4)
    ours, theirs = frame[:, y, x].astype(int), reference[:, y, x]
    known, counts = (ours[3] > 0) & (theirs[3] > 0), np.zeros((3, 8, bins), int)
    for colour in range(3):
        difference = np.minimum(abs(4 * ours[colour] - theirs[colour]), bins - 1)
        np.add.at(counts[colour], (_tone_class(theirs[0])[known], difference[known]), 1)
    return counts


def distances_and_residual(frame, reference, weights_q13):
    around = sliding_window_view(reference.astype(int), (3, 3), axis=(1, 2))
    low, high, tones, cells = (
        around.min(axis=(3, 4)),
        around.max(axis=(3, 4)),
        around[0, ..., 1, 1],
        4 * frame.astype(int),
    )
    weights = weights_q13[:, _tone_class(tones)].astype(int)

    def weighted(difference, weight):
        return np.clip(np.clip(difference, -1023, 1023) * weight >> 11, -511, 511)

    excess = weighted(np.maximum(np.maximum(cells - high, low - cells), 0)[:3], weights)
    distances, known = np.minimum((excess**2 >> 4).sum(axis=0), 32766), (low[3] > 0) & (frame[3] > 0)
    residual = weighted(cells[0] - tones, weights[0]) * (weighted(high[0] - low[0], weights[0]) < 64)
    return np.where(known, distances, 32767), np.where(known, residual, BLANK)


def slits_and_blocks(residual):
    """-4096 where any cell is BLANK."""

    def sums(cells, down, across):
        rows, cols = len(cells) // down, cells.shape[1] // across
        return cells[: rows * down, : cols * across].reshape(rows, down, cols, across).sum(axis=(1, 3))

    cells = np.where(residual == BLANK, -(10**7), residual.astype(int))
    return [np.maximum(s, -4096) for s in (sums(cells, 8, 1), sums(cells, 1, 8), sums(sums(cells, 8, 1) >> 3, 1, 8))]


def squared_means(kept, down, across):
    return np.minimum(abs(naive.zone_sums(np.where(kept == -4096, 0, kept), down, across)), 2047) ** 2 >> 8


def slope_sums(first, second):
    a, b = first.astype(int), second.astype(int)
    both = np.pad(a + b, 1, constant_values=BLANK)
    before, after, above, below = both[1:-1, :-2], both[1:-1, 2:], both[:-2, 1:-1], both[2:, 1:-1]
    x, y, counted = after - before, below - above, np.min([a + b, before, after, above, below], axis=0) >= -510
    terms = np.array([x * x, x * y, y * y, x * (a - b), y * (a - b), a * b, a * a + b * b, counted]) * counted
    return np.add.reduceat(np.add.reduceat(terms, range(0, len(a), 4), axis=1), range(0, a.shape[1], 4), axis=2)
