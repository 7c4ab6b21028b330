"""The page's figures: `python benchmarks/page.py viewers|map`. `map` needs chromium."""

import contextlib
import itertools
import multiprocessing
import random
import shutil
import socket
import statistics
import tempfile
import threading
import time
import urllib.request
from collections.abc import Iterator
from multiprocessing.synchronize import Event
from pathlib import Path

import click
import numpy as np

from edge_inspect import Kind, calibrate
from edge_inspect.core.events import Alarm, Finding, Roll
from edge_inspect.core.notices import Notices
from edge_inspect.roll.log import Log
from edge_inspect.roll.log_file import LogFile
from edge_inspect.settings import Settings
from edge_inspect.simulation.camera import FRAME_RATE, Simulated
from edge_inspect.simulation.cloth import Fabric
from edge_inspect.sources.source import Frame, Source
from edge_inspect.station import assembly

WIDTH, HEIGHT, STEP_PX = 1920, 1080, 20
PORT = 8479
URL = f"http://127.0.0.1:{PORT}"
main = click.Group()


class Timed(Source):
    """Cloth that is made ahead, at a camera's pace. `spent` has the loop's wall and processor time for each frame."""

    name, live = "cloth", True

    def __init__(self) -> None:
        camera = Simulated(Fabric(WIDTH, seed=2), HEIGHT, ())
        frames = [camera.picture(i * STEP_PX) for i in range(30)]
        self._frames = enumerate(itertools.cycle(frames + frames[-2:0:-1]))
        self._given = time.perf_counter(), 0.0
        self.spent: list[tuple[float, float]] = []

    def read(self) -> Frame:
        self.spent.append((time.perf_counter() - self._given[0], time.thread_time() - self._given[1]))
        time.sleep(max(1 / FRAME_RATE - self.spent[-1][0], 0))
        index, pixels = next(self._frames)
        self._given = time.perf_counter(), time.thread_time()
        return Frame(pixels, self.name, index)


@contextlib.contextmanager
def serving(settings: Settings, log: Path | None = None, source: Source | None = None) -> Iterator[None]:
    with assembly.station(
        settings.changed("web", listen=PORT), log=log, open_camera=source and (lambda _: source)
    ) as loop:
        thread = threading.Thread(target=loop.run)
        thread.start()
        try:
            yield
        finally:
            loop.stopping.set()
            thread.join()


def fetch(path: str) -> bytes:
    with urllib.request.urlopen(URL + path) as response:
        return response.read()


def watch(watching: Event) -> None:
    """Asks as often as the page does."""
    for tick in itertools.count():
        watching.wait()
        due_s = time.monotonic() + 0.125
        fetch("/api/live/heat.jpg")
        for path in ["/api/state"] * (tick % 3 == 0) + ["/api/rolls/1", "/api/rolls/1/defects"] * (tick % 24 == 23):
            fetch(path)
        time.sleep(max(due_s - time.monotonic(), 0))


@contextlib.contextmanager
def stalled() -> Iterator[None]:
    with socket.socket() as viewer:
        viewer.setsockopt(socket.SOL_SOCKET, socket.SO_RCVBUF, 1024)
        viewer.connect(("127.0.0.1", PORT))
        viewer.sendall(b"GET /api/live/heat.jpg HTTP/1.1\r\nHost: localhost\r\n\r\n")
        yield


@main.command()
@click.option("--rounds", default=8)
def viewers(rounds: int) -> None:
    """The loop's time for a frame. The cases take turns, so that other load falls on all alike."""
    context = multiprocessing.get_context("spawn")
    watching, source = context.Event(), Timed()
    context.Process(target=watch, args=(watching,), daemon=True).start()
    spent: dict[str, list[tuple[float, float]]] = {"no viewer": [], "stalled viewer": [], "viewer": []}
    shares: dict[str, list[float]] = {case: [] for case in spent}
    with tempfile.TemporaryDirectory() as folder:
        camera = Simulated(Fabric(WIDTH, seed=1), HEIGHT, ())
        calibrate(camera.picture(i * HEIGHT) for i in range(10)).save(model := f"{folder}/cloth.model")
        with serving(Settings().changed("detector", model=model), source=source):
            for _, case in itertools.product(range(rounds), spent):
                (watching.set if case == "viewer" else watching.clear)()
                with stalled() if case == "stalled viewer" else contextlib.nullcontext():
                    time.sleep(0.5)
                    first, began_s = len(source.spent), time.process_time()
                    time.sleep(1.5)
                    spent[case] += source.spent[first:]
                    shares[case].append((time.process_time() - began_s) / 1.5)
            watching.clear()
            time.sleep(0.5)
    for case, times in spent.items():
        (wall, processor), slow = 1000 * np.median(times, axis=0), 1000 * np.percentile(times, 95, axis=0)[0]
        click.echo(
            f"{case}: {len(times)} frames, median {wall:.2f} ms ({processor:.2f} ms of processor), 95% within "
            f"{slow:.1f} ms; the whole program takes {statistics.median(shares[case]):.0%} of a core"
        )


@main.command("map")
@click.option("--defects", default=10_000)
@click.option("--screenshot", type=Path)
def roll_map(defects: int, screenshot: Path | None) -> None:
    """A roll of 1 km, from the log to a phone-sized browser."""
    from playwright.sync_api import sync_playwright

    with tempfile.TemporaryDirectory() as folder, sync_playwright() as playwright:
        _write_roll(log := Path(folder, "rolls.db"), defects)
        settings = Settings().changed("camera", source="simulated:woven?speed=0", size=(64, 64), mm_per_px=0.5)
        with serving(settings, log):
            for path in "defects", "report.html":
                began_s = time.perf_counter()
                size = len(fetch(f"/api/rolls/1/{path}"))
                click.echo(f"{path}: {size / 1000:.0f} kB in {1000 * (time.perf_counter() - began_s):.0f} ms")
            browser = playwright.chromium.launch(executable_path=shutil.which("chromium"))
            page = browser.new_page(viewport={"width": 390, "height": 1100})
            page.goto(URL)
            page.wait_for_selector("#defects button")
            click.echo(f"from opening the page to the map: {page.evaluate('performance.now()'):.0f} ms")
            redraw = "() => { const t = performance.now(); document.querySelector('#whole-roll').onclick(); return performance.now() - t }"  # noqa: E501
            click.echo(f"drawing it again: {statistics.median(page.evaluate(redraw) for _ in range(9)):.0f} ms")
            if screenshot:
                page.screenshot(path=screenshot)


def _write_roll(path: Path, defects: int) -> None:
    length_mm, choose = 1_000_000, random.Random(0)
    picture = Simulated(Fabric(96), 96, ()).picture(0)
    for first in range(0, defects, 1000):  # the writer's memory is bounded
        log = Log(LogFile(path), Notices())
        log.send(Roll("0" * 32, "long", "", 0.5, 0, length_mm, WIDTH / 2, length_mm))
        for i in range(first, min(first + 1000, defects)):
            place = i * length_mm // defects, choose.randrange(WIDTH // 2)
            log.send(Alarm(Finding(i + 1, choose.choice(list(Kind)), 2000, *place, 10, 10), i, None, picture))
        log.close(time.monotonic() + 60)


if __name__ == "__main__":
    main()
