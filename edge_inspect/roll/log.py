"""Writing the roll log."""

import logging
import sqlite3
import time
from collections.abc import Callable

from edge_inspect.core.choices import Choices
from edge_inspect.core.events import Event, Gap, Reinspected, Revision, Roll
from edge_inspect.core.notices import Notices, Topic
from edge_inspect.core.queued import Interest, Queued
from edge_inspect.core.status import Status
from edge_inspect.errors import InspectError
from edge_inspect.roll.backlog import Backlog
from edge_inspect.roll.log_file import LogFile
from edge_inspect.roll.reader import Stamp
from edge_inspect.roll.rows import RollRows
from edge_inspect.roll.tally import Tally, Unsaved, read_unsaved

MAX_MB = 500
LAZY_S = 5
RETRY_S = 1
# What goes when the log is full, in this order and the oldest first. The newest roll stays.
_EXPENDABLE = [
    "DELETE FROM pictures WHERE rowid IN (SELECT rowid FROM pictures ORDER BY rowid LIMIT 16)",
    "DELETE FROM rolls WHERE number = (SELECT min(number) FROM rolls) AND number < (SELECT max(number) FROM rolls)",
    "DELETE FROM states WHERE rowid IN (SELECT rowid FROM states ORDER BY rowid LIMIT 256)",
]
_USED = (
    "SELECT (page_count - freelist_count) * page_size FROM pragma_page_count, pragma_freelist_count, pragma_page_size"
)

_log = logging.getLogger(__name__)


