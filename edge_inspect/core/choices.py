"""What an operator can choose while the station runs."""

from typing import Annotated

import msgspec

from edge_inspect.core.units import MAX_MM_PER_PX, MIN_MM_PER_PX, Framing

MmPerPx = Annotated[float, msgspec.Meta(ge=MIN_MM_PER_PX, le=MAX_MM_PER_PX)]
Sensitivity = Annotated[float, msgspec.Meta(ge=0.25, le=4)]


class Choices(msgspec.Struct, frozen=True):
    fabric: str = ""
    sensitivity: Sensitivity = 1
    mm_per_px: MmPerPx | None = None
    """The scale that was set last."""
    scales: tuple[tuple[Framing, MmPerPx], ...] = ()
    """Each framing that has a scale, the latest last. Empty until a frame shows which one `mm_per_px` is for."""
