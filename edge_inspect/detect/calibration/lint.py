"""Keeping the finest channels from alarming on a fleck of lint, which very even cloth would otherwise show."""

from collections.abc import Sequence

import numpy as np

from edge_inspect.detect.calibration import thresholds
from edge_inspect.detect.calibration.run import spread
from edge_inspect.detect.model import Model
from edge_inspect.detect.weave.tables import Channel
from edge_inspect.frames import Floats, Pixels
from edge_inspect.kernels.planes import INT16_MAX

FLECK_PX = 4
FLECK_CONTRAST = 0.2
HIGHEST_LIMIT = INT16_MAX // 6  # distances saturate, and a hole must still score clearly
CHANNELS = (Channel.TONE_4, Channel.SPOT)


def lint_spans(fitted: Model, frames: Sequence[Pixels], floors: Floats) -> Floats:
    """By channel, the rise that a fleck gives, or 0. Each frame has it at another place within a cell."""
    readings = thresholds.read(fitted, [_flecked(frame, i) for i, frame in enumerate(spread(frames, FLECK_PX))])
    rises = np.minimum(np.median(readings.rises(floors), axis=0), HIGHEST_LIMIT / floors - 1)
    return np.asarray(rises * [name in CHANNELS for name in readings.channels])


def _flecked(frame: Pixels, offset: int) -> Pixels:
    frame = frame.copy()
    y, x = (side // 2 + offset for side in frame.shape[:2])
    fleck = frame[y : y + FLECK_PX, x : x + FLECK_PX]
    fleck[:] = np.rint(fleck * (1 - FLECK_CONTRAST))
    return frame
