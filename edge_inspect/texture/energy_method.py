"""The default method."""

import itertools
from collections.abc import Mapping, Sequence
from typing import Self

import numpy as np

from edge_inspect.frames import Pixels
from edge_inspect.kernels.energies import CHANNELS
from edge_inspect.texture.class_means import USUAL, ClassMeans, Group
from edge_inspect.texture.energies import CELL_PX, patch_energies, tile_energies
from edge_inspect.texture.settings import Settings
from edge_inspect.texture.tiles import Array, Tiles
from edge_inspect.texture.variation import compressed, through_other_optics, varied

# Hard compression changes fine texture past recognition, so each class is also learnt as JPEG leaves it.
JPEG_QUALITIES = 3, 4, 5, 7, 12, 30
_BLANKING_QUALITY = 10  # below it a tile can come out blank, and no blank picture may seem familiar
TILES_PER_JPEG, VARIED_TILES, PATCHES_PER_GROUP = 96, 256, 1500


class Energy:
    """Log energies and the nearest mean: one set of means for tiles, and one for small patches."""

    cell_px, reach_px, window_px = CELL_PX, 6 * CELL_PX, 28
    familiar_within: int | None = 5 * USUAL

    def __init__(self, of_tiles: ClassMeans, of_patches: ClassMeans) -> None:
        self._of_tiles, self._of_patches = of_tiles, of_patches

    @classmethod
    def learn(cls, settings: Settings, classes: Sequence[Tiles]) -> Self:
        of_tiles, of_patches = [], []
        for tiles in classes:
            shares = (np.roll(tiles, i * TILES_PER_JPEG, axis=0)[:TILES_PER_JPEG] for i in itertools.count())
            jpegs = {quality: compressed(next(shares), quality) for quality in JPEG_QUALITIES}
            of_tiles.append(_tile_groups(tiles, jpegs))
            of_patches.append([Group(_some_patches(tiles), 4), *(Group(_some_patches(j), 2) for j in jpegs.values())])
        # Uneven textures need a wider reach. Among patches, that would let the most uneven swallow the others.
        return cls(ClassMeans.learn(of_tiles, leniency=0.5), ClassMeans.learn(of_patches, leniency=0))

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


def _tile_groups(tiles: Tiles, jpegs: Mapping[int, Tiles]) -> list[Group]:
    slightly = varied(tiles[:VARIED_TILES], skew_degrees=10, zoom_octaves=0.15)
    widely = varied(tiles[-VARIED_TILES:], skew_degrees=25, zoom_octaves=0.5)
    return [
        Group(tile_energies(tiles), 8),
        *(Group(tile_energies(jpeg), int(quality > _BLANKING_QUALITY)) for quality, jpeg in jpegs.items()),
        Group(tile_energies(through_other_optics(tiles[-VARIED_TILES:])), 8),
        Group(tile_energies(slightly), 8),
        Group(tile_energies(slightly[:, :, ::-1]), 8, unlikely=True),  # the cloth's other side, or a chevron's
        Group(tile_energies(widely), 16, unlikely=True),
    ]


def _some_patches(tiles: Tiles) -> Array:
    """From the middles of the tiles, where no mirrored border is seen."""
    border = min(tiles.shape[1] // 4, Energy.reach_px) // CELL_PX
    enough = tiles[: max(2**18 // tiles[0].size, 32)]
    features = patch_energies(enough)[:, border:-border, border:-border].reshape(-1, CHANNELS)
    return np.random.default_rng(0).permutation(features)[:PATCHES_PER_GROUP]
