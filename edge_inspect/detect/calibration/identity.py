"""Learning what tells this cloth from any other: its brightness, contrasts and hues, and its threads' pitch."""

import numpy as np

from edge_inspect.detect.calibration.thresholds import HIGH_PERCENTILE, Readings
from edge_inspect.detect.calibration.whitening import cluster
from edge_inspect.detect.weave.tables import Tables
from edge_inspect.frames import Floats
from edge_inspect.kernels.pitch import PITCHLESS
from edge_inspect.kernels.planes import Cells

MEANS = 10
MIN_PITCH_LIMIT = 0.4  # unrelated weaves give about 1; noise, soft focus and a few degrees of skew, under 0.3
PITCH_MARGIN = 3


def learn_identity(readings: Readings, at_other_speeds: Readings) -> Tables:
    first, second = np.array_split(readings.pitches, 2)
    held_out = np.concatenate([_mismatches(first, _means(second)), _mismatches(second, _means(first))])
    limit = max(PITCH_MARGIN * float(np.percentile(held_out, HIGH_PERCENTILE)), MIN_PITCH_LIMIT)
    return Tables(
        statistics_means=np.vstack([_means(each.statistics) for each in (readings, at_other_speeds)]),
        pitch_means=np.vstack([_means(each.pitches) for each in (readings, at_other_speeds)]),
        pitch_limit=np.array([[256 * limit]], np.int16),
    )


def _means(points: Floats) -> Cells:
    return np.asarray(np.rint(cluster(points, MEANS)[0]), np.int16)


def _mismatches(pitches: Floats, means: Cells) -> Floats:
    """As in `kernels.pitch`, but with 1 for unrelated."""
    lengths = (pitches[:, None] ** 2 + means.astype(np.float32) ** 2).sum(axis=2) + PITCHLESS
    return np.asarray((((pitches[:, None] - means) ** 2).sum(axis=2) / lengths).min(axis=1))
