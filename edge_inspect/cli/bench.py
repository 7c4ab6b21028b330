"""`edge-inspect bench`"""

import json
import time

import click

from edge_inspect.cli import options

_ROW = "{:>11} {:>9} {:>10} {:>10}"


@click.command()
@click.argument("sizes", metavar="[WxH]...", type=options.SIZE, nargs=-1)
@click.option(
    "--seconds", type=click.FloatRange(0, 3600, min_open=True), default=1.0, help="How long to time each size."
)
@click.option("--colour", is_flag=True, help="Time a colour model on BGR frames.")
@options.threads
@options.as_json
def bench(sizes: tuple[tuple[int, int], ...], seconds: float, colour: bool, threads: int, as_json: bool) -> None:
    """Time inspection on this machine, on simulated cloth. Capture and decoding are not included."""
    import numpy as np

    from edge_inspect.detect.calibration import calibrate
    from edge_inspect.detect.inspector import Inspector
    from edge_inspect.simulation.camera import open_simulated

    if not as_json:
        click.echo(_ROW.format("SIZE", "FRAMES/S", "MEDIAN MS", "99% MS"))
    for width, height in sizes or ((320, 240), (640, 480), (1280, 720), (1920, 1080)):
        camera = open_simulated(f"simulated:woven?colour={colour:d}", (width, height))
        frames = [camera.picture(view * height) for view in range(12)]
        inspector = Inspector(calibrate(frames[:8]), threads)
        moments = [time.perf_counter()]
        while moments[-1] < moments[0] + seconds:
            inspector.inspect(frames[8 + len(moments) % 4])
            moments.append(time.perf_counter())
        times_ms = 1000 * np.diff(moments)
        rate, (median, high) = round(1000 / times_ms.mean()), np.percentile(times_ms, [50, 99]).round(3).tolist()
        if as_json:
            click.echo(json.dumps({"width": width, "height": height, "fps": rate, "median_ms": median, "p99_ms": high}))
        else:
            click.echo(_ROW.format(f"{width}x{height}", rate, f"{median:.2f}", f"{high:.2f}"))
