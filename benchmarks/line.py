"""The production line's figures: `python benchmarks/line.py clean|latency|video|strips FOLDER`."""

import itertools
import os
import pty
import resource
import subprocess
import sys
import tempfile
import threading
import time
from collections.abc import Iterable, Iterator
from pathlib import Path
from types import SimpleNamespace

import click
import cv2
import numpy as np

from edge_inspect import Inspector, Model, calibrate, read_image
from edge_inspect.core.choices import Choices
from edge_inspect.core.commands import Reset
from edge_inspect.core.events import Alarm, Output
from edge_inspect.fabrics.manager import FabricManager
from edge_inspect.frames import Pixels, grey
from edge_inspect.inspection.roll_inspection import OpenRoll
from edge_inspect.outputs.links import Links
from edge_inspect.outputs.saved_state import SavedState
from edge_inspect.outputs.serial_port import SerialPort, SerialSettings
from edge_inspect.roll.log import Log
from edge_inspect.roll.log_file import LogFile
from edge_inspect.simulation.camera import Simulated
from edge_inspect.simulation.cloth import Fabric, Flaw
from edge_inspect.sources.latest_frame import LatestFrame
from edge_inspect.sources.source import Frame, Source
from edge_inspect.station.announcer import Announcer
from edge_inspect.station.loop import Loop, new_roll
from edge_inspect.station.station import Start

MM_PER_PX = 0.5
main = click.Group()


def learnt(width: int, height: int) -> Model:
    camera = Simulated(Fabric(width, seed=1), height, ())
    return calibrate(camera.picture(i * height) for i in range(24))


class Film(Source):
    name = "benchmark"

    def __init__(self, frames: Iterable[Pixels]) -> None:
        self._frames = enumerate(frames)

    def read(self) -> Frame | None:
        return next((Frame(pixels, self.name, i, i / 30) for i, pixels in self._frames), None)


def looping(model: Model, source: Source, announcer: Announcer, links: Links | None = None) -> Loop:
    start = Start(OpenRoll(new_roll()), choices=Choices(mm_per_px=MM_PER_PX))
    return Loop(FabricManager.of(model, source), source, announcer, start, links=links)


def inspected(model: Model, frames: Iterable[Pixels]) -> tuple[list[float], int, int]:
    """The places of the alarms in pixels, the number of stops, and the number of frames that were not healthy."""
    places, stops, unhealthy = [], 0, 0
    listener = SimpleNamespace(
        send=lambda event: places.append(event.finding.along_mm / MM_PER_PX) if isinstance(event, Alarm) else None,
        close=lambda deadline_s: None,
    )
    loop = looping(model, Film(frames), Announcer([], [listener]))
    while loop.step():
        stops, unhealthy = stops + bool(loop.status.stop), unhealthy + loop.status.fault
        if loop.status.stop:
            loop.links.commands.submit(Reset())
    loop.end()
    return places, stops, unhealthy


def resident_mb() -> float:
    return int(Path("/proc/self/statm").read_text().split()[1]) * resource.getpagesize() / 1e6