class Log(Queued):
    """What is urgent is flushed to the disk at once, and the rest is committed every LAZY_S. What fails waits.

    Unless it is `retrying`, a log that cannot be opened at the start is an error.
    `clock_is_set` says whether the time of day can be trusted yet.
    """

    def __init__(
        self,
        file: LogFile,
        notices: Notices,
        max_mb: float = MAX_MB,
        *,
        retrying: bool = False,
        clock_is_set: Callable[[], bool] = lambda: True,
        clock: Callable[[], float] = time.monotonic,
        threaded: bool = True,
    ) -> None:
        self.file = file
        self.on_commit: Callable[[], None] = lambda: None
        """Called on the log's thread."""
        self.unsaved_before = read_unsaved(file.path)
        """What the last run could not write."""
        self._notices, self._max_bytes, self._clock_is_set, self._clock = notices, max_mb * 1e6, clock_is_set, clock
        self._backlog, self._tally, self._losses = Backlog(), Tally(file.path), dict[str, str]()
        self._sent_roll: Roll | None = None
        self._sent_status: Status | None = None
        self._due_s = self._retry_s = 0.0
        self._overflowed, self._failure, self._committed = 0, "", False
        try:
            self._connect()
        except InspectError:
            if not retrying:
                raise
        super().__init__(Topic.LOG, notices, RETRY_S, threaded=threaded)

    @property
    def losses(self) -> list[str]:
        """After `close`: what this run has lost."""
        losses = list(self._losses.values())
        if self._backlog.changed or not self.finished:
            cause = self._failure or "the disk is too slow"
            losses.append(f"{self.file.path}: the last records could not be written, and are lost ({cause}).")
        return losses

    def interest(self, event: Event) -> Interest:
        match event:
            case Status():
                before, self._sent_status = self._sent_status, event
                if before and event.stop != before.stop:
                    return Interest.URGENT
                return Interest.LAZY if event.differs_from(before) else Interest.NONE
            case Roll():
                last, self._sent_roll = self._sent_roll, event
                if last is None or _turning_points(event) != _turning_points(last):
                    return Interest.URGENT
                return Interest.NONE if event == last else Interest.LAZY
            case Revision(finding, regraded=False) if finding.running:
                return Interest.LAZY
            case Reinspected() | Gap(length_known=True):
                return Interest.LAZY
            case Choices():
                return Interest.NONE
        return Interest.URGENT

    def handle(self, events: list[Event], closing: bool) -> None:
        if events:
            self._hold(events)
        now_s = self._clock()
        if closing and self._committed and self.file.set_aside_if_damaged():
            self._report_damage()
        if closing or (self._backlog.changed and now_s >= self._retry_s and (self.hurried or now_s >= self._due_s)):
            self._commit(closing=closing)
        if self._failure and self._backlog.rolls:
            newest = self._backlog.rolls[-1].roll
            self._tally.write(Unsaved(newest.id, newest.defects, self._backlog.alarms))
        if closing:
            self.file.close()
            self._tally.close()

    def _hold(self, events: list[Event]) -> None:
        backlog, stamp = self._backlog, self._stamp()
        dropped = backlog.dropped + self._overflowed
        for event in events:
            if isinstance(event, Roll):
                if backlog.rolls and backlog.rolls[-1].roll.id != event.id:  # the roll that it concerned has ended
                    self._notices.clear(Topic.LOSS)
                backlog.add_roll(event, stamp)
            elif not isinstance(event, Choices):
                backlog.add(event, stamp)
        if self._overflowed != self.overflowed:
            self._overflowed = self.overflowed
            backlog.mark_loss(stamp)
        if backlog.dropped + self._overflowed != dropped:
            self._lose("full", f"{self.file.path}: too many records were waiting to be written, and some are lost.")

    def _commit(self, *, closing: bool) -> None:
        try:
            try:
                over = self._write(closing)
            except sqlite3.Error as error:
                if not self.file.set_aside_after(error):
                    raise
                self._report_damage()
                over = self._write(closing)
        except (sqlite3.Error, InspectError) as error:
            self._failure, self._retry_s, self._due_s = str(error), self._clock() + RETRY_S, 0
            self._notices.post(Topic.LOG, f"{self.file.path}: cannot write records, so they wait in memory ({error}).")
            return
        self._backlog.clear()
        self._failure, self._due_s, self._committed = "", self._clock() + LAZY_S, True
        self._tally.write(None)
        self.on_commit()
        if over:
            self._notices.post(Topic.LOG, f"{self.file.path}: this roll alone is over the size cap. Begin a new roll.")
        else:
            self._notices.clear(Topic.LOG)

    def _write(self, closing: bool) -> bool:
        """Returns whether the log is too large."""
        database = self._connect()
        flushed = self.hurried or bool(self._failure)  # other commits are not, which spares an SD card
        database.execute(f"PRAGMA synchronous = {'FULL' if flushed else 'NORMAL'}")
        with database:
            for waiting in self._backlog.rolls:
                cut_short = bool(self.unsaved_before) and not self._committed
                rows = RollRows(database, waiting.roll, waiting.began, cut_short=cut_short)
                for entry in waiting.entries.values():
                    rows.write(entry)
                rows.finish(closed=closing)
            return self._trim(database)

    def _connect(self) -> sqlite3.Connection:
        generation = self.file.generation
        try:
            return self.file.connect()
        finally:
            if self.file.generation != generation:
                self._report_damage()

    def _report_damage(self) -> None:
        self._notices.post(Topic.LOSS, self.file.damage)
        _log.error("%s", self.file.damage)
        if self._backlog.rolls:  # this run's own roll was in it
            self._backlog.mark_loss(self._stamp())
            self._losses["damage"] = self.file.damage

    def _lose(self, kind: str, text: str) -> None:
        self._losses[kind] = text
        self._notices.post(Topic.LOSS, text)

    def _stamp(self) -> Stamp:
        return Stamp(time.time(), self._clock_is_set())

    def _trim(self, database: sqlite3.Connection) -> bool:
        for deletion in _EXPENDABLE:
            while database.execute(_USED).fetchone()[0] > self._max_bytes:
                if not database.execute(deletion).rowcount:
                    break
            else:
                return False
        return True


def _turning_points(roll: Roll) -> tuple[object, ...]:
    """Where the cloth came to rest is urgent too: after a restart, a defect that lies in view is known by its place."""
    return roll.id, roll.ended, roll.lapse, roll.moving
