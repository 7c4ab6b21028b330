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
    from edge_inspect.detect.evaluation import Trial
    from edge_inspect.detect.inspector import Inspector
    from edge_inspect.detect.model import Model


@click.command()
@click.argument("folder", type=options.PATH)
@click.option("--model", "model_path", type=options.PATH, help="Use this model instead of calibrating on train/good.")
@click.option("--misses", type=options.PATH, default="misses", help="Where to write pictures of what went wrong.")
@options.as_json
@options.sensitivity
def evaluate(folder: Path, model_path: Path | None, misses: Path, as_json: bool, sensitivity: float) -> None:
    """Measure detection on labelled images in the MVTec AD layout.

    FOLDER has train/good, test/good, test/KIND and, optionally, ground_truth/KIND/NAME_mask.png.
    """
    from edge_inspect.detect.evaluation import auroc
    from edge_inspect.detect.inspector import Inspector
    from edge_inspect.detect.model import Model
    from edge_inspect.sources.images import list_images

    kinds = sorted(path for path in folder.glob("test/[!.]*") if path.is_dir())
    if not kinds:
        raise InspectError(f"{folder}: there is no test/good or test/KIND in it. Give a folder in the MVTec AD layout.")
    model = Model.load(model_path) if model_path else _calibrate(folder / "train" / "good")
    inspector = Inspector(model, sensitivity=sensitivity)
    trials, unread = [], 0
    for path in (path for kind in kinds for path in list_images(kind)):
        try:
            trials.append(_judge(inspector, path, misses))
        except InspectError as error:
            options.complain(error)
            unread += 1
    area = auroc(trials)
    defects = sum(trial.defective for trial in trials)
    found = sum(trial.defective and trial.right for trial in trials)
    good, false = len(trials) - defects, sum(not trial.defective and not trial.right for trial in trials)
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
    return learn(sample).model


def _judge(inspector: Inspector, path: Path, misses: Path) -> Trial:
    from edge_inspect.detect.evaluation import Trial
    from edge_inspect.detect.overlay import overlay, save_picture
    from edge_inspect.sources.images import read_image

    frame, kind = read_image(path, inspector.model.bits), path.parent.name
    try:
        result = inspector.inspect(frame)
    except InspectError as error:
        raise InspectError(f"{path}: {error}") from error
    if kind.lower() == "good":
        trial = Trial.of_good(result)
    else:
        mask = path.parents[2] / "ground_truth" / kind / f"{path.stem}_mask.png"
        trial = Trial.of_defect(result, read_image(mask) if mask.exists() else None)
    if not trial.right:
        name = f"{'missed' if trial.defective else 'false'}-{kind}-{path.stem}.png"
        save_picture(misses / name, overlay(frame, result, inspector.heat(), inspector.model.excluded))
    return trial
