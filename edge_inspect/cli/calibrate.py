"""`edge-inspect calibrate`"""

from __future__ import annotations

import contextlib
import os
import shlex
import time
from pathlib import Path
from typing import TYPE_CHECKING

import click

from edge_inspect.cli import options
from edge_inspect.errors import InspectError

if TYPE_CHECKING:
    from edge_inspect.detect.calibration import Calibration, Sample
    from edge_inspect.sources.source import Setup, Source

MIN_MM_PER_PX, MAX_MM_PER_PX = 0.001, 100


@click.command()
@click.argument("sources", metavar="SOURCE...", nargs=-1)
@click.option("-o", "--output", type=options.PATH, help="The model file to write.")
@click.option("--extend", "base", type=options.PATH, help="Add good cloth that raised false alarms to this model.")
@click.option("--seconds", type=click.FloatRange(0, min_open=True), help="Stop reading a live source after this long.")
@click.option("--size", type=options.SIZE, help="The frame size to ask of a camera.")
@click.option("--bits", type=click.Choice([10, 12, 16]), help="How many bits of 16-bit image files the camera fills.")
@click.option("--mm-per-px", type=float, help="State the detection limits in millimetres.")
@click.option("--sensitivity", type=float, default=1.0, help="State the limits, or pass the added cloth, at this one.")
@click.option(
    "--exclude", type=options.Numbers("X,Y,W,H", "0,0,80,40"), multiple=True, help="Never inspect this region."
)
def calibrate(
    sources: tuple[str, ...],
    output: Path | None,
    base: Path | None,
    seconds: float | None,
    size: tuple[int, int] | None,
    bits: int | None,
    mm_per_px: float | None,
    sensitivity: float,
    exclude: tuple[tuple[int, ...], ...],
) -> None:
    """Learn a fabric from good cloth.

    A SOURCE is an image, a folder of images, a video, a camera index or device, or a stream URL.
    A live one is read until enough new cloth has passed.

    On a running station, use `edge-inspect control calibrate NAME` instead.
    """
    config = Path(name) if (name := os.environ.get(options.STATION)) else None
    if not (sources and (output or base)) and config:
        raise click.UsageError(f"Give a SOURCE and -o MODEL. {_on_station('NAME', config)}")
    if not sources:
        raise click.UsageError("Give a SOURCE, such as a folder of pictures or the camera 0.")
    if not (output := output or base):
        raise click.UsageError("Name the model file with -o.")
    if base and (size or bits or exclude):
        raise click.UsageError("--extend keeps the model's size, bits and excluded regions.")
    if mm_per_px is not None and not MIN_MM_PER_PX <= mm_per_px <= MAX_MM_PER_PX:
        raise click.UsageError(f"--mm-per-px must be from {MIN_MM_PER_PX} to {MAX_MM_PER_PX}, not {mm_per_px}.")
    from edge_inspect.detect.calibration import Sample, extend, learn
    from edge_inspect.detect.inspector import checked_sensitivity
    from edge_inspect.detect.model import Model
    from edge_inspect.sources.source import Setup

    checked_sensitivity(sensitivity)
    if any(Path(address).resolve() == output.resolve() for address in sources):
        raise InspectError(f"{output}: the model would replace a source. Give it another name.")
    old = Model.load(base) if base else None
    if old:
        size, bits = (old.width, old.height), old.bits
    camera = old.camera if old else {}
    sample, errors = Sample(exclude), []
    for address in sources:
        with _open(address, Setup(size, camera, bits or 16), output.stem, config) as source:
            errors += gather(source, sample, seconds)
            camera = source.settings or camera
    if errors:
        for error in errors:
            options.complain(error)
        raise InspectError(f"{output} was not written. Fix or remove what is named above, and calibrate again.")
    if old:
        extended = extend(old, sample, sensitivity)
        extended.save(output)
        added = f"Added {len(sample.frames)} frame{'s' * (len(sample.frames) > 1)} of good cloth."
        limits = extended.limits.describe(mm_per_px, sensitivity) if extended.limits else []
        click.echo("\n".join([added, *limits, f"Wrote {output}."]))
        return
    try:
        calibration = learn(sample, bits=bits or 16, camera=camera)
    except InspectError as error:
        named = str(error).startswith(tuple(kept.name for kept in sample.frames))
        raise InspectError(str(error) if named else f"{source.name}: {error}") from error
    calibration.model.save(output)
    summary = calibration.summary(mm_per_px, sensitivity)
    click.echo("\n".join([*summary, *_save_doubts(calibration, sample, output), f"Wrote {output}."]))


