"""The roll log's journal as a queue of messages, which outlasts a restart."""

import contextlib
import sqlite3
from collections import deque
from pathlib import Path

from edge_inspect.roll.database import connect
from edge_inspect.roll.reader import Entry, RollReader

SETTLE_S = 10
MAX_UNSETTLED = 1000


class Outbox:
    """An entry is sent, then accepted, then settled. Only that is stored, and `rewind` goes back to it.

    A broker accepts a message before it has saved it or passed it on, and loses it if it is killed then.
    So an entry is settled once the broker is still heard from SETTLE_S later.
    """

    def __init__(self, log: Path) -> None:
        self.lost = 0
        """How many entries the size cap dropped before they were sent."""
        with contextlib.ExitStack() as stack:
            self.reader = stack.enter_context(RollReader(log))
            self._database = stack.enter_context(contextlib.closing(connect(log, writing=True)))
            self._settled: int = self._database.execute("SELECT settled FROM outbox").fetchone()[0]
            self.close = stack.pop_all().close
        self._accepted = self._newest = self._settled
        self._unsettled: deque[tuple[float, int]] = deque()

    def waiting(self, limit: int) -> list[Entry]:
        return self.reader.journal(self._accepted, limit)

    def accept(self, entry: Entry, now_s: float) -> None:
        if self._newest and entry.sequence > self._newest:
            self.lost += entry.sequence - self._newest - 1
        self._accepted, self._newest = entry.sequence, max(self._newest, entry.sequence)
        self._unsettled.append((now_s, entry.sequence))

    def settle(self, heard_s: float) -> None:
        """The broker was still there at `heard_s`."""
        before, unsettled = self._settled, self._unsettled
        while unsettled and (unsettled[0][0] + SETTLE_S <= heard_s or len(unsettled) > MAX_UNSETTLED):
            self._settled = unsettled.popleft()[1]
        if self._settled != before:
            with contextlib.suppress(sqlite3.OperationalError), self._database:  # a full disk costs only repeats
                self._database.execute("UPDATE outbox SET settled = ?", [self._settled])

    def rewind(self) -> None:
        self._accepted = self._settled
        self._unsettled.clear()
