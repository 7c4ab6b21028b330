"""Turning the channels' readings on good cloth into thresholds."""

from collections.abc import Sequence
from dataclasses import replace
from statistics import NormalDist
from typing import NamedTuple

import numpy as np

from edge_inspect.detect.calibration.run import CalibrationRun, Floats
from edge_inspect.detect.model import Model
from edge_inspect.detect.weave.features import CHANNELS
from edge_inspect.detect.weave.tables import Tables
from edge_inspect.frames import Pixels
from edge_inspect.kernels import channel
from edge_inspect.kernels.planes import BLANK, INT16_MAX, Cells

_MARGINS, _MIN_LIMITS = np.array(list(CHANNELS.values())).T
HIGH_PERCENTILE = 90
LOWEST_FLOOR = 24
MIN_RISE = 0.25
FULL_VIEWS = 24
CHANCE_PER_FRAME = 1e-6
NORMALISING_POWER = 0.4  # makes a sum of squares nearly normal, far into its tail


class Readings(NamedTuple):
    """By frame and channel."""

    peaks: Floats
    medians: Floats
    highs: Floats
    statistics: Floats
    cells: Floats  # by channel alone

    @property
    def floors(self) -> Floats:
        return np.maximum(np.median(self.medians, axis=0), LOWEST_FLOOR)

    def bases(self, floors: Floats) -> Floats:
        return np.clip(self.medians, floors, channel.MAX_DULLING * floors)

    def rises(self, floors: Floats) -> Floats:
        """How far each peak stands above its base, in bases. A larger frame has higher peaks."""
        return np.maximum(self.peaks / self.bases(floors) - 1, 0)

    def joined(self, other: "Readings") -> "Readings":
        peaks, medians, highs, statistics = (np.vstack(pair) for pair in zip(self[:4], other[:4], strict=True))
        return Readings(peaks, medians, highs, statistics, self.cells)

    def spans(self, views: float = FULL_VIEWS) -> Floats:
        """The rise at which each channel alarms. Less cloth shows less of what is normal, and widens it."""
        spans = np.maximum(_spans(self.rises(self.floors), HIGH_PERCENTILE, 1), self._chance_rises())
        return np.asarray(spans * np.float32(max(FULL_VIEWS / views, 1) ** 0.1))

    def robust_spans(self) -> Floats:
        """Nearly the same, but unmoved by defects in a third of the frames."""
        return np.maximum(_spans(self.rises(self.floors), 60, 1.4), self._chance_rises())

    def oddness(self) -> Floats:
        """Each frame's highest score under those, 1 at the threshold. Only a local fault raises it."""
        rises = self.peaks / np.maximum(self.medians, self.floors) - 1
        return np.asarray((rises / self.robust_spans()).max(axis=1))

    def _chance_rises(self) -> Floats:
        """The rise that pure randomness reaches with CHANCE_PER_FRAME, from the maps' spread and area.

        A few frames can all happen to peak low, above all on coarse maps. This is the floor under that luck.
        """
        normal = NormalDist()
        high = np.percentile(self.highs / self.bases(self.floors), 70, axis=0)
        spread = (np.maximum(high, 1) ** NORMALISING_POWER - 1) / normal.inv_cdf(0.9)
        sigmas = np.array([-normal.inv_cdf(CHANCE_PER_FRAME / cells) for cells in self.cells])
        heights = (1 + sigmas * spread) ** (1 / NORMALISING_POWER)
        return np.asarray(np.maximum(heights, _MIN_LIMITS[: len(heights)] / self.floors) - 1)


def read(model: Model, frames: Sequence[Pixels]) -> Readings:
    """The model needs no thresholds yet."""
    provisional = Tables(thresholds={name: np.ones((1, 2), np.int16) for name in CHANNELS})
    run = CalibrationRun(replace(model, tables=provisional | model.tables))
    maps = [run.bank.maps[name] for name in run.bank.channels]
    readings, highs, statistics = [], [], []
    for executable in run.run(frames):
        readings.append(executable.cells(run.bank.readings)[0].astype(np.float32))
        highs.append([_high(executable.cells(plane)[0]) for plane in maps])
        statistics.append(executable.cells(run.bank.statistics)[0, 0].astype(np.float32))
    peaks, medians = np.array(readings)[..., channel.PEAK], np.array(readings)[..., channel.MEDIAN]
    return Readings(peaks, medians, np.array(highs), np.array(statistics), np.array([p.rows * p.cols for p in maps]))


def _high(cells: Cells) -> int:
    some = cells[:: len(cells) // 23 + 1, :: cells.shape[1] // 37 + 1]
    some = np.sort(some[some != BLANK])
    return int(some[len(some) * 9 // 10]) if len(some) else 0


def _spans(rises: Floats, percentile: int, widening: float) -> Floats:
    margins = widening * _MARGINS[: rises.shape[1]]
    return np.asarray(margins * np.maximum(np.percentile(rises, percentile, axis=0), MIN_RISE), np.float32)


def channel_tables(floors: Floats, spans: Floats) -> Tables:
    settings = np.minimum(np.rint(np.column_stack([floors, 64 * spans])), INT16_MAX).astype(np.int16)
    return Tables(thresholds={name: row[None] for name, row in zip(CHANNELS, settings, strict=False)})
