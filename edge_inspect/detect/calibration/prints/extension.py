"""Teaching a print's model good cloth. The frame becomes one more view, so only that place of the design changes."""

from collections.abc import Sequence
from dataclasses import replace

from edge_inspect.detect.inspector import Inspector, suited
from edge_inspect.detect.model import Model
from edge_inspect.detect.prints.comparison import FIRST_FAINT
from edge_inspect.detect.prints.design import ADDED_BYTES, MAX_BYTES, MAX_LIMIT
from edge_inspect.detect.prints.view import View
from edge_inspect.detect.result import Box, Defect, Reason
from edge_inspect.errors import InspectError
from edge_inspect.frames import Pixels

MAX_SCORE = 5000  # at sensitivity 1: what scores more is no variation of this print
MAX_ADDED = 32
FLAW_MARGIN_PX = 16


def with_view(model: Model, frame: Pixels, sensitivity: float, mark: Box | None = None) -> Model:
    """With a `mark`, the frame's other defects are not learnt."""
    design = model.design
    assert design
    result = Inspector(model, sensitivity=sensitivity).inspect(frame)
    if result.reason == Reason.ANOTHER_CLOTH:
        raise InspectError("the frame shows another cloth. Choose its fabric, or calibrate on it.")
    if result.reason not in (None, Reason.UNKNOWN_PART):
        raise InspectError("the frame does not show the cloth well. Fix the light or the focus.")
    # Against the first calibration, so that many small steps cannot add up to a large one.
    blunt = design.limits[:FIRST_FAINT] + (MAX_LIMIT,) * len(design.limits[FIRST_FAINT:])  # faint marks score highly
    first = replace(design, views=design.views[: len(design.positions)], limits=blunt)
    before = Inspector(replace(model, design=first)).inspect(frame).defects
    if any(defect.score > MAX_SCORE for defect in before if not mark or defect.box.overlaps(mark)):
        raise InspectError(
            "it is so unlike the design that passing it would hide a real defect. If it is good, calibrate again."
        )
    view = View.of(suited(frame, model)).without([*model.excluded, *_others(result.defects, mark)])
    if design.added >= MAX_ADDED or (len(design.views) + 1) * view.planes.nbytes > MAX_BYTES + ADDED_BYTES:
        raise InspectError(
            f"the model already holds {design.added} added frames, and has no more room. Calibrate again."
        )
    return replace(model, design=replace(design, views=(*design.views, view)))


def _others(defects: Sequence[Defect], mark: Box | None) -> list[Box]:
    return [defect.box.grown(FLAW_MARGIN_PX) for defect in defects if mark and not defect.box.overlaps(mark)]
