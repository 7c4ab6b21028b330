"""Squared Euclidean distance to the nearest class mean, in components that calibration has whitened.

A whitening is a table with a column per component, and these rows:

- LIMIT and GAIN: a component is held within ±limit, then multiplied by gain. Their product fits int16.
- WEIGHTS onwards, one row per column: axis i is the sum of `component[j] * weights[i, j] >> 16` over
  the components of its group up to i, held within ±CELL_MAX and multiplied by 16.
- Then one row per class mean, on those axes.

The distance adds `difference² >> 16` over the axes. Sums and differences saturate.
"""

from edge_inspect.kernels.jit import LANES, inlined, kernel, unrolled
from edge_inspect.kernels.lanes import (
    Lanes,
    add_saturating,
    constant,
    load,
    multiply_high,
    prefetch,
    registers,
    repeated,
    store,
    subtract_saturating,
    view,
)
from edge_inspect.kernels.operators import line_operators, square_operators
from edge_inspect.kernels.planes import CELL_MAX, Cells, clamp

LIMIT, GAIN, WEIGHTS = 0, 1, 2
AXIS_GAIN = 16
MAX_COMPONENTS = 16


@unrolled
def _whiten(components: Cells, whitening: Cells, first: int, count: int) -> None:
    for i in range(first, first + count):
        store(
            components,
            i,
            0,
            clamp(load(components, i, 0), constant(whitening, LIMIT, i)) * constant(whitening, GAIN, i),
        )
    for back in range(count):  # last first, so that each axis can replace its component
        i = first + count - 1 - back
        axis = repeated(0)
        for j in range(first, i + 1):
            axis = add_saturating(axis, multiply_high(load(components, j, 0), constant(whitening, WEIGHTS + i, j)))
        store(components, i, 0, clamp(axis, CELL_MAX) * AXIS_GAIN)


@unrolled
def _distance(axes: Cells, whitening: Cells, count: int, mean: int) -> Lanes:
    distance = repeated(0)
    for i in range(count):
        difference = subtract_saturating(load(axes, i, 0), constant(whitening, mean, i))
        distance = add_saturating(distance, multiply_high(difference, difference))
    return distance


@unrolled
def _nearest(axes: Cells, whitening: Cells, count: int) -> Lanes:
    nearest = _distance(axes, whitening, count, WEIGHTS + count)  # apart, since plain cloth has no other
    for mean in range(WEIGHTS + count + 1, whitening.shape[0]):
        nearest = min(nearest, _distance(axes, whitening, count, mean))
    return nearest


@inlined
def _vectors(first: int) -> tuple[int, int, int, int]:
    """The extent of rows that hold one vector each."""
    return first * LANES, MAX_COMPONENTS - first, LANES, LANES


@kernel
def square_distances(source: Cells, target: Cells, whitening: Cells, rows: range) -> None:
    """Over the 15 zero-sum 4x4 operators."""
    memory = registers()
    operators, components = view(memory, _vectors(0)), view(memory, _vectors(1))
    for y in rows:
        for x in range(0, target.shape[1], LANES):
            square_operators(source, y, x, operators)
            _whiten(components, whitening, 0, 3)
            _whiten(components, whitening, 3, 4)
            _whiten(components, whitening, 7, 4)
            _whiten(components, whitening, 11, 4)
            store(target, y, x, _nearest(components, whitening, 15))


@kernel
def line_distances(source: Cells, target: Cells, whitening: Cells, rows: range) -> None:
    """Over the 7 zero-sum 8-point operators, in the direction in which `target` is smaller."""
    memory = registers()
    operators, components = view(memory, _vectors(0)), view(memory, _vectors(1))
    down = 1 if target.shape[0] < source.shape[0] else 0
    for y in rows:
        for x in range(0, target.shape[1], LANES):
            line_operators(source, y, x, down, operators)
            _whiten(components, whitening, 0, 3)
            _whiten(components, whitening, 3, 4)
            store(target, y, x, _nearest(components, whitening, 7))


@unrolled
def _stack_distances(sources: Cells, target: Cells, whitening: Cells, count: int, rows: range) -> None:
    components = view(registers(), _vectors(0))
    for y in rows:
        for x in range(0, target.shape[1], LANES):
            prefetch(target, y + 4, x)
            for i in range(count):
                store(components, i, 0, load(sources, i * target.shape[0] + y, x))
            _whiten(components, whitening, 0, count)
            store(target, y, x, _nearest(components, whitening, count))


@kernel
def stack_distances(sources: Cells, target: Cells, whitening: Cells, rows: range) -> None:
    """Over planes that lie one below the other in `sources`: each is a component, all one group."""
    if whitening.shape[1] == 2:  # the commonest count, on the largest planes
        _stack_distances(sources, target, whitening, 2, rows)
    else:
        _stack_distances(sources, target, whitening, whitening.shape[1], rows)