def _open(address: str, setup: Setup, fabric: str, config: Path | None) -> Source:
    """A camera that a station holds is left alone: even a failed try could change its exposure."""
    from edge_inspect.outputs.control import find_socket
    from edge_inspect.sources.opening import is_camera, open_source

    if config and is_camera(address) and _station_holds(address, config):
        raise InspectError(f"{address}: the running station holds this camera. {_on_station(fabric, config)}")
    try:
        return open_source(address, size=setup.size, camera=setup.camera, bits=setup.bits)
    except InspectError as error:
        held = config is not None
        with contextlib.suppress(InspectError):
            held = held or bool(find_socket())
        if held and is_camera(address):
            raise InspectError(f"{error} A running station may hold it. {_on_station(fabric, config)}") from error
        raise


def _station_holds(address: str, config: Path) -> bool:
    from edge_inspect.doctor.examination import running_station
    from edge_inspect.settings import load_settings
    from edge_inspect.sources.opening import same_camera

    with contextlib.suppress(InspectError):
        settings = load_settings(config)
        return same_camera(address, str(settings.camera.source)) and bool(running_station(settings))
    return False


def _on_station(fabric: str, config: Path | None) -> str:
    command = f"{'sudo ' if config else ''}edge-inspect control calibrate {shlex.quote(fabric)}"
    return f"To calibrate the station, keep good cloth moving and run: {command}"


def gather(source: Source, sample: Sample, seconds: float | None = None) -> list[InspectError]:
    """Offer a source's frames to the sample, showing progress. Returns what could not be read."""
    from tqdm import tqdm

    errors = []
    end_s = time.monotonic() + (seconds or float("inf"))
    total, unit = (100, "percent") if source.live else (source.count, "frames")
    click.echo(f"Reading {source.name}" + (": keep good cloth moving." if source.live else ""), err=True)
    with tqdm(total=total, unit=f" {unit}", disable=None, leave=False) as progress:
        for frame in source:
            if isinstance(frame, InspectError):
                errors.append(frame)
                continue
            sample.add(frame.pixels, f"{frame.source}, frame {frame.index}" if source.live else frame.name)
            progress.update(int(100 * sample.progress) - progress.n if source.live else 1)
            if source.live and (sample.progress == 1 or time.monotonic() > end_s):
                break
    return errors


def _save_doubts(calibration: Calibration, sample: Sample, output: Path) -> list[str]:
    """Pictures of what was left out and of the fixed marks, in a folder beside the model."""
    from edge_inspect.detect.inspector import Inspector
    from edge_inspect.detect.overlay import overlay, save_picture, with_marks

    folder = output.with_name(f"{output.name}-review")
    for stale in [*folder.glob("left-out-*.jpg"), *folder.glob("fixed-marks.jpg")]:
        stale.unlink()
    if not (calibration.left_out or calibration.marks):
        return []
    inspector = Inspector(calibration.model)
    for number, frame in enumerate(calibration.left_out, 1):
        if frame.places:
            picture = with_marks(frame.pixels, frame.places, "left out")
        else:
            result = inspector.inspect(frame.pixels)
            picture = overlay(frame.pixels, result, inspector.heat(), calibration.model.excluded)
        save_picture(folder / f"left-out-{number}.jpg", picture)
    if calibration.marks:
        save_picture(folder / "fixed-marks.jpg", with_marks(sample.frames[0].pixels, calibration.marks))
    return [f"Look at the pictures in {folder}."]
