"""Keeping up with a live source."""

import logging
import threading

from edge_inspect.errors import InspectError
from edge_inspect.sources.source import Frame, Source

WAIT_S = 0.1


class LatestFrame(Source):
    """Reads a live source on a thread, and hands out only its newest frame.

    Drivers queue stale frames and can block for ever. Neither reaches the reader of this.
    """

    live = True

    def __init__(self, source: Source) -> None:
        self.name, self.settings = source.name, source.settings
        self._changed = threading.Condition()
        self._frame: Frame | None = None
        self._error: InspectError | None = None
        self._ended = self._closing = False
        self._thread = threading.Thread(target=self._capture, args=(source,), name="capture", daemon=True)
        self._thread.start()

    def read(self) -> Frame | None:
        with self._changed:
            if not self._changed.wait_for(lambda: self._frame or self._ended, WAIT_S):
                raise TimeoutError
            frame, self._frame = self._frame, None
            if frame is None and self._error:
                error, self._error = self._error, None
                raise error
            return frame

    def close(self) -> None:
        self._closing = True
        self._thread.join(5 * WAIT_S)

    def _capture(self, source: Source) -> None:
        try:
            with source:
                while not self._closing:
                    try:
                        if (frame := source.read()) is None:
                            break
                    except TimeoutError:
                        continue
                    finally:
                        self.damaged = source.damaged
                    with self._changed:
                        self.dropped += self._frame is not None
                        self._frame = frame
                        self._changed.notify()
        except InspectError as error:
            self._error = error
        except Exception as error:  # whatever a driver throws, the reader must not take it for the end
            logging.getLogger(__name__).exception("%s: capture failed.", self.name)
            self._error = InspectError(f"{self.name}: capture failed ({error}). Check the camera.")
        with self._changed:
            self._ended = True
            self._changed.notify()
