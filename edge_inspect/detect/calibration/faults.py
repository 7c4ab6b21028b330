"""Finding the faults in calibration frames, before any threshold has learnt them."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from edge_inspect.detect.boxes import find_defects
from edge_inspect.detect.calibration.scores import Scorer
from edge_inspect.detect.calibration.thresholds import Readings
from edge_inspect.detect.model import Model
from edge_inspect.detect.result import Box
from edge_inspect.detect.weave.tables import Channel, Tables
from edge_inspect.frames import Floats, Pixels
from edge_inspect.kernels import blindness, channel
from edge_inspect.kernels.planes import BLANK, INT16_MAX, Cells

TILES = 4  # along each side of a frame
# Peaks follow Gumbel's law. By that, a frame's usual peak lies this many times further above its tiles' median
# than their upper quartile does.
FRAME_FROM_TILES = 3.5
SLUB_ALLOWANCE = 1.5  # real yarn has more high peaks than the law gives
CLEANEST_PERCENTILE, CLEANEST_ALLOWANCE = 25, 1.3  # a usual frame peaks little higher than the cleanest ones
STRANGE_DISTANCE = 1.5 * blindness.MAX_STATISTICS_DISTANCE

_ANY_THRESHOLDS = Tables(thresholds={name: np.ones((1, 2), np.int16) for name in Channel})


class Faults(NamedTuple):
    """Those of one frame."""

    score: float
    """1 where a fault starts to stand out from the cleanest cloth."""
    lenient_score: float
    """The same against the usual frame, which is the better guide while faults are rare."""
    places: list[Box]
    """Empty if the whole frame is unlike the others."""


def find_faults(halves: Sequence[tuple[Model, Sequence[Pixels]]], readings: Readings) -> dict[int, Faults]:
    """By the frame's number. `readings` are those of the halves."""
    scorers = [(Scorer(model.with_tables(_ANY_THRESHOLDS)), frames) for model, frames in halves]
    scored = [(scorer, frame) for scorer, frames in scorers for frame in frames]
    bases = np.maximum(readings.medians, readings.floors)  # so that only a local fault stands out
    rises = readings.peaks / bases - 1
    usual = np.minimum(SLUB_ALLOWANCE * _usual_rises(scored, bases), _like_the_cleanest(rises))
    clean = readings._replace(
        peaks=np.minimum(readings.peaks, bases * (1 + usual)),
        highs=np.minimum(readings.highs, bases * (1 + _like_the_cleanest(readings.highs / bases - 1))),
    )
    spans = clean.fault_spans()
    scores, lenient = (rises / spans).max(axis=1), readings.oddness()
    faults = {
        int(i): Faults(scores[i], lenient[i], _places(*scored[i], bases[i], spans)) for i in np.flatnonzero(scores > 1)
    }
    return faults | {int(i): Faults(np.inf, np.inf, []) for i in np.flatnonzero(_strange(readings.statistics))}


def _like_the_cleanest(rises: NDArray[np.floating]) -> Floats:
    return np.asarray(CLEANEST_ALLOWANCE * np.maximum(np.percentile(rises, CLEANEST_PERCENTILE, axis=0), 0))


def _usual_rises(scored: Sequence[tuple[Scorer, Pixels]], bases: Floats) -> Floats:
    """How far each channel would peak in a frame without faults. Every frame may hold one, but few tiles do."""
    peaks = []
    for scorer, frame in scored:
        scorer.read(frame)
        peaks.append([_tile_peaks(cells) for _, cells in scorer.maps])
    usual = []
    for tiles, base in zip(np.swapaxes(peaks, 0, 1), bases.T, strict=True):
        rises = (tiles / base[:, None] - 1)[tiles != BLANK]
        median, quartile = np.percentile(rises, [50, 75]) if len(rises) else (0, 0)
        usual.append(max(median + FRAME_FROM_TILES * (quartile - median), 0))
    return np.array(usual, np.float32)


def _tile_peaks(cells: Cells) -> Cells:
    for axis in 0, 1:
        cells = np.maximum.reduceat(cells, np.arange(TILES) * cells.shape[axis] // TILES, axis)
    return cells.ravel()


def _places(scorer: Scorer, frame: Pixels, bases: Floats, spans: Floats) -> list[Box]:
    scorer.read(frame)
    readings = scorer.readings.astype(int)
    readings[:, channel.BASE], readings[:, channel.LIMIT] = bases, np.minimum(bases * (1 + spans), INT16_MAX)
    readings[:, channel.BASE] = np.minimum(readings[:, channel.BASE], readings[:, channel.LIMIT] - 1)
    readings[:, channel.SCORE] = channel.THRESHOLD  # every channel is searched
    defects = find_defects(scorer.maps, readings, Box(0, 0, scorer.model.width, scorer.model.height))
    return [Box(defect.x, defect.y, defect.width, defect.height) for defect in defects]


def _strange(statistics: Floats) -> Cells:
    offsets = statistics - np.median(statistics, axis=0)
    other_weave = np.linalg.norm(offsets[:, blindness.FINE_WEAVE :], axis=1) > STRANGE_DISTANCE
    return np.asarray(other_weave | (np.abs(offsets[:, blindness.BRIGHTNESS]) > blindness.BRIGHTEST))
