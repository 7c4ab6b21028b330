"""The length of a design's repeat, from views of moving cloth."""

import itertools
from collections.abc import Sequence

import cv2
import numpy as np

from edge_inspect.detect.calibration.gathering import Gathered
from edge_inspect.detect.prints.view import CELL_PX
from edge_inspect.frames import Floats

MIN_REPEAT_PX = 64
BLURS = 1.5, 6  # in cells. What lies between them is neither stretch nor the lamp.
MIN_VIEWS = 3  # a shorter run may be one picture, or a background that stays put
TRIALS = 16
WANDER_SHARE = 0.1  # of the view
MIN_CORRELATION, AS_GOOD_SHARE = 0.5, 0.85
AGREEMENT = 0.05  # stretch changes a repeat by less than this share


def repeat_px(views: Sequence[Gathered]) -> float | None:
    """Pieces of the longest run are each looked for further on. Most must first return at the same distance."""
    run = max((list(group) for _, group in itertools.groupby(views, lambda view: view.position.run)), key=len)
    strip, view_rows, cell_px = _strip(run)
    if len(strip) < MIN_VIEWS * view_rows:
        return None
    rows, margin = view_rows // 2, int(WANDER_SHARE * strip.shape[1])
    lengths = []
    for top in np.linspace(0, len(strip) * 2 // 3 - rows // 2, TRIALS).astype(int).tolist():
        piece = strip[top : top + rows, margin : strip.shape[1] - margin]
        fits = cv2.matchTemplate(strip[top:], piece, cv2.TM_CCOEFF_NORMED).max(axis=1)
        fits[: max(MIN_REPEAT_PX // cell_px, int(np.argmax(fits < MIN_CORRELATION)))] = 0
        if fits.max() > MIN_CORRELATION:
            first = int(np.argmax(fits > AS_GOOD_SHARE * fits.max()))
            lengths.append(first + int(fits[first : first + MIN_REPEAT_PX // cell_px // 2 + 1].argmax()))
    agreeing = [length for length in lengths if abs(length / np.median(lengths) - 1) < AGREEMENT]
    return cell_px * float(np.mean(agreeing)) if len(agreeing) > max(TRIALS / 4, len(lengths) / 2) else None


def _strip(run: Sequence[Gathered]) -> tuple[Floats, int, int]:
    """The views' tones laid end to end, with the travel along y. Also a view's rows, and a cell's pixels."""
    places = np.array([(view.position.y, view.position.x) for view in run])
    axis, step = int(np.ptp(places, axis=0).argmax()), min(run[0].thumbnail.view.pyramid)
    tones = [np.moveaxis(view.thumbnail.view.tone_by(step), axis, 0) for view in run]
    rows, cols = tones[0].shape
    tops = np.rint((places[:, axis] - places[:, axis].min()) * run[0].thumbnail.view.shape[axis] / step).astype(int)
    strip = np.zeros((tops.max() + rows, cols), np.float32)
    for top, tone in zip(tops, tones, strict=True):
        strip[top : top + rows] = tone
    return np.subtract(*(cv2.GaussianBlur(strip, (0, 0), blur) for blur in BLURS)), rows, step * CELL_PX
