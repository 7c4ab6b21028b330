"""Events as programs read them in JSON. These keys are released: add to them, and change none."""

import dataclasses
from typing import Any

from edge_inspect.core.events import Finding, Gap, Roll
from edge_inspect.core.status import Status
from edge_inspect.core.units import in_px


def status_record(status: Status) -> dict[str, Any]:
    return _fields(status) | _lengths(status.mm_per_px, along=status.along_mm)


def finding_record(it: Finding) -> dict[str, Any]:
    lengths = _lengths(it.mm_per_px, along=it.along_mm, across=it.across_mm, length=it.length_mm, width=it.width_mm)
    period = _lengths(it.mm_per_px, period=it.period_mm) if it.period_mm else {"period_px": None}
    return _fields(it) | lengths | period


def gap_record(gap: Gap, mm_per_px: float | None) -> dict[str, Any]:
    return _fields(gap) | _lengths(mm_per_px, start=gap.start_mm, end=gap.end_mm)


def roll_record(roll: Roll) -> dict[str, Any]:
    lengths_mm = {name: getattr(roll, f"{name}_mm") for name in ("start", "end", "width", "position", "estimated")}
    shown = {
        name: getattr(roll, name) for name in ("id", "name", "fabric", "mm_per_px", "direction", "defects", "ended")
    }
    return shown | _lengths(roll.mm_per_px, **lengths_mm)


def _fields(event: Status | Finding | Gap) -> dict[str, Any]:
    return {field.name: getattr(event, field.name) for field in dataclasses.fields(event)}


def _lengths(mm_per_px: float | None, **lengths_mm: float) -> dict[str, float | None]:
    """Each in pixels, and in millimetres if the scale is known."""
    in_pixels = {f"{name}_px": in_px(mm, mm_per_px) for name, mm in lengths_mm.items()}
    return in_pixels | {f"{name}_mm": round(mm, 1) if mm_per_px else None for name, mm in lengths_mm.items()}
