"""What calibration learns, and the file that holds it. docs/model-format.md gives the bytes."""

import hashlib
import lzma
import os
from collections.abc import Mapping
from dataclasses import dataclass, field
from pathlib import Path
from types import MappingProxyType
from typing import Annotated, Literal, Self

import msgspec
import numpy as np

from edge_inspect.detect.features import Features
from edge_inspect.detect.result import Box
from edge_inspect.errors import InspectError
from edge_inspect.files import write_atomically
from edge_inspect.frames import MAX_SIDE_PX, MIN_SIDE_PX, check_not_too_large
from edge_inspect.kernels.planes import Cells

MAGIC = b"EDGEINSP"
VERSION = 1
MAX_BYTES = 128 << 20
_FILTERS = [{"id": lzma.FILTER_DELTA, "dist": 2}, {"id": lzma.FILTER_LZMA2, "preset": 1}]

_Side = Annotated[int, msgspec.Meta(ge=MIN_SIDE_PX, le=MAX_SIDE_PX)]


class _Table(msgspec.Struct):
    rows: int
    cols: int
    cells: bytes


class _Stored(msgspec.Struct):
    width: _Side
    height: _Side
    colour: bool
    ruled: bool
    bits: Literal[10, 12, 16]
    camera: dict[str, float]
    tables: dict[str, _Table]


@dataclass(frozen=True, eq=False)
class Model:
    """One fabric under one camera. Immutable, so that threads can share it."""

    width: int
    height: int
    colour: bool
    ruled: bool
    """Stripes or checks run along the warp and weft."""
    tables: Mapping[str, Cells] = field(repr=False)
    bits: int = 16
    """How many bits of a 16-bit image file the camera fills."""
    camera: Mapping[str, float] = field(default_factory=dict)
    """The camera's settings at calibration."""

    def __post_init__(self) -> None:
        tables = {name: np.array(table, np.int16) for name, table in self.tables.items()}
        for table in tables.values():
            table.flags.writeable = False
        object.__setattr__(self, "tables", MappingProxyType(tables))
        object.__setattr__(self, "camera", MappingProxyType(dict(self.camera)))

    @property
    def excluded(self) -> tuple[Box, ...]:
        """Fixed regions that are not inspected."""
        corners = self.tables["excluded"].tolist() if "excluded" in self.tables else []
        return tuple(Box(left, top, right - left, bottom - top) for left, top, right, bottom in corners)

    def features(self, sensitivity: float = 1) -> Features:
        return Features(
            self.width, self.height, self.tables, colour=self.colour, ruled=self.ruled, sensitivity=sensitivity
        )

    def to_bytes(self) -> bytes:
        tables = {name: _Table(len(t), t.shape[1], t.astype("<i2").tobytes()) for name, t in self.tables.items()}
        stored = vars(self) | {"tables": tables, "camera": dict(self.camera)}
        body = lzma.compress(msgspec.msgpack.encode(stored), filters=_FILTERS)
        return MAGIC + VERSION.to_bytes(2, "little") + hashlib.sha256(body).digest() + body

    @classmethod
    def from_bytes(cls, content: bytes) -> Self:
        magic, version, digest, body = (
            content[:8],
            int.from_bytes(content[8:10], "little"),
            content[10:42],
            content[42:],
        )
        if magic != MAGIC:
            raise InspectError("this is no edge-inspect model. Make one with `edge-inspect calibrate`.")
        if version > VERSION:
            raise InspectError(f"the model has format {version}, and this release reads {VERSION}. Upgrade it.")
        damaged = "the model is cut short or damaged. Restore a copy, or calibrate again."
        if version != VERSION or hashlib.sha256(body).digest() != digest:
            raise InspectError(damaged)
        try:
            stored = msgspec.msgpack.decode(lzma.LZMADecompressor().decompress(body, MAX_BYTES), type=_Stored)
            check_not_too_large(stored.width, stored.height)
            tables = {name: np.frombuffer(t.cells, "<i2").reshape(t.rows, t.cols) for name, t in stored.tables.items()}
            model = cls(stored.width, stored.height, stored.colour, stored.ruled, tables, stored.bits, stored.camera)
            if model.features().missing:
                raise InspectError(damaged)
        except (lzma.LZMAError, msgspec.DecodeError, ValueError) as error:
            raise InspectError(damaged) from error
        return model

    def save(self, path: str | os.PathLike[str]) -> None:
        """Write the model, replacing an older file only once the new one is whole."""
        write_atomically(Path(path), self.to_bytes())

    @classmethod
    def load(cls, path: str | os.PathLike[str]) -> Self:
        try:
            with Path(path).open("rb") as file:
                return cls.from_bytes(file.read(min(os.fstat(file.fileno()).st_size, MAX_BYTES)))
        except OSError as error:
            raise InspectError(
                f"{path}: cannot read the model ({error.strerror}). Check the name, or make one with "
                "`edge-inspect calibrate`."
            ) from error
        except InspectError as error:
            raise InspectError(f"{path}: {error}") from error
