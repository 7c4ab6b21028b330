"""Lengths beyond the camera.

They are in millimetres. Until the scale is known, one pixel stands in for one millimetre.
"""

from typing import TypeAlias

Span: TypeAlias = tuple[float, float]
Size: TypeAlias = tuple[int, int]  # a frame's width and height, in pixels
Framing: TypeAlias = tuple[int, int, int]  # the same, and the width of a Pi camera's sensor mode or 0

MIN_MM_PER_PX, MAX_MM_PER_PX = 0.001, 100


def in_px(length_mm: float, mm_per_px: float | None) -> int:
    return round(length_mm / (mm_per_px or 1))


def size(span: Span) -> float:
    return span[1] - span[0]


def middle(span: Span) -> float:
    return (span[0] + span[1]) / 2


def around(centre: float, length: float) -> Span:
    return centre - length / 2, centre + length / 2


def union(a: Span, b: Span) -> Span:
    return min(a[0], b[0]), max(a[1], b[1])


def apart(a: Span, b: Span) -> float:
    """The space between two spans; negative by as much as they overlap."""
    return max(a[0], b[0]) - min(a[1], b[1])


def without(span: Span, hole: Span) -> list[Span]:
    """What is left of a span on either side of a hole."""
    parts = (span[0], min(span[1], hole[0])), (max(span[0], hole[1]), span[1])
    return [part for part in parts if size(part) > 0]
