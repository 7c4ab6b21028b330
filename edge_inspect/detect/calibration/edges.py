"""Learning on which sides the cloth ends inside the view."""

import functools
from bisect import bisect_left
from collections.abc import Sequence

import numpy as np
from numpy.typing import NDArray

from edge_inspect.detect.calibration import thresholds
from edge_inspect.detect.calibration.run import CalibrationRun, spread
from edge_inspect.detect.calibration.thresholds import Readings
from edge_inspect.detect.calibration.whitening import fit_whitening
from edge_inspect.detect.model import Model
from edge_inspect.detect.weave.features import Feature
from edge_inspect.detect.weave.tables import Channel, Tables
from edge_inspect.frames import Floats, Pixels
from edge_inspect.kernels import cloth
from edge_inspect.kernels.logarithm import OCTAVE
from edge_inspect.kernels.planes import Cells

MAX_FRAMES = 12
FOREIGN_TONE = OCTAVE * 5 // 4  # 2.4 times darker or brighter than the middle: more than a lamp falls off
ABRUPTNESS = 3  # focus and light fall off slowly; cloth ends at once
WANDER_SHARE = 0.2  # of the view, beyond the deepest edge that calibration saw
WIDEST_SELVEDGE_PX = 192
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
    tone = run.program.halve(run.bank.fine_tone)
    seen = []
    for executable in run.run(frames):
        tones = executable.cells(tone)[0, rows, cols]
        is_cloth = np.abs(tones - np.percentile(tones, 50, method="lower")) < FOREIGN_TONE
        seen.append(executable.cells(contrasts)[:, rows, cols][:, is_cloth].T)
    whitening = fit_whitening(Feature(contrasts), np.concatenate(seen).astype(np.float32))
    distances = run.program.distances(contrasts, 1, 1, whitening)
    by_weave = [executable.cells(distances)[0, rows, cols].copy() for executable in run.run(frames)]
    usual = max(float(np.median(by_weave)), 1)
    gain = np.array([[256 * np.sqrt((cloth.FOREIGN_RATIO - 1) * usual) / FOREIGN_TONE + 1]], np.int16)
    run.program.add_tone_distance(distances, tone, gain)
    maps = [executable.cells(distances)[0].astype(np.float32) for executable in run.run(frames)]
    edges = []
    for side in (cloth.TOP, cloth.BOTTOM, cloth.LEFT, cloth.RIGHT):
        profiles = [np.median(cells, axis=int(side < cloth.LEFT))[:: -1 if side % 2 else 1] for cells in maps]
        depths = [depth for profile in profiles if (depth := _depth(profile, cloth.FOREIGN_RATIO * usual))]
        if len(depths) >= max(len(frames) // 3, 2):
            size_px = len(profiles[0]) * cloth.CELL_PX
            deepest_px = max(depths) * cloth.CELL_PX + WANDER_SHARE * size_px
            edges.append([side, usual, deepest_px, min(WIDEST_SELVEDGE_PX, size_px // 80 * cloth.CELL_PX)])
    return Tables(edges=np.array(edges), cloth_whitening=whitening, cloth_tone_gain=gain) if edges else Tables()


def narrowed_edges(draft: Model, frames: Sequence[Pixels]) -> Tables:
    """The edges of a fitted draft. Each channel inspects up to two cells from where the selvedge would show in it.

    The selvedge ends where holes can be found. Its inner threads and its shadow keep other channels further off.
    """
    frames, edges = spread(frames, MAX_FRAMES), draft.tables.edges
    assert edges is not None
    widest = thresholds.read(draft, frames)
    depths = np.column_stack([_quiet_depths(draft, frames, edges, number, widest) for number in range(len(edges))])
    narrowed = edges.copy()
    narrowed[:, cloth.SELVEDGE_PX] = depths[widest.channels.index(Channel.SPOT)] + cloth.CELL_PX
    margins = depths - depths[widest.channels.index(Channel.SPOT)]
    return Tables(edges=narrowed, selvedge_margins=dict(zip(widest.channels, margins[..., None], strict=True)))


def _quiet_depths(draft: Model, frames: Sequence[Pixels], edges: Cells, number: int, widest: Readings) -> Cells:
    """By channel, the narrowest selvedge at one edge that leaves it quiet. None is under that of the spots."""
    allowed = np.maximum(widest.rises(widest.floors), SELVEDGE_SCORE * widest.robust_spans())

    @functools.cache
    def quiet_at(px: int) -> NDArray[np.bool_]:
        tried = edges.copy()
        tried[number, cloth.SELVEDGE_PX] = px
        rises = thresholds.read(draft.with_tables(Tables(edges=tried)), frames).rises(widest.floors)
        return np.asarray((rises > allowed).mean(axis=0) <= STRAY_SHARE)

    widths = range(0, edges[number, cloth.SELVEDGE_PX], cloth.CELL_PX)
    px = cloth.CELL_PX * bisect_left(widths, True, key=lambda px: bool(quiet_at(px).all()))
    depths = np.full(len(widest.channels), px)
    while px and quiet_at(px - cloth.CELL_PX)[widest.channels.index(Channel.SPOT)]:
        depths[(depths == px) & quiet_at(px - cloth.CELL_PX)] -= cloth.CELL_PX
        px -= cloth.CELL_PX
    return depths


def _depth(profile: Floats, limit: float) -> int:
    """How many cells from the border are not cloth."""
    votes = np.cumsum(np.where(profile[: len(profile) // 2] > limit, 1, -1))
    depth = int(votes.argmax()) + 1
    outside, inside = profile[max(depth - 6, 0) : depth], profile[depth + 1 : depth + 8]
    # The outermost cell alone differs on regular cloth too, through the mirrored border.
    return depth if votes.max() > 1 and np.median(outside) > ABRUPTNESS * np.median(inside) else 0
