"""Storing events first, and telling the outputs second."""

from collections import deque
from collections.abc import Sequence
from typing import NamedTuple

from edge_inspect.core.commands import Answer
from edge_inspect.core.events import Event, Output
from edge_inspect.core.queued import Queued
from edge_inspect.core.status import EXPIRY_S, Status

LOOP_WAITS_S = 0.02  # most disks are done by then; after that, inspection goes on
MAX_HELD_S = 0.25  # a stop must reach the machine even if the disk hangs


class _Batch(NamedTuple):
    events: list[Event]
    answers: list[Answer]
    tickets: list[int]
    since_s: float


class Announcer:
    """What a recorder finds urgent is on the disk before any output hears of it, so no crash can take it back."""

    def __init__(self, recorders: Sequence[Queued], outputs: Sequence[Output]) -> None:
        self._recorders, self._outputs = recorders, outputs
        self._held: deque[_Batch] = deque()

    def announce(self, events: list[Event], answers: list[Answer], now_s: float) -> None:
        """Call it often, also with nothing new."""
        wait_s = 0.0 if self._held else LOOP_WAITS_S
        if events or answers:
            self._held.append(_Batch(events, answers, [each.send_together(events) for each in self._recorders], now_s))
        while self._held and (
            now_s - self._held[0].since_s >= MAX_HELD_S or self._stored(self._held[0].tickets, wait_s)
        ):
            self._release(stale=now_s - self._held[0].since_s > EXPIRY_S)

    def close(self, deadline_s: float) -> None:
        if self._held:
            newest = [max(tickets) for tickets in zip(*(batch.tickets for batch in self._held), strict=True)]
            self._stored(newest, MAX_HELD_S)
        while self._held:
            self._release()
        for output in *self._recorders, *self._outputs:
            output.close(deadline_s)

    def _stored(self, tickets: list[int], wait_s: float) -> bool:
        pairs = zip(self._recorders, tickets, strict=True)
        return all(recorder.has_handled(ticket, wait_s) for recorder, ticket in pairs if ticket)

    def _release(self, *, stale: bool = False) -> None:
        """A status from before the loop hung must not pass for a fresh one."""
        batch = self._held.popleft()
        for event in [each for each in batch.events if not (stale and isinstance(each, Status))]:
            for output in self._outputs:
                output.send(event)
        for answer in batch.answers:
            answer.give()
