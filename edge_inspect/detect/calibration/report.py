"""What a technician should know about a calibration."""

from dataclasses import dataclass
from typing import NamedTuple

from edge_inspect.detect.calibration.sample import ENOUGH_VIEWS
from edge_inspect.detect.calibration.whitening import has_pattern
from edge_inspect.detect.model import Model
from edge_inspect.detect.result import Box
from edge_inspect.frames import Pixels
from edge_inspect.kernels import cloth

_SIDES = {cloth.TOP: "top", cloth.BOTTOM: "bottom", cloth.LEFT: "left", cloth.RIGHT: "right"}
MARKS_NAMED, LEFT_OUT_NAMED = 3, 8
FAULTY_SHARE = 0.3


class LeftOut(NamedTuple):
    name: str
    pixels: Pixels
    why: str
    places: tuple[Box, ...] = ()
    """Empty if it is the whole frame."""

    def describe(self) -> str:
        if not self.places:
            return f"Left out {self.name}: {self.why}."
        more = f", and {len(self.places) - 1} more" if len(self.places) > 1 else ""
        return f"Left out a defect in {self.name}: {_place(self.places[0])}{more}."


def _place(box: Box) -> str:
    return f"{box.width}x{box.height} px at {max(box.x, 0)},{max(box.y, 0)}"


def _about_design(model: Model, mm_per_px: float | None) -> list[str]:
    lines = ["The design is too large to inspect as a weave, so each frame is compared with the same place in it."]
    if model.design and (px := model.design.repeat_px):
        lines.append(f"The design repeats every {f'{px * mm_per_px:.0f} mm' if mm_per_px else f'{px:.0f} px'}.")
    else:
        lines.append("The repeat's length is not known. Any part of the design that was not shown is not inspected.")
    if not model.limits:
        lines.append(
            "Too little was seen twice to measure the detection limits, or to leave out flaws. Show three repeats."
        )
    return lines


@dataclass(frozen=True)
class Calibration:
    model: Model
    frames: int
    views: float
    left_out: list[LeftOut]
    marks: list[Box]
    """Dust or lines at one place in every frame. The model takes them for normal."""

    def summary(self, mm_per_px: float | None = None, sensitivity: float = 1) -> list[str]:
        model = self.model
        repeats = any(has_pattern(table) for name, table in model.tables.whitenings.items() if name.startswith("tone"))
        kind = "striped or checked" if model.striped else "patterned" if repeats else "plain"
        lines = [
            f"Learnt {'a print' if model.design else f'{kind} cloth'} in {'colour' if model.colour else 'grey'} from "
            f"{self.frames} frames of {model.width}x{model.height}."
        ]
        if model.design:
            lines += _about_design(model, mm_per_px)
        elif self.views < ENOUGH_VIEWS:
            lines.append(f"That is {self.views:.1f} views of cloth. With {ENOUGH_VIEWS} it would find fainter faults.")
        for edge in () if model.tables.edges is None else model.tables.edges:
            lines.append(
                f"The cloth ends at the {_SIDES[edge[cloth.SIDE]]}. It is inspected up to "
                f"{edge[cloth.SELVEDGE_PX]} px from that edge."
            )
        lines += [frame.describe() for frame in self.left_out[:LEFT_OUT_NAMED]]
        if len(self.left_out) > LEFT_OUT_NAMED:
            lines.append(f"The same goes for {len(self.left_out) - LEFT_OUT_NAMED} more.")
        shown = self.frames + sum(not frame.places for frame in self.left_out)
        if len(self.left_out) > FAULTY_SHARE * shown:
            lines.append(
                f"This cloth is faulty: {len(self.left_out)} of {shown} frames were not good. Cloth like it will "
                "raise alarms as often. If you can, calibrate again on better cloth."
            )
        if self.marks:
            places = "; ".join(map(_place, self.marks[:MARKS_NAMED]))
            more = f"; and {len(self.marks) - MARKS_NAMED} more" if len(self.marks) > MARKS_NAMED else ""
            lines.append(
                f"Marks that stay put are taken as normal: {places}{more}. If that is dust, or a line in the "
                "cloth, clean the lens or fix the fault and calibrate again."
            )
        return lines + (model.limits.describe(mm_per_px, sensitivity) if model.limits else [])
