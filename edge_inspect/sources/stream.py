"""Network streams."""

import contextlib
import re
from collections.abc import Iterator
from typing import TYPE_CHECKING

from edge_inspect.errors import InspectError
from edge_inspect.sources.source import Frame, Source

if TYPE_CHECKING:
    from edge_inspect.sources.packets import Picture

TIMEOUT_S = 5
_SURELY_A_HOST = re.compile(r"[\w.-]+|(localhost|[\d.]+|\[[\w:]+]):\d+")


class Stream(Source):
    live = True

    def __init__(self, url: str, *, grey: bool = False) -> None:
        import av

        self.name = without_secrets(url)
        try:  # FFmpeg's own words are left out, since they repeat the password
            self._container = av.open(url, options={"rtsp_flags": "prefer_tcp"}, timeout=TIMEOUT_S)
        except (av.FFmpegError, UnicodeError):
            raise InspectError(
                f"{self.name}: cannot open it. Check the address, the password and the network."
            ) from None
        self._pictures = enumerate(self._decoded(grey))

    def read(self) -> Frame | None:
        try:
            index, (pixels, *_, compression) = next(self._pictures)
        except StopIteration:
            raise InspectError(f"{self.name}: it stopped sending frames. Check the cable and the camera.") from None
        except InspectError as error:
            raise InspectError(f"{self.name}: {error}") from error
        if pixels is None:
            self.damaged += 1
            raise TimeoutError
        return Frame(pixels, self.name, index, compression=compression)

    def close(self) -> None:
        self._container.close()

    def _decoded(self, grey: bool) -> "Iterator[Picture]":
        import av

        from edge_inspect.sources.packets import pictures

        with contextlib.suppress(av.FFmpegError, EOFError):  # it broke off
            for stream in self._container.streams.video[:1]:
                yield from pictures(stream, self._container.demux(stream), grey=grey)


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
