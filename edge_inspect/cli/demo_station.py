"""`edge-inspect demo --web`: a station on a simulated machine."""

from __future__ import annotations

import threading
from typing import TYPE_CHECKING

import click

from edge_inspect.station import assembly

if TYPE_CHECKING:
    from edge_inspect.simulation.simulator import Simulator
    from edge_inspect.station.loop import Loop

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
    settings = assembly.with_page(settings, listen, password_file)
    assert settings.web
    settings.web.check()
    click.echo("The first start compiles the kernels, which takes about 20 s. Ctrl-C ends the demo.")

    from edge_inspect.core.commands import Calibrate, NewRoll
    from edge_inspect.simulation.cloth import scattered_flaws
    from edge_inspect.simulation.simulator import Simulator

    simulator = Simulator(SIZE, scattered_flaws(SIZE[0], FLAW_EVERY_PX), 0)
    simulator.flawless = True
    with assembly.station(settings, open_camera=simulator.open_camera) as loop:
        ask = loop.links.commands.submit
        ask(Calibrate("woven")).add_done_callback(lambda _: ask(NewRoll("demo")))
        threading.Thread(target=_drive, args=(simulator, loop), name="machine", daemon=True).start()
        assembly.run_until_signalled(loop)


def _drive(simulator: Simulator, loop: Loop) -> None:
    """The machine obeys the stop relay, and is fed good cloth for a calibration."""
    while not loop.stopping.wait(FOLLOW_S):
        status = loop.status
        learning = status.calibration is not None
        simulator.flawless = learning or not status.fabric
        if learning:
            simulator.speed_px = CALIBRATING_SPEED_PX if status.may_run and (status.calibration or 0) < 1 else 0
        else:
            simulator.speed_px = SPEED_PX if status.may_run else max(simulator.speed_px - BRAKING_PX, 0)
