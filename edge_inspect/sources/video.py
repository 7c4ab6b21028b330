"""Video files."""

import os
from collections.abc import Iterator
from pathlib import Path
from typing import cast

import av
import cv2
import numpy as np

from edge_inspect.errors import InspectError
from edge_inspect.frames import Pixels
from edge_inspect.sources.packets import Packet, pictures
from edge_inspect.sources.source import USUAL_RATE, Frame, Source
from edge_inspect.sources.truncation import is_truncated

MAX_THREADS = 4
CLOCK_SLACK_S = 1
_TURNS = {1: cv2.ROTATE_90_COUNTERCLOCKWISE, 2: cv2.ROTATE_180, 3: cv2.ROTATE_90_CLOCKWISE}


class Video(Source):
    def __init__(self, path: Path, *, grey: bool = False) -> None:
        self.name, self._path = os.fsencode(path).decode(errors="backslashreplace"), path
        unknown = (
            f"{self.name}: cannot open it. The video is cut short, damaged or of an unknown kind: record it again."
        )
        try:
            self._container = av.open(f"file:{path}")  # or FFmpeg would take a colon in the name for a protocol
        except PermissionError as error:
            raise InspectError(f"{self.name}: cannot read it ({error.strerror}). Check its owner.") from error
        except av.FFmpegError as error:
            raise InspectError(unknown) from error
        stream = self._container.streams.best("video")
        if not isinstance(stream, av.VideoStream) or stream.codec_context is None:
            self.close()
            raise InspectError(unknown)
        self._stream, self.count = stream, stream.frames or None
        self._cut, self._end_s = False, 0.0
        self._frames = self._decoded(grey)

    def read(self) -> Frame | None:
        try:
            return next(self._frames, None)
        except InspectError as error:
            raise InspectError(f"{self.name}: {error}") from error

    def close(self) -> None:
        self._container.close()

    def _decoded(self, grey: bool) -> Iterator[Frame]:
        clock, count = _Clock(float(self._stream.guessed_rate or USUAL_RATE)), 0
        threads = min(cv2.getNumberOfCPUs(), MAX_THREADS)
        try:
            for pixels, stamp_s, rotation, compression in pictures(
                self._stream, self._packets(), grey=grey, threads=threads
            ):
                time_s, count = clock.time_s(stamp_s), count + 1
                if pixels is None:
                    self.damaged += 1
                else:
                    yield Frame(_upright(pixels, rotation), self.name, count - 1, time_s, compression=compression)
        except EOFError:
            self._cut = True
        if not count or self._breaks_off():
            raise InspectError(f"the video breaks off after {count} frames, or lacks a part. Copy or record it again.")
        if self.damaged == count:
            raise InspectError("all of its frames are damaged. Check the camera's cable, and record it again.")

    def _packets(self) -> Iterator[Packet]:
        """Those of the picture. The sound's are read too, since the file may end in them."""
        try:
            for packet in self._container.demux():
                if packet.size:
                    self._cut = packet.is_corrupt
                    if packet.pts is not None:
                        self._end_s = max(float((packet.pts + (packet.duration or 0)) * packet.time_base), self._end_s)
                if packet.stream_index == self._stream.index:
                    yield cast(Packet, packet)
        except av.FFmpegError:
            self._cut = True

    def _breaks_off(self) -> bool:
        container = self._container.format.name
        # A file that ends in zeros has its full size. Only in Matroska do the zeros not count as frames.
        stated_s = (self._container.duration or 0) / av.time_base if "matroska" in container else 0
        try:
            return self._cut or self._end_s + CLOCK_SLACK_S < stated_s or is_truncated(self._path, container)
        except OSError as error:
            raise InspectError(f"cannot read it to its end ({error.strerror}). Copy it again.") from error


def _upright(pixels: Pixels, rotation: int) -> Pixels:
    turns = round(rotation / 90) % 4
    return np.asarray(cv2.rotate(pixels, _TURNS[turns])) if turns else pixels


class _Clock:
    """Times from the first frame on. They never go back, though the stamps do where two recordings were joined."""

    def __init__(self, rate: float) -> None:
        self._step_s = 1 / rate
        self._origin_s: float | None = None
        self._last_s = -self._step_s

    def time_s(self, stamp_s: float | None) -> float:
        time_s = self._last_s + self._step_s
        if stamp_s is not None:
            if self._origin_s is None or stamp_s - self._origin_s < self._last_s - CLOCK_SLACK_S:
                self._origin_s = stamp_s - time_s
            time_s = max(stamp_s - self._origin_s, self._last_s)
        self._last_s = time_s
        return time_s
