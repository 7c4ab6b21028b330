"""Manian's choice of operators, and Tables III to V and VII."""

import warnings
from collections.abc import Callable, Iterator, Mapping, Sequence
from typing import Any

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view
from sklearn.pipeline import make_pipeline

from edge_inspect.frames import Pixels
from edge_inspect.texture.papers import operators, rivals
from edge_inspect.texture.papers.classifiers import classifier
from edge_inspect.texture.papers.manian import LogicalOperators, Normaliser, SeparabilitySelector
from edge_inspect.texture.tables import published
from edge_inspect.texture.tables.album import names
from edge_inspect.texture.tables.layout import section, table
from edge_inspect.texture.tiles import Array, Tiles, cut

PICTURE_PX, TILE_PX, SAMPLES = 256, 64, 128
PROTOCOLS = "paper", "shared", "halves"
TEXTURES = sorted({*published.MANIAN_III, 38})
STAND_INS = {21: 20, 29: 4}  # another French canvas, and another fine grain

# The textures on which the paper tries each family: coarseness, contrast, element size and randomness.
_CONTRAST, _RANDOMNESS = ((21,), (38,)), ((4, 9), (6, 34))
_TRIALS = {
    "H": ((28,), (29,)), "AD": _CONTRAST, "AR": _CONTRAST, "EQ": ((105, 16), (103, 74)),
    "CN": _RANDOMNESS, "DN": _RANDOMNESS,
}  # fmt: skip
_EXTRACTORS = {
    "Logical": LogicalOperators(),
    "Co-occurrence": rivals.Cooccurrence(),
    "Fourier": rivals.FourierSpectrum(),
    "Wavelet": rivals.WaveletTree(),
    "Laws": rivals.LawsEnergy(),
    "Gabor": rivals.GaborEnergy(),
}


def split(picture: Pixels, protocol: str, samples: int = SAMPLES) -> tuple[Tiles, Tiles]:
    """Training and test tiles, each at a place of its own."""
    middle, top = picture.shape[1] // 2, (len(picture) - PICTURE_PX) // 2
    left, right = picture[:, :middle], picture[:, middle:]
    if protocol != "halves":
        left, right = left[top : top + PICTURE_PX, -PICTURE_PX:], right[top : top + PICTURE_PX, :PICTURE_PX]

    def tiles(part: Pixels, skip: int) -> Tiles:
        windows = sliding_window_view(part, (TILE_PX, TILE_PX))
        places = np.random.default_rng(0).choice(np.prod(windows.shape[:2]), 2 * samples, replace=False)
        return np.asarray(windows[np.unravel_index(places[skip : skip + samples], windows.shape[:2])])

    return tiles(left, 0), tiles(left if protocol == "shared" else right, samples)


