"""What is published. docs/mqtt.md describes it."""

import json
import time
from dataclasses import asdict, fields
from datetime import UTC, datetime
from typing import Any, NamedTuple

from edge_inspect.core.records import finding_record, status_record
from edge_inspect.core.status import State, Status
from edge_inspect.roll.grading import Grading
from edge_inspect.roll.reader import Entry, LoggedDefect, RollReader
from edge_inspect.roll.summary import summarise

LIFE_S = 30
_LISTS = "states", "stretches", "corrections"  # only the report has them


class Message(NamedTuple):
    topic: str
    payload: str
    retain: bool = False
    life_s: int | None = None
    """After this long, the broker forgets it."""


class Messages:
    def __init__(self, station: str, grading: Grading) -> None:
        self._station, self._grading = station, grading

    def state(self, status: Status) -> Message:
        """A live state expires, since a broker that was down when the station died never sends its will."""
        reported = {"healthy": not status.fault, **status_record(status)}
        message = self._message("state", reported | {"time": _time(time.time())})
        return message._replace(retain=True, life_s=None if status.state == State.ENDED else LIFE_S)

    def absence(self, state: str) -> Message:
        return self._message("state", {"healthy": False, "state": state, "may_run": False})._replace(retain=True)

    def entry(self, entry: Entry, reader: RollReader) -> Message:
        if entry.defect and entry.revised:
            counted = {"id": entry.id, "sequence": entry.revisions, "defect_id": entry.defect.id}
            return self._message("revision", counted | _defect(entry, entry.defect))
        topic, reported = (
            ("defect", _defect(entry, entry.defect)) if entry.defect else ("roll", self._roll(entry, reader))
        )
        # Revisions have their own count, so that a reader who does not take them sees no hole.
        return self._message(topic, {"id": entry.id, "sequence": entry.sequence - entry.revisions, **reported})

    def _roll(self, entry: Entry, reader: RollReader) -> dict[str, Any]:
        summary = summarise(reader, entry.roll, self._grading)
        reported = {field.name: getattr(summary, field.name) for field in fields(summary) if field.name not in _LISTS}
        return reported | {
            "began": _time(entry.roll.began.time),
            "clock_set": entry.roll.began.clock_set,
            "grade": summary.grade and asdict(summary.grade),
            "defects": len(summary.defects),
            "gaps": len(summary.gaps),
        }

    def _message(self, topic: str, reported: dict[str, Any]) -> Message:
        return Message(f"edge-inspect/{self._station}/{topic}", json.dumps({"station": self._station, **reported}))


def _defect(entry: Entry, defect: LoggedDefect) -> dict[str, Any]:
    roll, it = entry.roll.roll, defect.finding
    return {
        "time": _time(defect.found.time),
        "clock_set": defect.found.clock_set,
        "roll": roll.name,
        "roll_id": roll.id,
        "fabric": next((part.conditions.fabric for part in roll.stretches if it.along_mm <= part.end_mm), roll.fabric),
        **finding_record(it),
    }


def _time(unix_s: float) -> str:
    return datetime.fromtimestamp(unix_s, UTC).isoformat(timespec="milliseconds")
