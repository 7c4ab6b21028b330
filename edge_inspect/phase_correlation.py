"""Finding the shift between two pictures of cloth.

A weave repeats, so plain correlation fits at every thread. Phase correlation gives each frequency one vote:
the weave gets a few, and the yarn's unevenness, which never repeats, gets the rest.
"""

import cv2
import numpy as np

from edge_inspect.frames import Floats

MIN_MAGNITUDE = 1e-3  # a frequency that holds only rounding errors gets no vote


def phases(cells: Floats) -> Floats:
    """The spectrum with every frequency made equal, in OpenCV's packed form."""
    spectrum = cv2.dft(cells)
    magnitudes = cv2.sqrt(cv2.mulSpectrums(spectrum, spectrum, 0, conjB=True))
    return np.asarray(cv2.divSpectrums(spectrum, magnitudes + np.float32(MIN_MAGNITUDE), 0), np.float32)


def correlation(earlier: Floats, later: Floats) -> Floats:
    """From two pictures' phases: their fit, up to 1, at each shift towards x and y = 0. Shifts wrap round."""
    product = cv2.mulSpectrums(earlier, later, 0, conjB=True)
    return np.asarray(cv2.idft(product, flags=cv2.DFT_REAL_OUTPUT | cv2.DFT_SCALE), np.float32)


def fit_in_place(earlier: Floats, later: Floats) -> float:
    """The correlation at no shift alone, which is much quicker. The packed form holds half of the frequencies."""
    return 2 * float(np.vdot(earlier, later)) / earlier.size
