"""`edge-inspect texture`"""

from __future__ import annotations

import json
from collections.abc import Iterable
from pathlib import Path
from typing import TYPE_CHECKING, Any

import click

from edge_inspect.cli import options
from edge_inspect.errors import InspectError
from edge_inspect.texture.settings import CLASSIFIERS, MAX_TILE_PX, METHODS, MIN_TILE_PX, Settings, needs_extra

if TYPE_CHECKING:
    pass

_DOUBTFUL_SHARE = 0.9


@click.group()
def texture() -> None:
    """Tell fabrics apart, and split a picture into its textures."""


@texture.command()
@click.argument("folder", metavar="DIR", type=options.PATH)
@click.option("-o", "--output", type=options.PATH, required=True, help="The model file to write.")
@click.option("--tile", type=click.IntRange(MIN_TILE_PX, MAX_TILE_PX), default=64, help="A tile's side in pixels.")
@click.option("--bits", type=click.Choice([10, 12, 16]), help="How many bits of 16-bit image files the camera fills.")
@click.option("--method", type=click.Choice(METHODS), default="energy", help="All others need the extra `texture`.")
@click.option("--classifier", type=click.Choice(CLASSIFIERS), help="Manian's is euclidean, and Unser's bayes.")
@click.option("--size", type=int, help="The operators' side: 2 for Manian's, and 4 for Unser's transforms.")
@click.option("--patch", type=int, help="The side of the papers' sliding window for `segment`: 8 px.")
@click.option("--normalisation", type=click.IntRange(0, 4), help="Manian's type: 4. None with 0.")
@click.option("--moments", type=click.IntRange(2, 4), help="For Unser's: 3 adds skewness, and 4 kurtosis too.")
@click.option("--flatten", is_flag=True, default=None, help="Unser's preprocessing: even out light and grey levels.")
def train(folder: Path, output: Path, **chosen: Any) -> None:
    """Learn from DIR, which has a subfolder of pictures for each class. One picture of each is enough."""
    from edge_inspect.texture.training import class_folders, learn, sample_tiles

    settings, classes = Settings.of(**chosen), class_folders(folder)
    _spare([output], [path for paths in classes.values() for path in paths])
    samples = sample_tiles(classes, settings)
    model = learn(samples, settings)
    model.save(output)
    width = max(map(len, [*model.labels, "LABEL"]))
    click.echo(f"{'LABEL':{width}}  PICTURES  TILES")
    for number, (label, tiles) in enumerate(samples.items()):
        found = model.method.tile_distances(tiles).argmin(axis=1)
        mistakes = found[found != number].tolist()
        doubt = ""
        if len(mistakes) > (1 - _DOUBTFUL_SHARE) * len(tiles):
            doubt = f"  {len(mistakes)} are mistaken, mostly for {model.labels[max(mistakes, key=mistakes.count)]}"
        click.echo(f"{label:{width}}  {len(classes[label]):8}  {len(tiles):5}{doubt}")
    click.echo(f"Wrote {output}.")


@texture.command()
@click.argument("path", metavar="MODEL", type=options.PATH)
@click.argument("sources", metavar="SOURCE...", nargs=-1, required=True)
@options.as_json
def classify(path: Path, sources: tuple[str, ...], as_json: bool) -> None:
    """Name each picture's texture. Exits 2 if any could not be read or classified."""
    from edge_inspect.sources.judging import judge_each
    from edge_inspect.texture.model import TextureModel

    model, failed = TextureModel.load(path), False
    width = max(map(len, [*model.labels, "LABEL"]))
    header = f"{'LABEL':{width}}  TILES  SOURCE\n"
    for outcome in judge_each(sources, model.classify, bits=model.settings.bits):
        if isinstance(outcome, InspectError):
            options.complain(outcome)
            failed = True
            continue
        frame, result = outcome
        if as_json:
            click.echo(json.dumps({"source": frame.source, "frame": frame.index} | result._asdict()))
        else:
            doubt = "  (like none of the classes)" if result.familiar is False else ""
            click.echo(f"{header}{result.label:{width}}  {result.share:5.0%}  {frame.name}{doubt}")
            header = ""
    raise SystemExit(options.EXIT_ERROR if failed else 0)


@texture.command()
@click.argument("path", metavar="MODEL", type=options.PATH)
@click.argument("image", type=options.PATH)
@click.option("-o", "--output", type=options.PATH, required=True, help="The label image, NAME.png, or a folder.")
@click.option("--window", type=int, help="The side in pixels over which places vote: 28, or 1 for the papers' methods.")
@options.as_json
def segment(path: Path, image: Path, output: Path, window: int | None, as_json: bool) -> None:
    """Split a picture into its textures.

    Writes a label image, whose grey levels number the classes from 0, and NAME.overlay.png beside it.
    """
    import numpy as np

    from edge_inspect.detect.overlay import save_picture
    from edge_inspect.sources.images import read_image
    from edge_inspect.texture.model import TextureModel
    from edge_inspect.texture.overlay import overlay

    if output.is_dir() or not output.suffix:
        output, coloured = output / f"{image.stem}.labels.png", output / f"{image.stem}.overlay.png"
    elif output.suffix.lower() == ".png":
        coloured = output.with_suffix(".overlay.png")
    else:
        raise InspectError(f"{output}: the label image is a PNG, which keeps its numbers exact. End its name in .png.")
    _spare([output, coloured], [image, path])
    model = TextureModel.load(path)
    picture = read_image(image, model.settings.bits)
    try:
        labels = model.segment(picture, window)
    except InspectError as error:
        raise InspectError(f"{image}: {error}") from error
    save_picture(output, labels)
    save_picture(coloured, overlay(picture, labels, model.labels))
    shares = [np.count_nonzero(labels == number) / labels.size for number in range(len(model.labels))]
    if as_json:
        files = {"source": str(image), "label_image": str(output), "overlay": str(coloured)}
        click.echo(json.dumps(files | {"labels": model.labels, "shares": shares}))
        return
    click.echo("NUMBER   SHARE  LABEL")
    for number, (label, share) in enumerate(zip(model.labels, shares, strict=True)):
        click.echo(f"{number:6}  {share:6.1%}  {label}")
    click.echo(f"Wrote {output} and {coloured}.")


@texture.command()
@click.argument("folder", metavar="BRODATZ", type=options.PATH)
@click.option("--paper", type=click.Choice(["manian", "unser"]), help="Only this paper's tables.")
def tables(folder: Path, paper: str | None) -> None:
    """Repeat both papers' experiments on a folder of D4.png, D6.png, ..., beside the published figures."""
    with needs_extra("papers", "`texture tables`"):
        from edge_inspect.texture.tables import manian, unser
    from edge_inspect.texture.tables.album import read_album

    album = read_album(folder, unser.TEXTURES if paper == "unser" else manian.TEXTURES, manian.STAND_INS)
    for name, module in ("manian", manian), ("unser", unser):
        if paper in (None, name):
            for text in module.Experiments(album).tables():
                click.echo(text)


def _spare(outputs: Iterable[Path], inputs: Iterable[Path]) -> None:
    taken = {path.resolve() for path in inputs}
    for output in outputs:
        if output.resolve() in taken:
            raise InspectError(f"{output}: writing it would replace an input. Give -o another name.")
