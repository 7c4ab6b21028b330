"""Finding the exposure from the picture. On automatic, many USB cameras report values that they are not using."""

import math
from collections.abc import Callable, Mapping
from dataclasses import replace

from edge_inspect.sources.source import Range

TOLERANCE = 0.04  # of the level
EXPOSURE_UNITS_PER_S = 10_000


def at_full_rate(ranges: Mapping[str, Range], rate: float) -> dict[str, Range]:
    """An exposure longer than a frame would slow the camera."""
    limited = dict(ranges)
    if span := limited.get("exposure"):
        limited["exposure"] = replace(span, highest=min(span.highest, max(EXPOSURE_UNITS_PER_S / rate, span.lowest)))
    return limited


def match_level(
    wanted: float,
    reported: Mapping[str, float],
    ranges: Mapping[str, Range],
    level_at: Callable[[dict[str, float]], float],
) -> dict[str, float]:
    """The settings that come nearest to the `wanted` mean level. `level_at` tries some on the camera.

    It keeps what the camera reported if that is near enough. Else it changes the exposure, and then the gain.
    """
    best = dict(reported)
    best_level = level_at(best)
    for name in "exposure", "gain":
        if (span := ranges.get(name)) is None:
            continue
        low, high = 0, int((span.highest - span.lowest) / span.step)  # in steps
        while low <= high and abs(best_level - wanted) > TOLERANCE * wanted:
            # An exposure's range spans several powers of ten.
            middle = math.isqrt((low + 1) * (high + 1)) - 1 if name == "exposure" else (low + high) // 2
            tried = best | {name: span.lowest + middle * span.step}
            level = level_at(tried)
            low, high = (middle + 1, high) if level < wanted else (low, middle - 1)
            if abs(level - wanted) < abs(best_level - wanted):
                best, best_level = tried, level
    return best
