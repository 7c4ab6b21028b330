"""Accuracy and speed of texture classification and segmentation, beside scikit-image's, on one core.

    OMP_NUM_THREADS=1 python benchmarks/texture.py BRODATZ

Left halves train and right halves test. Needs the extra `papers`.
"""

import itertools
import time
from collections.abc import Callable, Mapping
from pathlib import Path

import click
import cv2
import numpy as np
from numpy.lib.stride_tricks import sliding_window_view
from sklearn.discriminant_analysis import LinearDiscriminantAnalysis
from sklearn.pipeline import make_pipeline

from edge_inspect.frames import Pixels
from edge_inspect.texture.papers.rivals import BinaryPatterns, Cooccurrence
from edge_inspect.texture.tables.album import read_album
from edge_inspect.texture.tables.layout import table
from edge_inspect.texture.tables.manian import TEXTURES
from edge_inspect.texture.tiles import cut
from edge_inspect.texture.training import train

TILE_PX, SQUARE_PX, JPEG_RATIO = 64, 256, 21
TEXTILES = 6, 16, 19, 20, 52, 53, 77, 78, 79, 82, 84, 103, 105
MANIANS_TEXTILES = 19, 52, 78, 79, 82, 105
RANDOM_MOSAICS = 20
SQUARES = np.kron(np.arange(6).reshape(2, 3), np.ones((SQUARE_PX, SQUARE_PX), int))

Halves = Mapping[int, Pixels]


def cpu_s(job: Callable[[], object], repeats: int = 5) -> float:
    times = []
    for _ in range(repeats):
        start = time.process_time()
        job()
        times.append(time.process_time() - start)
    return min(times)


def classification(seen: Halves, unseen: Halves) -> str:
    model = train({str(texture): [half] for texture, half in seen.items()})
    peer = make_pipeline(BinaryPatterns(), LinearDiscriminantAnalysis()).fit(*labelled_tiles(seen, TILE_PX))
    tiles, labels = labelled_tiles(unseen, TILE_PX)
    some = tiles[::8].copy()
    ours_s, peer_s = cpu_s(lambda: list(map(model.classify, some))), cpu_s(lambda: peer.predict(some), 3)
    trials = {
        "energy, a call for each tile": ([int(model.classify(tile).label) for tile in tiles], ours_s),
        "local binary patterns, one call for all": (peer.predict(tiles), peer_s),
    }
    rows = [
        [name, f"{100 * np.mean(found == labels):.2f}", 1e6 * time_s / len(some), peer_s / time_s]
        for name, (found, time_s) in trials.items()
    ]
    return table(f"{len(tiles)} tiles of {len(unseen)} textures", ["Method", "Right, %", "µs", "Times as fast"], rows)


def halved(pictures: Halves, axis: int) -> list[Halves]:
    return [{texture: np.array_split(picture, 2, axis)[i] for texture, picture in pictures.items()} for i in (0, 1)]


def labelled_tiles(halves: Halves, side: int) -> tuple[Pixels, np.ndarray]:
    tiles = [cut(half, side) for half in halves.values()]
    return np.concatenate(tiles), np.repeat(list(halves), list(map(len, tiles)))


def mosaic(right: Halves, textures: tuple[int, ...], regions: np.ndarray) -> Pixels:
    """Each region is cut from its texture's right half, which is mirrored where it is too small."""
    picture = np.zeros(regions.shape, np.uint8)
    for region, texture in enumerate(textures):
        ys, xs = np.nonzero(regions == region)
        picture[ys, xs] = np.pad(right[texture], (0, 768), "reflect")[ys - ys.min(), xs - xs.min()]
    return picture


def compressed(picture: Pixels) -> tuple[Pixels, float]:
    files = [cv2.imencode(".jpg", picture, [cv2.IMWRITE_JPEG_QUALITY, quality])[1] for quality in range(1, 30)]
    nearest = min(files, key=lambda file: abs(picture.size / len(file) - JPEG_RATIO))
    return cv2.imdecode(nearest, cv2.IMREAD_GRAYSCALE), picture.size / len(nearest)


