"""Logarithms, which turn a change of light into an offset that zero-sum operators ignore."""

from edge_inspect.kernels.jit import LANES, inlined, kernel
from edge_inspect.kernels.lanes import Lanes, add_saturating, load, multiply_high, repeated, store, where
from edge_inspect.kernels.planes import Cells

OCTAVE = 512
BLACK = -7 * OCTAVE // 2


@inlined
def _normalise(value: Lanes, exponent: Lanes, bits: int) -> tuple[Lanes, Lanes]:
    small = value < (1 << 15 - bits)
    return where(small, value << bits, value), where(small, exponent - bits * OCTAVE, exponent)


@inlined
def log2(value: Lanes) -> Lanes:
    """OCTAVE * log2(value) for 1 to 32767, to within one count."""
    value, exponent = _normalise(value, repeated(14 * OCTAVE), 8)
    value, exponent = _normalise(value, exponent, 4)
    value, exponent = _normalise(value, exponent, 2)
    small = value < 1 << 14
    value, exponent = value + (small & value), exponent - (small & OCTAVE)  # a shift by 1 compiles badly
    # log2(1 + f) is close to f + f (1 - f) (0.421 - 0.156 f).
    fraction_q14 = value - 16384
    bow_q14 = multiply_high(fraction_q14 << 1, 32767 - (fraction_q14 << 1))
    weight_q16 = 27584 - multiply_high(fraction_q14 << 1, 20486)
    return exponent + (fraction_q14 + multiply_high(bow_q14, weight_q16) + 16 >> 5)


@kernel
def log_tone(plane: Cells, floor: int, rows: range) -> None:
    """Replace each cell with log2(1 + cell / floor), from BLACK upwards.

    The floor quietens the noise of dark pixels. At 1/128 of white, the result spans ±3.5 octaves.
    """
    offset = BLACK - log2(repeated(floor))
    for y in rows:
        for x in range(0, plane.shape[1], LANES):
            store(plane, y, x, log2(add_saturating(load(plane, y, x), floor)) + offset)
