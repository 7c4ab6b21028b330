"""Decoding a recording while the last frame is inspected."""

import queue
import threading

from edge_inspect.sources.source import Frame, Source

PREFETCHED_FRAMES = 2


class Prefetch(Source):
    """Reads a recording on a thread, and loses none of it. `damaged` counts only up to the frame last read."""

    def __init__(self, source: Source) -> None:
        self.name, self.count = source.name, source.count
        self._ready: queue.Queue[tuple[Frame | Exception | None, int]] = queue.Queue(PREFETCHED_FRAMES)
        self._closing = self._ended = False
        self._thread = threading.Thread(target=self._decode, args=(source,), name="decode", daemon=True)
        self._thread.start()

    def read(self) -> Frame | None:
        if self._ended:
            return None
        frame, self.damaged = self._ready.get()
        if isinstance(frame, Exception):
            raise frame
        self._ended = frame is None
        return frame

    def close(self) -> None:
        self._closing = True
        while not self._ended:
            self._ended = self._ready.get()[0] is None
        self._thread.join()

    def _decode(self, source: Source) -> None:
        with source:
            while not self._closing:
                try:
                    if (frame := source.read()) is None:
                        break
                    self._ready.put((frame, source.damaged))
                except Exception as error:  # the reader decides what it means
                    self._ready.put((error, source.damaged))
        self._ready.put((None, source.damaged))
