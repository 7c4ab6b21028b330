"""Refusing a sample with a fault that runs along the cloth, which the model would take for dust or for a stripe.

A stripe or a thread comes again further across the view. A faulty line is like nothing else in its frame.
"""

from collections.abc import Sequence
from typing import NamedTuple

import cv2
import numpy as np

from edge_inspect.detect.calibration.run import CalibrationRun, spread
from edge_inspect.detect.model import Model
from edge_inspect.detect.weave.tables import LogPlane
from edge_inspect.errors import InspectError
from edge_inspect.frames import Floats, Pixels
from edge_inspect.kernels.planes import BLANK, Cells, Plane

GLANCED_FRAMES, FRAMES = 5, 12
FAULTY_SHARE = 0.3  # of the frames. A line in fewer is left out like any other fault.
SEGMENTS, STRETCHES = 8, 4  # a line is followed through up to four stretches of 8 cells
WINDOW_CELLS = 8
WIDE_WEIGHT = 0.5  # cells of 8 px also see the shadows of folds
DRIFT_CELLS = 5
MIN_WINDOWS = 24
FIRST_COMPARED, SUSPECTS = 200, 48  # only the windows least like a sample are compared with all
UNEVEN_SHARE = 0.6  # on even cloth, the 75th percentile is about this share of the 95th
MIN_NOVELTY = WINDOW_CELLS  # one count in each cell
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


class _View(NamedTuple):
    """A way to look for lines."""

    axis: str
    plane: Plane
    width: int = 1
    """How many of the plane's cells make one."""
    weight: float = 1


def _lines(draft: Model, frames: Sequence[Pixels]) -> dict[str, list[tuple[float, int]]]:
    """For lines at some x, and at some y: how far each frame's strongest stands out, and where."""
    run = CalibrationRun(draft)
    slits = {"x": run.bank.levelled[LogPlane.WARP], "y": run.bank.levelled[LogPlane.WEFT]}
    weave = run.program.add_layers(run.bank.contrasts)
    for plane in weave, *slits.values():
        run.bank.blank_all_but_plain_cloth(plane)
    axes = "x" if draft.striped else "xy"  # a check that passes through the view may show a stripe only once
    copies = 1 if draft.striped else 2  # on plain cloth, a pair of lines is no pattern yet
    found: dict[str, list[tuple[float, int]]] = {axis: [] for axis in axes}
    for executable in run.run(frames):
        for axis in axes:
            views = [_View(axis, slits[axis])]
            if not draft.striped:  # in wide cells, no two edges of stripes look alike
                views += [_View(axis, slits[axis], 4, WIDE_WEIGHT), _View(axis, weave, 1, WIDE_WEIGHT)]
            found[axis].append(max(_strongest(executable.cells(view.plane)[0], view, copies) for view in views))
    return found


def _strongest(cells: Cells, view: _View, copies: int) -> tuple[float, int]:
    """How far the line stands out that does so most, through most of the stretches; and its place."""
    cells, step_px = (cells, view.plane.step_x) if view.axis == "x" else (cells.T, view.plane.step_y)
    slits = np.where(cells == BLANK, np.float32("nan"), cells)[(cells != BLANK).any(axis=1)]
    columns = slits.shape[1] // view.width
    if len(slits) < 2 or columns < WINDOW_CELLS + MIN_WINDOWS:
        return 0, 0
    slits[:, [0, 1, -2, -1]] = np.nan  # mirrored threads mark the outermost
    length = min(SEGMENTS, len(slits) // 2)  # a spot must not fill them all
    count = min(len(slits) // length, STRETCHES)
    middle = slits[(len(slits) - count * length) // 2 :][: count * length, : columns * view.width]
    profiles = middle.reshape(count, length, columns, view.width).mean(axis=(1, 3))
    novelties = np.array([_novelty(profile, copies) for profile in profiles])
    lasting = np.sort(cv2.dilate(novelties, np.ones((1, 2 * DRIFT_CELLS + 1))), axis=0)[(count - 1) // 2]
    place = int(np.median(np.flatnonzero(lasting == lasting.max()))) + WINDOW_CELLS // 2
    return view.weight * float(lasting.max()), step_px * view.width * place


def _novelty(profile: Floats, copies: int) -> Floats:
    """Each window's squared distance to its likeness elsewhere, as a multiple of a high ordinary one.

    Where two copies are asked for, it is the distance to the second most alike.
    """
    windows = np.lib.stride_tricks.sliding_window_view(profile, WINDOW_CELLS)
    novelty, places = np.zeros(len(windows), np.float32), np.flatnonzero(np.isfinite(windows).all(axis=1))
    if len(places) < MIN_WINDOWS:
        return novelty
    windows = windows[places] - windows[places].mean(axis=1, keepdims=True)
    squares = (windows**2).sum(axis=1)

    def likeness(some: Cells, others: Cells) -> Floats:
        distances, taken = squares[some, None] + squares[others] - 2 * windows[some] @ windows[others].T, places[some]
        for _ in range(copies):
            distances[np.abs(taken[:, None] - places[others]) < WINDOW_CELLS] = np.inf
            taken = places[others][distances.argmin(axis=1)]
        return np.asarray(np.minimum(distances.min(axis=1), squares[some] + squares.mean()))

    every = np.arange(len(places))
    roughly = likeness(every, np.random.default_rng(0).permutation(every)[:FIRST_COMPARED])
    suspects = np.argsort(-roughly)[:SUSPECTS]
    apart = np.ones(len(places), bool)
    for _ in range(copies if len(places) > 2 * MIN_WINDOWS else 1):
        apart &= np.abs(places - places[np.argmax(roughly * apart)]) > WINDOW_CELLS
    usual, high = np.percentile(roughly[apart], [75, 95])
    novelty[places[suspects]] = likeness(suspects, every) / (max(usual, UNEVEN_SHARE * high) + MIN_NOVELTY)
    return novelty
