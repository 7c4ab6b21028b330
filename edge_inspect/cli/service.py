"""`edge-inspect service`"""

from __future__ import annotations

import json
import time
from pathlib import Path
from typing import TYPE_CHECKING

import click

from edge_inspect.cli import options

if TYPE_CHECKING:
    from collections.abc import Iterable

    from edge_inspect.sources.controls import AttachedCamera

NO_CAMERA = "source = 0 # no camera was found: attach one and run the installer again"
MAX_PIXELS, MIN_RATE = 1920 * 1080, 25
SERIAL_DRAIN_S = 1


@click.group(hidden=True)
def service() -> None:
    """Steps for the installer and the systemd unit."""


@service.command("compile")
def compile_kernels() -> None:
    """Fill the kernel cache with all that a station runs."""
    from edge_inspect.detect.calibration import calibrate
    from edge_inspect.detect.inspector import Inspector
    from edge_inspect.doctor.speed import trial_inspector
    from edge_inspect.simulation.camera import Simulated
    from edge_inspect.simulation.cloth import Fabric

    for threads in 1, 2:
        trial_inspector((320, 240), threads)
    camera = Simulated(Fabric(320, pattern="print", colour=True, repeat_px=480), 240, ())
    Inspector(calibrate(camera.picture(position) for position in range(0, 1600, 100)))


@service.command()
@click.argument("config", type=options.PATH)
def pick_camera(config: Path) -> None:
    """Name an attached camera in settings that have none yet. Fails if the settings are not valid."""
    from edge_inspect.settings import load_settings
    from edge_inspect.sources.opening import attached_cameras

    load_settings(config)
    if NO_CAMERA.encode() in (content := config.read_bytes()):
        lines = camera_lines(attached_cameras())
        config.write_bytes(content.replace(NO_CAMERA.encode(), (lines or NO_CAMERA).encode()))
        click.echo(
            f"Picked the camera:\n{lines}" if lines else "No camera was found. Attach one, and run the installer again."
        )


@service.command()
@click.argument("config", type=options.PATH)
@click.argument("hosts", nargs=-1)
def page(config: Path, hosts: tuple[str, ...]) -> None:
    """Print the page's addresses on a machine with these names, and its password."""
    from edge_inspect.settings import load_settings

    if not (web := load_settings(config).web):
        click.echo("The page is off: the settings have no [web].")
        return
    host, port = web.address
    reachable = [name for name in hosts if ":" not in name] if host in ("0.0.0.0", "::") else [host]
    for name in reachable:
        click.echo(f"Page:     http://{f'[{name}]' if ':' in name else name}:{port}/")
    click.echo(f"Password: {web.read_password() or 'none'}")


@service.command()
@click.argument("config", type=options.PATH)
def make_safe(config: Path) -> None:
    """Put the pins and the serial receiver in the state of an ended station."""
    from dataclasses import replace

    from edge_inspect.core.commands import Commands
    from edge_inspect.core.notices import Notices
    from edge_inspect.outputs.gpio.chip import Gpio
    from edge_inspect.outputs.gpio.signals import SAFE
    from edge_inspect.outputs.saved_state import recall_stop
    from edge_inspect.outputs.serial_port import SerialPort
    from edge_inspect.settings import load_settings

    settings = load_settings(config)
    notices = Notices()
    if settings.gpio:
        Gpio(settings.gpio, Commands(), notices, retrying=True).close(0)
    if settings.serial and settings.log:
        port = SerialPort(settings.serial, Commands(), notices, retrying=True)
        port.send(replace(SAFE, stop=recall_stop(settings.log)))
        port.close(time.monotonic() + SERIAL_DRAIN_S)
    for notice in notices.values():
        click.echo(f"Not made safe: {notice}", err=True)


def camera_lines(cameras: Iterable[AttachedCamera]) -> str:
    """Settings for the first camera that works, at its largest size that a Pi keeps up with."""
    from edge_inspect.sources.decoding import DECODERS

    if not (camera := next((camera for camera in cameras if camera.modes), None)):
        return ""
    # A Pi camera's modes are raw, so it keeps its default size.
    modes = [m for m in camera.modes if m.encoding in (*DECODERS, "GREY") and m.width * m.height <= MAX_PIXELS]
    best = max(modes, key=lambda m: (min(m.rate, MIN_RATE), m.width * m.height), default=None)
    source = f"source = {json.dumps(camera.address, ensure_ascii=False)}"
    return f"{source}\nsize = [{best.width}, {best.height}]" if best else source
