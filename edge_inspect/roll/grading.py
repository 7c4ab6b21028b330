"""Four-point grading."""

import math
from collections import Counter
from collections.abc import Iterable
from typing import Annotated, Literal

import msgspec

from edge_inspect.core.events import Finding
from edge_inspect.core.section import Positive, Section
from edge_inspect.detect.result import Kind

UNIT_MM = {"yard": 914.4, "metre": 1000.0}
LENGTHS_MM = (75, 150, 230)
SMALL_HOLE_MM = 25
MAX_POINTS = 4


class Grading(Section):
    unit: Literal["yard", "metre"] = "yard"
    limit: Positive = 40
    """Points per 100 square units."""
    holes: Literal["by size", "always 4", "as others"] = "by size"
    hole_score: Annotated[int, msgspec.Meta(ge=1000)] = 3000
    """The detector does not know a hole from a knot, so a spot this strong counts as one."""
    least_inspected: Annotated[float, msgspec.Meta(ge=0, le=1)] = 0.95


def points(finding: Finding, grading: Grading) -> int:
    """A defect's own points. A running one that scores 4 does so in each unit that it touches.

    A repeating one scores them at each return.
    """
    size_mm = max(finding.length_mm, finding.width_mm)
    by_length = 1 + sum(size_mm > length for length in LENGTHS_MM)
    if not finding.graded:
        return 0
    if finding.kind == Kind.SPOT and finding.score >= grading.hole_score and grading.holes != "as others":
        return 2 if grading.holes == "by size" and size_mm <= SMALL_HOLE_MM else MAX_POINTS
    return by_length


def total_points(findings: Iterable[Finding], start_mm: float, grading: Grading) -> int:
    unit_mm = UNIT_MM[grading.unit]
    units: Counter[int] = Counter()
    for finding in findings:
        score = points(finding, grading)
        reach = finding.length_mm / 2 if finding.running and score == MAX_POINTS else 0
        for turn in range(finding.returns + 1):
            along_mm = finding.along_mm + turn * (finding.period_mm or 0)
            first, last = ((along_mm - start_mm + side * reach) / unit_mm for side in (-1, 1))
            units.update(dict.fromkeys(range(math.floor(first), max(math.ceil(last), math.floor(first) + 1)), score))
    return sum(min(score, MAX_POINTS) for score in units.values())


def per_100_square_units(total: int, length_mm: float, width_mm: float, grading: Grading) -> float:
    return 100 * total * UNIT_MM[grading.unit] ** 2 / (length_mm * width_mm)
