"""From distances at each cell to a label at each pixel."""

import cv2
import numpy as np

from edge_inspect.errors import InspectError
from edge_inspect.frames import Pixels
from edge_inspect.texture.method import Method, votes_against
from edge_inspect.texture.tiles import Array

MAX_WINDOW_PX = 256
_BAND_CELLS = 1 << 17  # bounds the memory that features take


def segment(method: Method, picture: Pixels, window_px: int) -> Pixels:
    """Each cell takes the class with the fewest votes against it in a sliding window."""
    if not 1 <= window_px <= MAX_WINDOW_PX:
        raise InspectError(f"the window must be from 1 to {MAX_WINDOW_PX} px, not {window_px}.")
    votes = _votes(method, picture)
    side = window_px // method.cell_px | 1
    labels, fewest = np.zeros(votes.shape[1:], np.uint8), np.full(votes.shape[1:], np.iinfo(np.int32).max)
    for label, against in enumerate(votes):
        # Summing twice weighs near cells most, which keeps corners. The shift keeps the second sum in int32.
        pooled = _window_sums(_window_sums(against, side) >> side.bit_length() - 1, side)
        labels[pooled < fewest] = label
        np.minimum(fewest, pooled, out=fewest)
    height, width = picture.shape
    return np.ascontiguousarray(labels.repeat(method.cell_px, 0).repeat(method.cell_px, 1)[:height, :width])


def _window_sums(cells: Array, side: int) -> Array:
    """Running sums, whose time does not depend on the side."""
    return np.asarray(cv2.boxFilter(cells, cv2.CV_32S, (side, side), normalize=False))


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
