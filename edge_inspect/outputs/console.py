"""Events on standard output, for people or as JSON."""

import contextlib
import dataclasses
import json
import os
import sys
from typing import Any

from edge_inspect.core.events import Alarm, Event, Gap, Notices, Revision, Roll, State, Status
from edge_inspect.core.queued import Queued


class Console(Queued):
    """Prints each alarm and gap, and the state when it changes. A reader that stops reading stalls nothing."""

    def __init__(self, notices: Notices | None = None, *, as_json: bool = False) -> None:
        self._as_json = as_json
        self._status: Status | None = None
        self._roll: Roll | None = None
        super().__init__("console", {} if notices is None else notices)

    def handle(self, events: list[Event], closing: bool) -> None:
        lines = []
        for event in events:
            lines += _json(event, self._status, self._roll) if self._as_json else _text(event, self._status, self._roll)
            self._status = event if isinstance(event, Status) else self._status
            self._roll = event if isinstance(event, Roll) else self._roll
        # Not through sys.stdout: a thread that is stuck inside it would abort the interpreter's exit.
        text = "".join(f"{line}\n" for line in lines).encode(sys.stdout.encoding, "backslashreplace")
        with contextlib.suppress(BrokenPipeError):
            while text:
                text = text[os.write(1, text) :]
        self._notices.pop(self._topic, None)


def describe(status: Status) -> str:
    counts = f"{status.frames} frames, {status.dropped} dropped, {status.defects} defects"
    return f"{status.state}: {status.reason or counts}"


def _text(event: Event, last: Status | None, roll: Roll | None) -> list[str]:
    mm_per_px = roll.mm_per_px if roll else None
    match event:
        case Alarm(finding, frame, box):
            return [
                f"DEFECT {finding.number}: {finding.kind} at {_length(finding.along_px, event.mm_per_px)}, score "
                f"{finding.score} (frame {frame}, {box.width}x{box.height} px at {box.x},{box.y})"
            ]
        case Gap(start_px, end_px, reason):
            return [f"gap: {_length(start_px, mm_per_px)} to {_length(end_px, mm_per_px)} not seen ({reason})"]
        case Status():
            last = last or Status(State.ENDED)
            lines = [describe(event)] if (event.state, event.reason) != (last.state, last.reason) else []
            if event.stop != last.stop:
                lines.append(f"STOP ({event.stop}), until a reset" if event.stop else "reset")
            lines += [f"notice: {text}" for topic, text in event.notices.items() if last.notices.get(topic) != text]
            return lines + [f"fixed: {topic}" for topic in last.notices if topic not in event.notices]
    return []


def _json(event: Event, last: Status | None, roll: Roll | None) -> list[str]:
    fields: dict[str, Any]
    match event:
        case Alarm(finding, frame, box, mm_per_px):
            along_mm = round(finding.along_px * mm_per_px) if mm_per_px else None
            fields = {"event": "defect", "frame": frame, **box._asdict(), **dataclasses.asdict(finding)}
            fields["along_mm"] = along_mm
        case Revision(finding):
            fields = {"event": "revision", **dataclasses.asdict(finding)}
        case Gap():
            fields = {"event": "gap", **dataclasses.asdict(event)}
        case Roll() if event.ended or not roll or roll.id != event.id:
            fields = {"event": "roll", **dataclasses.asdict(event)}
        case Status() if not last or _levels(last) != _levels(event):
            fields = {"event": "state", **dataclasses.asdict(event)}
        case _:
            return []
    return [json.dumps(fields)]


def _levels(status: Status) -> tuple[object, ...]:
    return status.state, status.reason, status.warn, status.stop, status.notices, status.fabric, status.sensitivity


def _length(px: int, mm_per_px: float | None) -> str:
    return f"{px * mm_per_px / 1000:.2f} m" if mm_per_px else f"{px} px"
