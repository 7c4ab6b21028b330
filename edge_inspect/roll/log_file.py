"""The writer's hold on the log's file. A damaged one is set aside, and a new one begun."""

import sqlite3
from pathlib import Path

from edge_inspect.errors import InspectError
from edge_inspect.roll import database
from edge_inspect.roll.tally import tally_path


class LogFile:
    """A file that is no database at all may be something else that was named by mistake.

    It counts as a damaged log only if it is known to be the station's `own`, or has been a log before.
    """

    def __init__(self, path: Path, *, own: bool = False) -> None:
        self.path = path
        self.generation = 0
        """Rises each time that a new log is begun."""
        self.damage = ""
        self._own = own or tally_path(path).exists()
        self._connection: sqlite3.Connection | None = None
        self._inode = 0

    def connect(self) -> sqlite3.Connection:
        if self._connection and self._identity() != self._inode:
            self._begin_again(f"{self.path} was removed or replaced while it was written. Its records may be lost.")
        if self._connection and database.is_damaged(self.path, thorough=False):
            self._set_aside()
        if not self._connection:
            self._connection = self._open()
            self._inode, self._own = self._identity(), True
        return self._connection

    def set_aside_if_damaged(self) -> bool:
        if damaged := database.is_damaged(self.path) or self._is_emptied():
            self._set_aside()
        return damaged

    def set_aside_after(self, error: Exception) -> bool:
        """Whether this error means that the log is damaged."""
        code = database.error_code(error)
        if damaged := code == sqlite3.SQLITE_CORRUPT or (code == sqlite3.SQLITE_NOTADB and self._own):
            self._set_aside()
        return damaged

    def close(self) -> None:
        if self._connection:
            self._connection.close()
        self._connection = None

    def _open(self) -> sqlite3.Connection:
        if self._own:
            self.set_aside_if_damaged()
        try:
            return database.connect(self.path, writing=True)
        except InspectError as error:
            if not self.set_aside_after(error):
                raise
        return database.connect(self.path, writing=True)

    def _is_emptied(self) -> bool:
        return tally_path(self.path).exists() and self._identity() != 0 and not self.path.stat().st_size

    def _identity(self) -> int:
        try:
            return self.path.stat().st_ino
        except OSError:
            return 0

    def _set_aside(self) -> None:
        try:
            aside = database.set_aside(self.path)
        except OSError as error:
            raise InspectError(f"{self.path}: the log is damaged, and cannot be moved ({error.strerror}).") from error
        self._begin_again(f"{self.path} was damaged. It is kept as {aside.name}, and the new log lacks its rolls.")

    def _begin_again(self, damage: str) -> None:
        self.close()
        self.generation, self.damage = self.generation + 1, damage
