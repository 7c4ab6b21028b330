"""A frame's last judgement, with the scores behind it."""

import functools
from collections.abc import Callable, Container, Sequence
from dataclasses import dataclass, replace
from typing import Self, TypeAlias

import numpy as np
from numpy.typing import NDArray

from edge_inspect.core.units import Span, middle
from edge_inspect.detect.inspector import HEAT_CELL_PX
from edge_inspect.detect.result import Box, Defect, Result, Verdict
from edge_inspect.frames import Pixels
from edge_inspect.inspection.detection import BORDER_PX
from edge_inspect.inspection.lapse import Hindrance
from edge_inspect.kernels.channel import THRESHOLD
from edge_inspect.motion.observation import View

Heat: TypeAlias = NDArray[np.int16]


@dataclass(frozen=True)
class Judgement:
    pixels: Pixels
    """As they were judged: without their shadows and flicker."""
    result: Result
    draw_heat: Callable[[], Heat]
    """It costs time, and holds only until the next frame is judged."""
    excluded: Sequence[Box] = ()
    shaded: Container[Defect] = ()
    """Those of the defects that may be what is left of a shadow or a band."""
    edged: Container[Defect] = ()
    """Those that have an edge which has kept its place on the cloth."""
    light_changes: bool = False
    """Then a large mark can be hidden."""
    hindrance: Hindrance | None = None
    """Why its cloth does not count as inspected, although the marks that it shows are followed."""

    def with_defects(self, defects: Sequence[Defect]) -> Self:
        defects = sorted(defects, key=lambda it: -it.score)
        verdict, score = (Verdict.DEFECT, defects[0].score) if defects else (Verdict.GOOD, THRESHOLD - 1)
        return replace(self, result=replace(self.result, verdict=verdict, score=score, defects=tuple(defects)))

    def inspects(self, view: View, along: Span, across: Span) -> bool:
        """Whether a place on the cloth is clear of the selvedges and of the excluded regions."""
        place = view.box((along[0] - view.position, along[1] - view.position), across).grown(BORDER_PX)
        cloth, picture = view.spans(self.result.cloth)[1], self.pixels.shape[not view.direction.along_x]
        # At the picture's own side, the mark is seen as well as it ever was.
        inner = cloth[0] + BORDER_PX * (cloth[0] > 0), cloth[1] - BORDER_PX * (cloth[1] < picture)
        return inner[0] <= middle(across) <= inner[1] and not any(map(place.overlaps, self.excluded))

    def score_in(self, place: Box) -> int:
        return int(self._heat[place.cells(HEAT_CELL_PX)].max(initial=0))

    @functools.cached_property
    def _heat(self) -> Heat:
        return self.draw_heat()
