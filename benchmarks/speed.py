"""The figures of docs/speed.md. Each is a ratio to a peer timed in the same run, on simulated cloth.

usage: python benchmarks/speed.py
"""

import itertools
import os
import subprocess
import sys
import sysconfig
import tempfile
import time
from collections.abc import Callable
from pathlib import Path
from typing import Any

import cv2
import numpy as np

from edge_inspect import Inspector, calibrate
from edge_inspect.frames import Pixels
from edge_inspect.simulation.camera import Simulated
from edge_inspect.simulation.cloth import Fabric, scattered_flaws

COMMAND = Path(sysconfig.get_path("scripts"), "edge-inspect")
HD = (1920, 1080)
Job = Callable[[], object]


def compare(name: str, ours: Job, peer: Job, rounds: int = 60) -> None:
    """Time the two in turn, so that a busy machine slows both."""
    times = np.zeros((rounds + 1, 2))
    for row, (column, job) in itertools.product(range(rounds + 1), enumerate((ours, peer))):
        start = time.perf_counter()
        job()
        times[row, column] = time.perf_counter() - start
    ratio, (ours_ms, peer_ms) = np.median(times[1:, 0] / times[1:, 1]), 1000 * np.median(times[1:], axis=0)
    print(
        f"{name:52} {ours_ms:9.2f} ms {peer_ms:9.2f} ms {ratio:6.2f}x the time {1 / ratio:6.2f}x the speed", flush=True
    )


def cloth(size: tuple[int, int], count: int, **fabric: Any) -> list[Pixels]:
    camera = Simulated(Fabric(size[0], **fabric), size[1], ())
    return [camera.picture(view * (size[1] + 7)) for view in range(count)]


def inspecting(size: tuple[int, int], threads: int = 1, flawed: bool = False, **fabric: Any) -> Job:
    frames = cloth(size, 12, **fabric)
    inspector = Inspector(calibrate(frames[:8]), threads)
    if flawed:
        frames[8:] = cloth(size, 5, flaws=scattered_flaws(size[0], size[1] // 2 + 50), **fabric)[1:]
    turns = itertools.cycle(frames[8:])
    return lambda: inspector.inspect(next(turns))


def plain_opencv(size: tuple[int, int]) -> Job:
    """The usual detector: energies of Laws' nine 3x3 masks over 16 px, every 8 px, and Mahalanobis distance."""
    frame = cloth(size, 1)[0][: size[1] // 8 * 8, : size[0] // 8 * 8].copy()
    signed, magnitudes = np.empty(frame.shape, np.int16), np.empty_like(frame)
    masks = list(itertools.product(np.float32([(1, 2, 1), (1, 0, -1), (1, -2, 1)]), repeat=2))

    def features() -> np.ndarray:
        planes = []
        for across, down in masks:
            cv2.sepFilter2D(frame, cv2.CV_16S, across, down, dst=signed)
            cv2.convertScaleAbs(signed, dst=magnitudes, alpha=1 / 16)
            coarse = cv2.resize(magnitudes, None, fx=1 / 8, fy=1 / 8, interpolation=cv2.INTER_AREA)
            planes.append(cv2.boxFilter(coarse, cv2.CV_32F, (2, 2)))
        return cv2.merge(planes).reshape(-1, len(masks))

    mean, precision = features().mean(axis=0), np.linalg.pinv(np.cov(features().T)).astype(np.float32)

    def highest() -> float:
        offsets = features() - mean
        return float(np.einsum("ij,ij->i", offsets @ precision, offsets).max())

    return highest


def process(*arguments: object) -> Job:
    return lambda: subprocess.run(list(map(str, arguments)), capture_output=True, check=True)


def library() -> None:
    for size in (640, 480), (1001, 667), HD, (4096, 256), (3840, 2160):
        compare("{}x{}, against plain OpenCV".format(*size), inspecting(size), plain_opencv(size))
    plain = inspecting(HD)
    compare("Colour, against plain grey", inspecting(HD, colour=True), plain)
    compare("Checks, against plain grey", inspecting(HD, pattern="checks"), plain)
    compare("Dots, against plain grey", inspecting(HD, pattern="dots"), plain)
    compare("Defects in the frame, against none", inspecting(HD, flawed=True), plain)
    compare("Two threads, against one", inspecting(HD, threads=2), plain)
    compare("Two threads at 3840x2160, against one", inspecting((3840, 2160), threads=2), inspecting((3840, 2160)))
    frames = cloth(HD, 100)
    inspector = Inspector(calibrate(frames))
    compare(
        "Calibrating on 100 frames, against inspecting them",
        lambda: calibrate(frames),
        lambda: list(map(inspector.inspect, frames)),
        3,
    )


def commands(folder: Path) -> None:
    frames = cloth((640, 480), 9)
    calibrate(frames[:8]).save(folder / "model")
    cv2.imwrite(str(folder / "frame.png"), frames[8])
    importing = process(sys.executable, "-c", "import numba, cv2")
    compare("--help, against importing numba and cv2", process(COMMAND, "--help"), importing, 9)
    first_verdict = process(COMMAND, "inspect", folder / "model", folder / "frame.png")
    compare("Start to first verdict, against that import", first_verdict, importing, 9)


if __name__ == "__main__":
    if "OPENBLAS_NUM_THREADS" not in os.environ:
        sys.exit(subprocess.call([sys.executable, __file__], env=os.environ | {"OPENBLAS_NUM_THREADS": "1"}))
    cv2.setNumThreads(1)
    library()
    with tempfile.TemporaryDirectory() as scratch:
        commands(Path(scratch))
