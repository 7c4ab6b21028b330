"""`edge-inspect control`"""

from __future__ import annotations

import json
from pathlib import Path
from typing import TYPE_CHECKING

import click

from edge_inspect.cli import options

if TYPE_CHECKING:
    from edge_inspect.core.commands import Command

TIMEOUT_S = 60
# Each action with its command, and the field that its value fills.
_ACTIONS = {
    "status": (None, None),
    "reset": ("Reset", None),
    "new-roll": ("NewRoll", "name"),
    "calibrate": ("Calibrate", "name"),
    "cancel": ("Cancel", None),
    "fabric": ("ChangeFabric", "name"),
    "sensitivity": ("Sensitivity", "value"),
    "scale": ("Scale", "mm_per_px"),
    "correct-scale": ("CorrectScale", "mm_per_px"),
    "good": ("GoodCloth", "number"),
}


@click.command()
@click.argument("action", type=click.Choice(list(_ACTIONS)), metavar="ACTION")
@click.argument("value", required=False)
@click.option(
    "--config",
    type=options.PATH,
    envvar=options.STATION,
    help="The station's settings file. Without it: your one running `run`.",
)
@click.option("--socket", type=options.PATH, help="The socket of the `run` to reach.")
@click.option("--seconds", type=click.FloatRange(0, min_open=True), help="End a calibration after this long.")
@options.as_json
def control(
    action: str, value: str | None, config: Path | None, socket: Path | None, seconds: float | None, as_json: bool
) -> None:
    """Tell a running inspector what to do.

    \b
    status             Show the state and the saved fabrics.
    reset              End a stop.
    new-roll [NAME]    End this roll and begin the next.
    calibrate [NAME]   Learn the good cloth that passes now, and use it.
    cancel             Give up a calibration.
    fabric NAME        Change to a saved fabric.
    sensitivity VALUE  From 0.25 to 4.
    scale MM_PER_PX    Set the scale, for the cloth that comes from now on.
    correct-scale MM_PER_PX
                       Set it, and also measure this roll again from its start.
    good NUMBER        That defect was good cloth: learn it, and do not grade it.
    """
    from edge_inspect.outputs.control import ask, find_socket

    command = _command(action, value, seconds)
    if config and not socket:
        from edge_inspect.settings import load_settings

        socket = load_settings(config).socket
    socket = socket or find_socket()
    if action == "calibrate":
        click.echo("Keep good cloth moving. If you press Ctrl-C here, the calibration still goes on.", err=True)
    answer = ask(socket, command, None if action == "calibrate" else TIMEOUT_S)
    status = answer.status
    if as_json:
        click.echo(json.dumps({"reply": answer.text, **status, "fabrics": answer.fabrics}))
    elif command:
        click.echo(answer.text)
    else:
        progress = "" if status["calibration"] is None else f"{status['calibration']:.0%}"
        click.echo(f"State: {status['state']} {status['reason'] or progress}".strip())
        click.echo(
            f"Machine: {'may run' if status['may_run'] else 'stopped (%s)' % (status['stop'] or 'not inspecting')}"
        )
        click.echo(f"Frames: {status['frames']} judged, {status['dropped']} dropped, {status['damaged']} damaged")
        click.echo(f"Roll: {status['roll']}, {status['defects']} defects")
        click.echo(f"Fabric: {status['fabric'] or 'none'}, sensitivity {status['sensitivity']:g}")
        click.echo(f"Saved fabrics: {', '.join(answer.fabrics) or 'none'}")
        for notice in status["notices"].values():
            click.echo(f"Notice: {notice}")


def _command(action: str, value: str | None, seconds: float | None) -> Command | None:
    import msgspec

    from edge_inspect.core.commands import Command, checked_name

    kind, field = _ACTIONS[action]
    if (value is not None and not field) or (seconds and action != "calibrate"):
        raise click.UsageError(f"`{action}` takes no {'--seconds' if seconds else 'value'}.")
    fields = {"type": kind, field: value and checked_name(value), "seconds": seconds}
    try:
        given = {key: value for key, value in fields.items() if value is not None}
        command: Command | None = msgspec.convert(given, Command, strict=False) if kind else None
    except msgspec.ValidationError as error:
        raise click.UsageError(f"`{action}` needs a {'name' if field == 'name' else 'number such as 2'}.") from error
    return command
