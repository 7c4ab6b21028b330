"""`edge-inspect doctor`"""

from __future__ import annotations

import dataclasses
import json
import shutil
import signal
import sys
import textwrap
from pathlib import Path
from typing import TYPE_CHECKING

import click

from edge_inspect.cli import options
from edge_inspect.errors import InspectError

if TYPE_CHECKING:
    from edge_inspect.doctor.check import Check
    from edge_inspect.settings import Settings

_COLOURS = {"ok": "green", "note": "yellow", "problem": "red"}
_INDENT = 21


@click.command()
@click.argument("source", required=False)
@click.option("--config", type=options.PATH, envvar=options.STATION, help="The station's settings file.")
@click.option("--size", type=options.SIZE, help="The frame size to ask of the camera.")
@click.option("--mm-per-px", type=float, help="The scale, for speeds in metres a minute.")
@click.option("--m-per-min", type=click.FloatRange(0, 1e6, min_open=True), help="The speed that must be covered.")
@click.option("--pulse", is_flag=True, help="Instead, work each output in turn, to test the wiring.")
@click.option("--yes", is_flag=True, help="Pulse without asking whether the machine may run.")
@options.as_json
def doctor(
    source: str | None,
    config: Path | None,
    size: tuple[int, int] | None,
    mm_per_px: float | None,
    m_per_min: float | None,
    pulse: bool,
    yes: bool,
    as_json: bool,
) -> None:
    """Check the camera, light, ports and pins, and say what to fix.

    It looks through SOURCE, the station's camera, or the first one. Exit 1 means that it found a problem.
    """
    if sys.platform != "linux":
        raise InspectError("`doctor` checks Linux machines only. Run it on the station.")
    from edge_inspect.doctor.check import Level
    from edge_inspect.doctor.examination import examine
    from edge_inspect.settings import Settings, load_settings

    settings = load_settings(config) if config else Settings()
    settings.changed("camera", mm_per_px=mm_per_px)  # for its limits
    if pulse:
        _pulse(settings, yes)
        return
    problems = 0
    for check in examine(settings, source, size, mm_per_px, m_per_min):
        click.echo(json.dumps(dataclasses.asdict(check)) if as_json else _text(check))
        problems += check.level == Level.PROBLEM
    raise SystemExit(options.EXIT_NOT_GOOD if problems else 0)


def _text(check: Check) -> str:
    width = max(min(shutil.get_terminal_size().columns, 120) - _INDENT, 30)
    paragraphs = [*check.found.splitlines(), *([f"-> {check.remedy}"] if check.remedy else [])]
    lines = [
        line
        for paragraph in paragraphs
        for line in textwrap.wrap(paragraph, width, break_long_words=False, break_on_hyphens=False)
    ]
    head = f"{click.style(f'{check.level:8}', _COLOURS[check.level])}{check.topic:{_INDENT - 8}}"
    return head + f"\n{' ' * _INDENT}".join(lines)


def _pulse(settings: Settings, sure: bool) -> None:
    from edge_inspect.doctor.examination import running_station
    from edge_inspect.doctor.pulse import PULSE_S, pulse
    from edge_inspect.outputs.gpio.signals import OutputLevels

    if not (settings.serial or (settings.gpio and OutputLevels(settings.gpio).active)):
        raise InspectError("there is no output to pulse. Give --config, with [gpio] or [serial] in the file.")
    if running_station(settings):
        raise InspectError("the running station holds the outputs. Stop it first: sudo systemctl stop edge-inspect")
    if not sure:
        click.confirm(f"The stop relay will let the machine run for {PULSE_S} s. Is that safe?", abort=True)
    for number in signal.SIGTERM, signal.SIGHUP:  # a lost login must not leave the relay closed
        signal.signal(number, signal.default_int_handler)
    pulse(settings, click.echo)
    click.echo("All outputs are at rest. If one worked the wrong way round, change `active_low` in [gpio].")
