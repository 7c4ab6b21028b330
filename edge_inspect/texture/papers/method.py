"""The papers' methods behind `texture train`.

scikit-learn's estimators can be stored only by pickle. So a model keeps the training features, and they are
fitted again when it is loaded.
"""

import warnings
from collections.abc import Mapping, Sequence
from typing import Any, Self

import numpy as np
from sklearn.pipeline import make_pipeline

from edge_inspect.errors import InspectError
from edge_inspect.frames import Pixels
from edge_inspect.texture.method import FULL_VOTE
from edge_inspect.texture.papers import transforms
from edge_inspect.texture.papers.classifiers import NEIGHBOURS, classifier
from edge_inspect.texture.papers.extractor import SlidingExtractor, batches
from edge_inspect.texture.papers.manian import LogicalOperators, Normaliser, SeparabilitySelector
from edge_inspect.texture.papers.operators import CHOSEN, NAMED
from edge_inspect.texture.papers.unser import ChannelMoments, Eigenfilters, TwoClassFilters, flatten
from edge_inspect.texture.settings import Settings
from edge_inspect.texture.tiles import Array, Tiles

PATCHES_PER_CLASS = 1000
_FILTER_REACH_PX = 6


class PaperMethod:
    cell_px = window_px = 1  # as in the paper: the window at each pixel is judged alone
    familiar_within: int | None = None

    def __init__(self, settings: Settings, classes: int, tables: Mapping[str, Array]) -> None:
        self._classes, self._tables, self._patch = classes, dict(tables), settings.patch or 0
        self.reach_px = self._patch // 2 + _FILTER_REACH_PX
        self._extractor = _extractor(settings, tables["masks"])
        length = self._extractor.transform(np.zeros((1, 16, 16), np.uint8)).shape[1]
        self._of_tiles, self._of_patches = (
            _fitted(settings, classes, tables[f"{kind} features"].reshape(-1, length), tables[f"{kind} labels"])
            for kind in ("tile", "patch")
        )

    @classmethod
    def learn(cls, settings: Settings, classes: Sequence[Tiles]) -> Self:
        tables = {"masks": _masks(settings, classes)}
        extractor = _extractor(settings, tables["masks"])
        of_tiles = [extractor.transform(tiles) for tiles in classes]
        of_patches = [_some_patches(extractor, tiles, settings.patch or 0) for tiles in classes]
        least = {"bayes": of_tiles[0].shape[1] + 1, "knn": NEIGHBOURS, "mahalanobis": 2}.get(
            str(settings.classifier), 1
        )
        if (fewest := min(map(len, classes))) < least:
            raise InspectError(
                f"the {settings.classifier} classifier needs {least} tiles of each class, and one has {fewest}. "
                "Add pictures, or choose a smaller --tile or --classifier euclidean."
            )
        for kind, features in ("tile", of_tiles), ("patch", of_patches):
            tables[f"{kind} features"] = np.concatenate(features).astype(np.float32)
            tables[f"{kind} labels"] = np.arange(len(classes), dtype=np.int16).repeat(list(map(len, features)))
        try:
            return cls(settings, len(classes), tables)
        except (ValueError, IndexError) as error:
            raise InspectError(
                f"the pictures vary too little for the {settings.classifier} classifier. Choose another."
            ) from error

    @classmethod
    def restore(cls, settings: Settings, classes: int, tables: Mapping[str, Array]) -> Self:
        return cls(settings, classes, tables)

    def tables(self) -> dict[str, Array]:
        return self._tables

    @staticmethod
    def prepare(settings: Settings, picture: Pixels) -> Pixels:
        return flatten(picture) if settings.flatten else picture

    def tile_distances(self, tiles: Tiles) -> Array:
        return self._votes(self._of_tiles.predict(self._extractor.transform(tiles)))

    def cell_distances(self, picture: Pixels) -> Array:
        features = self._extractor.sliding(picture[None], self._patch)[0]
        return self._votes(self._of_patches.predict(features.reshape(picture.size, -1)).reshape(picture.shape))

    def _votes(self, labels: Array) -> Array:
        return np.asarray(labels[..., None] != np.arange(self._classes), np.uint8) * FULL_VOTE


def _masks(settings: Settings, classes: Sequence[Tiles]) -> Array:
    size = settings.size or 0
    if settings.method == "manian":
        return np.array([NAMED[name] for name in CHOSEN], np.int16)
    if settings.method == "klt":
        return Eigenfilters(size).fit(np.concatenate(classes)).masks_
    if settings.method != "two-class":
        return transforms.separable(settings.method, size)
    if len(classes) != 2:
        raise InspectError(f"the method two-class needs exactly two classes, not {len(classes)}. Try klt.")
    return TwoClassFilters(size).fit(np.concatenate(classes), np.repeat([0, 1], list(map(len, classes)))).masks_


def _extractor(settings: Settings, masks: Array) -> SlidingExtractor:
    if settings.method == "manian":
        if masks.shape[1:] != (2, 2):
            raise ValueError("the operators are not of order 2")
        return LogicalOperators(list(masks), settings.size or 0)
    return ChannelMoments(masks, moments=range(2, (settings.moments or 0) + 1))


def _some_patches(extractor: SlidingExtractor, tiles: Tiles, side: int) -> Array:
    """From the middles of the tiles, where no mirrored border is seen."""
    border = min(side // 2 + _FILTER_REACH_PX, tiles.shape[1] // 2 - 2)
    random, chosen = np.random.default_rng(0), []
    enough = batches(tiles)[:4]
    for batch in enough:
        features = extractor.sliding(batch, side)[:, border:-border, border:-border]
        chosen.append(random.permutation(features.reshape(-1, features.shape[-1]))[: PATCHES_PER_CLASS // len(enough)])
    return np.concatenate(chosen)


def _fitted(settings: Settings, classes: int, features: Array, labels: Array) -> Any:
    if np.unique(labels).tolist() != list(range(classes)):
        raise ValueError("the samples' labels are not the model's")
    steps = [] if settings.normalisation is None else [Normaliser(settings.normalisation), SeparabilitySelector()]
    with warnings.catch_warnings(action="ignore"):  # about spreads within a class, which the nearest mean ignores
        return make_pipeline(*steps, classifier(str(settings.classifier), classes)).fit(features.astype(float), labels)
