"""The scale, which holds for one frame size in one mode of the sensor."""

from collections.abc import Iterable
from typing import NamedTuple

from edge_inspect.core.units import MAX_MM_PER_PX, MIN_MM_PER_PX, Framing, Size
from edge_inspect.errors import InspectError


class Scale(NamedTuple):
    mm_per_px: float | None = None
    guessed: bool = False


class Scales:
    """A scale that is given before any frame belongs to the first frame's size."""

    def __init__(self, mm_per_px: float | None = None, by_size: Iterable[tuple[Framing, float]] = ()) -> None:
        self.latest, self.by_size = mm_per_px, dict(by_size) if mm_per_px else {}
        self.sensor_width = 0

    def at(self, size: Size | None) -> Scale:
        """For another size, the guess is that the camera shows the same width of cloth. Some crop instead."""
        if size is None or self.latest is None:
            return Scale(self.latest)
        framing = *size, self.sensor_width
        self.by_size = self.by_size or {framing: self.latest}
        if framing in self.by_size:
            return Scale(self.by_size[framing])
        (width, *_), mm_per_px = next(reversed(self.by_size.items()))
        return Scale(float(f"{mm_per_px * width / size[0]:.6g}"), guessed=True)

    def set(self, size: Size | None, mm_per_px: float) -> None:
        """A size that changes its scale means that the camera has moved, so the other sizes lose theirs."""
        if not MIN_MM_PER_PX <= mm_per_px <= MAX_MM_PER_PX:
            raise InspectError(
                f"the scale must be from {MIN_MM_PER_PX} to {MAX_MM_PER_PX} mm a pixel, not {mm_per_px:g}."
            )
        framing = size and (*size, self.sensor_width)
        if framing is None or self.by_size.pop(framing, mm_per_px) != mm_per_px:
            self.by_size = {}
        self.latest = mm_per_px
        self.by_size |= {framing: mm_per_px} if framing else {}
