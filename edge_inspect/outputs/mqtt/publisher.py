"""The MQTT output: the state as it is now, and defects and rolls from the roll log."""

import logging
import math
import random
import sqlite3
import tempfile
import threading
import time
import uuid
from pathlib import Path

from edge_inspect.core.clock import Clock
from edge_inspect.core.events import Event
from edge_inspect.core.notices import Notices, Topic
from edge_inspect.core.status import LatestStatus, State, Status
from edge_inspect.errors import InspectError
from edge_inspect.outputs.mqtt.connection import BrokerAwayError, Connection
from edge_inspect.outputs.mqtt.messages import Messages
from edge_inspect.outputs.mqtt.session import STATE_EVERY_S, Session
from edge_inspect.outputs.mqtt.settings import MqttSettings
from edge_inspect.roll.grading import Grading
from edge_inspect.roll.log import Log
from edge_inspect.roll.log_file import LogFile
from edge_inspect.roll.outbox import Outbox

TICK_S = 0.25
RETRY_S = (0.5, 2)  # spread out, so that a mill's stations do not all come back at once
LINGER_S = 10
SCRATCH_MB = 50


class Mqtt:
    """Works on its own thread, and a broker that is away is only a notice. Without a `log` it keeps a temporary one."""

    def __init__(self, settings: MqttSettings, log: Log | None, notices: Notices, grading: Grading) -> None:
        self._settings, self._notices, self._messages = settings, notices, Messages(settings.name, grading)
        self._scratch = None
        if log is None:
            self._scratch = tempfile.TemporaryDirectory(prefix="edge-inspect-", ignore_cleanup_errors=True)
            log = Log(LogFile(Path(self._scratch.name, "rolls.db")), notices, SCRATCH_MB, clock_is_set=Clock().is_set)
        self._log, log.on_commit = log, self._on_commit
        self._outbox: Outbox | None = None
        self._generation = 0
        self._client_id = f"edge-inspect-{settings.name}-{uuid.uuid4().hex[:8]}"
        self._will = self._messages.absence("offline")
        self._status = LatestStatus()
        self._rival_s = -math.inf
        self._logged = self._news = self._delivered = False
        self._wake, self._closing = threading.Event(), threading.Event()
        self._thread = threading.Thread(target=self._work, name="mqtt", daemon=True)
        self._thread.start()

    def send(self, event: Event) -> None:
        if self._scratch:
            self._log.send(event)
        if isinstance(event, Status):
            self._status.hear(event)

    def close(self, deadline_s: float) -> None:
        """Takes up to LINGER_S more, while there is a broker to deliver to."""
        self._log.close(deadline_s + LINGER_S)
        self._closing.set()
        self._wake.set()
        self._thread.join(max(deadline_s + LINGER_S - time.monotonic(), 0.05))
        if self._logged and not self._delivered:
            fate = "are lost: use --log to keep them" if self._scratch else "wait in the roll log for the next run"
            trouble = self._notices.get(Topic.MQTT, "MQTT: the broker is too slow.")
            logging.getLogger(__name__).warning("%s Defects and rolls that were not sent %s.", trouble, fate)
        if self._scratch:
            self._scratch.cleanup()

    def _on_commit(self) -> None:
        self._logged = self._news = True
        self._wake.set()

    def _on_rival(self, payload: bytes) -> None:
        if payload and payload != self._will.payload.encode():  # the will may be this station's, from before a restart
            self._rival_s = time.monotonic()

    def _work(self) -> None:
        outage = False
        while True:
            last_try = self._closing.is_set()
            try:
                self._converse(outage)
                break
            except BrokerAwayError as error:
                self._notices.post(Topic.MQTT, f"MQTT: the broker at {self._settings.broker} {error}.")
            except Exception as error:  # an output must never fail in silence
                unexpected = None if isinstance(error, InspectError | OSError) else error
                self._notices.post(Topic.MQTT, f"MQTT: {str(error).rstrip('.')}.", unexpected=unexpected)
            if self._outbox:
                self._outbox.rewind()
            if last_try:
                break
            outage = True
            self._closing.wait(random.uniform(*RETRY_S))
        if self._outbox:
            self._outbox.close()

    def _converse(self, outage: bool) -> None:
        """Returns once all is said after `close`."""
        connection = Connection(self._settings, self._client_id, self._will, self._on_rival)
        session, ended, self._news = Session(connection, self._messages, outage=outage), False, True
        try:
            while not connection.lost:
                self._wake.clear()
                closing = self._closing.is_set()
                status = session.publish_state(self._status)
                more, trouble = self._publish_entries(session, closing)
                self._show(session, trouble)
                if closing and not more:
                    if self._outbox and not trouble:
                        self._outbox.settle(math.inf)
                        self._delivered = not self._outbox.waiting(1)
                    ended = status.state == State.ENDED
                    return
                if not more or (session.pausing and not closing):
                    self._wake.wait(TICK_S)
            raise BrokerAwayError("closed the connection")
        finally:
            connection.close(as_planned=ended)

    def _publish_entries(self, session: Session, closing: bool) -> tuple[bool, str]:
        """Whether more may wait, and any trouble with the log, which must not keep the state from going out."""
        if not self._logged:
            return False, ""
        more = False
        try:
            outbox = self._current_outbox()
            if self._news or closing:
                self._news = False
                if more := session.publish_entries(outbox, closing=closing):
                    self._news = True
            outbox.settle(session.answered_s)
        except (InspectError, sqlite3.Error) as error:
            self._news = True
            return False, f"defects cannot be sent ({error})."
        return more, ""

    def _current_outbox(self) -> Outbox:
        """A log that was begun again has a new journal."""
        if self._outbox and self._generation != self._log.file.generation:
            self._outbox.close()
            self._outbox = None
        if not self._outbox:
            self._generation, self._outbox = self._log.file.generation, Outbox(self._log.file.path)
        return self._outbox

    def _show(self, session: Session, trouble: str) -> None:
        troubles = [trouble] if trouble else []
        troubles += [f"the broker refuses {topic} ({why}). Check its ACL." for topic, why in session.refusals.items()]
        if time.monotonic() - self._rival_s < 3 * STATE_EVERY_S:
            troubles.append(f"another station is also called {self._settings.name}. Set `station` in [mqtt].")
        if self._outbox and self._outbox.lost:
            troubles.append(f"the log's size cap dropped {self._outbox.lost} unsent defects and rolls. Raise `log_mb`.")
        if troubles:
            self._notices.post(Topic.MQTT, f"MQTT: {troubles[0]}")
        else:
            self._notices.clear(Topic.MQTT)
