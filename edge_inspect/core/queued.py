"""The base of outputs that can block."""

import threading
import time
from abc import ABC, abstractmethod
from collections.abc import Iterable
from enum import Enum, auto

from edge_inspect.core.events import Event
from edge_inspect.core.notices import Notices, Topic

MAX_QUEUED = 20_000
MIN_DRAIN_S = 0.05


class Interest(Enum):
    NONE = auto()
    LAZY = auto()
    URGENT = auto()
    """The event must be stored before it is announced."""


class Queued(ABC):
    """Hands events to `handle` on a thread of its own. Past MAX_QUEUED, new ones are lost, with a notice.

    A simulation sets `threaded` to false, and calls `work` when it likes.
    """

    def __init__(self, topic: Topic, notices: Notices, idle_s: float | None = None, *, threaded: bool = True) -> None:
        self.overflowed = 0
        """How many events were lost."""
        self.hurried = False
        """While `handle` runs: whether any of its events is urgent."""
        self._topic, self._notices, self._idle_s = topic, notices, idle_s
        self._changed = threading.Condition()
        self._events: list[Event] = []
        self._urgent = self._closing = self._finished = False
        self._sent = self._handled = 0
        self._threaded = threaded
        if threaded:
            threading.Thread(target=self._serve, name=topic, daemon=True).start()

    def interest(self, event: Event) -> Interest:
        """Called by the loop."""
        return Interest.LAZY

    @abstractmethod
    def handle(self, events: list[Event], closing: bool) -> None:
        """All that came since the last call. After `idle_s` with nothing, it is called with none."""

    def send(self, event: Event) -> None:
        self.send_together([event])

    def send_together(self, events: Iterable[Event]) -> int:
        """They reach `handle` in one call. If any is urgent, returns a ticket for `has_handled`, and otherwise 0."""
        wanted = [(event, interest) for event in events if (interest := self.interest(event)) != Interest.NONE]
        if not wanted:
            return 0
        urgent = any(interest == Interest.URGENT for _, interest in wanted)
        with self._changed:
            if len(self._events) < MAX_QUEUED:
                self._events += [event for event, _ in wanted]
            else:
                self.overflowed += len(wanted)
                self._notices.post(self._topic, f"The {self._topic} is stuck, and events are being lost.")
            self._sent, self._urgent = self._sent + 1, self._urgent or urgent
            self._changed.notify_all()
        return self._sent if urgent else 0

    def has_handled(self, ticket: int, wait_s: float = 0) -> bool:
        with self._changed:
            return self._changed.wait_for(lambda: self._handled >= ticket, wait_s if self._threaded else 0)

    @property
    def finished(self) -> bool:
        """It was closed, and has handled everything."""
        return self._finished

    def close(self, deadline_s: float) -> None:
        with self._changed:
            self._closing = True
            self._changed.notify_all()
            if self._threaded:
                self._changed.wait_for(lambda: self._finished, max(deadline_s - time.monotonic(), MIN_DRAIN_S))
        if not (self._threaded or self._finished):
            self.work()

    def work(self) -> None:
        """Handle what waits."""
        with self._changed:
            events, self._events, sent, closing = self._events, [], self._sent, self._closing
            self.hurried, self._urgent = self._urgent or closing, False
        try:
            self.handle(events, closing)
        except Exception as error:  # an output must never fail in silence
            self._notices.post(self._topic, f"The {self._topic} failed: {error}", unexpected=error)
        with self._changed:
            self._handled, self._finished = sent, closing
            self._changed.notify_all()

    def _serve(self) -> None:
        while not self._finished:
            with self._changed:
                self._changed.wait_for(lambda: self._sent > self._handled or self._closing, self._idle_s)
            self.work()
