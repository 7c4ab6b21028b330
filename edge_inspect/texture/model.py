"""What training learns, and the file that holds it. docs/texture.md gives the bytes."""

import os
from dataclasses import dataclass, field
from pathlib import Path
from typing import Annotated, Literal, NamedTuple, Self

import msgspec
import numpy as np

from edge_inspect.files import Container, write_atomically
from edge_inspect.frames import Pixels
from edge_inspect.texture import segmentation
from edge_inspect.texture.method import Method, votes_against
from edge_inspect.texture.methods import method_for
from edge_inspect.texture.settings import MAX_CLASSES, MIN_TILE_PX, Settings
from edge_inspect.texture.tiles import grey_picture, rows_of_tiles

CONTAINER = Container(b"EDGETEXT", version=1, kind="texture model", command="texture train")


class _Table(msgspec.Struct):
    type: Literal["<i2", "<i4", "<f4", "<f8"]
    shape: list[int]
    cells: bytes


class _Stored(msgspec.Struct):
    labels: Annotated[list[str], msgspec.Meta(min_length=2, max_length=MAX_CLASSES)]
    settings: Settings
    tables: dict[str, _Table]


class Classification(NamedTuple):
    label: str
    """The nearest class, however far that is."""
    share: float
    """Of the picture's tiles, how many are nearest to that class."""
    familiar: bool | None
    """False if most tiles are far from every class. None if the method cannot tell."""


@dataclass(frozen=True, eq=False)
class TextureModel:
    """Threads can share one. Pictures are uint8 arrays, grey or BGR."""

    labels: tuple[str, ...]
    settings: Settings
    method: Method = field(repr=False)

    def classify(self, picture: Pixels) -> Classification:
        """By the votes of tiles that cover the picture."""
        side, method = self.settings.tile, self.method
        pixels = method.prepare(self.settings, grey_picture(picture, side))
        if pixels.shape == (side, side):  # counting votes would take longer than the kernels
            distances = method.tile_distances(pixels[None])[0]
            best = int(distances.argmin())
            share, typical = 1.0, distances[best]
        else:
            distances = np.concatenate([method.tile_distances(row) for row in rows_of_tiles(pixels, side, side)])
            best = int(votes_against(distances).sum(axis=0).argmin())
            share, typical = float(np.mean(distances.argmin(axis=1) == best)), np.median(distances.min(axis=1))
        familiar = None if method.familiar_within is None else int(typical) <= method.familiar_within
        return Classification(self.labels[best], share, familiar)

    def segment(self, picture: Pixels, window: int | None = None) -> Pixels:
        """For each pixel, its class's place in `labels`. Places vote in a window of that many pixels a side."""
        pixels = self.method.prepare(self.settings, grey_picture(picture, MIN_TILE_PX))
        return segmentation.segment(self.method, pixels, self.method.window_px if window is None else window)

    def to_bytes(self) -> bytes:
        little = {name: table.astype(table.dtype.newbyteorder("<")) for name, table in self.method.tables().items()}
        tables = {name: {"type": t.dtype.str, "shape": t.shape, "cells": t.tobytes()} for name, t in little.items()}
        return CONTAINER.pack({"labels": self.labels, "settings": self.settings, "tables": tables})

    @classmethod
    def from_bytes(cls, content: bytes) -> Self:
        return CONTAINER.unpack(content, _Stored, cls._from_stored)

    @classmethod
    def _from_stored(cls, stored: _Stored) -> Self:
        settings = Settings.of(**msgspec.structs.asdict(stored.settings))
        tables = {name: np.frombuffer(t.cells, t.type).reshape(t.shape).copy() for name, t in stored.tables.items()}
        try:
            method = method_for(settings).restore(settings, len(stored.labels), tables)
        except KeyError as error:
            raise ValueError(f"no table for {error}") from error
        return cls(tuple(stored.labels), settings, method)

    def save(self, path: str | os.PathLike[str]) -> None:
        """Write the model, replacing an older file only once the new one is whole."""
        write_atomically(Path(path), self.to_bytes())

    @classmethod
    def load(cls, path: str | os.PathLike[str]) -> Self:
        return CONTAINER.load(path, cls.from_bytes)
