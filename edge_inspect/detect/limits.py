"""The smallest and faintest faults that a model finds, as measured at its calibration."""

import bisect
import math
from typing import Annotated

import msgspec

HOLE_CONTRAST, SPOT_CONTRAST = 0.8, 0.4
LINE_WIDTH_PX, LINE_LENGTH_PX = 2, 96
PATCH_PX = 48
LARGEST_SPOT_PX = 64
SENSITIVITIES = 0.25, 0.35, 0.5, 0.7, 1, 1.4, 2, 2.8, 4

Limit = Annotated[
    tuple[Annotated[float, msgspec.Meta(gt=0)] | None, ...],
    msgspec.Meta(min_length=len(SENSITIVITIES), max_length=len(SENSITIVITIES)),
]
"""For each of SENSITIVITIES, from where on nine faults in ten are found. None if even the strongest are not."""


class DetectionLimits(msgspec.Struct, frozen=True):
    hole: Limit
    """The diameter in pixels of a spot that is HOLE_CONTRAST darker than the cloth."""
    dark_spot: Limit
    """The same for SPOT_CONTRAST."""
    bright_spot: Limit
    line: Limit
    """The share by which a thin line, at any angle, is darker than the cloth."""
    patch: Limit
    """The same for a round patch with a soft edge."""

    def describe(self, mm_per_px: float | None, sensitivity: float = 1) -> list[str]:
        """Short sentences, in millimetres where the scale is known."""

        def length(px: float) -> str:
            return f"{_rounded_up(px * mm_per_px):g} mm" if mm_per_px else f"{math.ceil(px)} px"

        lines = [f"At sensitivity {sensitivity:g}, the model finds nine in ten of these faults:"]
        for name, limit in (
            (f"Holes, {HOLE_CONTRAST:.0%} darker", self.hole),
            (f"Dark spots, {SPOT_CONTRAST:.0%} darker", self.dark_spot),
            (f"Bright spots, {SPOT_CONTRAST:.0%} brighter", self.bright_spot),
        ):
            px = at_sensitivity(limit, sensitivity)
            found = f"from {length(px)} across" if px else f"not found, even at {length(LARGEST_SPOT_PX)}"
            lines.append(f"{name}: {found}.")
        for name, limit in (
            (f"Thin lines, {length(LINE_WIDTH_PX)} by {length(LINE_LENGTH_PX)}", self.line),
            (f"Faint patches, {length(PATCH_PX)} across", self.patch),
        ):
            share = at_sensitivity(limit, sensitivity)
            found = f"from {math.ceil(100 * share)}% darker" if share else "not found, however dark"
            lines.append(f"{name}: {found}.")
        return lines


def at_sensitivity(limit: Limit, sensitivity: float = 1) -> float | None:
    """A limit falls ever more slowly, so a straight line between two measured ones errs on the safe side."""
    if sensitivity < SENSITIVITIES[0]:
        return None
    below = bisect.bisect_right(SENSITIVITIES, sensitivity) - 1
    above = min(below + 1, len(limit) - 1)
    first, second = limit[below], limit[above]
    if first is None or second is None or below == above:
        return first
    share = (sensitivity - SENSITIVITIES[below]) / (SENSITIVITIES[above] - SENSITIVITIES[below])
    return first + share * (second - first)


def _rounded_up(value: float) -> float:
    """To two figures."""
    unit = 10.0 ** (math.floor(math.log10(value)) - 1)
    return math.ceil(round(value / unit, 6)) * unit
