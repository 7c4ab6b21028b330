"""The ±1 Hadamard operators, as butterflies of additions.

Each function writes one vector per operator into the rows of `components`. Operators that are even
or odd in the same directions stand together, since only those are correlated on cloth.
"""

import numpy as np

from edge_inspect.kernels.jit import inlined
from edge_inspect.kernels.lanes import Lanes, load, store
from edge_inspect.kernels.planes import Cells

Four = tuple[Lanes, Lanes, Lanes, Lanes]

# The same operators written out, one per component, for calibration.
_EVEN, _ODD = np.array([[1, 1, 1, 1], [1, -1, -1, 1]]), np.array([[1, 1, -1, -1], [1, -1, 1, -1]])
_HADAMARD = np.vstack([_EVEN, _ODD])
SQUARE_OPERATORS = np.array(
    [np.outer(y, x) for xs in (_EVEN, _ODD) for ys in (_EVEN, _ODD) for x in xs for y in ys][1:]
)
LINE_OPERATORS = np.array([[*half, *sign * half[::-1]] for sign in (1, -1) for half in _HADAMARD][1:])
SQUARE_GROUPS = (3, 4, 4, 4)
LINE_GROUPS = (3, 4)


@inlined
def hadamard(a: Lanes, b: Lanes, c: Lanes, d: Lanes) -> Four:
    """The even operators ++++ and +--+, then the odd ones ++-- and +-+-."""
    outer, inner, outer_step, inner_step = a + d, b + c, a - d, b - c
    return outer + inner, outer - inner, outer_step + inner_step, outer_step - inner_step


@inlined
def hadamard_across(plane: Cells, y: int, x: int) -> Four:
    return hadamard(load(plane, y, x), load(plane, y, x + 1), load(plane, y, x + 2), load(plane, y, x + 3))


@inlined
def _store_four(components: Cells, first: int, second: int, four: Four) -> None:
    store(components, first, 0, four[0])
    store(components, first + 1, 0, four[1])
    store(components, second, 0, four[2])
    store(components, second + 1, 0, four[3])


@inlined
def square_operators(plane: Cells, y: int, x: int, components: Cells) -> None:
    """The 4x4 operators: row 0 gets the plain sum, rows 1 to 15 the zero-sum ones.

    Sixteen cells within ±CELL_MAX cannot overflow.
    """
    a, b = hadamard_across(plane, y, x), hadamard_across(plane, y + 1, x)
    c, d = hadamard_across(plane, y + 2, x), hadamard_across(plane, y + 3, x)
    _store_four(components, 0, 4, hadamard(a[0], b[0], c[0], d[0]))
    _store_four(components, 2, 6, hadamard(a[1], b[1], c[1], d[1]))
    _store_four(components, 8, 12, hadamard(a[2], b[2], c[2], d[2]))
    _store_four(components, 10, 14, hadamard(a[3], b[3], c[3], d[3]))


@inlined
def line_operators(plane: Cells, y: int, x: int, down: int, components: Cells) -> None:
    """The 8-point operators, down (1) or across (0): row 0 gets the plain sum, rows 1 to 7 the rest."""
    across = 1 - down
    for i in range(4):
        near = load(plane, y + i * down, x + i * across)
        far = load(plane, y + (7 - i) * down, x + (7 - i) * across)
        store(components, i, 0, near + far)
        store(components, 4 + i, 0, near - far)
    for i in range(0, 8, 4):
        a, b, c, d = (
            load(components, i, 0),
            load(components, i + 1, 0),
            load(components, i + 2, 0),
            load(components, i + 3, 0),
        )
        _store_four(components, i, i + 2, hadamard(a, b, c, d))
