"""A frame's last judgement, with the scores behind it."""

import functools
from collections.abc import Callable
from dataclasses import dataclass
from typing import TypeAlias

import numpy as np
from numpy.typing import NDArray

from edge_inspect.detect.inspector import HEAT_CELL_PX
from edge_inspect.detect.result import Box, Result
from edge_inspect.frames import Pixels

Heat: TypeAlias = NDArray[np.int16]


@dataclass(frozen=True)
class Judgement:
    pixels: Pixels
    """As they were judged: without their shadows and flicker."""
    result: Result
    draw_heat: Callable[[], Heat]
    """It costs time, and holds only until the next frame is judged."""
    shaded: bool = False
    """The light is changing, so a large mark may be a part of that."""

    def score_in(self, place: Box) -> int:
        left, top = max(place.x, 0) // HEAT_CELL_PX, max(place.y, 0) // HEAT_CELL_PX
        right, bottom = (max(-(-px // HEAT_CELL_PX), 0) for px in (place.x + place.width, place.y + place.height))
        return int(self._heat[top:bottom, left:right].max(initial=0))

    @functools.cached_property
    def _heat(self) -> Heat:
        return self.draw_heat()
