"""A slow, plain NumPy twin of each kernel. They compute in 64 bits, so an overflow in a kernel shows."""

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view

from edge_inspect.kernels.operators import LINE_GROUPS, LINE_OPERATORS, SQUARE_GROUPS, SQUARE_OPERATORS

BLANK = -32768


def clamp(cells):
    return np.clip(cells, -2047, 2047)


def saturate(cells):
    return np.clip(cells, -32768, 32767)


def blocks(cells, down, across):
    rows, cols = cells.shape[0] // down, cells.shape[1] // across
    return cells[: rows * down, : cols * across].astype(int).reshape(rows, down, cols, across).sum(axis=(1, 3))


def halve(source):
    shift = 1 if source.dtype == np.uint8 else 4
    padded, taps = np.pad(source.astype(int), 2, "reflect"), np.array([1, 4, 6, 4, 1])
    down = sliding_window_view(padded, 5, axis=0)[::2] @ taps + (1 << shift - 1) >> shift
    return sliding_window_view(down, 5, axis=1)[:, ::2] @ taps + 8 >> 4


def log2(value):
    exponent = np.frexp(value)[1] - 1
    fraction = (np.asarray(value, int) << 14 - exponent) - 16384
    bow, weight = 2 * fraction * (32767 - 2 * fraction) >> 16, 27584 - (2 * fraction * 20486 >> 16)
    return 512 * exponent + (fraction + (bow * weight >> 16) + 16 >> 5)


def log_tone(cells, floor):
    return log2(saturate(cells.astype(int) + floor)) - log2(floor) - 1792


def weave_contrasts(frame):
    half = halve(frame)
    tone, contrasts = log2(saturate(blocks(half[:-1, :-1], 4, 4) + 128)), []
    for cells, side, log_tone in (frame.astype(int), 8, tone - 512), (half, 4, tone):
        a, b, c, d = cells[:-1, :-1], cells[:-1, 1:], cells[1:, :-1], cells[1:, 1:]
        for response in a + b - c - d, a - b + c - d, a - b - c + d:
            contrasts.append((log2(saturate(blocks(abs(response), side, side) + 20)) - log_tone >> 1) + 768)
    return clamp(contrasts)


def hues(frame):
    blue, green, red = (log2(blocks(frame[..., i], 4, 4) + 64) for i in range(3))
    return clamp(np.array([blue - green, red - green]))


def zone_sums(cells, down, across):
    for axis, size in enumerate((min(down, cells.shape[0]), min(across, cells.shape[1]))):
        cells = saturate(sliding_window_view(cells.astype(int), size, axis).sum(axis=-1)) >> (size - 1).bit_length()
    return cells


