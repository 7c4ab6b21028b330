"""What the page knows of the station, and how it asks things of it."""

import concurrent.futures
import dataclasses
import itertools
import time
from collections import deque
from collections.abc import Callable
from pathlib import Path
from typing import Any

from edge_inspect.core.commands import Command, Reply
from edge_inspect.core.events import Event, Roll
from edge_inspect.core.records import status_record
from edge_inspect.core.status import LatestStatus, Status
from edge_inspect.detect.model import Model
from edge_inspect.fabrics.store import FabricStore
from edge_inspect.outputs.links import Links
from edge_inspect.roll.grading import Grading
from edge_inspect.sources.source import Source

ANSWER_S = 1
KEPT_ANSWERS = 64


class StationLink:
    """The loop only leaves its latest news here. A `passing` log goes when the program ends."""

    def __init__(
        self,
        links: Links,
        store: FabricStore,
        model: Callable[[], Model | None],
        source: Source,
        log: Path,
        grading: Grading,
        *,
        passing: bool = False,
    ) -> None:
        self.links, self.store, self.log, self.grading = links, store, log, grading
        self._source, self._passing = source, passing
        self._model, self.roll_id = model, ""
        self._status = LatestStatus()
        self._tickets = itertools.count(time.time_ns() // 1000)  # so that none comes again after a restart
        self._replies: deque[tuple[int, Reply]] = deque(maxlen=KEPT_ANSWERS)

    def hear(self, event: Event) -> None:
        if isinstance(event, Status):
            self._status.hear(event)
        elif isinstance(event, Roll):
            self.roll_id = event.id

    def state(self) -> dict[str, Any]:
        status, settings = self._status.current, dict(self._source.settings)
        controls = {
            name: {"value": settings[name], **dataclasses.asdict(span)}
            for name, span in self._source.ranges.items()
            if name in settings
        }
        model = self._model()
        limits = model.limits.describe(status.mm_per_px, status.sensitivity) if model and model.limits else []
        page_only = {"roll_id": self.roll_id, "camera": controls, "passing": self._passing, "limits": limits}
        return status_record(status) | page_only | {"along": status.along_mm}

    def ask(self, command: Command) -> dict[str, Any]:
        """Its answer, or if that takes long, a ticket to ask for it by."""
        ticket, reply = next(self._tickets), self.links.commands.submit(command)
        self._replies.append((ticket, reply))
        concurrent.futures.wait([reply], ANSWER_S)
        return _answer(ticket, reply)

    def answer(self, ticket: int) -> dict[str, Any] | None:
        reply = dict(self._replies.copy()).get(ticket)
        return _answer(ticket, reply) if reply else None


def _answer(ticket: int, reply: Reply) -> dict[str, Any]:
    if not reply.done():
        return {"ticket": ticket}
    error = reply.exception()
    return {"error": str(error) or repr(error)} if error else {"text": reply.result()}
