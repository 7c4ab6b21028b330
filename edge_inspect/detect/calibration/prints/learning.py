"""From the gathered views of a design to a model."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from edge_inspect.detect.boxes import LARGEST_SPOT_PX, find_defects
from edge_inspect.detect.calibration.gathering import Gathered
from edge_inspect.detect.calibration.planting import Planting
from edge_inspect.detect.calibration.prints.held_out import HeldOut
from edge_inspect.detect.calibration.prints.repeat import repeat_px
from edge_inspect.detect.calibration.report import Calibration, LeftOut
from edge_inspect.detect.calibration.sample import Sample
from edge_inspect.detect.limits import DetectionLimits
from edge_inspect.detect.model import Model
from edge_inspect.detect.prints.comparison import FIRST_FAINT, MIN_LIMITS, Comparison
from edge_inspect.detect.prints.design import MAX_LIMIT, Design
from edge_inspect.detect.prints.placing import Position
from edge_inspect.detect.result import Box
from edge_inspect.errors import InspectError
from edge_inspect.frames import Pixels
from edge_inspect.kernels import channel
from edge_inspect.kernels.planes import Cells

HELD_OUT_VIEWS, MIN_FAIR_VIEWS = 32, 3
RECURRING_SHARE = 0.15
MARGIN = 2  # times the median peak of good views
FAINT_MARGIN, HIGH_PERCENTILE = 2.4, 90
CLEAR_SCORE = 1500
FLAW_MARGIN_PX = 8
MAX_FLAWED_SHARE = 0.25  # of a view. With more, it is not the same place.
PLANTED_FRAMES = 8


def learn_print(draft: Model, sample: Sample) -> Calibration:
    """The draft gives the frame's size and the excluded regions."""
    gathering = sample.design
    if gathering.overflowed:
        raise InspectError(
            f"the design did not repeat within {gathering.length:.0f} views of cloth, which is all that a model holds. "
            "Move the camera back, or use a lower resolution. Cloth with no repeat cannot be inspected as a print."
        )
    gathered = gathering.views
    views = tuple(each.thumbnail.view for each in gathered)
    design = Design(views, tuple(each.position for each in gathered), MIN_LIMITS, repeat_px(gathered))
    design = replace(design, limits=_limits(design, gathered))
    flaws = _flaws(design, gathered, Box(0, 0, draft.width, draft.height))
    design = replace(design, views=tuple(view.without(boxes) for view, boxes in zip(views, flaws, strict=True)))
    left_out = [
        LeftOut(each.name, view.picture(), "holds a defect", boxes)
        for each, view, boxes in zip(gathered, views, flaws, strict=True)
        if boxes
    ]
    model = replace(draft, design=design, limits=_detection_limits(design, draft.excluded, sample))
    return Calibration(model, len(views), gathering.length, left_out, [])


def _same_cloth(gathered: Sequence[Gathered], position: Position) -> set[int]:
    return {number for number, each in enumerate(gathered) if each.position.overlap(position)}


def recurs(gathered: Sequence[Gathered]) -> bool:
    """Whether the shapes are a design: other cloth shows the same ones."""
    design = Design(tuple(it.thumbnail.view for it in gathered), tuple(it.position for it in gathered), MIN_LIMITS)
    alike = _alike(_held_out_peaks(design, gathered), np.array(MIN_LIMITS))
    return len(alike) >= max(MIN_FAIR_VIEWS, RECURRING_SHARE * min(len(gathered), HELD_OUT_VIEWS))


def _held_out_peaks(design: Design, gathered: Sequence[Gathered]) -> Cells:
    """Each map's peak, for those of some views that other cloth covers."""
    comparison, peaks = Comparison(design.views[0].shape, design.limits), []
    for number in np.unique(np.linspace(0, len(gathered) - 1, HELD_OUT_VIEWS).astype(int)):
        held_out = HeldOut(design, comparison, (), _same_cloth(gathered, gathered[number].position))
        held_out.read_view(design.views[number])
        peaks += [comparison.readings[:, channel.PEAK].tolist()] if held_out.is_fair else []
    return np.reshape(peaks, (-1, len(MIN_LIMITS)))


