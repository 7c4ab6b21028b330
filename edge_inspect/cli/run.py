"""`edge-inspect run`"""

import contextlib
import ctypes
from pathlib import Path
from typing import Any

import click
from click.core import ParameterSource

from edge_inspect.cli import options
from edge_inspect.station import assembly

M_ARENA_MAX = -8  # in malloc.h


def _pins(context: click.Context, parameter: click.Parameter, text: str | None) -> dict[str, Any]:
    pairs = [[word.strip() for word in part.partition("=")[::2]] for part in text.split(",")] if text else []
    if not all(pin.removesuffix(":low").isdecimal() for _, pin in pairs):
        raise click.BadParameter("give pins as in warn=17,stop=22:low,heartbeat=27.")
    pins = {role: int(pin.removesuffix(":low")) for role, pin in pairs}
    return {**pins, "active_low": [role for role, pin in pairs if pin.endswith(":low")] or None}


@click.command()
@click.argument("model", required=False)
@click.argument("source", required=False)
@click.option("--config", type=options.PATH, help="A station's settings file. Other options override it.")
@click.option("--log", type=options.PATH, help="Keep rolls in this SQLite file, and a stop beside it.")
@click.option("--mm-per-px", type=float, help="The scale, for positions in metres and for a grade.")
@click.option("--serial", "port", metavar="PORT", help="Send alarm lines to this serial port.")
@click.option("--baud", type=int, help="The serial port's speed.  [default: 115200]")
@click.option(
    "--gpio",
    "pins",
    metavar="ROLE=PIN,...",
    callback=_pins,
    help="Pins for warn, stop, heartbeat, fault and reset. PIN:low is active low.",
)
@click.option("--gpio-chip", metavar="DEVICE", help="The GPIO chip, if it is not a Raspberry Pi's header.")
@click.option("--mqtt", metavar="URL", help="Publish to this broker: mqtt://HOST:PORT, or mqtts:// for TLS.")
@click.option("--station", metavar="NAME", help="The name in MQTT topics.  [default: the host's name]")
@options.web
@options.password_file
@options.as_json
@options.sensitivity
@options.threads
@click.pass_context
def run(context: click.Context, /, config: Path | None, log: Path | None, as_json: bool, **given: Any) -> None:
    """Watch the cloth and raise alarms, until Ctrl-C or a recording's end.

    Give a MODEL and a SOURCE, or --config.
    """
    if not (given["source"] or (config and not given["model"])):
        raise click.UsageError("Give a MODEL and a SOURCE, or --config FILE.")
    from edge_inspect.settings import Settings, load_settings

    typed = {k: None if context.get_parameter_source(k) == ParameterSource.DEFAULT else v for k, v in given.items()}
    settings = (
        (load_settings(config) if config else Settings())
        .changed("detector", model=typed["model"], sensitivity=typed["sensitivity"], threads=typed["threads"])
        .changed("camera", source=typed["source"], mm_per_px=typed["mm_per_px"])
        .changed("serial", port=typed["port"], baud=typed["baud"])
        .changed("mqtt", url=typed["mqtt"], station=typed["station"])
        .changed("gpio", **{"chip": typed["gpio_chip"], **given["pins"]})
    )
    settings = assembly.with_page(settings, given["web"], given["password_file"])
    _share_one_heap()
    with assembly.station(settings, log=log, as_json=as_json) as loop:
        assembly.run_until_signalled(loop)
    for error in loop.errors:
        click.echo(f"Error: {error}", err=True)
    raise SystemExit(options.EXIT_ERROR if loop.errors else 0)


def _share_one_heap() -> None:
    """glibc keeps what a thread frees for that thread alone. Calibrating on a print then takes twice the memory."""
    with contextlib.suppress(OSError):
        ctypes.CDLL("libc.so.6").mallopt(M_ARENA_MAX, 1)
