"""Decoding a recording while the last frame is inspected."""

import queue
import threading

from edge_inspect.sources.source import Frame, Source

PREFETCHED_FRAMES = 2


class Prefetch(Source):
    """Reads a recording on a thread, and loses none of it."""

    def __init__(self, source: Source) -> None:
        self.name, self.count = source.name, source.count
        self._ready: queue.Queue[Frame | Exception | None] = queue.Queue(PREFETCHED_FRAMES)
        self._closing = self._ended = False
        self._thread = threading.Thread(target=self._decode, args=(source,), name="decode", daemon=True)
        self._thread.start()

    def read(self) -> Frame | None:
        frame = None if self._ended else self._ready.get()
        if isinstance(frame, Exception):
            raise frame
        self._ended = frame is None
        return frame

    def close(self) -> None:
        self._closing = True
        while not self._ended:
            self._ended = self._ready.get() is None
        self._thread.join()

    def _decode(self, source: Source) -> None:
        with source:
            while not self._closing:
                try:
                    if (frame := source.read()) is None:
                        break
                    self._ready.put(frame)
                except Exception as error:  # the reader decides what it means
                    self._ready.put(error)
        self._ready.put(None)
