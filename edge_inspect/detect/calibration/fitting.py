"""Fitting a draft's tables to frames of good cloth."""

from collections.abc import Sequence

import numpy as np

from edge_inspect.detect.calibration import thresholds
from edge_inspect.detect.calibration.borders import learn_borders
from edge_inspect.detect.calibration.fields import Planes, learn_fields
from edge_inspect.detect.calibration.identity import learn_identity
from edge_inspect.detect.calibration.lint import lint_spans
from edge_inspect.detect.calibration.run import spread
from edge_inspect.detect.calibration.sample import MIN_FRAMES
from edge_inspect.detect.calibration.slants import learn_slant_gains
from edge_inspect.detect.calibration.speeds import at_other_speeds, learn_rows
from edge_inspect.detect.calibration.thresholds import Readings
from edge_inspect.detect.calibration.whitening import learn_whitenings
from edge_inspect.detect.model import Model
from edge_inspect.detect.result import Box
from edge_inspect.frames import Pixels

FITTED_PIXELS = 32 << 20  # more would change the means very little


def fit(draft: Model, frames: Sequence[Pixels]) -> tuple[Model, list[Box]]:
    """The draft with all but its thresholds, and the fixed marks that it takes for normal."""
    frames = spread(frames, max(FITTED_PIXELS // (draft.width * draft.height), MIN_FRAMES))
    fields, marks = learn_fields(Planes(draft, frames), striped=draft.striped)
    draft = draft.with_tables(fields)
    draft = draft.with_tables(learn_slant_gains(draft, frames))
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
    fitted = fitted.with_tables(learn_rows(fitted, frames, held_out.spans()))
    readings = thresholds.read(fitted, frames)
    spans = np.maximum(*(each.spans(min(views, len(frames))) for each in (held_out, readings)))
    spans = np.maximum(spans, lint_spans(fitted, frames, readings.floors))
    tables = thresholds.channel_tables(readings.channels, readings.floors, spans)
    return fitted.with_tables(tables | learn_identity(readings, thresholds.read(fitted, at_other_speeds(frames))))
