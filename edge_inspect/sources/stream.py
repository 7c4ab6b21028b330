"""Network streams, through PyAV. OpenCV would hide a change of frame size, by scaling each frame to the first."""

import contextlib
import re
from collections.abc import Iterator

import numpy as np

from edge_inspect.errors import InspectError
from edge_inspect.frames import check_not_too_large
from edge_inspect.sources.source import Frame, Source

TIMEOUT_S = 5
_SURELY_A_HOST = re.compile(r"[\w.-]+|(localhost|[\d.]+|\[[\w:]+]):\d+")


class Stream(Source):
    live = True

    def __init__(self, url: str) -> None:
        import av

        self.name = without_secrets(url)
        try:  # FFmpeg's own words are left out, since they repeat the password
            self._container = av.open(url, options={"rtsp_flags": "prefer_tcp"}, timeout=TIMEOUT_S)
        except (av.FFmpegError, UnicodeError):
            raise InspectError(
                f"{self.name}: cannot open it. Check the address, the password and the network."
            ) from None
        self._frames = self._decoded()

    def read(self) -> Frame | None:
        if frame := next(self._frames, None):
            return frame
        raise InspectError(f"{self.name}: it stopped sending frames. Check the cable and the camera.")

    def close(self) -> None:
        self._container.close()

    def _decoded(self) -> Iterator[Frame]:
        import av

        index = 0
        with contextlib.suppress(av.FFmpegError, IndexError):  # it broke off, or has no video
            for packet in self._container.demux(self._container.streams.video[0]):
                with contextlib.suppress(av.InvalidDataError):  # a stream can be joined between two key frames
                    for picture in packet.decode():
                        try:
                            check_not_too_large(picture.width, picture.height)
                        except InspectError as error:
                            raise InspectError(f"{self.name}: {error}") from error
                        yield Frame(np.asarray(picture.to_ndarray(format="bgr24"), np.uint8), self.name, index)
                        index += 1


def without_secrets(url: str) -> str:
    """A stream's scheme, host and port, for messages and logs. Cameras take passwords in every other part."""
    scheme, found, rest = url.partition("://")
    if not found:
        return url
    authority = re.split(r"[/?#]", rest)[0]
    # With an @ further on, what looks like the host may be the start of a password that holds a slash.
    if "@" in rest[len(authority) :] and not _SURELY_A_HOST.fullmatch(authority):
        return f"{scheme}://..."
    return f"{scheme}://{authority.rpartition('@')[2]}"
