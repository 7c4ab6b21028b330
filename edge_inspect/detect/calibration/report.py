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
MARKS_NAMED = 3


class LeftOut(NamedTuple):
    name: str
    pixels: Pixels
    why: str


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
            f"Learnt {kind} cloth in {'colour' if model.colour else 'grey'} from {self.frames} frames of "
            f"{model.width}x{model.height}."
        ]
        if self.views < ENOUGH_VIEWS:
            lines.append(f"That is {self.views:.1f} views of cloth. With {ENOUGH_VIEWS} it would find fainter faults.")
        for edge in () if model.tables.edges is None else model.tables.edges:
            lines.append(
                f"The cloth ends at the {_SIDES[edge[cloth.SIDE]]}. It is inspected up to "
                f"{edge[cloth.SELVEDGE_PX]} px from that edge."
            )
        lines += [f"Left out {frame.name}: {frame.why}." for frame in self.left_out]
        if self.marks:
            places = "; ".join(f"{m.width}x{m.height} px at {m.x},{m.y}" for m in self.marks[:MARKS_NAMED])
            more = f"; and {len(self.marks) - MARKS_NAMED} more" if len(self.marks) > MARKS_NAMED else ""
            lines.append(
                f"Marks that stay put are taken as normal: {places}{more}. If that is dust, or a line in the "
                "cloth, clean the lens or fix the fault and calibrate again."
            )
        return lines + (model.limits.describe(mm_per_px, sensitivity) if model.limits else [])
