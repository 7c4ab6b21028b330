"""The table [travel]. It stands apart so that reading the settings does not wait for OpenCV."""

from typing import Literal

from edge_inspect.core.direction import Direction
from edge_inspect.core.section import Positive, Section


class TravelSettings(Section):
    by: Literal["pictures", "encoder", "speed", "frames"] = "pictures"
    direction: Direction | None = None
    mm_per_pulse: Positive | None = None
    m_per_min: Positive | None = None
    revolution_mm: Positive | None = None

    def __post_init__(self) -> None:
        for way, key in ("encoder", "mm_per_pulse"), ("speed", "m_per_min"):
            if (self.by == way) != (getattr(self, key) is not None):
                raise ValueError(f'`by = "{way}"` and `{key}` go together')

    @property
    def needs_scale(self) -> bool:
        return bool(self.mm_per_pulse or self.m_per_min or self.revolution_mm)
