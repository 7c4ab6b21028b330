"""Writing the roll log."""

import dataclasses
import json
import sqlite3
import time
from collections import deque
from collections.abc import Callable
from pathlib import Path
from typing import NamedTuple

import cv2

from edge_inspect.core.events import Alarm, Event, Gap, Notices, Reinspected, Revision, Roll, Status
from edge_inspect.core.queued import Queued
from edge_inspect.errors import InspectError
from edge_inspect.roll.schema import connect

MAX_MB = 500
LAZY_S = 5
RETRY_S = 1
MAX_UNWRITTEN = 5000
JPEG_QUALITY = 80
_STAMP = ":time, :clock_set"
# What goes when the log is full, in this order and the oldest first. The newest roll stays.
_EXPENDABLE = [
    "DELETE FROM pictures WHERE rowid IN (SELECT rowid FROM pictures ORDER BY rowid LIMIT 16)",
    "DELETE FROM rolls WHERE number = (SELECT min(number) FROM rolls) AND number < (SELECT max(number) FROM rolls)",
    "DELETE FROM states WHERE rowid IN (SELECT rowid FROM states ORDER BY rowid LIMIT 256)",
]


class _Entry(NamedTuple):
    event: Event
    roll: Roll
    stamp: dict[str, float]
    jpeg: bytes | None


class Log(Queued):
    """Defects, stops and new rolls are committed at once, and the rest every LAZY_S. What fails waits in memory.

    Unless it is `retrying`, a log that cannot be opened at the start is an error.
    `clock_is_set` says whether the time of day can be trusted yet.
    """

    def __init__(
        self,
        path: Path,
        notices: Notices,
        max_mb: float = MAX_MB,
        *,
        retrying: bool = False,
        clock_is_set: Callable[[], bool] = lambda: True,
    ) -> None:
        self.path, self._max_bytes, self._clock_is_set = path, max_mb * 1e6, clock_is_set
        self._database = None if retrying else connect(path, writing=True)
        self.on_commit: Callable[[], None] = lambda: None
        """Called on the log's thread."""
        self._unwritten: deque[_Entry] = deque(maxlen=MAX_UNWRITTEN)
        self._roll: Roll | None = None
        self._sent_roll: Roll | None = None
        self._sent_state: object = None
        self._due_s = self._retry_s = 0.0
        super().__init__("log", notices, RETRY_S)

    def wants(self, event: Event) -> bool:
        if isinstance(event, Status):
            before, self._sent_state = self._sent_state, (event.state, event.reason, event.stop, event.notices)
            return self._sent_state != before
        if isinstance(event, Roll):
            before, self._sent_roll = self._sent_roll, event
            return event != before
        return True

    def handle(self, events: list[Event], closing: bool) -> None:
        stamp = {"time": time.time(), "clock_set": self._clock_is_set()} if events else {}
        for event in events:
            self._hold(event, stamp)
        if self._unwritten and (closing or time.monotonic() >= max(self._due_s, self._retry_s)):
            self._commit()
        if closing and self._database:
            self._database.close()

    def _hold(self, event: Event, stamp: dict[str, float]) -> None:
        urgent, jpeg = isinstance(event, Alarm) or (isinstance(event, Status) and event.stop is not None), None
        if isinstance(event, Roll):
            urgent, self._roll = event.ended or not self._roll or event.id != self._roll.id, event
            if self._unwritten and isinstance(last := self._unwritten[-1].event, Roll) and last.id == event.id:
                stamp = self._unwritten.pop().stamp
        elif isinstance(event, Alarm | Revision):
            if event.picture is not None:
                jpeg = cv2.imencode(".jpg", event.picture, [cv2.IMWRITE_JPEG_QUALITY, JPEG_QUALITY])[1].tobytes()
            urgent |= not event.finding.running
            event = dataclasses.replace(event, picture=None)
        if self._roll:
            self._unwritten.append(_Entry(event, self._roll, stamp, jpeg))
        if urgent:
            self._due_s = 0

    def _commit(self) -> None:
        try:
            database = self._database = self._database or connect(self.path, writing=True)
            with database:
                for entry in self._unwritten:
                    _write(database, entry)
                over = self._trim(database)
        except (sqlite3.Error, InspectError) as error:
            lost = "the oldest are being lost" if len(self._unwritten) == MAX_UNWRITTEN else "they wait in memory"
            self._notices["log"] = f"{self.path}: cannot write records, so {lost} ({error})."
            self._retry_s = time.monotonic() + RETRY_S
            return
        self._unwritten.clear()
        self.on_commit()
        self._due_s = time.monotonic() + LAZY_S
        if over:
            self._notices["log"] = f"{self.path}: this roll alone is over the log's size cap. Begin a new roll."
        else:
            self._notices.pop("log", None)

    def _trim(self, database: sqlite3.Connection) -> bool:
        """Returns whether the log is still too large."""
        used = "SELECT (page_count - freelist_count) * page_size FROM pragma_page_count, pragma_freelist_count, pragma_page_size"  # noqa: E501
        for deletion in _EXPENDABLE:
            while (over := database.execute(used).fetchone()[0] > self._max_bytes) and database.execute(
                deletion
            ).rowcount:
                pass
            if not over:
                return False
        return True


