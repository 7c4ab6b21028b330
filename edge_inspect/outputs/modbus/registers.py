"""The register map. docs/modbus.md describes it."""

import math
import struct
import time
from collections.abc import Callable, Collection, Sequence
from typing import NamedTuple

from edge_inspect.core.commands import Command, Commands, NewRoll, Reset
from edge_inspect.core.events import EXPIRY_S, Alarm, Cause, Event, Finding, Revision, Roll, State, Status
from edge_inspect.detect.result import Kind
from edge_inspect.outputs.modbus.settings import Switch

FIRST_SWITCH = 100
SWITCHES: dict[Switch, Command] = {Switch.RESET: Reset(), Switch.NEW_ROLL: NewRoll()}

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
    heard_s: float = -math.inf
    beats: int = 0
    defects: int = 0
    rolls: int = 0
    last: Finding | None = None


class Registers:
    """The loop sends, and another thread reads. Age is judged at each read, so a hung loop cannot look healthy."""

    def __init__(self, clock: Callable[[], float] = time.monotonic) -> None:
        self._clock, self._known, self._roll = clock, _Known(), ""

    def send(self, event: Event) -> None:
        known = self._known  # replaced whole, so that a read never mixes two moments
        match event:
            case Status():
                beat = not event.fault and event.frames != known.status.frames
                self._known = known._replace(status=event, heard_s=self._clock(), beats=known.beats + beat)
            case Alarm(finding):
                self._known = known._replace(last=finding, defects=known.defects + 1)
            case Revision(finding) if known.last and finding.number == known.last.number:
                self._known = known._replace(last=finding)
            case Roll() if event.id != self._roll:
                self._roll, self._known = event.id, known._replace(last=None, rolls=known.rolls + 1)

    @property
    def silent(self) -> bool:
        return self._clock() - self._known.heard_s > EXPIRY_S

    def read(self) -> list[int]:
        alive = not self.silent
        status, _, beats, defects, rolls, last = self._known
        places = (last.along_px, last.across_px, last.length_px, last.width_px) if last else (0, 0, 0, 0)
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
            *(_clipped(px * (status.mm_per_px or 1)) for px in (*places, status.along_px)),
        )
        return list(struct.unpack(f">{COUNT}H", packed))


class Switches:
    """The registers that a PLC may write. Each acts as it goes from 0 to 1.

    A PLC writes its outputs on every scan, and a reset that is left at 1 must not undo each stop.
    """

    def __init__(self, allowed: Collection[Switch], commands: Commands) -> None:
        self.levels = dict.fromkeys(range(FIRST_SWITCH, FIRST_SWITCH + len(SWITCHES)), 0)
        self._allowed = {at: SWITCHES[name] for at, name in enumerate(SWITCHES, FIRST_SWITCH) if name in allowed}
        self._commands = commands

    def allow(self, address: int, count: int) -> bool:
        return all(at in self._allowed for at in range(address, address + count))

    def write(self, address: int, levels: Sequence[int]) -> bool:
        """False if the loop's queue is full."""
        for at, level in enumerate(levels, address):
            if level > self.levels[at]:
                reply = self._commands.submit(self._allowed[at])
                if reply.done() and reply.exception():
                    return False
            self.levels[at] = level
        return True


def _clipped(value: float) -> int:
    return min(max(round(value), -(2**31)), 2**31 - 1)
