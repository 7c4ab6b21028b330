"""Video files, through OpenCV's FFmpeg."""

from pathlib import Path

import cv2
import numpy as np

from edge_inspect import frames
from edge_inspect.errors import InspectError
from edge_inspect.frames import Pixels, check_not_too_large
from edge_inspect.sources.controls import check_size
from edge_inspect.sources.decoding import from_jpeg
from edge_inspect.sources.source import Frame, Source

SUFFIXES = {".avi", ".h264", ".m4v", ".mjpeg", ".mjpg", ".mkv", ".mov", ".mp4", ".mpg", ".mts", ".ts", ".webm", ".wmv"}
SHORTEST_SHARE = 0.9  # containers only estimate their length
ROUNDING_LEVELS = 2  # between two JPEG decoders
_UNDECODED = cv2.CAP_PROP_FORMAT, -1


class Capture(Source):
    """Anything that OpenCV's VideoCapture reads."""

    def __init__(self, name: str, capture: cv2.VideoCapture, remedy: str) -> None:
        self.name, self._capture, self._index = name, capture, 0
        if not capture.isOpened():
            raise InspectError(f"{name}: cannot open it. {remedy}")
        try:
            check_not_too_large(*self._size())
        except InspectError as error:
            capture.release()
            raise InspectError(f"{name}: {error}") from error

    def read(self) -> Frame | None:
        if not self._capture.isOpened():
            return None
        if (pixels := self._next()) is None:
            self.close()
            self._check_end()
            return None
        self._index += 1
        return Frame(pixels, self.name, self._index - 1, self._time_s())

    def close(self) -> None:
        self._capture.release()

    def _next(self) -> Pixels | None:
        got, pixels = self._capture.read()
        return np.asarray(pixels) if got else None

    def _encoding(self) -> str:
        return (int(self._capture.get(cv2.CAP_PROP_FOURCC)) % 2**32).to_bytes(4, "little").decode("latin-1")

    def _resize(self, size: tuple[int, int]) -> None:
        self._capture.set(cv2.CAP_PROP_FRAME_WIDTH, size[0])
        self._capture.set(cv2.CAP_PROP_FRAME_HEIGHT, size[1])
        check_size(self.name, self._size(), size)

    def _size(self) -> tuple[int, int]:
        return int(self._capture.get(cv2.CAP_PROP_FRAME_WIDTH)), int(self._capture.get(cv2.CAP_PROP_FRAME_HEIGHT))

    def _time_s(self) -> float | None:
        return None

    def _check_end(self) -> None:
        raise InspectError(f"{self.name}: it stopped sending frames. Check the cable and the camera.")


class Video(Capture):
    def __init__(self, path: Path, *, grey: bool = False) -> None:
        capture = _open_file(path)
        super().__init__(str(path), capture, "The video is damaged or of an unknown kind: record it again.")
        self.count = max(int(capture.get(cv2.CAP_PROP_FRAME_COUNT)), 0) or None
        self._rate, self._last_s = capture.get(cv2.CAP_PROP_FPS) or 30, 0.0
        self._takes_luma = grey and self._encoding() == "MJPG" and self._has_plain_jpegs(path)
        if self._takes_luma:
            capture.set(*_UNDECODED)

    def _has_plain_jpegs(self, path: Path) -> bool:
        """Whether luma alone gives the same picture. In a rotated, interlaced or limited-range video it does not."""
        (decoded, colour), (found, jpeg) = _open_file(path).read(), _open_file(path, *_UNDECODED).read()
        if not (decoded and found) or (luma := from_jpeg(np.asarray(jpeg), colour.shape[1::-1], grey=True)) is None:
            return False
        return cv2.norm(luma, frames.grey(np.asarray(colour)), cv2.NORM_INF) <= ROUNDING_LEVELS

    def _next(self) -> Pixels | None:
        if (data := super()._next()) is None or not self._takes_luma:
            return data
        if (luma := from_jpeg(data, self._size(), grey=True)) is None:
            self._index += 1
            raise InspectError(f"{self.name}: frame {self._index - 1} is damaged. Copy or record the video again.")
        return luma

    def _time_s(self) -> float:
        self._last_s = max(self._capture.get(cv2.CAP_PROP_POS_MSEC) / 1000, self._last_s)
        return self._last_s

    def _check_end(self) -> None:
        reached = max(self._index, self._last_s * self._rate + 1)
        if not self._index or reached + 1 < SHORTEST_SHARE * (self.count or 0):
            raise InspectError(
                f"{self.name}: the video breaks off after {self._index} frames. Copy or record it again."
            )


def _open_file(path: Path, *options: int) -> cv2.VideoCapture:
    name = str(path.absolute())  # so that FFmpeg cannot take a colon in the name for a protocol
    if name != name.encode(errors="replace").decode():  # OpenCV would crash
        raise InspectError(f"{path}: the video's path is not valid UTF-8. Rename it.")
    return cv2.VideoCapture(name, cv2.CAP_FFMPEG, options)
