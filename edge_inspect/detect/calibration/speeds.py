"""Learning what another line speed does to this cloth, from copies of its frames that imitate one."""

from collections.abc import Sequence

import cv2
import numpy as np

from edge_inspect.detect.calibration import thresholds
from edge_inspect.detect.calibration.run import CalibrationRun, spread
from edge_inspect.detect.model import Model
from edge_inspect.detect.weave.features import CHANNELS, Rows
from edge_inspect.detect.weave.tables import Channel, Tables
from edge_inspect.frames import Floats, Pixels
from edge_inspect.kernels.planes import BLANK, INT16_MAX, Cells, Plane

SPEEDS = (0.7, 0.85, 1.2, 1.4)  # of the cloth under a line-scan camera, as multiples of the calibrated one
SMEARS_PX = (2, 4)  # how far it moves under an area camera during one exposure
BAND_PX = 128  # of another speed: as long as the widest zone that sees threads
JERKS_PX = (1, 2, 3, 5)
EVEN_LIGHT = 0.05
STEADY_FRAMES = 8
HIGH_PERCENTILE = 99.5
NOTICEABLE_RISE = 1.25
QUIET_SHARE = 0.6  # of the threshold
ROOM = 1.5  # a few copies do not meet every phase of the threads

_UNTOUCHED = np.zeros((1, 3), np.int16)


def learn_rows(fitted: Model, frames: Sequence[Pixels], spans: Floats) -> Tables:
    """How far a change of speed raises whole rows. Where it would raise no alarm, a raised row stays a fault."""
    steady = spread(frames, STEADY_FRAMES)
    channels = [name for name in fitted.feature_bank().channels if CHANNELS[name].rows != Rows.STEADY]
    if not _may_be_line_scan(steady):
        return Tables(row_roughness=_UNTOUCHED, row_distances=dict.fromkeys(channels, _UNTOUCHED))
    unsteady = [_unsteady(*each) for each in zip(steady, SPEEDS, JERKS_PX, strict=False)]
    before, after = (thresholds.read(fitted, some) for some in (steady[: len(unsteady)], unsteady))
    quiet = np.maximum(NOTICEABLE_RISE * before.rises(before.floors), QUIET_SHARE * spans)
    disturbed = dict(zip(before.channels, (after.rises(before.floors) > quiet).any(axis=0), strict=True))

    run = thresholds.provisional_run(fitted)
    planes = [run.program.row_roughness(run.bank.tone_4)] + [
        run.program.row_distances(run.bank.maps[name], patchy=CHANNELS[name].rows == Rows.RAISED_IN_PATCHES)
        for name in channels
    ]
    roughness, *distances = map(
        _row_table,
        _levels(run, planes, steady),
        _levels(run, planes, unsteady),
        [disturbed[name] for name in (Channel.TONE_4, *channels)],
    )
    return Tables(row_roughness=roughness, row_distances=dict(zip(channels, distances, strict=True)))


def at_other_speeds(frames: Sequence[Pixels]) -> list[Pixels]:
    """Whole frames. Under an area camera, the cloth may run along either axis."""
    smears = [size for px in SMEARS_PX for size in ((1, px), (px, 1))]
    first, last = frames[0], frames[-1]
    smeared = [np.asarray(cv2.blur(frame, size), np.uint8) for frame in (first, last) for size in smears]
    return smeared + [_cut_to(_at_speed(first, speed), len(first)) for speed in (SPEEDS[0], SPEEDS[-1])]


def _levels(run: CalibrationRun, planes: Sequence[Plane], frames: Sequence[Pixels]) -> list[Cells]:
    """For each plane, those of all frames. The outermost rows are left out: they are mirrored, which is a jerk too."""
    seen = [[executable.cells(plane)[0, 1:-1, 0].copy() for plane in planes] for executable in run.run(frames)]
    return [levels[levels != BLANK] for levels in map(np.concatenate, zip(*seen, strict=True))]


def _row_table(steady: Cells, unsteady: Cells, disturbed: bool) -> Cells:
    if not (disturbed and steady.size and unsteady.size):
        return _UNTOUCHED
    levels = *np.percentile(steady, [50, HIGH_PERCENTILE]), min(ROOM * int(unsteady.max()), INT16_MAX)
    return np.array([levels], np.int16)


def _may_be_line_scan(frames: Sequence[Pixels]) -> bool:
    """Such a camera lights every row alike."""
    thirds = np.mean([[part[::3, ::7].mean() for part in np.array_split(frame, 3)] for frame in frames], axis=0)
    return bool(thirds.max() <= (1 + EVEN_LIGHT) * thirds.min())


def _unsteady(frame: Pixels, speed: float, jerk_px: int) -> Pixels:
    """The cloth skips some rows, and later runs at another speed for a while."""
    height = len(frame)
    jerk, start = height // 8, height // 3
    end = start + min(BAND_PX, height // 2)
    parts = frame[:jerk], frame[jerk + jerk_px : start], _at_speed(frame[start:end], speed), frame[end:]
    return _cut_to(np.concatenate(parts), height)


def _at_speed(rows: Pixels, speed: float) -> Pixels:
    size = rows.shape[1], round(len(rows) / speed)
    return np.asarray(cv2.resize(rows, size, interpolation=cv2.INTER_CUBIC))


def _cut_to(rows: Pixels, height: int) -> Pixels:
    """If they are too few, the last ones come again."""
    return np.concatenate([rows[:height], rows[len(rows) - max(height - len(rows), 0) :]])
