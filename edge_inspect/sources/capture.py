"""A camera, as OpenCV reads it."""

import cv2
import numpy as np

from edge_inspect.errors import InspectError
from edge_inspect.frames import check_not_too_large
from edge_inspect.sources.controls import check_size
from edge_inspect.sources.decoding import Decode
from edge_inspect.sources.source import Frame, Source


class Capture(Source):
    live = True

    def __init__(self, name: str, capture: cv2.VideoCapture, remedy: str) -> None:
        self.name, self._capture, self._index = name, capture, 0
        self._decode: Decode | None = None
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
        got, buffer = self._capture.read()
        if not got:
            self.close()
            raise InspectError(f"{self.name}: it stopped sending frames. Check the cable and the camera.")
        self._index += 1
        data = np.asarray(buffer, np.uint8)
        if (pixels := self._decode(data) if self._decode else data) is None:
            self.damaged += 1
            raise TimeoutError
        return Frame(pixels, self.name, self._index - 1)

    def close(self) -> None:
        self._capture.release()

    def _encoding(self) -> str:
        return (int(self._capture.get(cv2.CAP_PROP_FOURCC)) % 2**32).to_bytes(4, "little").decode("latin-1")

    def _resize(self, size: tuple[int, int]) -> None:
        self._capture.set(cv2.CAP_PROP_FRAME_WIDTH, size[0])
        self._capture.set(cv2.CAP_PROP_FRAME_HEIGHT, size[1])
        check_size(self.name, self._size(), size)

    def _size(self) -> tuple[int, int]:
        return int(self._capture.get(cv2.CAP_PROP_FRAME_WIDTH)), int(self._capture.get(cv2.CAP_PROP_FRAME_HEIGHT))
