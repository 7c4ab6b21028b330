"""Turning the channels' readings on good cloth into thresholds."""

from collections.abc import Sequence
from dataclasses import replace
from statistics import NormalDist
from typing import NamedTuple

import numpy as np

from edge_inspect.detect.calibration.run import CalibrationRun
from edge_inspect.detect.model import Model
from edge_inspect.detect.weave.features import CHANNELS
from edge_inspect.detect.weave.tables import Channel, Tables
from edge_inspect.frames import Floats, Pixels
from edge_inspect.kernels import channel
from edge_inspect.kernels.planes import BLANK, INT16_MAX, Cells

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
    pitches: Floats
    cells: Floats  # by channel alone
    channels: Sequence[Channel]

    @property
    def floors(self) -> Floats:
        return np.maximum(np.median(self.medians, axis=0), LOWEST_FLOOR)

    def bases(self, floors: Floats) -> Floats:
        max_dulling = np.array([CHANNELS[name].max_dulling for name in self.channels], np.float32)
        return np.clip(self.medians, floors, max_dulling * floors)

    def rises(self, floors: Floats) -> Floats:
        """How far each peak stands above its base, in bases. A larger frame has higher peaks."""
        return np.maximum(self.peaks / self.bases(floors) - 1, 0)

    def joined(self, other: "Readings") -> "Readings":
        peaks, medians, highs, statistics, pitches = (np.vstack(pair) for pair in zip(self[:5], other[:5], strict=True))
        return Readings(peaks, medians, highs, statistics, pitches, self.cells, self.channels)

    def spans(self, views: float = FULL_VIEWS) -> Floats:
        """The rise at which each channel alarms. Less cloth shows less of what is normal, and widens it."""
        spans = np.maximum(self._spans(HIGH_PERCENTILE, 1), self._chance_rises())
        return np.asarray(spans * np.float32(max(FULL_VIEWS / views, 1) ** 0.1))

    def robust_spans(self) -> Floats:
        """Nearly the same, but unmoved by defects in a third of the frames."""
        return np.maximum(self._spans(60, 1.4), self._chance_rises())

    def oddness(self) -> Floats:
        """Each frame's highest score under those, 1 at the threshold. Only a local fault raises it."""
        rises = self.peaks / np.maximum(self.medians, self.floors) - 1
        return np.asarray((rises / self.fault_spans()).max(axis=1))

    def fault_spans(self) -> Floats:
        """The rise from which a place in a calibration frame is a fault."""
        return np.asarray(self.robust_spans() * [CHANNELS[name].slubs for name in self.channels], np.float32)

    def _spans(self, percentile: int, widening: float) -> Floats:
        margins = widening * np.array([CHANNELS[name].margin for name in self.channels])
        high = np.percentile(self.rises(self.floors), percentile, axis=0)
        return np.asarray(margins * np.maximum(high, MIN_RISE), np.float32)

    def _chance_rises(self) -> Floats:
        """The rise that pure randomness reaches with CHANCE_PER_FRAME, from the maps' spread and area.

        A few frames can all happen to peak low, above all on coarse maps. This is the floor under that luck.
        """
        normal = NormalDist()
        high = np.percentile(self.highs / self.bases(self.floors), 70, axis=0)
        spread = (np.maximum(high, 1) ** NORMALISING_POWER - 1) / normal.inv_cdf(0.9)
        sigmas = np.array([-normal.inv_cdf(CHANCE_PER_FRAME / cells) for cells in self.cells])
        heights = (1 + sigmas * spread) ** (1 / NORMALISING_POWER)
        least_limits = np.array([CHANNELS[name].min_limit for name in self.channels])
        return np.asarray(np.maximum(heights, least_limits / self.floors) - 1)


def provisional_run(model: Model) -> CalibrationRun:
    """A run that makes every map, though the model may have no thresholds yet."""
    provisional = Tables(thresholds={name: np.ones((1, 2), np.int16) for name in CHANNELS})
    return CalibrationRun(replace(model, tables=provisional | model.tables))


def read(model: Model, frames: Sequence[Pixels]) -> Readings:
    run = provisional_run(model)
    maps = [run.bank.maps[name] for name in run.bank.channels]
    readings, highs, statistics, pitches = [], [], [], []
    for executable in run.run(frames):
        readings.append(executable.cells(run.bank.readings)[0].astype(np.float32))
        highs.append([_high(executable.cells(plane)[0]) for plane in maps])
        statistics.append(executable.cells(run.bank.statistics)[0, 0].astype(np.float32))
        pitches.append(executable.cells(run.bank.pitch)[0, 0].astype(np.float32) if run.bank.pitch else np.zeros(0))
    peaks, medians = np.array(readings)[..., channel.PEAK], np.array(readings)[..., channel.MEDIAN]
    cells = np.array([plane.rows * plane.cols for plane in maps])
    return Readings(peaks, medians, np.array(highs), np.array(statistics), np.array(pitches), cells, run.bank.channels)


def _high(cells: Cells) -> int:
    some = cells[:: len(cells) // 23 + 1, :: cells.shape[1] // 37 + 1]
    some = np.sort(some[some != BLANK])
    return int(some[len(some) * 9 // 10]) if len(some) else 0


def channel_tables(channels: Sequence[Channel], floors: Floats, spans: Floats) -> Tables:
    settings = np.minimum(np.rint(np.column_stack([floors, 64 * spans])), INT16_MAX).astype(np.int16)
    return Tables(thresholds={name: row[None] for name, row in zip(channels, settings, strict=True)})
