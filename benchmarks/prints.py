"""The print detector's figures: `python benchmarks/prints.py roll|speed|memory`."""

import bisect
import itertools
import re
import subprocess
import sys
import tempfile
import time
from pathlib import Path

import click
import cv2
import numpy as np
from line import MM_PER_PX, inspected
from speed import compare, plain_opencv

from edge_inspect import Inspector, Model
from edge_inspect.detect.calibration import Sample, learn
from edge_inspect.simulation.camera import Simulated
from edge_inspect.simulation.cloth import PRINTING_FLAWS, Fabric, Flaw

FULL_HD = 1920, 1080
main = click.Group()


def camera(size: tuple[int, int], repeat_px: int, seed: int, flaws: list[Flaw] | None = None) -> Simulated:
    places = [flaw.y for flaw in flaws or []]

    def near(first: int, last: int) -> list[Flaw]:
        return (flaws or [])[bisect.bisect(places, first - 500) : bisect.bisect(places, last + 500)]

    return Simulated(
        Fabric(size[0], "woven", "print", colour=True, seed=seed, repeat_px=repeat_px, flaws=near), size[1], ()
    )


def learnt(size: tuple[int, int], repeat_px: int) -> Model:
    """As a live calibration does it."""
    view, sample = camera(size, repeat_px, seed=1), Sample()
    for position in itertools.takewhile(lambda _: sample.progress < 1, itertools.count(0, size[1] / 3.7)):
        sample.add(view.picture(position))
    return learn(sample).model


@main.command()
@click.option("--metres", default=1000)
def roll(metres: int) -> None:
    """A station on a 640 mm repeat that stretches, skews and wanders: 40 flaws, then clean cloth."""
    size, repeat_px, step_px, random = (640, 480), round(640 / MM_PER_PX), 131.3, np.random.default_rng(0)
    model, places = learnt(size, repeat_px), np.cumsum(random.integers(900, 3000, 40)).tolist()
    flaws = [
        Flaw.at(kind, int(random.integers(160, 480)), y) for kind, y in zip(itertools.cycle(PRINTING_FLAWS), places)
    ]
    view = camera(size, repeat_px, 2, flaws)
    alarms = np.array(inspected(model, map(view.picture, np.arange(0, places[-1] + 1000, step_px)))[0])
    once = sum(np.count_nonzero(abs(alarms - place) < 200) == 1 for place in places)
    print(f"{once} of {len(flaws)} flaws alarmed once; {len(alarms)} alarms in all", flush=True)
    view = camera(size, repeat_px, 3)
    false, stops, blind = inspected(model, map(view.picture, np.arange(0, 1000 * metres / MM_PER_PX, step_px)))
    print(f"{metres} m of clean cloth: {len(false)} warnings, {stops} stops, {blind} frames not healthy")


@main.command("speed")
def timing() -> None:
    """Following 1920x1080 colour frames of two repeats, in turn with the plain OpenCV detector."""
    cv2.setNumThreads(1)
    for repeat_px in 2000, 8000:
        inspector, view = Inspector(learnt(FULL_HD, repeat_px)), camera(FULL_HD, repeat_px, seed=2)
        results = map(inspector.inspect, [view.picture(40_000 + 140.3 * i) for i in range(64)])
        compare(f"A repeat of {repeat_px} px", results.__next__, plain_opencv(FULL_HD))


@main.command()
def memory() -> None:
    """The commands on a 1920x1080 video of a 2 m repeat, at 0.25 mm a pixel."""
    with tempfile.TemporaryDirectory() as folder:
        video, model, view = f"{folder}/roll.avi", f"{folder}/print.model", camera(FULL_HD, 8000, seed=1)
        writer = cv2.VideoWriter(video, cv2.VideoWriter.fourcc(*"MJPG"), 30, FULL_HD)
        for position in range(0, 25_000, 290):
            writer.write(view.picture(position))
        writer.release()
        for arguments in ["calibrate", video, "-o", model], ["run", model, video]:
            print(f"{arguments[0]}: {_peak_mb([sys.executable, '-m', 'edge_inspect', *arguments])} MB at most")
        print(f"The model has {Path(model).stat().st_size / 1e6:.0f} MB.")


def _peak_mb(command: list[str]) -> int:
    peak = 0
    with subprocess.Popen(command) as child:
        while child.poll() is None:
            found = re.search(r"VmHWM:\s*(\d+)", Path(f"/proc/{child.pid}/status").read_text())
            peak = int(found[1]) // 1000 if found else peak
            time.sleep(0.05)
    return peak


if __name__ == "__main__":
    main()
