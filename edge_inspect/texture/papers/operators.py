"""Manian's logical operators: all 81 of order 2, their families, and their Kronecker powers.

The families and the six chosen operators are a reconstruction from the paper's text.
"""

import functools
import itertools
from collections.abc import Mapping

import numpy as np

from edge_inspect.kernels.jit import LANES
from edge_inspect.kernels.operators import SQUARE_OPERATORS
from edge_inspect.kernels.responses import DEVIATION_SIDE, operator_responses, sliding_variances, square_responses
from edge_inspect.texture.tiles import Array, Tiles

COLUMNS = np.array(list(itertools.product((1, 0, -1), repeat=2)))  # row-wise joins of two blocks
ALL_OPERATORS = np.array([np.column_stack(pair) for pair in itertools.product(COLUMNS, repeat=2)])

HADAMARD, ADDING, ARITHMETIC = np.array([[[1, 1], [1, -1]], [[1, 0], [1, 1]], [[1, 0], [-1, 1]]])
EQUIVALENCE, CONJUNCTION, DISJUNCTION = np.array([[[1, 0], [0, 1]], [[0, 0], [0, 1]], [[0, 1], [1, 1]]])
HADAMARD_4X4 = np.array([np.ones((4, 4), int), *SQUARE_OPERATORS])


def negation(truth_table: Array) -> Array:
    return 1 - truth_table


def _made_of(*cells: int) -> list[Array]:
    return [operator for operator in ALL_OPERATORS if sorted(operator.flat) == sorted(cells)]


# An operator and its negative have the same deviation, so only one of them is listed.
FAMILIES = {
    "H": _made_of(1, 1, 1, -1),
    "AD": _made_of(1, 1, 1, 0) + _made_of(1, 1, 1, 1),
    "AR": _made_of(1, 1, -1, 0),
    "EQ": [EQUIVALENCE, negation(EQUIVALENCE), EQUIVALENCE - negation(EQUIVALENCE)],
    "CN": [CONJUNCTION, negation(CONJUNCTION)],
    "DN": [DISJUNCTION, negation(DISJUNCTION)],
}
NAMED = {f"{name}{i}": operator for name, family in FAMILIES.items() for i, operator in enumerate(family, 1)}
CHOSEN = "H2", "AD5", "AR2", "EQ3", "CN1", "DN1"  # `texture tables` repeats the test that chose them


def kronecker_power(operator: Array, order: int) -> Array:
    """The operator of order 2, 4 or 8 (equation 1)."""
    if order not in (2, 4, 8):
        raise ValueError(f"an operator's order must be 2, 4 or 8, not {order}.")
    return np.asarray(functools.reduce(np.kron, [operator] * (order.bit_length() - 1)))


def responses(pictures: Tiles, operators: Array) -> Array:
    """Correlation with ±1/0 operators where they fit: int16 by picture, operator, row and column."""
    if operators[0].size > 128 or not np.isin(operators, (-1, 0, 1)).all():
        raise ValueError("a logical operator has at most 128 cells, each -1, 0 or 1.")
    rows, cols = np.subtract(pictures.shape[1:], operators.shape[1:]) + 1
    padded = np.ascontiguousarray(np.pad(pictures, ((0, 0), (0, 0), (0, -cols % LANES))))
    result = np.empty((len(pictures), len(operators), rows, cols + -cols % LANES), np.int16)
    if np.array_equal(operators, HADAMARD_4X4):
        square_responses(padded, np.empty((16, LANES), np.int16), result)
    else:
        operator_responses(padded, np.array(operators, np.int8, order="C"), result)
    return result[..., :cols]


def deviations(pictures: Tiles, operators: Array) -> Array:
    """Convolution, then the 5x5 sliding deviation (equations 8 and 9), with zeros around the picture.

    By picture, operator, row and column: 25 times the standard deviation, rounded down.
    """
    reach = operators.shape[1] + DEVIATION_SIDE - 2
    border = reach - reach // 2, reach // 2
    convolved = responses(np.pad(pictures, ((0, 0), border, border)), operators[:, ::-1, ::-1])
    planes = np.ascontiguousarray(convolved).reshape(-1, *convolved.shape[2:])
    variances = np.empty((len(planes), *pictures.shape[1:]), np.int64)
    sliding_variances(planes, np.empty((2, planes.shape[2]), np.int64), variances)
    return np.asarray(np.sqrt(variances).astype(np.int32).reshape(*convolved.shape[:2], *pictures.shape[1:]))


def separabilities(first: Tiles, second: Tiles, operators: Array) -> Array:
    """For each operator, the gap between two groups' mean deviations (equation 11), with the larger as 1."""
    norms = np.array([deviations(tiles, operators).mean(axis=(0, 2, 3)) for tiles in (first, second)])
    return np.asarray(np.ptp(norms, axis=0) / norms.max(axis=0))


def choose(contrasts: Mapping[str, tuple[Tiles, Tiles]]) -> dict[str, float]:
    """From each family, the operator that best separates that family's two groups of tiles, and how well."""
    chosen: dict[str, float] = {}
    for family, groups in contrasts.items():
        gaps = separabilities(*groups, np.array(FAMILIES[family]))
        for taken in chosen:  # families overlap, and an operator that is only shifted adds nothing
            gaps[[_cropped(operator) == _cropped(NAMED[taken]) for operator in FAMILIES[family]]] = -1
        chosen[f"{family}{gaps.argmax() + 1}"] = float(gaps.max())
    return chosen


def _cropped(operator: Array) -> object:
    return operator[operator.any(axis=1)][:, operator.any(axis=0)].tolist()