def segmentation(left: Halves, right: Halves) -> str:
    random = np.random.default_rng(1)
    y, x = np.indices(SQUARES.shape)
    wavy = SQUARES[
        np.clip(y + 40 * np.sin(x / 45), 0, 511).astype(int), np.clip(x + 40 * np.sin(y / 45), 0, 767).astype(int)
    ]
    trials = {
        "Manian's six textiles": ([MANIANS_TEXTILES], SQUARES),
        "Any six textiles": ([tuple(random.choice(TEXTILES, 6, False)) for _ in range(RANDOM_MOSAICS)], SQUARES),
        "Wavy borders": ([tuple(random.choice(TEXTILES, 6, False)) for _ in range(RANDOM_MOSAICS)], wavy),
        "Any six textures": ([tuple(random.choice(TEXTURES, 6, False)) for _ in range(RANDOM_MOSAICS)], SQUARES),
    }
    rows = []
    for name, (choices, regions) in trials.items():
        results = []
        for textures in choices:
            model = train({str(region): [left[texture]] for region, texture in enumerate(textures)})
            jpeg, ratio = compressed(picture := mosaic(right, textures, regions))
            results.append([*(100 * np.mean(model.segment(each) != regions) for each in (picture, jpeg)), ratio])
        mean, worst = np.mean(results, axis=0), np.max(results, axis=0)
        rows.append([name, len(choices), mean[0], worst[0], mean[1], worst[1], mean[2]])
    header = ["Mosaics", "Count", "Mean", "Worst", "JPEG mean", "JPEG worst", "JPEG ratio"]
    return table("Pixels wrong in 768x512 mosaics, %", header, rows)


def segmentation_speed(left: Halves, right: Halves) -> str:
    picture = mosaic(right, MANIANS_TEXTILES, SQUARES)
    classes = {str(region): [left[texture]] for region, texture in enumerate(MANIANS_TEXTILES)}
    peer = make_pipeline(Cooccurrence(levels=16), LinearDiscriminantAnalysis())
    peer.fit(*labelled_tiles({int(label): half[:, :128] for label, (half,) in classes.items()}, 8))
    # A window at every pixel would take minutes: judge one for each 4 px cell, as the default does.
    windows = sliding_window_view(np.pad(picture, (2, 4), "reflect"), (8, 8))[:512:4, :768:4].reshape(-1, 8, 8)
    start = time.process_time()
    wrong = 100 * np.mean(peer.predict(windows) != SQUARES[::4, ::4].ravel())
    peer_s = time.process_time() - start
    rows = [["co-occurrence, 8 px at each cell", 1, wrong, 1e3 * peer_s, 1.0, ""]]
    for method, windows_px in ("energy", (8, 28, 128, 256)), ("manian", (1, 28)), ("dht", (1, 28)):
        for model, window in itertools.product([train(classes, method)], windows_px):
            ours_s = cpu_s(
                lambda model=model, window=window: model.segment(picture, window), 5 if method == "energy" else 1
            )
            wrong = 100 * np.mean(model.segment(picture, window) != SQUARES)
            rows.append(
                [
                    method,
                    window,
                    wrong,
                    1e3 * ours_s,
                    peer_s / ours_s,
                    peer_s / ours_s * (4 / model.method.cell_px) ** 2,
                ]
            )
    header = ["Method", "Window", "Wrong, %", "ms", "Times as fast", "For each place judged"]
    return table("Manian's six textiles", header, rows)


@click.command()
@click.argument("folder", metavar="BRODATZ", type=click.Path(exists=True, path_type=Path))
def main(folder: Path) -> None:
    cv2.setNumThreads(1)
    album = read_album(folder, TEXTURES)
    left, right = halved(album, axis=1)
    for measure in classification, segmentation, segmentation_speed:
        click.echo(measure(left, right))
    click.echo("# Within the right halves: tops train and bottoms test\n")
    click.echo(classification(*halved(right, axis=0)))


if __name__ == "__main__":
    main()
