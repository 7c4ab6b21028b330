"""Fitting a draft's tables to frames of good cloth."""

from collections.abc import Sequence

import numpy as np

from edge_inspect.detect.calibration import thresholds
from edge_inspect.detect.calibration.borders import learn_borders
from edge_inspect.detect.calibration.fields import Planes, learn_fields
from edge_inspect.detect.calibration.run import spread
from edge_inspect.detect.calibration.sample import MIN_FRAMES
from edge_inspect.detect.calibration.thresholds import Readings
from edge_inspect.detect.calibration.whitening import cluster, learn_whitenings
from edge_inspect.detect.model import Model
from edge_inspect.detect.result import Box
from edge_inspect.detect.weave.tables import Tables
from edge_inspect.frames import Pixels

FITTED_PIXELS = 32 << 20  # more would change the means very little
MAX_STATISTICS_MEANS = 8


def fit(draft: Model, frames: Sequence[Pixels]) -> tuple[Model, list[Box]]:
    """The draft with all but its thresholds, and the fixed marks that it takes for normal."""
    frames = spread(frames, max(FITTED_PIXELS // (draft.width * draft.height), MIN_FRAMES))
    fields, marks = learn_fields(Planes(draft, frames), striped=draft.striped)
    draft = draft.with_tables(fields)
    draft = draft.with_tables(learn_whitenings(draft, frames))
    return draft.with_tables(learn_borders(draft, frames)), marks


def fit_halves(draft: Model, frames: Sequence[Pixels]) -> list[tuple[Model, Sequence[Pixels]]]:
    """Each half with a model of the other. Halves, since neighbouring frames share cloth."""
    first, second = frames[: len(frames) // 2], frames[len(frames) // 2 :]
    return [(fit(draft, second)[0], first), (fit(draft, first)[0], second)]


def read_held_out(halves: Sequence[tuple[Model, Sequence[Pixels]]]) -> Readings:
    first, second = (thresholds.read(model, frames) for model, frames in halves)
    return first.joined(second)


def with_thresholds(fitted: Model, frames: Sequence[Pixels], held_out: Readings, views: float) -> Model:
    """The finished model. `views` is how much cloth the frames show."""
    readings = thresholds.read(fitted, frames)
    spans = np.maximum(*(each.spans(min(views, len(frames))) for each in (held_out, readings)))
    means = np.rint(cluster(readings.statistics, MAX_STATISTICS_MEANS)[0]).astype(np.int16)
    return fitted.with_tables(thresholds.channel_tables(readings.floors, spans) | Tables(statistics_means=means))
