"""`edge-inspect evaluate`"""

from __future__ import annotations

import json
from pathlib import Path
from typing import TYPE_CHECKING

import click

from edge_inspect.cli import options
from edge_inspect.cli.calibrate import gather
from edge_inspect.errors import InspectError

if TYPE_CHECKING:
    import numpy as np
    from numpy.typing import NDArray

    from edge_inspect.detect.evaluation import Trial
    from edge_inspect.detect.inspector import Inspector
    from edge_inspect.detect.model import Model
    from edge_inspect.frames import Pixels


@click.command()
@click.argument("folder", type=options.PATH)
@click.option("--model", "model_path", type=options.PATH, help="Use this model instead of calibrating on train/good.")
@click.option("--misses", type=options.PATH, default="misses", help="Where to write pictures of what went wrong.")
@options.as_json
@options.sensitivity
def evaluate(folder: Path, model_path: Path | None, misses: Path, as_json: bool, sensitivity: float) -> None:
    """Measure detection on labelled images in the MVTec AD layout.

    FOLDER has train/good, test/good, test/KIND and, optionally, ground_truth/KIND/NAME_mask.png or NAME.png.
    """
    from edge_inspect.detect.evaluation import auroc
    from edge_inspect.detect.inspector import Inspector
    from edge_inspect.detect.model import Model

    kinds = sorted(path for path in folder.glob("test/[!.]*") if path.is_dir())
    if not kinds:
        raise InspectError(f"{folder}: there is no test/good or test/KIND in it. Give a folder in the MVTec AD layout.")
    pictures = [pair for kind in kinds for pair in _with_masks(kind)]
    model = Model.load(model_path) if model_path else _calibrate(folder / "train" / "good")
    inspector = Inspector(model, sensitivity=sensitivity)
    trials, unread, unmasked = [], 0, []
    for path, mask in pictures:
        try:
            trials.append(_judge(inspector, path, mask, misses))
            unmasked += [path] if trials[-1].defective and not mask else []
        except InspectError as error:
            options.complain(error)
            unread += 1
    area = auroc(trials)
    defects = sum(trial.defective for trial in trials)
    found = sum(trial.defective and trial.right for trial in trials)
    good, false = len(trials) - defects, sum(not trial.defective and not trial.right for trial in trials)
    if unmasked:
        click.echo(
            f"{len(unmasked)} of {defects} defects have no mask, such as {unmasked[0]}. "
            "An alarm anywhere in such a frame counts as found.",
            err=True,
        )
    if as_json:
        click.echo(json.dumps({"auroc": area, "found": found, "defects": defects, "false": false, "good": good}))
    else:
        click.echo(f"AUROC         {'needs good and defective frames' if area is None else format(area, '.3f')}")
        click.echo(f"Found         {found} of {defects} defects\nFalse alarms  {false} of {good} good frames")
        if false or found < defects:
            click.echo(f"Pictures of the misses and false alarms are in {misses}.")
    raise SystemExit(options.EXIT_ERROR if unread else 0)


def _calibrate(folder: Path) -> Model:
    from edge_inspect.detect.calibration import Sample, learn
    from edge_inspect.sources.images import Images

    sample = Sample()
    for error in gather(Images(folder), sample):
        raise error
    try:
        return learn(sample).model
    except InspectError as error:
        raise InspectError(f"{folder}: {error}") from error


def _with_masks(kind: Path) -> list[tuple[Path, Path | None]]:
    """The pictures of test/KIND, each with its mask if it has one. Names match in any case."""
    from edge_inspect.sources.images import SUFFIXES, list_images

    masks = {
        path.stem.casefold(): path
        for path in sorted(kind.parents[1].glob("*/*/[!.]*"))
        if (path.parts[-3].casefold(), path.parts[-2].casefold()) == ("ground_truth", kind.name.casefold())
        and path.suffix.lower() in SUFFIXES
    }
    pictures = list_images(kind)
    if _is_good(kind):
        return [(picture, None) for picture in pictures]
    names = [picture.stem.casefold() for picture in pictures]
    paired = {
        picture: masks.get(f"{name}_mask", masks.get(name)) for picture, name in zip(pictures, names, strict=True)
    }
    strays, bare = sorted(set(masks.values()) - set(paired.values())), [p for p in pictures if not paired[p]]
    if strays and bare:
        raise InspectError(
            f"{bare[0]} has no mask, and the mask {strays[0]} has no picture. Name each mask NAME_mask.png or NAME.png."
        )
    return list(paired.items())


def _is_good(kind: Path) -> bool:
    return kind.name.lower() == "good"


def _read_mask(path: Path, frame: Pixels) -> NDArray[np.bool_]:
    from edge_inspect.sources.images import read_mask

    mask = read_mask(path)
    if mask.shape != frame.shape[:2]:
        raise InspectError(
            f"{path}: the mask is {mask.shape[1]}x{mask.shape[0]}, but its picture is "
            f"{frame.shape[1]}x{frame.shape[0]}. Save it at the picture's size."
        )
    if not mask.any():
        raise InspectError(f"{path}: the mask is all black. Paint the defect white, or remove the mask.")
    return mask


def _judge(inspector: Inspector, path: Path, mask: Path | None, misses: Path) -> Trial:
    from edge_inspect.detect.evaluation import Trial
    from edge_inspect.detect.overlay import overlay, save_picture
    from edge_inspect.sources.images import read_image

    frame, kind = read_image(path, inspector.model.bits), path.parent.name
    try:
        result = inspector.inspect(frame)
    except InspectError as error:
        raise InspectError(f"{path}: {error}") from error
    if _is_good(path.parent):
        trial = Trial.of_good(result)
    else:
        trial = Trial.of_defect(result, _read_mask(mask, frame) if mask else None)
    if not trial.right:
        name = f"{'missed' if trial.defective else 'false'}-{kind}-{path.stem}.png"
        save_picture(misses / name, overlay(frame, result, inspector.heat(), inspector.model.excluded))
    return trial
