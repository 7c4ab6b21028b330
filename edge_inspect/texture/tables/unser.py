"""Unser's Tables 1 to 9."""

from collections.abc import Iterable, Iterator, Mapping, Sequence

import cv2
import numpy as np
from sklearn.metrics import confusion_matrix

from edge_inspect.frames import Pixels
from edge_inspect.texture.papers import rivals, transforms
from edge_inspect.texture.papers.classifiers import bayes_leaving_out
from edge_inspect.texture.papers.extractor import Extractor, mirrored
from edge_inspect.texture.papers.unser import ChannelMoments, flatten
from edge_inspect.texture.tables import published
from edge_inspect.texture.tables.album import names
from edge_inspect.texture.tables.layout import section, table
from edge_inspect.texture.tiles import Array, cut, starts

# Cork, grass, bark, herringbone, wool, leather, paper, wood, canvas, straw cloth, raffia and fur.
TEXTURES = 4, 9, 12, 16, 19, 24, 57, 68, 77, 82, 84, 93
ANALYSED = {"A": 12, "B": 84, "C": 9}  # in his order, from the smoothest
PICTURE_PX, LEVELS = 256, 32


def overlaps(picture_px: int, side: int) -> Array:
    """Which of a picture's half-overlapping tiles share a pixel."""
    places = np.array(starts(picture_px, side, side // 2))
    along = np.abs(places[:, None] - places) < side
    return np.kron(along, along)


class Experiments:
    def __init__(self, album: Mapping[int, Pixels], picture_px: int = PICTURE_PX) -> None:
        size = picture_px, picture_px
        self._pictures = {
            t: flatten(np.asarray(cv2.resize(album[t], size, interpolation=cv2.INTER_AREA))) for t in TEXTURES
        }
        self._picture_px = picture_px

    def tables(self) -> Iterator[str]:
        yield section(
            "Unser (1986)",
            f"Unser does not name his twelve textures. These are {names(TEXTURES, ', ')}, each scan reduced to "
            f"{self._picture_px} px and preprocessed as his were, so compare the trends and not the digits. Tiles "
            "overlap by half, and the Bayes classifier judges each. Protocols: `paper` transforms the whole "
            "picture and leaves that tile out of training. `apart` transforms each tile alone, and also leaves out "
            "every tile that shares a pixel with it.",
        )
        yield self._criteria()
        for size, figures in published.UNSER_2_TO_5.items():
            rows = [(name, ChannelMoments(name, size), printed) for name, printed in figures.items()]
            yield self._scores(f"Table {size}: channel variances, {size}x{size}", "Transform", rows)
        yield from map(self._confusions, published.UNSER_6)
        yield self._scores(
            "Table 7: higher moments of the 2x2 Hadamard transform",
            "Moments",
            [
                (", ".join(map(str, m)), ChannelMoments("dht", 2, m), printed)
                for m, printed in published.UNSER_7.items()
            ],
        )
        yield self._scores(
            "Table 8: correlation coefficients",
            "Neighbourhood",
            [(f"{size}x{size}", rivals.Correlation(size), printed) for size, printed in published.UNSER_8.items()],
        )
        yield self._scores(
            "Table 9: co-occurrence",
            "Set",
            [
                (str(number), rivals.Cooccurrence(properties, LEVELS, LEVELS), published.UNSER_9[number])
                for number, properties in enumerate((rivals.HARALICK, rivals.CONNERS), 1)
            ],
        )
        yield self._two_classes()

    def _judged(self, extractor: Extractor, side: int) -> tuple[Array, Array, int]:
        """What each texture's tiles are taken for in the two protocols, and by how many features."""

        def features(reach: int) -> Array:
            pictures = mirrored(np.array(list(self._pictures.values())), reach)
            return np.array([extractor.transform(cut(picture, side + reach, side // 2)) for picture in pictures])

        alone = features(0)
        whole = features(extractor.size - 1) if isinstance(extractor, ChannelMoments) else alone
        return bayes_leaving_out(whole), bayes_leaving_out(alone, overlaps(self._picture_px, side)), alone.shape[2]

    def _covariance(self, texture: int) -> Array:
        return transforms.spatial_covariance(self._pictures[texture][None], 3)

    def _scores(self, title: str, kind: str, trials: Iterable[tuple[str, Extractor, Sequence[float]]]) -> str:
        rows = []
        for name, extractor, figures in trials:
            for side, figure in zip(published.UNSER_TILES_PX, figures, strict=True):
                *found, length = self._judged(extractor, side)
                right = [100 * np.mean(np.arange(len(TEXTURES)) == labels.T) for labels in found]
                rows.append([name, length, side, found[0].size, *(f"{x:.2f}" for x in (figure, *right))])
        return table(title, [kind, "Features", "Tile", "Tiles", "Published", "paper", "apart"], rows)

    def _criteria(self) -> str:
        rows = []
        for letter, figures in published.UNSER_1.items():
            covariance = self._covariance(ANALYSED[letter])
            matrices = {name: transforms.separable(name, 3) for name in figures if name != "klt"}
            matrices["klt"] = transforms.karhunen_loeve(covariance)
            for name, printed in figures.items():
                ours = []
                for criterion, scale in (transforms.entropy_criterion, 1), (transforms.energy_criterion, 100):
                    values = [criterion(matrices[each], covariance) for each in (name, "identity", "klt")]
                    ours += [scale * values[0], 100 * abs(transforms.efficiency(*values))]
                pairs = zip(printed, ours, (3, 1, 1, 1), strict=True)
                rows.append([f"{letter} / D{ANALYSED[letter]}", name, *(f"{a:.{n}f} / {b:.{n}f}" for a, b, n in pairs)])
        header = ["Texture", "Transform", "Entropy", "Its efficiency", "Energy", "Its efficiency"]
        return table("Table 1: the entropy and energy criteria, 3x3", header, rows, "Published / here.")

    def _confusions(self, size: int) -> str:
        *found, _ = self._judged(ChannelMoments("dst", size), 32)
        truth = np.repeat(range(len(TEXTURES)), found[0].shape[1])
        paper, apart = (confusion_matrix(truth, labels.ravel()) for labels in found)
        labels = names(TEXTURES).split()
        rights = np.diag(paper), np.diag(apart), published.UNSER_6[size]
        rows = [[label, *row, *right] for label, row, *right in zip(labels, paper, *rights, strict=True)]
        return table(
            f"Table 6: confusions of 32 px tiles, {size}x{size} sine transform",
            ["Texture", *labels, "Right", "apart", "Published"],
            [*rows, ["All", *[""] * len(labels), *np.sum(np.array(rights), axis=1)]],
            "Each row counts what that texture was taken for. The published counts are of Unser's own twelve.",
        )

    def _two_classes(self) -> str:
        rows, kinds = [], ("identity", "dct", "dest", "dst")
        for pair in (4, 9), (4, 57), (9, 24):
            first, second = map(self._covariance, pair)
            matrices = [*(transforms.separable(name, 3) for name in kinds), transforms.two_class(first, second)]
            rows.append([names(pair), *(f"{transforms.two_class_criterion(m, first, second):.3f}" for m in matrices)])
        return table(
            "The two-class criterion, 3x3", ["Textures", *kinds, "optimal"], rows, "The paper gives no figures."
        )
