"""The print detector's figures: `python benchmarks/prints.py roll|speed|memory`."""

import bisect
import contextlib
import itertools
import re
import subprocess
import sys
import tempfile
import threading
import time
from collections.abc import Iterator
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path
from urllib.request import Request, urlopen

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
COMMAND = sys.executable, "-m", "edge_inspect"
PAGE_PORT = 8391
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
    """The commands on 1920x1080 frames of a 2 m repeat, at 0.25 mm a pixel."""
    view = camera(FULL_HD, 8000, seed=1)
    jpegs = [cv2.imencode(".jpg", view.picture(position))[1].tobytes() for position in range(0, 32_000, 290)]
    with tempfile.TemporaryDirectory() as folder, _network_camera(jpegs) as address:
        with _watched("calibrate", address, "-o", f"{folder}/first.model") as process:
            peak_mb = max(iter(lambda: time.sleep(0.05) or _peak_mb(process), 0))
        print(f"calibrate: {peak_mb} MB at most, and a file of {Path(folder, 'first.model').stat().st_size >> 20} MB")
        config = Path(folder, "mill.toml")
        config.write_text(f'[camera]\nsource = "{address}"\n[web]\nlisten = "127.0.0.1:{PAGE_PORT}"')
        with _watched("run", "--config", str(config)) as process:
            time.sleep(5)
            for name in "a print", "another, while the first is in use":
                subprocess.run([*COMMAND, "control", "--config", config, "calibrate", name], check=True)
                time.sleep(8)
                print(f"A station that calibrates on {name}, and inspects: {_peak_mb(process)} MB at most")
            fabrics = f"http://127.0.0.1:{PAGE_PORT}/api/fabrics"
            content = urlopen(f"{fabrics}/a%20print").read()
            urlopen(Request(f"{fabrics}?file=copy.model", content, {"X-Edge-Inspect": "1"})).read()
            print(f"After a download and a restore: {_peak_mb(process)} MB at most")


@contextlib.contextmanager
def _network_camera(jpegs: list[bytes]) -> Iterator[str]:
    """A simulated camera inside the process would count towards its memory."""

    class Stream(BaseHTTPRequestHandler):
        def do_GET(self) -> None:
            self.wfile.write(b"HTTP/1.0 200 OK\r\nContent-Type: multipart/x-mixed-replace; boundary=b\r\n\r\n")
            with contextlib.suppress(OSError):
                for jpeg in itertools.cycle(jpegs):
                    head = b"--b\r\nContent-Type: image/jpeg\r\nContent-Length: %d\r\n\r\n" % len(jpeg)
                    self.wfile.write(head + jpeg + b"\r\n")
                    time.sleep(0.2)

    with ThreadingHTTPServer(("127.0.0.1", 0), Stream) as server:
        threading.Thread(target=server.serve_forever, daemon=True).start()
        yield f"http://127.0.0.1:{server.server_port}/"
        server.shutdown()


@contextlib.contextmanager
def _watched(*arguments: str) -> Iterator[subprocess.Popen[bytes]]:
    with subprocess.Popen([*COMMAND, *arguments], stdout=subprocess.DEVNULL) as process:
        try:
            yield process
        finally:
            process.terminate()


def _peak_mb(process: subprocess.Popen[bytes]) -> int:
    """0 once it has ended."""
    found = re.search(r"VmHWM:\s*(\d+)", Path(f"/proc/{process.pid}/status").read_text())
    return int(found[1]) * 1024 // 10**6 if found else 0


if __name__ == "__main__":
    main()
