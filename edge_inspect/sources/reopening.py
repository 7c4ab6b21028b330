"""A live source that comes back by itself."""

import queue
import threading
import time
from collections.abc import Callable
from dataclasses import replace

from edge_inspect.errors import InspectError
from edge_inspect.frames import Pixels, repeats
from edge_inspect.sources.latest_frame import WAIT_S
from edge_inspect.sources.source import ONLY_DAMAGED, Frame, Setup, Source

RETRY_S = 0.5
HUNG_S = 2
FIRST_FRAME_S = 6
OPENING_S = 30


class Reopening(Source):
    """Opens a camera again, with its setup, when it is lost, hangs or repeats one frame. It never blocks for long.

    `opened` is the camera if it is open already. Until it is back, each read raises what was wrong.
    """

    live = True

    def __init__(
        self,
        name: str,
        reopen: Callable[[Setup], Source],
        setup: Setup,
        opened: Source | InspectError,
        hung_s: float = HUNG_S,
    ) -> None:
        self.name, self._reopen, self._setup, self._hung_s = name, reopen, setup, hung_s
        self._source: Source | None = None
        self._attempt: _Attempt | None = None
        self._last: Pixels | None = None
        self._trouble, self._repeating = "", False
        self._dropped_before = self._damaged_before = self._damaged_at_frame = 0
        self._first_index = self._next_index = 0
        self._deadline_s = 0.0
        self._take(opened)

    def adjust(self, **values: float) -> None:
        """The values hold when the camera is opened again, too."""
        if (camera := self._source) is None:
            raise InspectError(self._trouble)
        camera.adjust(**values)
        self._setup = replace(self._setup, camera=dict(camera.settings))

    def read(self) -> Frame | None:
        if self._source is None:
            self._wait_for_camera()
        assert self._source
        try:
            frame = self._read(self._source)
            if frame is None:
                raise InspectError(f"{self.name}: it stopped sending frames. Check the cable and the camera.")
            self._repeating = self._last is not None and repeats(frame.pixels, self._last, self._setup.excluded)
            if self._repeating:
                raise TimeoutError
        except TimeoutError:
            if time.monotonic() < self._deadline_s:
                raise
            wrong = "it repeats one frame" if self._repeating else "it hangs"
            wrong = ONLY_DAMAGED if self.damaged > self._damaged_at_frame and not self._repeating else wrong
            self._try_again(f"{self.name}: {wrong}. Check the cable and the camera.", 0)
            raise InspectError(self._trouble) from None
        except InspectError as error:
            self._try_again(str(error), RETRY_S)
            raise
        self._last, self._deadline_s = frame.pixels, time.monotonic() + self._hung_s
        self._next_index, self._damaged_at_frame = self._first_index + frame.index + 1, self.damaged
        return replace(frame, index=self._next_index - 1, time_s=None)

    def change(self, setup: Setup) -> None:
        self._setup = setup
        camera = self._source
        if (
            camera
            and setup.camera
            and setup == replace(self._opened_with, camera=camera.settings, excluded=setup.excluded)
        ):
            return  # it was adjusted to just this
        self._last = None
        self._try_again(f"{self.name}: it is being set up for another fabric.", 0)

    def close(self) -> None:
        if self._attempt:
            self._attempt.abandon()
        if self._source:
            self._source.close()

    def _read(self, camera: Source) -> Frame | None:
        try:
            return camera.read()
        finally:
            self.dropped, self.damaged = self._dropped_before + camera.dropped, self._damaged_before + camera.damaged
            self.settings = camera.settings

    def _wait_for_camera(self) -> None:
        assert self._attempt
        try:
            self._take(self._attempt.outcome.get(timeout=WAIT_S))
        except queue.Empty:
            if time.monotonic() > self._deadline_s:
                self._try_again(f"{self.name}: it hangs while it is opened. Plug it in again.", 0)
        if self._source is None:
            raise InspectError(self._trouble)

    def _take(self, opened: Source | InspectError) -> None:
        self._attempt = None
        if isinstance(opened, InspectError):
            self._try_again(str(opened), RETRY_S)
            return
        self._source, self.name, self.settings = opened, opened.name, opened.settings
        self.ranges, self._opened_with = opened.ranges, self._setup
        self._dropped_before, self._damaged_before, self._repeating = self.dropped, self.damaged, False
        self._first_index = self._next_index = self._next_index + self.damaged - self._damaged_at_frame
        self._damaged_at_frame = self.damaged
        self._deadline_s = time.monotonic() + max(FIRST_FRAME_S, self._hung_s)

    def _try_again(self, trouble: str, delay_s: float) -> None:
        if self._attempt:
            self._attempt.abandon()
        old, setup, self._source, self._trouble = self._source, self._setup, None, trouble
        self._attempt = _Attempt(old, delay_s, lambda: self._reopen(setup))
        self._deadline_s = time.monotonic() + OPENING_S


class _Attempt:
    """Closing and opening can both block for ever, so they have a thread that can be left behind."""

    def __init__(self, old: Source | None, delay_s: float, reopen: Callable[[], Source]) -> None:
        self.outcome: queue.SimpleQueue[Source | InspectError] = queue.SimpleQueue()
        self._abandoned = threading.Event()
        threading.Thread(target=self._open, args=(old, delay_s, reopen), name="reopen", daemon=True).start()

    def abandon(self) -> None:
        self._abandoned.set()
        self._discard()

    def _open(self, old: Source | None, delay_s: float, reopen: Callable[[], Source]) -> None:
        try:
            if old:
                old.close()
            if not self._abandoned.wait(delay_s):
                self.outcome.put(reopen())
        except Exception as error:  # whatever a driver throws, it is tried again
            self.outcome.put(InspectError(str(error)))
        if self._abandoned.is_set():
            self._discard()

    def _discard(self) -> None:
        try:
            opened = self.outcome.get_nowait()
        except queue.Empty:
            return
        if isinstance(opened, Source):
            opened.close()
