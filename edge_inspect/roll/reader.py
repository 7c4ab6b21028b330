"""Reading the roll log, also while it is written."""

import json
import sqlite3
from dataclasses import dataclass, fields, replace
from datetime import datetime
from pathlib import Path
from typing import Any, NamedTuple, Self

import msgspec

from edge_inspect.core.direction import Direction
from edge_inspect.core.events import Conditions, Finding, Gap, Roll, Stretch
from edge_inspect.detect.result import Kind
from edge_inspect.errors import InspectError
from edge_inspect.roll.database import connect
from edge_inspect.roll.tally import is_kept_up, read_unsaved

CUT_SHORT = "the log lacks its last records"
_ROLLS = "SELECT *, (SELECT coalesce(max(number), 0) FROM defects WHERE roll = rolls.number) AS logged FROM rolls"
_MAPPED = (
    "number, kind, score, along_mm, across_mm, length_mm, width_mm, running, graded, withdrawn, period_mm, returns"
)


class Stamp(NamedTuple):
    time: float
    clock_set: bool

    def __str__(self) -> str:
        text = datetime.fromtimestamp(self.time).astimezone().isoformat(timespec="seconds")
        return text if self.clock_set else f"{text} (clock not set)"


@dataclass(frozen=True)
class LoggedRoll:
    number: int
    roll: Roll
    began: Stamp


@dataclass(frozen=True)
class LoggedDefect:
    id: str
    """Unique among all stations."""
    finding: Finding
    found: Stamp


@dataclass(frozen=True)
class LoggedState:
    state: str
    reason: str
    stop: str | None
    notices: dict[str, str]
    along_mm: float
    since: Stamp


@dataclass(frozen=True)
class Entry:
    """A defect, a change in whether it is graded, or without a defect the end of a roll."""

    sequence: int
    roll: LoggedRoll
    defect: LoggedDefect | None
    revised: bool = False
    revisions: int = 0
    """In the whole log, up to this entry and with it."""

    @property
    def id(self) -> str:
        if self.defect and self.revised:
            return f"{self.defect.id}-{self.revisions}"
        return self.defect.id if self.defect else self.roll.roll.id