def _alike(peaks: Cells, limits: Cells) -> Cells:
    """Those of the views that the other cloth matches, but for faint marks."""
    return np.asarray(peaks[np.all(peaks[:, :FIRST_FAINT] < limits[:FIRST_FAINT], axis=1)])


def _limits(design: Design, gathered: Sequence[Gathered]) -> tuple[int, ...]:
    """A design that varies much from repeat to repeat needs more than the least thresholds, and so does rough cloth."""
    peaks, limits = _held_out_peaks(design, gathered), np.array(MIN_LIMITS)
    if design.repeat_px and len(peaks) >= MIN_FAIR_VIEWS:  # otherwise, other views may only look like the same place
        limits = np.maximum(MARGIN * np.median(peaks, axis=0), limits)
    limits[FIRST_FAINT:] = [_beyond(each[each > 0]) for each in _alike(peaks, limits).T[FIRST_FAINT:]]
    return tuple(np.clip(limits, MIN_LIMITS, MAX_LIMIT).astype(int).tolist())


def _beyond(peaks: Cells) -> float:
    """Where some views peak far above the rest, as with slubs or specks, others will go further still."""
    if len(peaks) < MIN_FAIR_VIEWS:
        return MAX_LIMIT
    usual, high = np.percentile(peaks, [50, HIGH_PERCENTILE])
    return float(FAINT_MARGIN * high * high / usual)


def _flaws(design: Design, gathered: Sequence[Gathered], whole: Box) -> list[tuple[Box, ...]]:
    """For each view, where it is unlike every other repeat. It takes two of those to outvote it.

    Unless the repeat is known, the others may show a like motif in other surroundings. Then only a lone speck counts.
    """
    comparison, flaws = Comparison(design.views[0].shape, design.limits), []
    for view, each in zip(design.views, gathered, strict=True):
        held_out = HeldOut(design, comparison, (), _same_cloth(gathered, each.position))
        held_out.read_view(view)
        found = find_defects(comparison.maps, comparison.readings, whole)
        boxes = [it.box for it in found if it.score >= CLEAR_SCORE]
        boxes = [box.grown(FLAW_MARGIN_PX) for box in boxes if held_out.opinions(box) >= 2]
        lone = len(found) == len(boxes) == 1 and _is_speck(boxes[0], whole)
        few = sum(box.width * box.height for box in boxes) < MAX_FLAWED_SHARE * whole.width * whole.height
        flaws.append(tuple(boxes) if lone or (few and design.repeat_px) else ())
    return flaws


def _is_speck(box: Box, whole: Box) -> bool:
    inside = min(box.x, box.y, whole.width - box.x - box.width, whole.height - box.y - box.height) > 0
    return inside and max(box.width, box.height) <= LARGEST_SPOT_PX


def _detection_limits(design: Design, excluded: Sequence[Box], sample: Sample) -> DetectionLimits | None:
    """None if the design was not seen twice."""
    comparison = Comparison(design.views[0].shape, design.limits)
    frames, gathered = sample.frames, sample.design.views
    trials: list[tuple[HeldOut, Pixels]] = []
    for kept in (frames[i] for i in np.random.default_rng(0).permutation(len(frames))):
        if len(trials) < PLANTED_FRAMES and (position := sample.design.positions.get(kept.number)):
            held_out = HeldOut(design, comparison, excluded, _same_cloth(gathered, position))
            held_out.read(kept.pixels)
            trials += [(held_out, kept.pixels)] if held_out.is_fair and comparison.peak[0] < channel.THRESHOLD else []
    return Planting(trials).limits() if len(trials) >= MIN_FAIR_VIEWS else None
