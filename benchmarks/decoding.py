"""The processor time from a camera's or a video's bytes to a grey frame, against OpenCV's usual way."""

import tempfile
import time
from collections.abc import Callable
from pathlib import Path

import cv2

from edge_inspect import frames
from edge_inspect.sources.decoding import jpeg_decoder, yuyv_decoder
from edge_inspect.sources.opening import open_source

FRAMES, ROUNDS = 20, 5


def compare(name: str, *ways: Callable[[], object]) -> None:
    """The first way is the peer. They take turns, and the best round of each counts."""
    best_s = [float("inf")] * len(ways)
    for _ in range(ROUNDS):
        for i, way in enumerate(ways):
            start_s = time.process_time()
            way()
            best_s[i] = min(best_s[i], time.process_time() - start_s)
    print(f"{name:24}", *(f"{seconds / best_s[0]:13.2f}x" for seconds in best_s[1:]))


def measure(size: tuple[int, int], path: Path) -> None:
    with open_source(f"simulated:twill?colour=1&frames={FRAMES}", size=size) as source:
        cloth = [frame.pixels for frame in source]
    writer = cv2.VideoWriter(str(path), cv2.VideoWriter.fourcc(*"MJPG"), 30, size)
    for picture in cloth * 3:
        writer.write(picture)
    writer.release()

    def bare_loop() -> None:
        capture = cv2.VideoCapture(str(path))
        while capture.read()[0]:
            pass

    def video(grey: bool) -> None:
        with open_source(str(path), grey=grey) as source:
            for frame in source:
                frames.grey(frame.pixels)

    def camera(name: str, decoder: Callable, buffers: list, peer: Callable) -> None:
        def ours(grey: bool) -> None:
            decode = decoder(size, grey=grey)
            for data in buffers:
                frames.grey(decode(data))

        compare(name, lambda: [peer(data).shape for data in buffers], lambda: ours(False), lambda: ours(True))

    label = f"{size[0]}x{size[1]}"
    compare(f"MJPEG video {label}", bare_loop, lambda: video(False), lambda: video(True))
    jpegs = [cv2.imencode(".jpg", picture, [cv2.IMWRITE_JPEG_QUALITY, 80])[1] for picture in cloth]
    camera(f"MJPEG camera {label}", jpeg_decoder, jpegs, lambda data: cv2.imdecode(data, cv2.IMREAD_COLOR))
    pairs = [cv2.cvtColor(picture, cv2.COLOR_BGR2YUV_YUYV) for picture in cloth]
    camera(f"YUYV camera {label}", yuyv_decoder, pairs, lambda data: cv2.cvtColor(data, cv2.COLOR_YUV2BGR_YUYV))


if __name__ == "__main__":
    cv2.setNumThreads(1)
    print(f"{'Against BGR alone':24}{'BGR, then grey':>15}{'grey=True':>15}")
    with tempfile.TemporaryDirectory() as folder:
        for size in (640, 480), (1920, 1080):
            measure(size, Path(folder, "cloth.avi"))