def _write(database: sqlite3.Connection, entry: _Entry) -> None:
    event, roll = entry.event, _write_roll(database, entry)
    match event:
        case Alarm(finding) | Revision(finding):
            database.execute(
                "INSERT INTO defects VALUES (:roll, :number, :kind, :score, :along_px, :across_px, :length_px, "
                f":width_px, :running, :graded, {_STAMP}) ON CONFLICT DO UPDATE SET kind = :kind, score = :score, "
                "along_px = :along_px, across_px = :across_px, length_px = :length_px, width_px = :width_px, "
                "running = :running, graded = :graded",
                dataclasses.asdict(finding) | entry.stamp | {"roll": roll},
            )
            if entry.jpeg:
                database.execute("REPLACE INTO pictures VALUES (?, ?, ?)", (roll, finding.number, entry.jpeg))
            if isinstance(event, Alarm):
                database.execute("INSERT INTO journal (roll, defect) VALUES (?, ?)", (roll, finding.number))
        case Gap(start_px, end_px, reason):
            database.execute("INSERT INTO gaps VALUES (?, ?, ?, ?)", (roll, start_px, end_px, reason))
        case Reinspected(start_px, end_px):
            touched = "FROM gaps WHERE roll = ? AND end_px > ? AND start_px < ? AND start_px < end_px"
            gaps = database.execute(f"SELECT start_px, end_px, reason {touched}", (roll, start_px, end_px)).fetchall()
            database.execute(f"DELETE {touched}", (roll, start_px, end_px))
            rests = [(roll, *rest, why) for low, high, why in gaps for rest in ((low, start_px), (end_px, high))]
            database.executemany("INSERT INTO gaps VALUES (?, ?, ?, ?)", [rest for rest in rests if rest[1] < rest[2]])
        case Status():
            reason = event.reason.encode(errors="replace").decode()  # it can hold a file's name, which is any bytes
            database.execute(
                f"INSERT INTO states VALUES (:roll, :state, :reason, :stop, :notices, :along_px, {_STAMP})",
                {"roll": roll, "state": event.state, "reason": reason, "stop": event.stop, "along_px": event.along_px}
                | {"notices": json.dumps(event.notices), **entry.stamp},
            )


def _write_roll(database: sqlite3.Connection, entry: _Entry) -> int:
    """Returns its number. A roll that was left open ends when the next one begins."""
    roll = entry.roll
    values = dataclasses.asdict(roll) | entry.stamp | {"fabric": roll.fabric.encode(errors="replace").decode()}
    row = database.execute("SELECT number FROM rolls WHERE id = ?", (roll.id,)).fetchone()
    if row is None:
        _end(database, "NOT ended")
        row = database.execute(
            "INSERT INTO rolls VALUES (NULL, :id, :name, :fabric, :mm_per_px, :start_px, :end_px, :width_px, "
            f":position_px, :direction, :estimated_px, FALSE, {_STAMP}) RETURNING number",
            values,
        ).fetchall()[0]
    if entry.event is roll:
        database.execute(
            "UPDATE rolls SET fabric = :fabric, mm_per_px = :mm_per_px, start_px = :start_px, end_px = :end_px, "
            "width_px = :width_px, position_px = :position_px, direction = :direction, estimated_px = :estimated_px "
            "WHERE id = :id",
            values,
        )
        if roll.ended:
            _end(database, f"NOT ended AND number = {row[0]:d}")
    return int(row[0])


def _end(database: sqlite3.Connection, which: str) -> None:
    database.execute(f"INSERT INTO journal (roll) SELECT number FROM rolls WHERE {which}")
    database.execute(f"UPDATE rolls SET ended = TRUE WHERE {which}")
