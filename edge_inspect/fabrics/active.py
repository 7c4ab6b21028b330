"""The fabric in use."""

import functools
from dataclasses import dataclass

from edge_inspect.core.events import Conditions
from edge_inspect.detect.detector import Detector
from edge_inspect.detect.model import Model
from edge_inspect.detect.result import Box
from edge_inspect.sources.source import Setup


@dataclass(frozen=True)
class ActiveFabric:
    name: str = ""
    sensitivity: float = 1
    model: Model | None = None
    detector: Detector | None = None
    setup: Setup = Setup()  # noqa: RUF009  (it is frozen)
    trouble: str = ""
    """Why its model cannot be loaded."""
    adjusted: bool = False
    """The camera was set by hand. The model did not learn such pictures, so it must not judge them."""

    @functools.cached_property
    def conditions(self) -> Conditions:
        limits, design = (self.model.limits, self.model.design) if self.model else (None, None)
        repeat_px = design.repeat_px if design else None
        return Conditions(self.name, self.sensitivity, limits=limits, printed=bool(design), repeat_px=repeat_px)

    @functools.cached_property
    def excluded(self) -> tuple[Box, ...]:
        return self.model.excluded if self.model else ()


def setup_for(model: Model) -> Setup:
    return Setup((model.width, model.height), model.camera, model.bits, not model.colour, model.excluded)
