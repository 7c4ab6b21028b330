"""Events on standard output, for people or as JSON."""

import contextlib
import json
import os
import sys
from typing import Any

from edge_inspect.core.events import Alarm, Correction, Event, Gap, Revision, Roll
from edge_inspect.core.notices import Notices, Topic
from edge_inspect.core.queued import Queued
from edge_inspect.core.records import finding_record, gap_record, roll_record, status_record
from edge_inspect.core.status import State, Status


class Console(Queued):
    """Prints each alarm and gap, and the state when it changes. A reader that stops reading stalls nothing."""

    def __init__(self, notices: Notices | None = None, *, as_json: bool = False) -> None:
        self._as_json = as_json
        self._status: Status | None = None
        self._roll: Roll | None = None
        super().__init__(Topic.CONSOLE, Notices() if notices is None else notices)

    def handle(self, events: list[Event], closing: bool) -> None:
        lines = []
        for event in events:
            lines += self._json(event) if self._as_json else self._text(event)
            self._status = event if isinstance(event, Status) else self._status
            self._roll = event if isinstance(event, Roll) else self._roll
        # Not through sys.stdout: a thread that is stuck inside it would abort the interpreter's exit.
        text = "".join(f"{line}\n" for line in lines).encode(sys.stdout.encoding, "backslashreplace")
        with contextlib.suppress(BrokenPipeError):
            while text:
                text = text[os.write(1, text) :]
        self._notices.clear(self._topic)

    @property
    def _mm_per_px(self) -> float | None:
        return self._roll.mm_per_px if self._roll else None

    def _text(self, event: Event) -> list[str]:
        match event:
            case Alarm(finding, frame, box):
                return [
                    f"DEFECT {finding.number}: {finding.kind} at {_length(finding.along_mm, finding.mm_per_px)}, score "
                    f"{finding.score} (frame {frame}, {box.width}x{box.height} px at {box.x},{box.y})"
                ]
            case Revision(finding, regraded=True) if finding.withdrawn:
                return [f"withdrawn: defect {finding.number}. Later frames show good cloth at its place."]
            case Revision(finding, regraded=True) if finding.period_mm:
                period = _length(finding.period_mm, finding.mm_per_px)
                return [f"repeating: defect {finding.number} has come {finding.returns + 1} times, every {period}."]
            case Gap(start_mm, end_mm, reason, length_known):
                end = _length(end_mm, self._mm_per_px) if length_known else "an unknown place"
                return [f"gap: {_length(start_mm, self._mm_per_px)} to {end} not seen ({reason})"]
            case Correction(text):
                return [f"correction: {text}"]
            case Status():
                last = self._status or Status(State.ENDED)
                lines = [describe(event)] if (event.state, event.reason) != (last.state, last.reason) else []
                if _more_damage(event, last):
                    lines.append(f"damaged frames: {event.damaged} passed over so far")
                if event.stop != last.stop:
                    lines.append(f"STOP ({event.stop}), until a reset" if event.stop else "reset")
                lines += [f"notice: {text}" for topic, text in event.notices.items() if last.notices.get(topic) != text]
                return lines + [f"fixed: {topic}" for topic in last.notices if topic not in event.notices]
        return []

    def _json(self, event: Event) -> list[str]:
        fields: dict[str, Any]
        match event:
            case Alarm(finding, frame, box):
                fields = {"event": "defect", "frame": frame, **box._asdict(), **finding_record(finding)}
                fields["along_mm"] = round(finding.along_mm) if finding.mm_per_px else None
            case Revision(finding):
                fields = {"event": "revision", **finding_record(finding)}
            case Gap():
                fields = {"event": "gap", **gap_record(event, self._mm_per_px)}
            case Correction(text):
                fields = {"event": "correction", "text": text}
            case Roll() if event.ended or not self._roll or self._roll.id != event.id:
                fields = {"event": "roll", **roll_record(event)}
            case Status() if event.differs_from(self._status, warning=True) or _more_damage(event, self._status):
                fields = {"event": "state", **status_record(event)}
            case _:
                return []
        return [json.dumps(fields)]


def describe(status: Status) -> str:
    damaged = f"{status.damaged} damaged, " if status.damaged else ""
    counts = f"{status.frames} frames, {status.dropped} dropped, {damaged}{status.defects} defects"
    return f"{status.state}: {status.reason or counts}"


def _more_damage(status: Status, last: Status | None) -> bool:
    """The first damaged frame is news, and then each doubling."""
    return status.damaged.bit_length() > (last.damaged.bit_length() if last else 0)


def _length(length_mm: float, mm_per_px: float | None) -> str:
    return f"{length_mm / 1000:.2f} m" if mm_per_px else f"{round(length_mm)} px"
