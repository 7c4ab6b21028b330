"""From distances at each cell to a label at each pixel."""

import cv2
import numpy as np

from edge_inspect.errors import InspectError
from edge_inspect.frames import Pixels
from edge_inspect.texture.method import FULL_VOTE, Method, votes_against
from edge_inspect.texture.tiles import Array

MAX_WINDOW_PX = 256
_ROUNDS = 3
_VOTES_PER_DISSENT = 8
_BAND_CELLS = 1 << 17  # bounds the memory that features take


def segment(method: Method, picture: Pixels, window_px: int) -> Pixels:
    """Each cell takes the class with the fewest votes against it in a sliding window."""
    if not 1 <= window_px <= MAX_WINDOW_PX:
        raise InspectError(f"the window must be from 1 to {MAX_WINDOW_PX} px, not {window_px}.")
    side = window_px // method.cell_px | 1
    votes = _votes(method, picture)
    alone = votes.argmin(axis=0)
    for against in votes:
        against[:] = _pooled(against, side)
    labels = votes.argmin(axis=0)
    # The more cells were outvoted, as after hard compression, the more say the wider neighbourhood gets.
    # On a clear picture it gets little, and small regions keep their class.
    say = np.uint8(FULL_VOTE * min(_VOTES_PER_DISSENT * np.mean(labels != alone), 1))
    for _ in range(_ROUNDS if say else 0):
        others = (_pooled((labels != label) * say, 4 * side + 1) for label in range(len(votes)))
        labels = np.argmin(list(map(np.add, votes, others)), axis=0)
    height, width = picture.shape
    pixels = labels.astype(np.uint8).repeat(method.cell_px, 0).repeat(method.cell_px, 1)
    return np.ascontiguousarray(pixels[:height, :width])


def _pooled(cells: Array, side: int) -> Array:
    """Running means, whose time does not depend on the side. Two in a row weigh near cells most, and keep corners."""
    return np.asarray(cv2.blur(cv2.blur(cells, (side, side)), (side, side)))


def _votes(method: Method, picture: Pixels) -> Array:
    """By class, row and column. Bands overlap by the method's reach, so they leave no seam."""
    cell, reach = method.cell_px, method.reach_px
    band_px = max(_BAND_CELLS * cell // picture.shape[1] * cell, 4 * reach)
    bands = []
    for top in range(0, len(picture), band_px):
        above = min(top, reach)
        distances = method.cell_distances(picture[top - above : top + band_px + reach])
        bands.append(votes_against(distances[above // cell :][: band_px // cell]).transpose(2, 0, 1))
    return np.concatenate(bands, axis=1)