class RollReader:
    def __init__(self, path: Path) -> None:
        self._path, self._database = path, connect(path)

    def hold_still(self) -> None:
        """From now on, read the log as it is at this moment."""
        self._rows("BEGIN")

    def rolls(self) -> list[LoggedRoll]:
        """The oldest first."""
        return [self._roll(row) for row in self._rows(f"{_ROLLS} ORDER BY number")]

    def newest(self, count: int, before: float | None = None) -> list[LoggedRoll]:
        """The newest first, of those whose number is below `before`."""
        rows = self._rows(f"{_ROLLS} WHERE ?1 IS NULL OR number < ?1 ORDER BY number DESC LIMIT ?2", before, count)
        return [self._roll(row) for row in rows]

    def find(self, name: str | None = None) -> LoggedRoll:
        """The newest roll of this name, or else the one of this number or id. Without a name, the newest of all."""
        rows = self._rows(
            f"{_ROLLS} WHERE ?1 IS NULL OR ?1 IN (name, id, CAST(number AS TEXT)) ORDER BY name = ?1 DESC, number DESC "
            "LIMIT 1",
            name and name.encode(errors="replace").decode(),
        )
        if not rows:
            raise InspectError(f"{self._path}: there is no roll {name or 'yet'}. `report --list` shows them.")
        return self._roll(rows[0])

    def defects(self, roll: LoggedRoll, after: int = 0) -> list[LoggedDefect]:
        rows = self._rows("SELECT * FROM defects WHERE roll = ? AND number > ? ORDER BY number", roll.number, after)
        return [_defect(roll, row) for row in rows]

    def defects_as_json(self, roll: LoggedRoll) -> str:
        """A list of lists, for the map. SQLite makes it, which leaves Python free meanwhile."""
        columns = ", ".join(f"round({name}, 1)" if name.endswith("_mm") else name for name in _MAPPED.split(", "))
        ordered = "SELECT * FROM defects WHERE roll = ? ORDER BY number"
        return str(self._rows(f"SELECT json_group_array(json_array({columns})) FROM ({ordered})", roll.number)[0][0])

    def picture(self, roll: LoggedRoll, number: int) -> bytes | None:
        """A defect's JPEG, unless the size cap has dropped it."""
        rows = self._rows("SELECT jpeg FROM pictures WHERE roll = ? AND number = ?", roll.number, number)
        return rows[0][0] if rows else None

    def gaps(self, roll: LoggedRoll) -> list[Gap]:
        """While cloth may be passing unseen or unrecorded, the roll ends in a gap of unknown length."""
        gaps = list(map(gap_of, self._rows("SELECT * FROM gaps WHERE roll = ? ORDER BY start_mm", roll.number)))
        it = roll.roll
        return [*gaps, Gap(it.end_mm, it.end_mm, it.lapse, length_known=False)] if it.lapse else gaps

    def corrections(self, roll: LoggedRoll) -> list[tuple[Stamp, str]]:
        rows = self._rows("SELECT * FROM corrections WHERE roll = ? ORDER BY sequence", roll.number)
        return [(_stamp(row), row["text"]) for row in rows]

    def states(self, roll: LoggedRoll) -> list[LoggedState]:
        return [
            LoggedState(r["state"], r["reason"], r["stop"], json.loads(r["notices"]), r["along_mm"], _stamp(r))
            for r in self._rows("SELECT * FROM states WHERE roll = ? ORDER BY sequence", roll.number)
        ]

    def journal(self, after: int = 0, limit: int = 100) -> list[Entry]:
        """The entries in the order in which they came. Sequence numbers only ever rise."""
        entries = []
        for row in self._rows("SELECT * FROM journal WHERE sequence > ? LIMIT ?", after, limit):
            for roll in map(self._roll, self._rows(f"{_ROLLS} WHERE number = ?", row["roll"])):
                rows = self._rows("SELECT * FROM defects WHERE roll = ? AND number = ?", row["roll"], row["defect"])
                defect = _defect(roll, rows[0]) if rows else None
                entries.append(Entry(row["sequence"], roll, defect, bool(row["revised"]), row["revisions"]))
        return entries

    def close(self) -> None:
        self._database.close()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *exception: object) -> None:
        self.close()

    def _roll(self, row: sqlite3.Row) -> LoggedRoll:
        rows = self._rows("SELECT * FROM stretches WHERE roll = ? ORDER BY start_mm", row["number"])
        whole = row["ended"] or (not read_unsaved(self._path) and (row["closed"] or is_kept_up(self._path)))
        roll = replace(
            Roll(**_columns(Roll, row)),
            direction=Direction(row["direction"]) if row["direction"] else None,
            defects=max(row["defects"], row["logged"]),
            lapse=row["lapse"] if whole else CUT_SHORT,
            stretches=tuple(map(_stretch, rows)),
        )
        return LoggedRoll(row["number"], roll, _stamp(row))

    def _rows(self, query: str, *values: object) -> list[sqlite3.Row]:
        try:
            return self._database.execute(query, values).fetchall()
        except sqlite3.Error as error:
            raise InspectError(f"{self._path}: cannot read the roll log ({error}). Restore a copy.") from error


def finding_of(row: sqlite3.Row) -> Finding:
    return replace(Finding(**_columns(Finding, row)), kind=Kind(row["kind"]))


def gap_of(row: sqlite3.Row) -> Gap:
    return Gap(**_columns(Gap, row))


def _columns(kind: type[Roll | Finding | Gap], row: sqlite3.Row) -> dict[str, Any]:
    stored = row.keys()
    return {
        it.name: bool(row[it.name]) if it.type is bool else row[it.name] for it in fields(kind) if it.name in stored
    }


def _stretch(row: sqlite3.Row) -> Stretch:
    conditions = msgspec.json.decode(row["conditions"], type=Conditions)
    return Stretch(row["start_mm"], row["end_mm"], conditions, row["seen_mm"], row["width_mm"])


def _defect(roll: LoggedRoll, row: sqlite3.Row) -> LoggedDefect:
    return LoggedDefect(f"{roll.roll.id}-{row['number']}", finding_of(row), _stamp(row))


def _stamp(row: sqlite3.Row) -> Stamp:
    return Stamp(row["time"], bool(row["clock_set"]))
