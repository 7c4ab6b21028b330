"""Learning on which sides the cloth ends inside the view."""

from collections.abc import Sequence

import numpy as np

from edge_inspect.detect.calibration import thresholds
from edge_inspect.detect.calibration.run import CalibrationRun, Floats, spread
from edge_inspect.detect.calibration.whitening import fit_whitening
from edge_inspect.detect.model import Model
from edge_inspect.detect.weave.features import Feature
from edge_inspect.detect.weave.tables import Tables
from edge_inspect.frames import Pixels
from edge_inspect.kernels import cloth
from edge_inspect.kernels.planes import Cells

MAX_FRAMES = 12
ABRUPTNESS = 3  # focus and light fall off slowly; cloth ends at once
WANDER_SHARE = 0.2  # of the view, beyond the deepest edge that calibration saw
WIDEST_SELVEDGE_PX = 128
SELVEDGE_SCORE = 0.75  # of the threshold
STRAY_SHARE = 0.13  # of the frames may have a real fault at the edge


def learn_edges(draft: Model, frames: Sequence[Pixels]) -> Tables:
    """The tables that find the cloth, with the widest selvedge; none if cloth fills the view.

    The middle of the view is taken to be cloth.
    """
    frames = spread(frames, MAX_FRAMES)
    run = CalibrationRun(draft)
    contrasts = run.bank.contrasts
    rows, cols = (slice(size // 3, size - size // 3) for size in (contrasts.rows, contrasts.cols))
    seen = [
        executable.cells(contrasts)[:, rows, cols].reshape(contrasts.layers, -1).T.copy()
        for executable in run.run(frames)
    ]
    whitening = fit_whitening(Feature(contrasts), np.concatenate(seen).astype(np.float32))
    distances = run.program.distances(contrasts, 1, 1, whitening)
    maps = [executable.cells(distances)[0].astype(np.float32) for executable in run.run(frames)]
    usual = max(float(np.median([cells[rows, cols] for cells in maps])), 1)
    edges = []
    for side in (cloth.TOP, cloth.BOTTOM, cloth.LEFT, cloth.RIGHT):
        profiles = [np.median(cells, axis=int(side < cloth.LEFT))[:: -1 if side % 2 else 1] for cells in maps]
        depths = [depth for profile in profiles if (depth := _depth(profile, cloth.FOREIGN_RATIO * usual))]
        if len(depths) >= max(len(frames) // 3, 2):
            size_px = len(profiles[0]) * cloth.CELL_PX
            deepest_px = max(depths) * cloth.CELL_PX + WANDER_SHARE * size_px
            edges.append([side, usual, deepest_px, min(WIDEST_SELVEDGE_PX, size_px // 80 * cloth.CELL_PX)])
    return Tables(cloth_whitening=whitening, edges=np.array(edges, np.int16)) if edges else Tables()


def narrowed_edges(draft: Model, frames: Sequence[Pixels]) -> Cells:
    """The edges of a fitted draft, inspected up to two cells from where each selvedge would start to show."""
    frames = spread(frames, MAX_FRAMES)
    assert draft.tables.edges is not None
    edges = draft.tables.edges.copy()
    widest = thresholds.read(draft, frames)
    rises = widest.rises(widest.floors)
    allowed = np.maximum(rises, SELVEDGE_SCORE * widest.robust_spans())

    def shows() -> bool:
        readings = thresholds.read(draft.with_tables(Tables(edges=edges)), frames)
        return bool(np.mean((readings.rises(widest.floors) > allowed).any(axis=1)) > STRAY_SHARE)

    for edge in edges:
        while edge[cloth.SELVEDGE_PX] > 0 and not shows():
            edge[cloth.SELVEDGE_PX] -= cloth.CELL_PX
        edge[cloth.SELVEDGE_PX] += 2 * cloth.CELL_PX
    return edges


def _depth(profile: Floats, limit: float) -> int:
    """How many cells from the border are not cloth."""
    votes = np.cumsum(np.where(profile[: len(profile) // 2] > limit, 1, -1))
    depth = int(votes.argmax()) + 1
    outside, inside = profile[max(depth - 6, 0) : depth], profile[depth + 1 : depth + 8]
    # The outermost cell alone differs on regular cloth too, through the mirrored border.
    return depth if votes.max() > 1 and np.median(outside) > ABRUPTNESS * np.median(inside) else 0
