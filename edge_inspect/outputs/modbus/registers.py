"""The register map. docs/modbus.md describes it."""

import struct
import time
from collections.abc import Callable
from typing import NamedTuple

from edge_inspect.core.events import Alarm, Event, Finding, Revision, Roll
from edge_inspect.core.status import Cause, LatestStatus, State, Status
from edge_inspect.detect.result import Kind

# PLC programs hold these numbers, so they never change.
SILENT = 0
STATES = {
    State.INSPECTING: 1,
    State.STARTING: 2,
    State.UNCALIBRATED: 3,
    State.CALIBRATING: 4,
    State.BLIND: 5,
    State.FAULT: 6,
    State.ENDED: 7,
}
CAUSES = {
    None: 0,
    Cause.STRONG: 1,
    Cause.KIND: 2,
    Cause.SIZE: 3,
    Cause.RUNNING: 4,
    Cause.DENSITY: 5,
    Cause.REPEAT: 6,
    Cause.BLIND: 7,
    Cause.UNKNOWN: 8,
}
KINDS = {Kind.SPOT: 1, Kind.WARP: 2, Kind.WEFT: 3, Kind.AREA: 4}

_LAYOUT = struct.Struct(">10H9i")
COUNT = _LAYOUT.size // 2


class _Known(NamedTuple):
    status: Status = Status(State.STARTING)
    beats: int = 0
    defects: int = 0
    rolls: int = 0
    last: Finding | None = None


class Registers:
    """The loop sends, and another thread reads. Age is judged at each read, so a hung loop cannot look healthy."""

    def __init__(self, clock: Callable[[], float] = time.monotonic) -> None:
        self.old_stop = True
        """Any stop that holds is from before the restart."""
        self._latest, self._known, self._roll = LatestStatus(clock), _Known(), ""

    def send(self, event: Event) -> None:
        known = self._known  # replaced whole, so that a read never mixes two moments
        match event:
            case Status():
                beat = not event.fault and event.frames != known.status.frames
                self._known = known._replace(status=event, beats=known.beats + beat)
                self._latest.hear(event)
                self.old_stop &= event.stop is not None
            case Alarm(finding):
                self._known = known._replace(last=finding, defects=known.defects + 1)
            case Revision(finding) if known.last and finding.number == known.last.number:
                self._known = known._replace(last=finding)
            case Roll() if event.id != self._roll:
                self._roll, self._known = event.id, known._replace(last=None, rolls=known.rolls + 1)

    @property
    def silent(self) -> bool:
        return self._latest.silent

    def read(self) -> list[int]:
        alive = not self.silent
        status, beats, defects, rolls, last = self._known
        places = (last.along_mm, last.across_mm, last.length_mm, last.width_mm) if last else (0, 0, 0, 0)
        packed = _LAYOUT.pack(
            STATES[status.state] if alive else SILENT,
            alive and not status.fault,
            beats % 2**16,
            alive and status.may_run,
            CAUSES[status.stop],
            alive and status.warn,
            len(status.notices),
            rolls % 2**16,
            status.mm_per_px is not None,
            KINDS[last.kind] if last else 0,
            *(count % 2**31 for count in (status.defects, defects, status.frames)),
            _clipped(last.score if last else 0),
            *(_clipped(mm) for mm in (*places, status.along_mm)),
        )
        return list(struct.unpack(f">{COUNT}H", packed))


def _clipped(value: float) -> int:
    return min(max(round(value), -(2**31)), 2**31 - 1)
