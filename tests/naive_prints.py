"""Slow, plain twins of the print detector's kernels."""

import naive
import numpy as np
from numpy.lib.stride_tricks import sliding_window_view

from edge_inspect.kernels.planes import BLANK
from edge_inspect.kernels.slants import SLANT_OPERATORS


def view(frame):
    """The colours, at half size."""
    rows, cols = frame.shape[0] // 2, frame.shape[1] // 2
    sums = frame[: 2 * rows, : 2 * cols].astype(int).reshape(rows, 2, cols, 2, -1).sum(axis=(1, 3))
    logs = np.moveaxis(naive.log2(sums + 64) - 6 * 512, 2, 0)
    if frame.ndim == 2:
        planes = [logs[0] * 7996 >> 12, *np.full((2, rows, cols), 2048)]
    else:
        blue, green, red = logs
        hues = (2 * (red - blue) * 7996 >> 14) + 2048, ((2 * green - red - blue) * 7996 >> 14) + 2048
        planes = [(blue + green + red) * 10661 >> 14, *hues]
    planes, shares = np.array(planes), np.array([9060, 20170, 20170])[:, None, None]
    for _ in "down", "across":
        padded = np.pad(planes, ((0, 0), (1, 1), (0, 0)), "reflect")
        planes = (planes + ((padded[:, :-2] + padded[:, 2:] - 2 * planes) * shares >> 16)).transpose(0, 2, 1)
    return np.minimum(planes + 9 >> 4, 255)


def reduced(planes, bits):
    rows, cols = (side >> bits for side in planes.shape[1:])
    sums = planes[:, : rows << bits, : cols << bits].astype(int).reshape(len(planes), rows, 1 << bits, -1).sum(axis=2)
    for _ in range(bits):
        sums = sums[..., ::2] + sums[..., 1::2] >> 1
    return sums >> bits


def _between_nodes(nodes, places, cells):
    """Along the last axis."""
    places = (np.minimum(places, cells) + 0.5) * nodes.shape[-1] / cells - 0.5
    before = np.floor(places).clip(0, nodes.shape[-1] - 2).astype(int)
    first, shares_q13 = nodes[..., before], np.rint(8192 * (places - before)).astype(int)
    return first + ((nodes[..., before + 1] - first) * shares_q13 + 4096 >> 13)


def warp(view, flow, gain, offsets, rows, cols):
    """`view` has no margins. The flow is in whole sixteenths, and the offsets in quarters."""
    y, x = np.meshgrid(rows, cols, indexing="ij")
    fields = _between_nodes(np.concatenate([4 * offsets, 16 * flow]).astype(int), x[0], view.shape[2])
    middles = rows.start + np.arange(len(rows)) // 4 * 4 + 1.5
    *offsets, across, down = _between_nodes(fields.transpose(0, 2, 1), middles, view.shape[1]).transpose(0, 2, 1)
    sums = np.zeros((4, *y.shape), int)
    for dy, dx in np.ndindex(2, 2):
        weight = (down % 16 if dy else 16 - down % 16) * (across % 16 if dx else 16 - across % 16)
        row, column = y + down // 16 + dy, x + across // 16 + dx
        inside = (row >= 0) & (row < view.shape[1]) & (column >= 0) & (column < view.shape[2])
        sums += view[:, row * inside, column * inside].astype(int) * inside * weight
    gain_q10 = round(1024 * gain)
    return ((sums[:3] - 32768) * gain_q10 >> 16) + (gain_q10 >> 1) + offsets, sums[3] == 255 * 256


