"""What is said on one connection, and when."""

import math
import time

from edge_inspect.core.status import HUNG, LatestStatus, Status
from edge_inspect.outputs.mqtt.connection import Connection
from edge_inspect.outputs.mqtt.messages import Messages
from edge_inspect.roll.outbox import Outbox

STATE_EVERY_S = 5
READERS_RETURN_S = 10
UNREAD_S, REFUSED_S = 0.5, 10  # until a message is tried again
NO_SUBSCRIBERS = 16
BATCH = 200  # a batch's last answers can wait 40 ms in the broker's TCP stack


class Session:
    """After an `outage`, the backlog waits a while for its readers, who lost the broker too."""

    def __init__(self, connection: Connection, messages: Messages, *, outage: bool) -> None:
        self.refusals: dict[str, str] = {}
        """Why the broker refuses a topic."""
        self.answered_s = -math.inf
        self._connection, self._messages = connection, messages
        self._published: Status | None = None
        self._state_due_s = self._entries_due_s = 0.0
        self._readers_due_s = time.monotonic() + READERS_RETURN_S if outage else 0

    def publish_state(self, latest: LatestStatus) -> Status:
        """Returns the status that the broker now has."""
        now_s, status = time.monotonic(), latest.current
        if status.differs_from(self._published) or now_s >= self._state_due_s:
            message = self._messages.absence("silent") if status.reason == HUNG else self._messages.state(status)
            (answer,) = self._connection.publish([message])
            self._note(message.topic, str(answer) if answer.is_failure else None)
            self._published, self._state_due_s = status, now_s + STATE_EVERY_S
        return status

    def publish_entries(self, outbox: Outbox, *, closing: bool) -> bool:
        """Sends one batch. Returns whether more may be waiting."""
        now_s = time.monotonic()
        if now_s < self._entries_due_s and not closing:
            return True
        probing = now_s < self._readers_due_s and not closing
        limit = 1 if probing or self.refusals else BATCH  # so that none overtakes one that must wait
        entries = outbox.waiting(limit)
        messages = [self._messages.entry(entry, outbox.reader) for entry in entries]
        for entry, message, answer in zip(entries, messages, self._connection.publish(messages), strict=True):
            self._note(message.topic, str(answer) if answer.is_failure else None)
            if answer.is_failure or (probing and answer.value == NO_SUBSCRIBERS):
                self._entries_due_s = now_s + (REFUSED_S if answer.is_failure else UNREAD_S)
                return not closing
            self._readers_due_s = 0
            outbox.accept(entry, self.answered_s)
        return len(entries) == limit

    @property
    def pausing(self) -> bool:
        return time.monotonic() < self._entries_due_s

    def _note(self, topic: str, refusal: str | None) -> None:
        self.answered_s = time.monotonic()
        if refusal:
            self.refusals[topic] = refusal
        else:
            self.refusals.pop(topic, None)
