"""Turning the gauges' readings on good cloth into thresholds."""

from collections.abc import Sequence
from dataclasses import replace
from typing import NamedTuple

import numpy as np

from edge_inspect.detect.calibration.rig import Floats, Rig
from edge_inspect.detect.features import MARGINS
from edge_inspect.detect.model import Model
from edge_inspect.frames import Pixels
from edge_inspect.kernels import gauge
from edge_inspect.kernels.planes import INT16_MAX, Cells

HIGH_PERCENTILE = 90
LOWEST_FLOOR = 24
LEAST_RISE = 0.25
FULL_VIEWS = 24


class Readings(NamedTuple):
    """By frame and gauge."""

    peaks: Floats
    medians: Floats
    looks: Floats

    @property
    def floors(self) -> Floats:
        return np.maximum(np.median(self.medians, axis=0), LOWEST_FLOOR)

    def rises(self, floors: Floats) -> Floats:
        """How far each peak stands above its base, in bases. A larger frame has higher peaks."""
        bases = np.clip(self.medians, floors, gauge.MOST_DULLING * floors)
        return np.maximum(self.peaks / bases - 1, 0)


def read(model: Model, frames: Sequence[Pixels]) -> Readings:
    """The model needs no thresholds yet."""
    provisional = {f"{name} gauge": np.ones((1, 2), np.int16) for name in MARGINS}
    rig = Rig(replace(model, tables=provisional | dict(model.tables)))
    readings, looks = [], []
    for machine in rig.run(frames):
        readings.append(machine.cells(rig.features.readings)[0].astype(np.float32))
        looks.append(machine.cells(rig.features.look)[0, 0].astype(np.float32))
    return Readings(np.array(readings)[..., gauge.PEAK], np.array(readings)[..., gauge.MEDIAN], np.array(looks))


def spans(rises: Floats, views: float) -> Floats:
    """The rise at which each gauge alarms. Less cloth shows less of what is normal, and widens it."""
    return _spans(rises, HIGH_PERCENTILE, max(FULL_VIEWS / views, 1) ** 0.1)


def robust_spans(rises: Floats) -> Floats:
    """Nearly the same, but unmoved by defects in a third of the frames."""
    return _spans(rises, 60, 1.4)


def _spans(rises: Floats, percentile: int, widening: float) -> Floats:
    margins = widening * np.array(list(MARGINS.values())[: rises.shape[1]])
    return np.asarray(margins * np.maximum(np.percentile(rises, percentile, axis=0), LEAST_RISE), np.float32)


def gauge_tables(floors: Floats, spans: Floats) -> dict[str, Cells]:
    settings = np.minimum(np.rint(np.column_stack([floors, 64 * spans])), INT16_MAX).astype(np.int16)
    return {f"{name} gauge": row[None] for name, row in zip(MARGINS, settings, strict=False)}
