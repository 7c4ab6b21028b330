"""Refusing a sample with a fault that runs along the cloth, which the model would take for dust or for a stripe.

A stripe or a thread comes again further across the view. A faulty line is like nothing else in its frame.
"""

from collections.abc import Iterator, Sequence

import cv2
import numpy as np

from edge_inspect.detect.calibration.run import CalibrationRun, Floats, spread
from edge_inspect.detect.model import Model
from edge_inspect.detect.weave.tables import LogPlane
from edge_inspect.errors import InspectError
from edge_inspect.frames import Pixels
from edge_inspect.kernels.planes import BLANK, Cells

GLANCED_FRAMES, FRAMES = 4, 10
FAULTY_SHARE = 0.4  # of the frames. A line in fewer is left out like any other fault.
SEGMENTS, STRETCHES = 8, 4  # a line is followed through up to four stretches of 8 times 16 px
WINDOW_CELLS = 8
WEIGHTS = {1: 1, 4: 0.5}  # by the width of a cell, in slits of 2 px. Wide cells also see the shadows of folds.
DRIFT_CELLS = 5
FEWEST_WINDOWS = 24
FIRST_COMPARED, SUSPECTS = 200, 48  # only the windows least like a sample are compared with all
UNEVEN_SHARE = 0.6  # on even cloth, the 75th percentile is about this share of the 95th
LEAST_NOVELTY = WINDOW_CELLS  # one count in each cell
# Good cloth reaches about 2.5, and the faintest line that a model reports about 5. Uneven cloth reaches more, but not
# at one place.
LINE_RATIO, BOLD_RATIO = 4, 10
WANDER_SHARE = 0.08  # of the view


def check_no_running_line(draft: Model, frames: Sequence[Pixels]) -> None:
    glanced = _lines(draft, spread(frames, GLANCED_FRAMES))
    if all(ratio <= LINE_RATIO for found in glanced.values() for ratio, _ in found):
        return
    for axis, found in _lines(draft, spread(frames, FRAMES)).items():
        wander = WANDER_SHARE * (draft.width if axis == "x" else draft.height)
        lines = [place for ratio, place in found if ratio > LINE_RATIO]
        together = [[place for place in lines if abs(place - middle) <= wander] for middle in lines]
        places = max([*together, [place for ratio, place in found if ratio > BOLD_RATIO]], key=len)
        if len(places) >= FAULTY_SHARE * len(found):
            raise InspectError(
                f"the cloth is too faulty, or the camera is dirty: a line runs along the cloth near {axis} = "
                f"{sorted(places)[len(places) // 2]}, in {len(places) / len(found):.0%} of the frames. The model would "
                "never report it. Remove the cause and calibrate again. If the line belongs there, exclude it."
            )


def _lines(draft: Model, frames: Sequence[Pixels]) -> dict[str, list[tuple[float, int]]]:
    """For lines at some x, and at some y: how far each frame's strongest stands out, and where."""
    run = CalibrationRun(draft)
    # A check that passes through the view may show one of its stripes only once.
    planes = {"x": run.bank.levelled[LogPlane.WARP]} | (
        {} if draft.striped else {"y": run.bank.levelled[LogPlane.WEFT]}
    )
    for plane in planes.values():
        run.bank.blank_all_but_plain_cloth(plane)
    found: dict[str, list[tuple[float, int]]] = {axis: [] for axis in planes}
    for executable in run.run(frames):
        for axis, plane in planes.items():
            cells = executable.cells(plane)[0]
            slits = np.where(cells == BLANK, np.float32("nan"), cells)
            found[axis].append(max(_strongest(slits if axis == "x" else slits.T), default=(0, 0)))
    return found


def _strongest(slits: Floats) -> Iterator[tuple[float, int]]:
    """For each width of line. The slits lie along the first axis, with NaN off the cloth."""
    slits = slits[np.isfinite(slits).any(axis=1)]
    if len(slits) < 2:
        return
    slits[:, [0, -1]] = np.nan  # mirrored threads mark the outermost
    length = min(SEGMENTS, len(slits) // 2)  # a spot must not fill them all
    count = min(len(slits) // length, STRETCHES)
    first = (len(slits) - count * length) // 2
    for width, weight in WEIGHTS.items():
        columns = slits.shape[1] // width
        cells = slits[first : first + count * length, : columns * width].reshape(count, length, columns, width)
        novelties = np.array([_novelty(profile) for profile in cells.mean(axis=(1, 3))])
        if novelties.size:
            lasting = np.sort(cv2.dilate(novelties, np.ones((1, 2 * DRIFT_CELLS + 1))), axis=0)[(count - 1) // 2]
            places = np.flatnonzero(lasting == lasting.max())
            yield weight * float(lasting.max()), 2 * width * (int(np.median(places)) + WINDOW_CELLS // 2)


def _novelty(profile: Floats) -> Floats:
    """Each window's squared distance to the most alike one elsewhere, as a multiple of a high ordinary one."""
    novelty = np.zeros(max(len(profile) - WINDOW_CELLS + 1, 0), np.float32)
    if len(novelty) < FEWEST_WINDOWS:
        return novelty
    windows = np.lib.stride_tricks.sliding_window_view(profile, WINDOW_CELLS)
    places = np.flatnonzero(np.isfinite(windows).all(axis=1))
    if len(places) < FEWEST_WINDOWS:
        return novelty
    windows = windows[places] - windows[places].mean(axis=1, keepdims=True)

    def nearest(some: Cells, others: Cells) -> Floats:
        squares = (windows**2).sum(axis=1)
        distances = squares[some, None] + squares[others] - 2 * windows[some] @ windows[others].T
        distances[np.abs(places[some, None] - places[others]) < WINDOW_CELLS] = np.inf
        return np.asarray(distances.min(axis=1))

    every = np.arange(len(places))
    roughly = nearest(every, np.random.default_rng(0).permutation(every)[:FIRST_COMPARED])
    suspects = np.argsort(-roughly)[:SUSPECTS]
    apart = roughly[np.abs(places - places[suspects[0]]) > WINDOW_CELLS]
    ordinary = max(np.percentile(roughly, 75), UNEVEN_SHARE * np.percentile(apart, 95))
    novelty[places[suspects]] = nearest(suspects, every) / (ordinary + LEAST_NOVELTY)
    return novelty
