"""`edge-inspect demo --web`: a station on a simulated machine."""

from __future__ import annotations

import threading
from typing import TYPE_CHECKING

import click

from edge_inspect.cli import wiring

if TYPE_CHECKING:
    from edge_inspect.line.loop import Loop
    from edge_inspect.sources.showroom import Showroom

SIZE = 640, 480
MM_PER_PX = 0.5
FLAW_EVERY_PX = 780
STOP_MM = 120
SPEED_PX, CALIBRATING_SPEED_PX = 6, 60
FOLLOW_S = 0.05
BRAKING_PX = 0.12  # so that it coasts until the defect is in plain view


def serve(listen: str | None, password_file: str | None) -> None:
    from edge_inspect.settings import Settings

    # Only the largest defects stop this machine, so that there is something to watch and something to reset.
    settings = Settings().changed("camera", mm_per_px=MM_PER_PX).changed("stop", strong=False, size_mm=STOP_MM)
    settings = wiring.with_page(settings, listen, password_file)
    assert settings.web
    settings.web.check()
    click.echo("The first start compiles the kernels, which takes about 20 s. Ctrl-C ends the demo.")

    from edge_inspect.line.commands import Calibrate, NewRoll
    from edge_inspect.sources.fabric import scattered_flaws
    from edge_inspect.sources.showroom import Showroom

    room = Showroom(SIZE, scattered_flaws(SIZE[0], FLAW_EVERY_PX), 0)
    room.flawless = True
    with wiring.station(settings, open_camera=room.open_camera) as loop:
        ask = loop.links.commands.submit
        ask(Calibrate("woven")).add_done_callback(lambda _: ask(NewRoll("demo")))
        threading.Thread(target=_drive, args=(room, loop), name="machine", daemon=True).start()
        wiring.run_until_signalled(loop)


def _drive(room: Showroom, loop: Loop) -> None:
    """The machine obeys the stop relay, and is fed good cloth for a calibration."""
    while not loop.stopping.wait(FOLLOW_S):
        status = loop.status
        learning = status.calibration is not None
        room.flawless = learning or not status.fabric
        if learning:
            room.speed_px = CALIBRATING_SPEED_PX if status.may_run and (status.calibration or 0) < 1 else 0
        else:
            room.speed_px = SPEED_PX if status.may_run else max(room.speed_px - BRAKING_PX, 0)
