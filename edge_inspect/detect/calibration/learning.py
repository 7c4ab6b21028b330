"""From a sample of good frames to a model."""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import replace

import numpy as np

from edge_inspect.detect.calibration import quality
from edge_inspect.detect.calibration.design_contrast import FAINT, STRONG, DesignContrast
from edge_inspect.detect.calibration.edges import learn_edges, narrowed_edges
from edge_inspect.detect.calibration.fields import Planes, is_striped
from edge_inspect.detect.calibration.fitting import fit, with_thresholds
from edge_inspect.detect.calibration.planting import GROSS_PX, Planting
from edge_inspect.detect.calibration.prints.learning import learn_print, recurs
from edge_inspect.detect.calibration.prints.repeat import repeat_px
from edge_inspect.detect.calibration.report import Calibration
from edge_inspect.detect.calibration.run import spread
from edge_inspect.detect.calibration.running_lines import check_no_running_line
from edge_inspect.detect.calibration.sample import MIN_FRAMES, Kept, Sample
from edge_inspect.detect.calibration.screening import without_faults, without_poor
from edge_inspect.detect.limits import at_sensitivity
from edge_inspect.detect.model import Model
from edge_inspect.detect.picture import ImageProblem
from edge_inspect.detect.weave.tables import Tables
from edge_inspect.errors import InspectError
from edge_inspect.frames import Pixels

MIN_VIEWS = 1.5
MIN_GROSS_FOUND = 0.75
BLUNT_HOLE_PX = 8  # ordinary weaves show holes of 4 or 5 px


def calibrate(frames: Iterable[Pixels], *, exclude: Iterable[Sequence[int]] = ()) -> Model:
    """Learn a fabric from uint8 frames of good cloth, grey or BGR. Eight distinct ones suffice.

    `exclude` lists regions, as (x, y, width, height), that are never inspected.
    """
    return learn(Sample.of(frames, exclude)).model


def learn(sample: Sample, *, bits: int = 16, camera: Mapping[str, float] | None = None) -> Calibration:
    """As `calibrate`, with a report. `bits` and `camera` are only recorded."""
    kept = sample.frames
    if not kept:
        raise InspectError("there are no frames to calibrate on. Give at least 8 of good cloth.")
    height, width = kept[0].pixels.shape[:2]
    colour = quality.has_colour(_pixels(kept))
    corners = [(x, y, x + box_width, y + box_height) for x, y, box_width, box_height in sample.excluded]
    tables = Tables(excluded=np.array(corners, np.int16) if corners else None)
    draft, contrast = Model(width, height, colour, False, tables, bits, camera or {}), sample.meter.typical
    if contrast.bold:
        return _print(draft, sample)
    try:
        weave = _weave(draft, sample)
    except InspectError:
        if contrast.shapes > STRONG or _repeats(sample, contrast):
            return _print(draft, sample)
        raise
    blunt = weave.model.limits and (at_sensitivity(weave.model.limits.hole) or GROSS_PX) > BLUNT_HOLE_PX
    return (
        _print(draft, sample)
        if blunt and (_repeats(sample, contrast) or (contrast.shapes > STRONG and recurs(sample.design.views)))
        else weave
    )


def _repeats(sample: Sample, contrast: DesignContrast) -> bool:
    return contrast.shapes > FAINT and repeat_px(sample.design.views) is not None


def _print(draft: Model, sample: Sample) -> Calibration:
    without_poor(draft, sample.frames, only=(ImageProblem.DARK, ImageProblem.CLIPPED))  # threads need not show
    _check_enough(sample)
    return learn_print(draft, sample)


def _weave(draft: Model, sample: Sample) -> Calibration:
    draft = draft.with_tables(learn_edges(draft, _pixels(sample.frames)))
    kept, poor = without_poor(draft, sample.frames)
    _check_enough(sample)
    if quality.stands_still(_pixels(kept)):
        raise InspectError("too little cloth: the frames differ only by sensor noise. Keep the cloth moving.")
    draft = replace(draft, striped=is_striped(Planes(draft, spread(_pixels(kept), 4))))
    if draft.tables.edges is not None:
        draft = draft.with_tables(narrowed_edges(fit(draft, _pixels(kept))[0], _pixels(kept)))
    check_no_running_line(draft, _pixels(kept))

    frames, faulty, halves, held_out = without_faults(draft, kept)
    draft, marks = fit(draft, frames)
    model = with_thresholds(draft, frames, held_out, sample.views)
    planting = Planting.in_weave([(model.with_tables(half.tables), unseen) for half, unseen in halves])
    limits = planting.limits()
    if (at_sensitivity(limits.hole) or GROSS_PX) >= GROSS_PX and (found := planting.gross_found()) < MIN_GROSS_FOUND:
        raise InspectError(f"the model would miss {1 - found:.0%} of large holes. {quality.blunting_cause(frames)}")
    return Calibration(replace(model, limits=limits), len(frames), sample.views, poor + faulty, marks)


def _check_enough(sample: Sample) -> None:
    if (sample.distinct if sample.meter.typical.bold else len(sample.frames)) < MIN_FRAMES or sample.views < MIN_VIEWS:
        raise InspectError(
            f"too little cloth: {sample.seen} frames show {sample.distinct} distinct pictures, {sample.views:.1f} "
            f"views' worth. Let more cloth pass the camera, or give at least {MIN_FRAMES} pictures of different places."
        )


def _pixels(kept: Iterable[Kept]) -> list[Pixels]:
    return [frame.pixels for frame in kept]
