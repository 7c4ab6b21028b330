"""Learning how uneven the cloth is along each slant. Yarn makes streaks along the warp, the weft and a twill."""

from collections.abc import Sequence

import numpy as np

from edge_inspect.detect.calibration.run import CalibrationRun, spread
from edge_inspect.detect.model import Model
from edge_inspect.detect.weave.tables import Channel, Tables
from edge_inspect.frames import Pixels
from edge_inspect.kernels.planes import BLANK, INT16_MAX
from edge_inspect.kernels.slants import BREADTH, LENGTH, SLANT_OPERATORS, SLANTS

FRAMES = 4
WINDOWS = 750  # in each


def learn_slant_gains(draft: Model, frames: Sequence[Pixels]) -> Tables:
    """Gains that bring every slant down to the spread of the quietest."""
    run = CalibrationRun(draft)
    mask = run.mask(run.bank.detail.windows(LENGTH, LENGTH))
    random, found = np.random.default_rng(0), []
    for executable in run.run(spread(frames, FRAMES)):
        y, x = (random.integers(size, size=WINDOWS) for size in (mask.rows, mask.cols))
        windows = np.lib.stride_tricks.sliding_window_view(executable.cells(run.bank.detail)[0], (LENGTH, LENGTH))
        found.append(windows[y, x][executable.cells(mask)[0, y, x] != BLANK])
    upright, operators = np.concatenate(found), SLANT_OPERATORS.reshape(SLANTS, -1).T.astype(np.float32)
    tables = {}
    for name, windows in (Channel.SLANT_DOWN, upright), (Channel.SLANT_ACROSS, upright.swapaxes(1, 2)):
        sums = windows[..., :BREADTH].reshape(-1, len(operators)).astype(np.float32) @ operators
        spreads = np.sqrt((sums**2).sum(axis=0) / max(len(sums), 1)) + 1
        tables[name] = (INT16_MAX * spreads.min() / spreads[None]).astype(np.int16)
    return Tables(slant_gains=tables)
