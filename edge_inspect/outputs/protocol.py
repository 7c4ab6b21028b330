"""The serial line protocol. docs/serial.md describes it byte by byte."""

import binascii
import re

from edge_inspect.core.events import Alarm
from edge_inspect.core.status import Status

LONGEST_LINE = 200  # bytes, with the line's end
MAX_NOTES, LONGEST_NOTE = 3, 8
_COUNTS_WRAP = 2**31

_FRAMED = re.compile(rb"\$(\d{1,5} RESET)\*([0-9A-F]{4})")


def encode(event: Status | Alarm, sequence: int) -> bytes:
    fields = _defect_fields(event) if isinstance(event, Alarm) else _state_fields(event)
    words = " ".join(f"{key}={value}" for key, value in fields.items())
    body = f"{sequence % 65536} {'DEFECT' if isinstance(event, Alarm) else 'STATE'} {words}".encode("ascii")
    return b"$%b*%b\r\n" % (body, _checksum(body))


def is_reset(line: bytes) -> bool:
    """Whether a received line asks for a reset: the bare word, or framed with a true checksum."""
    line = line.strip().upper()
    framed = _FRAMED.fullmatch(line)
    return _checksum(framed[1]) == framed[2] if framed else line == b"RESET"


def _state_fields(status: Status) -> dict[str, object]:
    notes = [re.sub("[^a-z]", "", topic)[:LONGEST_NOTE] for topic in sorted(status.notices)[:MAX_NOTES]]
    return {
        "state": status.state,
        "run": int(status.may_run),
        "stop": int(status.stop is not None),
        "warn": int(status.warn),
        "fault": int(status.fault),
        "cause": status.stop or "none",
        "notes": ",".join(notes) or "none",
        "frames": status.frames % _COUNTS_WRAP,
        "dropped": status.dropped % _COUNTS_WRAP,
        "found": status.defects % _COUNTS_WRAP,
        **_position(status.along_mm, status.mm_per_px),
    }


def _defect_fields(alarm: Alarm) -> dict[str, object]:
    return {
        "id": alarm.finding.number % _COUNTS_WRAP,
        "kind": alarm.finding.kind,
        "score": alarm.finding.score,
        "frame": alarm.frame % _COUNTS_WRAP,
        **dict(zip("xywh", alarm.box, strict=True)),
        **_position(alarm.finding.along_mm, alarm.finding.mm_per_px),
    }


def _position(along_mm: float, mm_per_px: float | None) -> dict[str, int]:
    return {"mm" if mm_per_px else "px": min(max(round(along_mm), 1 - _COUNTS_WRAP), _COUNTS_WRAP - 1)}


def _checksum(body: bytes) -> bytes:
    return b"%04X" % binascii.crc_hqx(body, 0xFFFF)
