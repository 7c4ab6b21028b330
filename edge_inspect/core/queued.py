"""The base of outputs that can block."""

import threading
import time
from abc import ABC, abstractmethod
from collections import deque

from edge_inspect.core.events import Event, Notices

MAX_QUEUED = 20_000


class Queued(ABC):
    """Hands events to `handle` on a thread of its own. Past MAX_QUEUED, the oldest are lost, with a notice."""

    def __init__(self, topic: str, notices: Notices, idle_s: float | None = None) -> None:
        self._topic, self._notices, self._idle_s = topic, notices, idle_s
        self._events: deque[Event] = deque(maxlen=MAX_QUEUED)
        self._wake = threading.Event()
        self._closing = False
        self._thread = threading.Thread(target=self._work, name=topic, daemon=True)
        self._thread.start()

    def wants(self, event: Event) -> bool:
        """Called by the loop."""
        return True

    @abstractmethod
    def handle(self, events: list[Event], closing: bool) -> None:
        """All that came since the last call. After `idle_s` with nothing, it is called with none."""

    def send(self, event: Event) -> None:
        if self.wants(event):
            if len(self._events) == MAX_QUEUED:
                self._notices[self._topic] = f"The {self._topic} is stuck, and events are being lost."
            self._events.append(event)
            self._wake.set()

    def close(self, deadline_s: float) -> None:
        self._closing = True
        self._wake.set()
        self._thread.join(max(deadline_s - time.monotonic(), 0.05))

    def _work(self) -> None:
        closing = False
        while not closing:
            self._wake.wait(self._idle_s)
            self._wake.clear()
            closing = self._closing
            try:
                self.handle([self._events.popleft() for _ in range(len(self._events))], closing)
            except Exception as error:  # an output must never fail in silence
                self._notices[self._topic] = f"The {self._topic} failed: {error}"
