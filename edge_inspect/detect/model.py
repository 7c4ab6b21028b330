"""What calibration learns, and the file that holds it. docs/model-format.md gives the bytes."""

import os
from collections.abc import Mapping
from dataclasses import dataclass, field, replace
from pathlib import Path
from types import MappingProxyType
from typing import Annotated, Literal, Self, cast

import msgspec
import numpy as np

from edge_inspect.detect.limits import DetectionLimits
from edge_inspect.detect.prints.design import Design, StoredDesign
from edge_inspect.detect.result import Box
from edge_inspect.detect.weave.features import FeatureBank
from edge_inspect.detect.weave.tables import Tables
from edge_inspect.files import Container, write_atomically
from edge_inspect.frames import MAX_SIDE_PX, MIN_SIDE_PX, check_not_too_large
from edge_inspect.kernels.planes import Cells

CONTAINER = Container(b"EDGEINSP", version=2, kind="model", command="calibrate")

_Bits = Literal[10, 12, 16]
_Side = Annotated[int, msgspec.Meta(ge=MIN_SIDE_PX, le=MAX_SIDE_PX)]


class _Table(msgspec.Struct):
    rows: int
    cols: int
    cells: bytes


class _Original(msgspec.Struct):
    tables: dict[str, _Table]  # only those that have changed since
    limits: DetectionLimits | None


class _Stored(msgspec.Struct, kw_only=True, omit_defaults=True):
    width: _Side
    height: _Side
    colour: bool
    striped: bool = msgspec.field(name="ruled")
    bits: _Bits
    camera: dict[str, float]
    tables: dict[str, _Table]
    limits: DetectionLimits | None = None
    original: _Original | None = None
    design: StoredDesign | None = None


@dataclass(frozen=True, eq=False)
class Model:
    """One fabric under one camera. Immutable, so that threads can share it."""

    width: int
    height: int
    colour: bool
    striped: bool
    """Stripes or checks run along the warp and weft."""
    tables: Tables = field(repr=False)
    bits: int = 16
    """How many bits of a 16-bit image file the camera fills."""
    camera: Mapping[str, float] = field(default_factory=dict)
    """The camera's settings at calibration."""
    format: int = CONTAINER.version
    """That of the release that calibrated it. It decides which channels the model has, and never changes."""
    limits: DetectionLimits | None = field(default=None, repr=False)
    """None in format 1, and for a print whose design was seen only once."""
    original: "Model | None" = field(default=None, repr=False)
    """The model before it was first extended."""
    design: Design | None = field(default=None, repr=False)
    """Only for a print, whose tables then hold no more than the excluded regions."""

    def __post_init__(self) -> None:
        object.__setattr__(self, "camera", MappingProxyType(dict(self.camera)))

    @property
    def excluded(self) -> tuple[Box, ...]:
        """Fixed regions that are not inspected."""
        corners = [] if self.tables.excluded is None else self.tables.excluded.tolist()
        return tuple(Box(left, top, right - left, bottom - top) for left, top, right, bottom in corners)

    def with_tables(self, tables: Tables) -> Self:
        """A new model in which these tables are added or replaced."""
        return replace(self, tables=self.tables | tables)

    def feature_bank(self, sensitivity: float = 1) -> FeatureBank:
        return FeatureBank(
            self.width,
            self.height,
            self.tables,
            colour=self.colour,
            striped=self.striped,
            sensitivity=sensitivity,
            model_format=self.format,
        )

    def to_bytes(self) -> bytes:
        tables, original = self.tables.stored(), None
        if self.original:
            changed = {
                name: t for name, t in self.original.tables.stored().items() if not np.array_equal(t, tables[name])
            }
            original = _Original(_packed(changed), self.original.limits)
        stored = _Stored(
            width=self.width,
            height=self.height,
            colour=self.colour,
            striped=self.striped,
            bits=cast(_Bits, self.bits),
            camera=dict(self.camera),
            tables=_packed(tables),
            limits=self.limits,
            original=original,
            design=self.design.stored() if self.design else None,
        )
        return CONTAINER.pack(stored, self.format)

    @classmethod
    def from_bytes(cls, content: bytes) -> Self:
        return CONTAINER.unpack(
            content, _Stored, lambda stored: cls._from_stored(stored, CONTAINER.version_of(content))
        )

    @classmethod
    def _from_stored(cls, stored: _Stored, model_format: int) -> Self:
        check_not_too_large(stored.width, stored.height)
        tables = _unpacked(stored.tables)
        model = cls(
            stored.width,
            stored.height,
            stored.colour,
            stored.striped,
            tables,
            stored.bits,
            stored.camera,
            model_format,
            stored.limits,
        )
        if stored.design:
            return replace(model, design=Design.from_stored(stored.design, stored.width, stored.height))
        if stored.original:
            original = replace(model, tables=tables | _unpacked(stored.original.tables), limits=stored.original.limits)
            model = replace(model, original=original)
        for each in model, model.original or model:
            if missing := each.feature_bank().missing:
                raise ValueError(f"no table for {missing}")
        return model

    def save(self, path: str | os.PathLike[str]) -> None:
        """Write the model, replacing an older file only once the new one is whole."""
        write_atomically(Path(path), self.to_bytes())

    @classmethod
    def load(cls, path: str | os.PathLike[str]) -> Self:
        return CONTAINER.load(path, cls.from_bytes)


def _packed(tables: Mapping[str, Cells]) -> dict[str, _Table]:
    return {name: _Table(len(t), t.shape[1], t.astype("<i2").tobytes()) for name, t in tables.items()}


def _unpacked(tables: Mapping[str, _Table]) -> Tables:
    return Tables.from_stored(
        {name: np.frombuffer(t.cells, "<i2").reshape(t.rows, t.cols) for name, t in tables.items()}
    )
