"""The integer tables that calibration learns for the weave detector, and their names in a model's file."""

from collections.abc import Mapping
from dataclasses import dataclass, field, fields
from enum import StrEnum
from types import MappingProxyType
from typing import Any, Self

import numpy as np

from edge_inspect.kernels.planes import Cells


class Channel(StrEnum):
    """One map of distances with its own threshold. The feature that it reads has the same name."""

    TONE_4 = "tone 4"
    TONE_16 = "tone 16"
    TONE_8 = "tone 8"
    TONE_4_WIDE = "tone 4 wide"
    TONE_4_WEFT = "tone 4 weft"
    SPOT = "spot"
    PATCH = "patch"
    WARP = "warp"
    WEFT = "weft"
    WARP_LONG = "warp long"
    STREAK = "streak"
    SLANT_DOWN = "slant down"
    SLANT_ACROSS = "slant across"
    SHADE = "shade"
    WEAVE = "weave"
    WEAVE_SPOT = "weave spot"
    WEAVE_PATCH = "weave patch"
    WEAVE_WIDE = "weave wide"
    HUE = "hue"
    HUE_WIDE = "hue wide"


class LogPlane(StrEnum):
    """A plane of logarithms, from which a flat field is subtracted."""

    TONE = "tone"
    WARP = "warp"
    WEFT = "weft"
    WEAVE = "weave"
    HUE = "hue"


def _one(stored_as: str) -> Any:
    return field(default=None, metadata={"stored_as": stored_as})


def _each(key: type[StrEnum], stored_as: str) -> Any:
    return field(default_factory=dict, metadata={"stored_as": stored_as, "key": key})


@dataclass(frozen=True, eq=False)
class Tables:
    """Read-only int16 arrays, which docs/model-format.md describes. A calibration's draft lacks some."""

    excluded: Cells | None = _one("excluded")
    edges: Cells | None = _one("edges")
    selvedge_margins: Mapping[Channel, Cells] = _each(Channel, "margins")
    cloth_whitening: Cells | None = _one("cloth metric")
    cloth_tone_gain: Cells | None = _one("cloth tone")
    flat_fields: Mapping[LogPlane, Cells] = _each(LogPlane, "field")
    centres: Mapping[LogPlane, Cells] = _each(LogPlane, "centre")
    slant_gains: Mapping[Channel, Cells] = _each(Channel, "gains")
    whitenings: Mapping[Channel, Cells] = _each(Channel, "metric")
    border_gains: Mapping[Channel, Cells] = _each(Channel, "rim")
    thresholds: Mapping[Channel, Cells] = _each(Channel, "gauge")
    statistics_means: Cells | None = _one("looks")
    row_roughness: Cells | None = _one("row roughness")
    row_distances: Mapping[Channel, Cells] = _each(Channel, "rows")
    pitch_means: Cells | None = _one("pitches")
    pitch_limit: Cells | None = _one("pitch limit")

    def __post_init__(self) -> None:
        for name, value in vars(self).items():
            if isinstance(value, Mapping):
                object.__setattr__(self, name, MappingProxyType({key: _frozen(cells) for key, cells in value.items()}))
            elif value is not None:
                object.__setattr__(self, name, _frozen(value))

    def __or__(self, newer: "Tables") -> Self:
        """These tables, with the newer ones added or in their place."""
        return self.from_stored(self.stored() | newer.stored())

    def stored(self) -> dict[str, Cells]:
        tables: dict[str, Cells] = {}
        for member in fields(self):
            value, name = getattr(self, member.name), member.metadata["stored_as"]
            if isinstance(value, Mapping):
                tables |= {f"{key} {name}": cells for key, cells in value.items()}
            elif value is not None:
                tables[name] = value
        return tables

    @classmethod
    def from_stored(cls, tables: Mapping[str, Cells]) -> Self:
        members: dict[str, Any] = {}
        for member in fields(cls):
            name = member.metadata["stored_as"]
            if keys := member.metadata.get("key"):
                members[member.name] = {key: tables[f"{key} {name}"] for key in keys if f"{key} {name}" in tables}
            else:
                members[member.name] = tables.get(name)
        return cls(**members)


def _frozen(table: Cells) -> Cells:
    if table.dtype != np.int16 or table.flags.writeable:
        table = np.array(table, np.int16)
        table.flags.writeable = False
    return table
