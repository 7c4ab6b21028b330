"""Whole responses of ±1/0 operators, and how they vary in a sliding window."""

from edge_inspect.kernels.jit import LANES, entry
from edge_inspect.kernels.lanes import load, repeated, store
from edge_inspect.kernels.operators import square_operators
from edge_inspect.kernels.planes import Cells

DEVIATION_SIDE = 5


@entry
def operator_responses(pictures: Cells, operators: Cells, responses: Cells) -> None:
    """Correlate each uint8 picture with each operator. Up to 128 pixels add up within int16.

    `responses` is by picture, operator, row and column. Its rows are whole vectors, and the pictures'
    are longer by the operator's reach.
    """
    for number in range(len(pictures)):
        picture = pictures[number]
        for channel in range(len(operators)):
            operator, target = operators[channel], responses[number, channel]
            for y in range(target.shape[0]):
                for x in range(0, target.shape[1], LANES):
                    total = repeated(0)
                    for down in range(operator.shape[0]):
                        for across in range(operator.shape[1]):
                            if operator[down, across] > 0:
                                total += load(picture, y + down, x + across)
                            elif operator[down, across] < 0:
                                total -= load(picture, y + down, x + across)
                    store(target, y, x, total)


@entry
def square_responses(pictures: Cells, channels: Cells, responses: Cells) -> None:
    """The same for the plain sum and SQUARE_OPERATORS, by butterflies. `channels` holds 16 vectors."""
    for number in range(len(pictures)):
        for y in range(responses.shape[2]):
            for x in range(0, responses.shape[3], LANES):
                square_operators(pictures[number], y, x, channels)
                for channel in range(16):
                    store(responses[number, channel], y, x, load(channels, channel, 0))


@entry
def sliding_variances(planes: Cells, columns: Cells, variances: Cells) -> None:
    """625 times the variance of each whole 5x5 window of int16 planes: exact, in int64.

    `columns` is int64, with two rows as long as a plane's.
    """
    sums, squares = columns[0], columns[1]
    for number in range(len(planes)):
        for y in range(variances.shape[1]):
            for x in range(planes.shape[2]):
                total = total_square = 0
                for down in range(DEVIATION_SIDE):
                    cell = int(planes[number, y + down, x])
                    total += cell
                    total_square += cell * cell
                sums[x], squares[x] = total, total_square
            for x in range(variances.shape[2]):
                total = total_square = 0
                for across in range(DEVIATION_SIDE):
                    total += sums[x + across]
                    total_square += squares[x + across]
                variances[number, y, x] = DEVIATION_SIDE**2 * total_square - total * total
