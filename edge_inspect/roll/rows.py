"""Writing one roll's events as rows."""

import dataclasses
import json
import sqlite3
from collections.abc import Mapping
from typing import Any, NamedTuple, TypeAlias

import msgspec

from edge_inspect.core.events import Alarm, Correction, Finding, Gap, Reinspected, Rescaling, Revision, Roll
from edge_inspect.core.status import Status
from edge_inspect.core.units import without
from edge_inspect.roll.reader import CUT_SHORT, Stamp, finding_of, gap_of

ONLY_CAMERA = ""
_ROLL_STATE = "fabric", "mm_per_px", "start_mm", "end_mm", "width_mm", "position_mm", "direction", "estimated_mm"

Record: TypeAlias = Alarm | Revision | Gap | Reinspected | Correction | Status


class Entry(NamedTuple):
    record: Record
    stamp: Stamp
    jpeg: bytes | None = None


class RollRows:
    """Use it inside a transaction. A roll that was left open ends when the next one is first written.

    If it was `cut_short`, or was never closed, what passed after its last record is not known.
    """

    def __init__(self, database: sqlite3.Connection, roll: Roll, began: Stamp, *, cut_short: bool = False) -> None:
        self._database, self._roll = database, roll
        if row := database.execute("SELECT number FROM rolls WHERE id = ?", [roll.id]).fetchone():
            self._number: int = row[0]
            return
        database.execute(
            "INSERT INTO gaps SELECT number, ?, end_mm, end_mm, ?, FALSE FROM rolls "
            "WHERE NOT ended AND (? OR NOT closed)",
            (ONLY_CAMERA, CUT_SHORT, cut_short),
        )
        self._end("NOT ended")
        fixed = {"id": roll.id, "name": roll.name, "follows": roll.follows, "ended": False, **began._asdict()}
        self._number = self._insert("rolls", fixed | self._roll_state(closed=False))

    def finish(self, *, closed: bool) -> None:
        """Write the roll itself. It is `closed` when its writer has nothing more to add."""
        state, roll = self._roll_state(closed=closed), self._roll
        settings = ", ".join(f"{column} = :{column}" for column in state)
        self._database.execute(f"UPDATE rolls SET {settings} WHERE number = {self._number:d}", state)
        self._database.execute("DELETE FROM stretches WHERE roll = ?", [self._number])
        for it in roll.stretches:
            conditions = dataclasses.replace(it.conditions, fabric=_as_text(it.conditions.fabric))
            row = {"start_mm": it.start_mm, "end_mm": it.end_mm, "seen_mm": it.seen_mm, "width_mm": it.width_mm}
            stored = msgspec.json.encode(conditions).decode()
            self._add("stretches", {**row, "camera": ONLY_CAMERA, "offset_mm": 0, "conditions": stored})
        if roll.ended:
            self._end(f"NOT ended AND number = {self._number:d}")

    def write(self, entry: Entry) -> None:
        match record := entry.record:
            case Alarm(finding) | Revision(finding):
                self._write_defect(finding, entry.stamp)
                if entry.jpeg:
                    picture = self._number, finding.number, entry.jpeg
                    self._database.execute("REPLACE INTO pictures VALUES (?, ?, ?)", picture)
                if isinstance(record, Alarm) or record.regraded:
                    self._journal(finding.number, revised=isinstance(record, Revision))
            case Gap():
                self._write_gap(record)
            case Reinspected():
                self._shorten_gaps(record)
            case Correction(text, rescaling):
                self._add("corrections", {"text": text, **entry.stamp._asdict()})
                if rescaling:
                    self._rescale(rescaling, entry.stamp)
            case Status():
                row = {"state": record.state, "reason": _as_text(record.reason), "stop": record.stop}
                row |= {"notices": json.dumps(record.notices)}
                self._add("states", {**row, "along_mm": record.along_mm, **entry.stamp._asdict()})

    def _roll_state(self, *, closed: bool) -> dict[str, Any]:
        roll = self._roll
        state = {column: getattr(roll, column) for column in (*_ROLL_STATE, "defects", "lapse")}
        return state | {"fabric": _as_text(roll.fabric), "closed": closed}

    def _write_defect(self, finding: Finding, stamp: Stamp) -> None:
        known = dataclasses.asdict(finding)
        update = ", ".join(f"{column} = :{column}" for column in known)
        self._add("defects", {**known, "camera": ONLY_CAMERA, **stamp._asdict()}, f"ON CONFLICT DO UPDATE SET {update}")

    def _journal(self, defect: int, *, revised: bool) -> None:
        query = "UPDATE outbox SET revisions = revisions + ? RETURNING revisions"
        ((revisions,),) = self._database.execute(query, [revised]).fetchall()
        self._add("journal", {"defect": defect, "revised": revised, "revisions": revisions})

    def _write_gap(self, gap: Gap) -> None:
        self._add("gaps", {**dataclasses.asdict(gap), "camera": ONLY_CAMERA})

    def _take_gaps(self, which: str = "TRUE", *values: float) -> list[Gap]:
        query = f"DELETE FROM gaps WHERE roll = ? AND {which} RETURNING *"
        return list(map(gap_of, self._database.execute(query, (self._number, *values)).fetchall()))

    def _shorten_gaps(self, seen: Reinspected) -> None:
        """Of a gap whose length was a guess, the place always stays: more cloth may have passed than came back."""
        span = seen.start_mm, seen.end_mm
        for gap in self._take_gaps("end_mm > ? AND start_mm < ? AND start_mm < end_mm", *span):
            rests = without((gap.start_mm, gap.end_mm), span)
            for start_mm, end_mm in rests if rests or gap.length_known else [(gap.start_mm, gap.start_mm)]:
                self._write_gap(dataclasses.replace(gap, start_mm=start_mm, end_mm=end_mm))

    def _rescale(self, rescaling: Rescaling, stamp: Stamp) -> None:
        database, roll = self._database, [self._number]
        for row in database.execute("SELECT * FROM defects WHERE roll = ?", roll).fetchall():
            self._write_defect(rescaling.finding(finding_of(row)), stamp)
        for gap in self._take_gaps():
            self._write_gap(rescaling.gap(gap))
        states = database.execute("SELECT along_mm, sequence FROM states WHERE roll = ?", roll).fetchall()
        moved = [(rescaling.place(along_mm), sequence) for along_mm, sequence in states]
        database.executemany("UPDATE states SET along_mm = ? WHERE sequence = ?", moved)

    def _add(self, table: str, row: Mapping[str, object], on_conflict: str = "") -> None:
        self._insert(table, {"roll": self._number, **row}, on_conflict)

    def _insert(self, table: str, row: Mapping[str, object], on_conflict: str = "") -> int:
        query = f"INSERT INTO {table} ({', '.join(row)}) VALUES (:{', :'.join(row)}) {on_conflict}"
        return self._database.execute(query, dict(row)).lastrowid or 0

    def _end(self, which: str) -> None:
        self._database.execute(
            f"INSERT INTO journal (roll, revisions) SELECT number, revisions FROM rolls, outbox WHERE {which}"
        )
        self._database.execute(f"UPDATE rolls SET ended = TRUE WHERE {which}")


def _as_text(text: str) -> str:
    """It can hold a file's name, which is any bytes."""
    return text.encode(errors="replace").decode()
