"""Fitting a view's light to a frame's, on the nodes of a flow. This comes before the comparison, and may use floats."""

import math

from edge_inspect.kernels.flow import solve
from edge_inspect.kernels.jit import LANES, entry, inlined
from edge_inspect.kernels.lanes import load, store
from edge_inspect.kernels.planes import BLANK, Cells
from edge_inspect.kernels.views import COLOURS, KNOWN

MIN_GAIN, MAX_GAIN = 0.7, 1.4
FLAT_VARIANCE = 25  # a tone that varies less than this says little of the gain
LEVEL_FIRST = 0.05  # a narrow overlap says little of the slope across it


@entry
def known_pairs(frame: Cells, warped_q2: Cells, pairs: Cells) -> None:
    """Fill int16 planes with the frame's colours (q2), the warped ones, and 1. All are 0 where either is unknown."""
    for y in range(frame.shape[1]):
        for x in range(0, frame.shape[2], LANES):
            known = (load(frame[KNOWN], y, x) > 254) & (load(warped_q2[0], y, x) > BLANK)
            store(pairs[2 * COLOURS], y, x, known & 1)
            for colour in range(COLOURS):
                store(pairs[colour], y, x, known & load(frame[colour], y, x) << 2)
                store(pairs[COLOURS + colour], y, x, known & load(warped_q2[colour], y, x))


@entry
def fit_gain(means: Cells, fitting: Cells, basis: Cells, rests: Cells, equations: Cells) -> tuple[float, float]:
    """From the frame's colours and the view's at the `fitting` nodes: the gain, and the change of hue.

    The lamp falls off alike in both, and the difference of two such bowls is a slope. `rests[colour, node]` gets what
    neither that nor the gain explains. `basis` has 1, x and y for each node, and `equations` is 3 by 9 zeros.
    """
    equations[1, 1] = equations[2, 2] = LEVEL_FIRST
    for n in range(len(basis)):
        for i in range(3 * fitting[n]):
            for j in range(3):
                equations[i, j] += basis[n, i] * basis[n, j]
            for layer in range(2 * COLOURS):
                equations[i, 3 + layer] += basis[n, i] * means[layer, n]
    count, sums = equations[0, 0], equations[0, 3:]
    hue_change = max(abs(sums[1] - sums[COLOURS + 1]), abs(sums[2] - sums[COLOURS + 2])) / count
    solve(equations)
    our_energy = their_energy = FLAT_VARIANCE * count
    for n in range(len(basis)):
        our_energy += fitting[n] * _less_slope(means, basis, equations, 0, n) ** 2
        their_energy += fitting[n] * _less_slope(means, basis, equations, COLOURS, n) ** 2
    gain = min(max(math.sqrt(our_energy / their_energy), MIN_GAIN), MAX_GAIN)
    for colour in range(COLOURS):
        for n in range(len(basis)):
            theirs = _less_slope(means, basis, equations, COLOURS + colour, n)
            rests[colour, n] = _less_slope(means, basis, equations, colour, n) - gain * theirs
    return gain, hue_change


@inlined
def _less_slope(means: Cells, basis: Cells, solved: Cells, layer: int, n: int) -> float:
    level, across, down = solved[0, 3 + layer], solved[1, 3 + layer], solved[2, 3 + layer]
    return float(means[layer, n] - level - across * basis[n, 1] - down * basis[n, 2])
