"""What a model asks of a method, and the default one."""

from collections.abc import Mapping, Sequence
from typing import Protocol, Self

import cv2
import numpy as np

from edge_inspect.frames import Pixels
from edge_inspect.kernels.energies import CHANNELS
from edge_inspect.texture.class_means import USUAL, ClassMeans
from edge_inspect.texture.energies import CELL_PX, patch_energies, tile_energies
from edge_inspect.texture.settings import Settings, needs_extra
from edge_inspect.texture.tiles import Array, Tiles

# A class that is this much further than the nearest is simply wrong, so no odd place outvotes its neighbours.
FULL_VOTE = 127
# Hard compression changes fine texture past recognition, so each class is also learnt as JPEG leaves it.
JPEG_QUALITIES = 3, 5, 10, 30
TILE_MEANS, PATCH_MEANS = 6, 4
PATCHES_PER_GROUP = 1500


class Method(Protocol):
    cell_px: int
    reach_px: int
    """How far a cell's distances depend on the picture around it. A whole number of cells."""
    window_px: int
    """The usual side of the window in which cells vote."""
    familiar_within: int | None
    """A tile further than this from every class is like none of them. None if the method cannot tell."""

    @classmethod
    def learn(cls, settings: Settings, classes: Sequence[Tiles]) -> Self: ...

    @classmethod
    def restore(cls, settings: Settings, classes: int, tables: Mapping[str, Array]) -> Self:
        """Raises ValueError or KeyError if the tables do not fit."""

    def tables(self) -> dict[str, Array]: ...

    @staticmethod
    def prepare(settings: Settings, picture: Pixels) -> Pixels:
        """What is done to a whole picture before it is cut."""

    def tile_distances(self, tiles: Tiles) -> Array:
        """Integers by tile and class."""

    def cell_distances(self, picture: Pixels) -> Array:
        """Integers by row, column and class."""


def method_for(settings: Settings) -> type[Method]:
    if settings.method == "energy":
        return Energy
    with needs_extra("texture", f"the method {settings.method}"):
        from edge_inspect.texture.papers.method import PaperMethod
    return PaperMethod


def votes_against(distances: Array) -> Array:
    """From 0 for the nearest class, along the last axis, to FULL_VOTE."""
    return np.asarray(np.minimum(distances - distances.min(axis=-1, keepdims=True), FULL_VOTE), np.uint8)


class Energy:
    """Log energies and the nearest mean: one set of means for tiles, and one for small patches."""

    cell_px, reach_px, window_px = CELL_PX, 6 * CELL_PX, 40
    familiar_within: int | None = 5 * USUAL

    def __init__(self, of_tiles: ClassMeans, of_patches: ClassMeans) -> None:
        self._of_tiles, self._of_patches = of_tiles, of_patches

    @classmethod
    def learn(cls, settings: Settings, classes: Sequence[Tiles]) -> Self:
        of_tiles, of_patches = [], []
        for tiles in classes:
            groups = [tiles, *_compressed(tiles)]
            of_tiles.append([tile_energies(group) for group in groups])
            of_patches.append([_some_patches(group) for group in groups])
        one_each = [1] * len(JPEG_QUALITIES)
        # Uneven textures need a wider reach. Among patches, that would let the most uneven swallow the others.
        return cls(
            ClassMeans.learn(of_tiles, [TILE_MEANS, *one_each], leniency=0.5),
            ClassMeans.learn(of_patches, [PATCH_MEANS, *one_each], leniency=0),
        )

    @classmethod
    def restore(cls, settings: Settings, classes: int, tables: Mapping[str, Array]) -> Self:
        def means(kind: str) -> ClassMeans:
            return ClassMeans(*(tables[f"{kind} {name}"] for name in ClassMeans._fields)).check(classes)

        return cls(means("tile"), means("patch"))

    def tables(self) -> dict[str, Array]:
        kinds = {"tile": self._of_tiles, "patch": self._of_patches}
        return {f"{kind} {name}": table for kind, means in kinds.items() for name, table in means._asdict().items()}

    @staticmethod
    def prepare(settings: Settings, picture: Pixels) -> Pixels:
        return picture

    def tile_distances(self, tiles: Tiles) -> Array:
        return self._of_tiles.distances(tile_energies(tiles))

    def cell_distances(self, picture: Pixels) -> Array:
        features = patch_energies(picture[None])[0]
        return self._of_patches.distances(features.reshape(-1, CHANNELS)).reshape(*features.shape[:2], -1)


def _compressed(tiles: Tiles) -> list[Tiles]:
    """For each quality, another share of the tiles."""
    count = max(len(tiles) // len(JPEG_QUALITIES), min(len(tiles), 32))
    groups = []
    for i, quality in enumerate(JPEG_QUALITIES):
        strip = np.roll(tiles, i * count, axis=0)[:count].reshape(-1, tiles.shape[2])
        jpeg = cv2.imencode(".jpg", strip, [cv2.IMWRITE_JPEG_QUALITY, quality])[1]
        groups.append(np.asarray(cv2.imdecode(jpeg, cv2.IMREAD_GRAYSCALE)).reshape(count, *tiles.shape[1:]))
    return groups


def _some_patches(tiles: Tiles) -> Array:
    """From the middles of the tiles, where no mirrored border is seen."""
    rim = min(tiles.shape[1] // 4, Energy.reach_px) // CELL_PX
    enough = tiles[: max(2**19 // tiles[0].size, 32)]
    features = patch_energies(enough)[:, rim:-rim, rim:-rim].reshape(-1, CHANNELS)
    return np.random.default_rng(0).permutation(features)[:PATCHES_PER_GROUP]