def _tone_class(tones_q2):
    return np.clip(tones_q2 // 128, 0, 7)


def differences(frame, reference, bins):
    """`frame` is the part that the reference lies on."""
    i, reference = np.arange(1024)[:, None], reference[:, 1:-1, 1:-1]
    y, x = i * 49471 % 65536 * frame.shape[1] >> 16, (i * 37345 % 65536 * (frame.shape[2] - 3) >> 16) + np.arange(4)
    ours, theirs = frame[:, y, x].astype(int), reference[:, y, x]
    known, counts = (ours[3] > 0) & (theirs[0] > BLANK), np.zeros((3, 8, bins), int)
    for colour in range(3):
        difference = np.minimum(abs(4 * ours[colour] - theirs[colour]), bins - 1)
        np.add.at(counts[colour], (_tone_class(theirs[0])[known], difference[known]), 1)
    return counts


def usual_differences(counts):
    below = counts.sum(axis=1).cumsum(axis=1)
    medians = (2 * below < below[:, -1:]).sum(axis=1)[:, None]
    held = np.minimum(np.arange(counts.shape[2]), 4 * medians + 4)
    totals, samples = (counts * held[:, None]).sum(axis=2), counts.sum(axis=2) + 32
    darker = np.array([16, 23, 33, 46, 66, 94, 135, 192])[np.maximum(samples[0].argmax() - np.arange(8), 0)]
    return (totals + 2 * np.maximum(medians, 1) * darker + samples // 2) // samples


def slope_energies(frame, reference):
    step = max(reference.shape[1] // 24, 1)
    ours, theirs = frame[:, ::step].astype(int), reference[0, 1:-1:step, 1:-1].astype(int)
    known = (ours[3] > 0) & (theirs > BLANK)
    return tuple(int(np.sum(np.diff(tone) ** 2 * (known[:, 1:] & known[:, :-1]))) for tone in (4 * ours[0], theirs))


def opinions(reference):
    known = reference[0] > BLANK
    rows, cols = (np.minimum(np.arange(5, side + 3, 4), side - 1) for side in known.shape)
    return known[:-2:4, :-2:4] & known[rows][:, cols]


def distances(frame, reference, weights_q13):
    """-1 where either is unknown."""
    around = sliding_window_view(reference.astype(int), (3, 3), axis=(1, 2))
    low, high, cells = around.min(axis=(3, 4)), around.max(axis=(3, 4)), 4 * frame[:3].astype(int)
    weights = weights_q13[:, _tone_class(around[0, ..., 1, 1])].astype(int)
    excess = np.minimum(np.clip(np.maximum(cells - high, low - cells), 0, 1023) * weights >> 11, 511)
    return np.where((low[0] > BLANK) & (frame[3] > 0), np.minimum((excess**2 >> 4).sum(axis=0), 32767), -1)


def slits(frame, reference, weights_q13, shape, top, left):
    """Down and across, over a whole frame of that shape. They are -4096 where any cell is unknown."""
    around = sliding_window_view(reference[0].astype(int), (3, 3))
    tones, low, high = around[..., 1, 1], around.min(axis=(2, 3)), around.max(axis=(2, 3))
    spans, signed = (
        np.clip(np.clip(each, -1023, 1023) * weights_q13[0, _tone_class(tones)] >> 11, -511, 511)
        for each in (high - low, 4 * frame[0].astype(int) - tones)
    )
    cells, known = np.full(shape, -(10**7)), (low > BLANK) & (frame[3] > 0)
    cells[top:, left:][: len(tones), : len(tones.T)][known] = (signed * (spans < 64))[known]
    down, across = (it[: len(it) // 8 * 8].reshape(-1, 8, len(it.T)).sum(axis=1) for it in (cells, cells.T))
    return np.maximum(down, -4096), np.maximum(across.T, -4096)


def squared_means(kept, down, across):
    return np.minimum(abs(naive.zone_sums(np.where(kept == -4096, 0, kept), down, across)), 2047) ** 2 >> 8


def shades(tone, blocks, weights_q13):
    theirs, _, ranges = blocks.astype(int)
    difference, slack = 4 * tone.astype(int) - theirs, ranges >> 3
    excess = np.clip(difference - np.clip(difference, -slack, slack), -255, 255)
    return np.clip(excess * weights_q13[0, _tone_class(theirs)] >> 9, -2047, 2047)


def detail(picture):
    known = picture > BLANK
    total, count = (
        sliding_window_view(np.pad(cells, 4), (9, 9)).sum(axis=(2, 3)) for cells in (picture.astype(int) * known, known)
    )
    return np.where(known, np.clip(picture - (total + count // 2) // np.maximum(count, 1), -255, 255), BLANK)


def in_spreads(picture):
    details, i = detail(picture), np.arange(2048)
    classes, places = _tone_class(4 * (picture - details)), (i * 49471 % 65536, i * 37345 % 65536)
    sampled = tuple(place * side >> 16 for place, side in zip(places, picture.shape, strict=True))
    counted = details[sampled] > BLANK
    totals = np.bincount(classes[sampled], np.minimum(abs(details[sampled]), 4) * counted, 8).astype(int) + 16
    counts = np.bincount(classes[sampled], counted, 8).astype(int) + 4
    weights_q14 = ((counts << 14) // (totals + counts))[classes]
    return np.where(details > BLANK, np.clip(np.clip(details, -127, 127) * weights_q14 >> 8, -2047, 2047), 0)


def flat_maps(cells):
    """Of specks, and of lines down, across, steep and shallow."""

    def lines(cells):
        slits = cells[: len(cells) // 8 * 8].reshape(-1, 8, cells.shape[1]).sum(axis=1) >> 3
        sums = np.einsum("yxij,sij->syx", sliding_window_view(cells, (16, 15))[::8], SLANT_OPERATORS.astype(int))
        return slits, abs(sums).max(axis=0) >> 4

    (down, steep), (across, shallow) = lines(cells), lines(cells.T)
    means = [naive.zone_sums(each, 2, 2) for each in (cells, down, across.T)]
    return [each.astype(int) ** 2 >> 8 for each in (*means, steep, shallow.T)]


def slope_sums(first, change):
    a = first.astype(int)
    b = np.where(change > BLANK, np.clip(a + change, -255, 255), BLANK)
    both = np.pad(a + b, 1, constant_values=BLANK)
    before, after, above, below = both[1:-1, :-2], both[1:-1, 2:], both[:-2, 1:-1], both[2:, 1:-1]
    x, y, counted = after - before, below - above, np.min([a + b, before, after, above, below], axis=0) >= -510
    terms = np.array([x * x, x * y, y * y, x * (a - b), y * (a - b), a * b, a * a + b * b, counted]) * counted
    return np.add.reduceat(np.add.reduceat(terms, range(0, len(a), 4), axis=1), range(0, a.shape[1], 4), axis=2)


def block_evidence(sums, step):
    xx, xy, yy, x_error, y_error, product, energy, cells = sums.astype(float)
    misfit = 16 * (energy - 2 * product + 9 * cells + 1) + 0.1 * (xx + yy)
    fit = np.sum(2 * product + 9 * cells) / (np.sum(energy + 9 * cells) + 1)
    return np.array([xx, xy, yy, 4 * step * x_error, 4 * step * y_error]) / misfit, fit


def better_flow(evidence, basis, flow):
    """The overall fit, and then each node's own step."""
    stiffness, inertia = evidence[[[0, 1], [1, 2]]].astype(float), 0.01 * np.eye(2)[..., None]
    wishes = evidence[3:] + np.einsum("abn,bn->an", stiffness, flow)
    normal = np.einsum("abn,ni,nj->aibj", stiffness + inertia, basis, basis).reshape(6, 6)
    pulls = (wishes + 0.01 * flow.mean(axis=1, keepdims=True)) @ basis
    overall = np.linalg.solve(normal, pulls.ravel()).reshape(2, 3) @ basis.T
    rest = wishes - np.einsum("abn,bn->an", stiffness, overall)
    return overall + np.linalg.solve((stiffness + 2 * inertia).T, rest.T[..., None])[..., 0].T


def light(means, fitting, basis):
    """The gain, the change of hue, and the rests."""
    part = basis[fitting].astype(float)
    rests = means - means[:, fitting] @ part @ np.linalg.inv(part.T @ part + np.diag([0, 0.05, 0.05])) @ basis.T
    ours, theirs = np.mean(rests[::3, fitting] ** 2, axis=1) + 25
    gain = np.clip(np.sqrt(ours / theirs), 0.7, 1.4)
    return gain, abs(np.mean((means[1:3] - means[4:])[:, fitting], axis=1)).max(), rests[:3] - gain * rests[3:]
