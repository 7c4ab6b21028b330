"""`edge-inspect run`"""

from __future__ import annotations

import signal
from pathlib import Path
from typing import TYPE_CHECKING

import click

from edge_inspect.cli import options

if TYPE_CHECKING:
    from edge_inspect.line.events import Output


def _pins(context: click.Context, parameter: click.Parameter, text: str | None) -> dict[str, int]:
    pairs = [part.strip().partition("=")[::2] for part in text.split(",")] if text else []
    if not all(role in ("warn", "heartbeat") and pin.isdecimal() for role, pin in pairs):
        raise click.BadParameter("give pins as in warn=17,heartbeat=27.")
    return {role: int(pin) for role, pin in pairs}


@click.command()
@click.argument("model", type=options.PATH)
@click.argument("source")
@click.option("--serial", "port", metavar="PORT", help="Send alarm lines to this serial port.")
@click.option("--baud", type=click.IntRange(300), default=115200, help="The serial port's speed.")
@click.option("--gpio", "pins", metavar="warn=17,heartbeat=27", callback=_pins, help="Drive these GPIO lines.")
@click.option("--gpio-chip", metavar="DEVICE", help="The GPIO chip, if it is not a Raspberry Pi's header.")
@options.as_json
@options.sensitivity
@options.threads
def run(
    model: Path,
    source: str,
    port: str | None,
    baud: int,
    pins: dict[str, int],
    gpio_chip: str | None,
    as_json: bool,
    sensitivity: float,
    threads: int,
) -> None:
    """Watch the cloth and raise alarms, until Ctrl-C or a recording's end."""
    from edge_inspect.detect.inspector import Inspector
    from edge_inspect.detect.model import Model
    from edge_inspect.line.loop import Loop
    from edge_inspect.outputs.console import Console
    from edge_inspect.outputs.gpio import Gpio
    from edge_inspect.outputs.serial_port import SerialPort
    from edge_inspect.sources.opening import open_source

    fabric = Model.load(model)
    outputs: list[Output] = [Gpio(pins, gpio_chip)] if pins else []
    outputs += [SerialPort(port, baud)] if port else []
    inspector = Inspector(fabric, threads, sensitivity)
    with open_source(source, size=(fabric.width, fabric.height), camera=fabric.camera, bits=fabric.bits) as frames:
        loop = Loop(inspector, frames, [*outputs, Console(as_json=as_json)])
        for number in signal.SIGINT, signal.SIGTERM:
            signal.signal(number, lambda *_: loop.stopping.set())
        loop.run()
    for error in loop.errors:
        click.echo(f"Error: {error}", err=True)
    raise SystemExit(options.EXIT_ERROR if loop.errors else 0)
