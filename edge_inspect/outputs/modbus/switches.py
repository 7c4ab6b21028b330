"""The registers that a PLC may write."""

import contextlib
from collections.abc import Collection, Sequence
from pathlib import Path

from edge_inspect.core.commands import Command, Commands, NewRoll, Reset
from edge_inspect.errors import InspectError
from edge_inspect.files import write_atomically
from edge_inspect.outputs.modbus.settings import Switch

FIRST_SWITCH = 100
SWITCHES: dict[Switch, Command] = {Switch.RESET: Reset(), Switch.NEW_ROLL: NewRoll()}


class Switches:
    """Each acts as it goes from 0 to 1.

    A PLC writes its outputs on every scan, and a reset that is left at 1 must not undo each stop. It holds them
    while the station restarts too, so the levels are kept in a file beside the `log`.
    """

    def __init__(self, allowed: Collection[Switch], commands: Commands, log: Path | None = None) -> None:
        self._names = dict(enumerate(SWITCHES, FIRST_SWITCH))
        self._allowed, self._commands, self._path = allowed, commands, log and log.with_name(f"{log.name}.held")
        self._written: set[int] = set()
        held: list[str] = []
        with contextlib.suppress(OSError, ValueError):
            held = self._path.read_text().split() if self._path else []
        self.levels = {at: int(name in held) for at, name in self._names.items()}

    def allow(self, address: int, count: int) -> bool:
        return all(self._names.get(at) in self._allowed for at in range(address, address + count))

    def write(self, address: int, levels: Sequence[int], *, old_stop: bool = False) -> bool:
        """False if the loop's queue is full. An `old_stop`, from before the restart, needs a 0 that this run saw."""
        for at, level in enumerate(levels, address):
            command = SWITCHES[self._names[at]]
            unproven = old_stop and isinstance(command, Reset) and at not in self._written
            if level > self.levels[at] and not unproven:
                reply = self._commands.submit(command)
                if reply.done() and reply.exception():
                    return False
            self._written.add(at)
            if level != self.levels[at]:
                self.levels[at] = level
                self._save()
        return True

    def _save(self) -> None:
        if self._path:
            with contextlib.suppress(InspectError):  # the log's notice says what is wrong with the disk
                write_atomically(
                    self._path, " ".join(self._names[at] for at in self.levels if self.levels[at]).encode()
                )