@main.command()
@click.option("--frames", default=100_000)
def clean(frames: int) -> None:
    """False alarms and memory on clean 320x240 cloth, at 20 px a frame."""
    camera, memory = Simulated(Fabric(320, seed=5), 240, ()), []

    def pictures() -> Iterator[Pixels]:
        for i in range(frames):
            if (i + 1) % (frames // 5) == 0:
                memory.append(f"{resident_mb():.1f}")
            yield camera.picture(20 * i)

    alarms, stops, blind = inspected(learnt(320, 240), pictures())
    print(f"{frames} frames: {len(alarms)} warnings, {stops} stops, {blind} blind; MB at each fifth: {memory}")


@main.command()
@click.argument("folder", type=click.Path(path_type=Path))
def strips(folder: Path) -> None:
    """A 480 px window moves along real strips (MVTec AD layout), with stops and a reversal."""
    train, good = ([grey(read_image(p)) for p in sorted(folder.glob(f"{part}/good/*"))] for part in ("train", "test"))
    first, width, random = 800, 480, np.random.default_rng(0)  # the machine shows left of `first`
    last = train[0].shape[1] - width
    model = calibrate(strip[:, x : x + width] for strip in train for x in range(first, last, width))
    path = [*range(first, 2200, 20), *[2200] * 10, *range(2200, 1400, -23), *range(1400, last, 17)]
    holes, length = [1500, 2100, 2900, 3400], path[-1] + width - first

    def moved(strip: Pixels) -> Iterator[Pixels]:
        return (cv2.add(strip[:, x : x + width], random.integers(0, 4, (len(strip), width), np.uint8)) for x in path)

    exact, worst, warnings, stops, blind = 0, 0, 0, 0, 0
    for strip in good:
        false, stopped, unseen = inspected(model, moved(strip))
        warnings, stops, blind, holed = warnings + len(false), stops + stopped, blind + unseen, strip.copy()
        for x in holes:
            cv2.circle(holed, (x, int(random.integers(40, len(strip) - 40))), 6, 30, cv2.FILLED)
        places = np.array(inspected(model, moved(holed))[0])
        errors = [abs(places + first - x) for x in holes]
        exact += sum((error <= length / 100).sum() == 1 for error in errors)
        worst = max(worst, *(error.min(initial=length) for error in errors))
        print(f"{len(false)} false; {len(places)} alarms with {len(holes)} holes")
    metres = len(good) * length * MM_PER_PX / 1000
    print(f"{exact} of {len(holes) * len(good)} holes alarmed once; worst place {worst / length:.2%} of the length")
    print(f"{metres:.1f} m at {MM_PER_PX} mm/px: {warnings} false warnings, {stops} false stops, {blind} blind frames")


@main.command()
@click.option("--alarms", default=300)
def latency(alarms: int) -> None:
    """From a 640x480 frame's arrival to its DEFECT line on a pty, less the time that inspecting it took."""
    flaws = [Flaw.at("hole", 100 + 23 * i, 240 * i + 360) for i in range(20)]
    camera = Simulated(Fabric(640, seed=2, flaws=flaws), 480, ())
    pictures = [camera.picture(240 * i) for i in range(0, 20, 3)]
    arrived, inspected, heard = [], {}, {}

    class Camera(Source):
        name, live = "benchmark", True

        def read(self) -> Frame | None:
            time.sleep(1 / 30)
            arrived.append(frame := Frame(pictures[len(arrived) % len(pictures)].copy(), self.name, len(arrived)))
            return frame if len(heard) < alarms else None

    model, inspect = learnt(640, 480), Inspector.inspect

    def timed(inspector: Inspector, pixels: Pixels) -> object:
        start_s, result = time.monotonic(), inspect(inspector, pixels)
        inspected[id(pixels)] = time.monotonic() - start_s
        return result

    def listen() -> None:
        for line in os.fdopen(far, "rb"):
            if b"DEFECT" in line:
                heard.setdefault(int(line.split(b"frame=")[1].split()[0]), time.monotonic())

    Inspector.inspect = timed
    (far, near), links = pty.openpty(), Links()
    threading.Thread(target=listen, daemon=True).start()
    with tempfile.TemporaryDirectory() as folder, LatestFrame(Camera()) as source:
        outputs: list[Output] = [SerialPort(SerialSettings(os.ttyname(near)), links.commands, links.notices)]
        log = Path(folder, "log")
        recorders = [SavedState(log, links.notices), Log(LogFile(log), links.notices)]
        looping(model, source, Announcer(recorders, outputs), links).run()
    extra = [1000 * (at_s - arrived[i].arrived_s - inspected[id(arrived[i].pixels)]) for i, at_s in heard.items()]
    print(f"{len(extra)} alarms: median {np.median(extra):.2f} ms, 99th percentile {np.percentile(extra, 99):.2f} ms")


@main.command()
@click.option("--frames", default=300)
def video(frames: int) -> None:
    """`run` with log and serial port on a 1920x1080 MJPEG video, against a bare read loop. Start-up is left out."""
    with tempfile.TemporaryDirectory() as folder:
        path, camera = f"{folder}/roll.avi", Simulated(Fabric(1920, seed=2), 1080, ())
        learnt(1920, 1080).save(f"{folder}/model")
        writer = cv2.VideoWriter(path, cv2.VideoWriter.fourcc(*"MJPG"), 30, (1920, 1080))
        for i in range(frames):
            writer.write(cv2.cvtColor(camera.picture(20 * i), cv2.COLOR_GRAY2BGR))
        writer.release()
        capture, start_s = cv2.VideoCapture(path), time.monotonic()
        sum(itertools.takewhile(bool, (capture.read()[0] for _ in itertools.count())))
        bare_s, port = time.monotonic() - start_s, os.ttyname(pty.openpty()[1])
        command = ["-m", "edge_inspect", "run", f"{folder}/model", path, "--log", f"{folder}/log", "--serial", port]
        with subprocess.Popen([sys.executable, *command], stdout=subprocess.PIPE, text=True) as run:
            times, peak = [], ""
            for _ in run.stdout:
                times.append(time.monotonic())
                status = Path(f"/proc/{run.pid}/status").read_text()
                peak = status.partition("VmHWM:")[2].partition("\n")[0].strip() or peak
    print(f"bare {bare_s:.2f} s; run takes {(times[-1] - times[0]) / bare_s:.2f} times that, and {peak} at most")


if __name__ == "__main__":
    main()