class Experiments:
    def __init__(self, album: Mapping[int, Pixels], samples: int = SAMPLES) -> None:
        self._album, self._samples = album, samples
        self._known: dict[tuple[str, int, str], list[Array]] = {}

    def tables(self) -> Iterator[str]:
        yield section(
            "Manian, Vásquez and Katiyar (2000)",
            f"Per cent of {TILE_PX} px test tiles that are right. Each texture has {self._samples} overlapping tiles "
            "to train, and as many to test. Protocols: in `paper` they come from two different 256 px pictures, here "
            "neighbouring cuts of one scan. In `shared` both come from the first, so they share most pixels. In "
            "`halves` they come from the scan's whole left and right halves, and share none.",
        )
        yield self._operators()
        yield from self._individual()
        yield self._mosaics(
            "Table IV: rival methods",
            published.MANIAN_IV_METHODS,
            {**published.MANIAN_IV, (): published.MANIAN_IV_MEANS},
            lambda textures, protocol, method: self.scores(textures, protocol, method=method),
        )
        yield self._mosaics(
            "Table V: classifiers",
            published.MANIAN_V_CLASSIFIERS,
            {**published.MANIAN_V, (): published.MANIAN_V_MEANS},
            lambda textures, protocol, name: self.scores(textures, protocol, name),
        )
        yield self._readings()

    def scores(
        self,
        textures: Sequence[int],
        protocol: str,
        name: str = "euclidean",
        steps: Sequence[Any] | None = None,
        method: str = "Logical",
    ) -> Array:
        """Per cent right for each texture."""
        train, test = map(np.concatenate, zip(*(self._features(method, t, protocol) for t in textures), strict=True))
        labels = np.repeat(textures, self._samples)
        pipeline = make_pipeline(*steps or (Normaliser(), SeparabilitySelector()), classifier(name, len(textures)))
        with warnings.catch_warnings(action="ignore"):  # about features that never vary
            found = pipeline.fit(train, labels).predict(test)
        if name == "leave-one-out" and protocol != "halves":  # each test tile among the other test tiles
            others = pipeline[-1].fit(pipeline[:-1].transform(test), labels)
            found = labels[others.kneighbors(return_distance=False)[:, 0]]
        return np.asarray(100 * (found == labels).reshape(len(textures), -1).mean(axis=1))

    def _features(self, method: str, texture: int, protocol: str) -> list[Array]:
        if (key := (method, texture, protocol)) not in self._known:
            self._known[key] = list(
                map(_EXTRACTORS[method].transform, split(self._album[texture], protocol, self._samples))
            )
        return self._known[key]

    def _operators(self) -> str:
        trials = {
            family: [[t if t in self._album else STAND_INS[t] for t in group] for group in groups]
            for family, groups in _TRIALS.items()
        }

        def tiles(group: list[int]) -> Tiles:
            return np.concatenate([cut(self._album[texture][:, :PICTURE_PX], TILE_PX) for texture in group])

        chosen = operators.choose({family: (tiles(first), tiles(second)) for family, (first, second) in trials.items()})
        rows = [
            (" against ".join(map(names, groups)), name, operators.NAMED[name].tolist(), f"{gap:.3f}", used)
            for groups, (name, gap), used in zip(trials.values(), chosen.items(), operators.CHOSEN, strict=True)
        ]
        note = "A reconstruction of the families and of the choice. The numbers within a family are not the paper's."
        return table("The six operators", ["Textures", "Best", "Operator", "Separability", "Used below"], rows, note)

    def _individual(self) -> Iterator[str]:
        everything, rows = list(published.MANIAN_III), []
        known: dict[tuple[Any, ...], Array] = {}
        for texture, (figure, kind, name) in published.MANIAN_III.items():
            # Table III has the water D37 where the mosaics have the water D38.
            mosaics = [[37 if t == 38 and texture == 37 else t for t in mosaic] for mosaic in published.MANIAN_V]
            row: list[Any] = [f"D{texture}", kind, name, figure]
            for among in next(mosaic for mosaic in mosaics if texture in mosaic), everything:
                for protocol in PROTOCOLS:
                    if (key := (*among, protocol, kind, name)) not in known:
                        known[key] = self.scores(among, protocol, name, [Normaliser(kind), SeparabilitySelector()])
                    row.append(known[key][among.index(texture)])
            rows.append(row)
        header = ["Published", *(f"{protocol}, of {count}" for count in (6, 33) for protocol in PROTOCOLS)]
        figures = np.array([row[3:] for row in rows])
        yield table(
            "Table III: each texture",
            ["Texture", "Type", "Classifier", *header],
            [*rows, ["Mean", "", "", *figures.mean(axis=0)]],
            "With the normalisation and classifier published for it: among the six of its first mosaic in Table V, "
            "and among all 33.",
        )
        whole = np.floor(figures)
        counts = [
            [f"{low} to {high}", figure, *((low <= whole) & (whole <= high)).sum(axis=0)[1:]]
            for (low, high), figure in published.MANIAN_VII.items()
        ]
        yield table("Table VII: textures in each range", ["Per cent", *header], counts)

    def _mosaics(
        self,
        title: str,
        columns: Sequence[str],
        figures: Mapping[Any, Sequence[int]],
        score: Callable[[Sequence[int], str, str], Array],
    ) -> str:
        """The figures under the empty mosaic are the means."""
        found = [[[score(m, protocol, c).mean() for c in columns] for protocol in PROTOCOLS] for m in figures if m]
        rows = []
        for (mosaic, printed), ours in zip(figures.items(), [*found, np.mean(found, axis=0)], strict=True):
            rows.append([names(mosaic) or "Mean", "published", *printed])
            rows += [["", protocol, *row] for protocol, row in zip(PROTOCOLS, ours, strict=True)]
        return table(title, ["Textures", "Protocol", *columns], rows)

    def _readings(self) -> str:
        def mean(protocol: str, *steps: Any) -> float:
            return float(np.mean([self.scores(mosaic, protocol, steps=steps) for mosaic in published.MANIAN_V]))

        selectors = {"widest": SeparabilitySelector(), "closest": SeparabilitySelector("closest"), "all": "passthrough"}
        rows = [
            [over, kept, *(mean("paper", Normaliser(kind, over), selector) for kind in range(5))]
            for over in ("vector", "training set")
            for kept, selector in selectors.items()
        ]
        note = (
            "The Euclidean mean of Table V, published as 96, in the protocol `paper`. The tables above take the first "
            "row. As printed, the rule keeps the features whose class means lie closest."
        )
        header = ["Normalised over", "Features kept", *(f"Type {kind}" for kind in range(5))]
        return table("Other readings of the paper", header, rows, note)