def stand_out(cells, inner, outer):
    def mean(reach, values=cells):
        for _ in range(2):
            sums = sliding_window_view(mirror(values, reach), 2 * reach + 1, axis=0).sum(axis=-1)
            values = (sums * (65536 // (2 * reach + 1)) >> 16).T
        return values

    return clamp(mean(inner) - mean(outer))


def untilt(cells):
    cells, lights = cells.astype(int), []
    for axis, steps in enumerate((cells[4:] - cells[:-4], cells[:, 4:] - cells[:, :-4])):
        count, size = steps.shape[axis], cells.shape[axis]
        halves = (steps.take(places, axis) for places in (range(count // 2), range(count - count // 2, count)))
        first, second = (quantile(half, 128) if half.size else 0 for half in halves)
        offset, count = 2 * np.arange(size) - size + 1, max(count, 1)
        lights.append(clamp(((first + second) * offset * count + (second - first) * offset**2) // (16 * count)))
    return clamp(cells - lights[0][:, None] - lights[1])


def damp_border(cells, gains):
    cells = cells.astype(int)
    for view, side in zip((cells, cells[::-1], cells.T, cells.T[::-1]), gains, strict=True):
        view[:4] = view[:4] * side[: len(view), None] >> 8
    return cells


def mirror(cells, reach):
    index = abs(np.arange(-reach, len(cells) + reach))
    return cells[np.maximum(np.minimum(index, 2 * (len(cells) - 1) - index), 0)].astype(int)


def destripe(cells):
    for _ in range(2):
        sums = sliding_window_view(mirror(cells, 16), 16, axis=0).sum(axis=-1)
        cells = clamp(cells - ((sums[: len(cells)] >> 1) + (sums[17:] >> 1) + 8 >> 4)).T
    return cells


def follow_skew(source, destriped):
    """Down the columns."""
    source, result = source.astype(int), destriped.astype(int)
    mirrored = np.arange(16, 0, -1)[:, None]
    for cells, target in ((source, result), (source[::-1], result[::-1])) if len(source) >= 24 else ():
        drift = cells[12:24].sum(axis=0) - cells[:12].sum(axis=0)
        target[:16] = clamp(target[:16] + drift * mirrored * (mirrored + 1) // (32 * 144))
    return result


def slants(cells, gains):
    """Near the y axis."""
    windows = sliding_window_view(cells.astype(int), (16, 15))[::8]
    along, sums = np.arange(16), []
    for slope in np.arange(-7, 8, 2) / 8:
        sums.append(windows[..., along, np.floor(7.5 + slope * (along - 7.5)).astype(int)].sum(axis=-1))
    return (abs(np.array(sums)) * np.reshape(gains, (8, 1, 1)) >> 16).max(axis=0)


def _thirds(cells):
    width = cells.shape[1]
    return [cells[:, i * (width - max(width // 3, 1)) // 2 + np.arange(32) * (width // 3) // 32] for i in range(3)]


def row_roughness(cells):
    steps = 16 * abs(np.diff(cells.astype(int)))
    return saturate(np.sort([third.sum(axis=1) // 32 for third in _thirds(steps)], axis=0)[1])


def row_distances(cells, patchy):
    means = []
    for third in _thirds(cells.astype(int)):
        seen = third != BLANK
        means.append(np.where(seen.any(axis=1), (third * seen).sum(axis=1) // np.maximum(seen.sum(axis=1), 1), BLANK))
    left, middle, right = np.where(np.equal(means, BLANK), means[1], means)
    return np.sort([left, middle, right], axis=0)[1] if patchy else np.minimum(left, right)


def _high_level(levels, table):
    usual, high, _ = table
    return high * min(max(quantile(levels[:, None], 128), usual // 2), 2 * usual) // usual


def _kept(levels, limit, table):
    return np.maximum(32767 * limit // np.maximum(levels, 1), 32767 * table[1] // table[2])


def calm_rows(cells, table):
    levels = row_roughness(cells)
    limit = _high_level(levels, table)
    raised, kept = levels[:, None] > limit, _kept(levels[:, None], limit, table)
    means = sliding_window_view(mirror(cells.T, 2), 5, axis=0).sum(axis=-1).T * 13107 >> 16
    return np.where(raised, cells + (2 * (means - cells) * (32767 - kept) >> 16), cells)


def damp_rows(cells, table, patchy, band):
    levels = row_distances(cells, patchy)
    limit, around = _high_level(levels, table), np.pad(levels, band)
    levels = np.minimum(levels, np.maximum(around[: len(levels)], around[2 * band :]))[:, None]
    damped = np.maximum(2 * (cells * _kept(levels, limit, table) >> 16), cells.astype(int) - min(2 * table[2], 32767))
    return np.where(levels > limit, np.minimum(cells, np.maximum(damped, limit)), cells)


def pitch(frame, rectangles):
    i = np.arange(192 if frame.shape[1] >= 100 else 0)
    places = zip(i * 49471 % 65536 * len(frame) >> 16, i * 37345 % 65536 * (frame.shape[1] - 100) >> 16, strict=True)
    places = [(y, x) for y, x in places if not any(a < x + 100 and x < c and b <= y < d for a, b, c, d in rectangles)]
    result = []
    for halvings, cells in enumerate([frame.astype(int), halve(frame)]):
        stretches = [cells[y >> halvings, x >> halvings :][:50] for y, x in places]
        slopes = np.sign(np.diff(np.reshape(stretches, (-1, 50)))).astype(int)
        sums = [(slopes[:, :32] * slopes[:, step : step + 32]).sum() for step in range(2, 18)]
        result += [256 * total // max(32 * len(places), 1) for total in sums]
    return np.array(result)


def mismatch(pitch, means):
    return (256 * ((pitch - means) ** 2).sum(axis=1) // ((pitch**2 + means**2).sum(axis=1) + 6553)).min()


def distances(layers, down, across, whitening):
    if down * across == 1:
        components, groups = np.moveaxis(layers.astype(int), 0, -1), (len(layers),)
    else:
        operators, groups = (SQUARE_OPERATORS, SQUARE_GROUPS) if down == across else (LINE_OPERATORS, LINE_GROUPS)
        windows = sliding_window_view(layers[0].astype(int), (down, across))
        components = np.einsum("yxij,cij->yxc", windows, operators.reshape(-1, down, across))
    count, whitening = sum(groups), whitening.astype(int)
    scaled = np.clip(components, -whitening[0], whitening[0]) * whitening[1]
    group_of = np.repeat(np.arange(len(groups)), groups)
    axes = np.zeros_like(scaled)
    for i, j in zip(*np.tril_indices(count), strict=True):
        if group_of[i] == group_of[j]:
            axes[..., i] = saturate(axes[..., i] + (scaled[..., j] * whitening[2 + i, j] >> 16))
    differences = saturate(16 * clamp(axes)[..., None, :] - whitening[2 + count :])
    return saturate((differences**2 >> 16).sum(axis=-1)).min(axis=-1)


def quantile(cells, share_q8):
    i = np.arange(512)
    sample = cells[i * 49471 % 65536 * cells.shape[0] >> 16, i * 37345 % 65536 * cells.shape[1] >> 16]
    sample = np.sort(sample[sample != BLANK])
    return int(sample[len(sample) * share_q8 >> 8]) if len(sample) else BLANK


def centre(cells, usual, widest):
    low, median, high = (quantile(cells, share) for share in (32, 128, 224))
    level = median if high - low <= widest else min(max(usual, low), high)
    return clamp(cells.astype(int) - level), level


def blank(cells, plane, rectangles):
    y, x = np.indices(cells.shape)
    left, top = plane.left + x * plane.step_x, plane.top + y * plane.step_y
    for x0, y0, x1, y1 in rectangles.tolist():
        cells = np.where((left < x1) & (left + plane.width > x0) & (top < y1) & (top + plane.height > y0), BLANK, cells)
    return cells


def continue_stripes(cells, plane, rectangles):
    for rectangle in rectangles:
        covered = blank(cells, plane, rectangle[None]) == BLANK
        if covered.any():
            y, x = (places.min() - 1 if places.min() else places.max() + 1 for places in np.nonzero(covered))
            padded = np.pad(cells.astype(int), (0, 1))
            cells = np.where(covered, clamp(padded[y, :-1] + padded[:-1, x, None] - padded[y, x]), cells)
    return cells


def add_tone_distance(distances, tone, gain):
    rows, cols = tone.shape
    differences = tone.astype(int) - quantile(tone[rows // 3 : rows - rows // 3, cols // 3 : cols - cols // 3], 128)
    return saturate(distances + ((np.minimum(abs(differences), 32767 // gain) * gain) ** 2 >> 16))


def find_edge(cells, side, usual, deepest_px, selvedge_px):
    rows, cols = cells.shape
    limit = 4 * max(quantile(cells[rows // 3 : rows - rows // 3, cols // 3 : cols - cols // 3], 128), usual)
    inward = (cells, cells[::-1], cells.T, cells.T[::-1])[side]
    breadth, length = inward.shape
    depths = []
    for half in inward[: deepest_px // 8, : length // 2], inward[: deepest_px // 8, length // 2 :]:
        voters = half[:, np.arange(1, 24, 2) * half.shape[1] // 24]
        depths.append(np.argmax([0, *np.cumsum(np.where(voters > limit, 1, -1).sum(axis=1))]))
    line = [(depths[0] * (3 - corner) + depths[1] * (corner - 1)) * 4 + selvedge_px for corner in range(5)]
    ends = [*(stair * length * 2 for stair in range(4)), 32767]
    rectangles = []
    for stair in range(4):
        inner = max(line[stair : stair + 2])
        near, far = (breadth * 8 - inner, 32767) if side % 2 else (-32767, inner)
        rectangles.append(
            [ends[stair], near, ends[stair + 1], far] if side < 2 else [near, ends[stair], far, ends[stair + 1]]
        )
    return np.array(rectangles)


def pixel(plane, y, x):
    return plane.left + x * plane.step_x + plane.width // 2, plane.top + y * plane.step_y + plane.height // 2


def read_channel(cells, plane, floor, span_q6, most_dulling=4):
    peak, median = int(cells.max()), quantile(cells, 128)
    base = min(max(median, floor), most_dulling * floor, 32766)
    limit = min(base + max(base * span_q6 // 64, 1), 32767)
    place = pixel(plane, *np.unravel_index(cells.argmax(), cells.shape))
    score, roughness = max(peak - base, 0) * 1000 // (limit - base), max(quantile(cells, 32), 0) * 16 // floor
    return saturate([score, *place, plane.width, plane.height, peak, median, base, limit, roughness])


def locate(finest, plane, readings):
    score, x, y, width, height = readings[readings[:, 0].argmax(), :5].tolist()
    width, height = min(width, 96), min(height, 96)
    base, limit = readings[0, 7:9].tolist()
    xs, ys = pixel(plane, *np.indices(finest.shape))
    inside = (x - width // 2 < xs + plane.step_x) & (xs <= x + width // 2)
    inside &= (y - height // 2 < ys + plane.step_y) & (ys <= y + height // 2)
    window = np.where(inside, finest.astype(int), -(10**6))
    if window.max() - base > (limit - base) * 192 // 256:
        x, y = xs.flat[window.argmax()], ys.flat[window.argmax()]
    return score, x, y


def blindness(statistics, statistics_means, readings):
    """0 for seeing, then dark, glare, out of focus, no cloth and another cloth."""
    change = statistics - statistics_means
    weave = change[:, 1:7].reshape(-1, 2, 3)
    distance = (((weave**2).sum(axis=2) + weave.sum(axis=2) ** 2) // 4).sum(axis=1) + 4 * (change[:, 7:] ** 2).sum(
        axis=1
    )
    fine_roughness, coarse_roughness = readings[:2, 9]
    conditions = [
        (change[:, 0].max() < -683, 1),
        (change[:, 0].min() > 576, 2),
        (distance.min() <= 480**2 and fine_roughness <= (16 if coarse_roughness > 128 else 64), 0),
        (statistics[0] >= 1741, 2),
        (weave[distance.argmin(), 0].sum() > -258 or coarse_roughness > 16 or fine_roughness > 5, 5),
        (coarse_roughness >= 2, 3),
        (statistics[4] < -576, 4),
    ]
    return next((reason for holds, reason in conditions if holds), 5)
