"""A small file beside the log, which says what the log lacks. It is written in place, so it works on a full disk.

The writer holds a lock on it while the log is up to date. The lock goes with the program, however that ends.
"""

import contextlib
import os
from pathlib import Path
from typing import NamedTuple

import msgspec

SIZE_BYTES = 256


class Unsaved(NamedTuple):
    """The newest roll that has records which are not in the log, and how many defects it has announced."""

    roll_id: str
    defects: int
    missing: int
    """Announced defects that are not in the log, of all rolls."""


def tally_path(log: Path) -> Path:
    return log.with_name(f"{log.name}.tally")


class Tally:
    """Nothing here raises: the log's own error says what is wrong with the disk."""

    def __init__(self, log: Path) -> None:
        self._path = tally_path(log)
        self._file: int | None = None
        self._written: bytes | None = None

    def write(self, unsaved: Unsaved | None) -> None:
        """None says that the log is up to date."""
        import fcntl

        if (content := msgspec.json.encode(unsaved).ljust(SIZE_BYTES)) == self._written:
            return
        with contextlib.suppress(OSError):
            self._written = None
            if self._file is None:
                self._file = os.open(self._path, os.O_RDWR | os.O_CREAT, 0o666)
            fcntl.flock(self._file, fcntl.LOCK_UN if unsaved else fcntl.LOCK_SH)
            os.pwrite(self._file, content, 0)
            os.fsync(self._file)
            self._written = content

    def close(self) -> None:
        if self._file is not None:
            os.close(self._file)
        self._file = self._written = None


def read_unsaved(log: Path) -> Unsaved | None:
    with contextlib.suppress(OSError, msgspec.DecodeError):
        unsaved: Unsaved | None = msgspec.json.decode(tally_path(log).read_bytes(), type=Unsaved | None)
        return unsaved
    return None


def is_kept_up(log: Path) -> bool:
    """Whether a program is writing the log, and is not behind."""
    try:
        with tally_path(log).open("rb") as file:
            import fcntl

            fcntl.flock(file, fcntl.LOCK_EX | fcntl.LOCK_NB)
    except OSError as error:
        return isinstance(error, BlockingIOError)
    return False
