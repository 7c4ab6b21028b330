"""`edge-inspect demo`"""

from __future__ import annotations

from pathlib import Path
from typing import TYPE_CHECKING

import click

from edge_inspect.cli import options

if TYPE_CHECKING:
    from edge_inspect.frames import Pixels
    from edge_inspect.simulation.cloth import Pattern, Weave

WIDTH, HEIGHT = 480, 360
FLAW_EVERY_PX = 2 * HEIGHT
FLAWS = 5
SPEED_PX = 60
MM_PER_PX = 0.5


@click.command()
@click.option("-o", "--output", type=options.PATH, default="demo.png", help="The picture to save.")
@options.web
@options.password_file
def demo(output: Path, web: str | None, password_file: str | None) -> None:
    """Calibrate on simulated cloth, then watch it pass with defects in it.

    With --web it runs a simulated machine for the station's page until Ctrl-C, and saves nothing.
    """
    if web or password_file:
        from edge_inspect.cli.demo_station import serve

        serve(web, password_file)
        return

    import numpy as np

    from edge_inspect.detect.overlay import save_picture

    click.echo("The first start compiles the kernels, which takes about 20 s.")
    save_picture(output, np.vstack([_show("woven"), _show("knitted"), _show("woven", "print")]))
    click.echo(f"\nSaved {output}.")


def _show(weave: Weave, pattern: Pattern = "plain") -> Pixels:
    """Run one fabric, and return a strip of its flaws as the inspector saw them."""
    import numpy as np

    from edge_inspect.core.choices import Choices
    from edge_inspect.detect.calibration import Sample, learn
    from edge_inspect.detect.inspector import Inspector
    from edge_inspect.detect.overlay import overlay
    from edge_inspect.fabrics.manager import FabricManager
    from edge_inspect.inspection.roll_inspection import OpenRoll
    from edge_inspect.outputs.console import Console
    from edge_inspect.simulation.camera import Simulated
    from edge_inspect.simulation.cloth import PRINTING_FLAWS, WEAVING_FLAWS, Fabric, scattered_flaws
    from edge_inspect.station.announcer import Announcer
    from edge_inspect.station.loop import Loop, new_roll
    from edge_inspect.station.station import Start

    printed = pattern == "print"
    name, step_px = ("printed", HEIGHT // 2) if printed else (weave, HEIGHT)  # a design must be seen whole
    click.echo(f"\nCalibrating on good {name} cloth.")
    good = Simulated(Fabric(WIDTH, weave, pattern, colour=printed, seed=1), HEIGHT, ())
    calibration = learn(Sample.of(good.picture(view * step_px) for view in range(24)))
    click.echo("\n".join(calibration.summary(MM_PER_PX)))

    click.echo(f"Inspecting another roll, with {FLAWS} defects in it.")
    flaws = scattered_flaws(WIDTH, FLAW_EVERY_PX, kinds=PRINTING_FLAWS if printed else WEAVING_FLAWS)
    fabric = Fabric(WIDTH, weave, pattern, colour=printed, seed=2, flaws=flaws)
    camera = Simulated(fabric, HEIGHT, range(0, FLAWS * FLAW_EVERY_PX + HEIGHT // 2, SPEED_PX))
    inspector = Inspector(calibration.model)
    start = Start(OpenRoll(new_roll()), choices=Choices(mm_per_px=MM_PER_PX))
    Loop(FabricManager.of(calibration.model, camera, name), camera, Announcer([], [Console()]), start).run()

    shown = (1, 2, 3) if weave == "woven" else (4, 5, 1)
    frames = [camera.picture(number * FLAW_EVERY_PX - HEIGHT // 2) for number in shown]
    pictures = [overlay(frame, inspector.inspect(frame), inspector.heat()) for frame in frames]
    return np.hstack([np.pad(picture, ((2, 2), (2, 2), (0, 0)), constant_values=255) for picture in pictures])
