"""Opening a roll log, and telling a damaged one."""

import contextlib
import itertools
import sqlite3
import time
from pathlib import Path

from edge_inspect.errors import InspectError
from edge_inspect.roll.schema import STEPS, VIEWS

APPLICATION_ID = 0x45494E53  # "EINS"
MAX_WAL_BYTES = 4 << 20
CHECK_S = 1  # a large log on a slow card is checked only in part
_CHECK_STEPS = 1000


def connect(path: Path, *, writing: bool = False) -> sqlite3.Connection:
    """A writer makes the log, or brings it up to date."""
    with contextlib.ExitStack() as if_failed:
        try:
            connection = if_failed.enter_context(contextlib.closing(_open(path, "rwc" if writing else "ro")))
            version = _version(connection, path)
            if writing:
                _prepare(connection, version)
            elif not version:
                raise InspectError(f"{path}: the log holds no rolls yet.")
            else:
                connection.executescript(VIEWS.get(version, ""))
        except sqlite3.Error as error:
            raise InspectError(
                f"{path}: cannot use it as a roll log ({error}). Check the name and the disk."
            ) from error
        if_failed.pop_all()
    return connection


def error_code(error: BaseException) -> int | None:
    """SQLite's own, without its extension."""
    code: int | None = getattr(error.__cause__ if isinstance(error, InspectError) else error, "sqlite_errorcode", None)
    return code and code & 0xFF


def is_damaged(path: Path, *, thorough: bool = True) -> bool:
    """On a connection of its own, since an open one answers from its cache. A quick look tries the newest roll."""
    end_s = time.monotonic() + CHECK_S
    try:
        with contextlib.closing(_open(path, "ro")) as connection:
            connection.set_progress_handler(lambda: time.monotonic() > end_s, _CHECK_STEPS)
            check = "PRAGMA quick_check(1)" if thorough else "SELECT 'ok', max(number) FROM rolls"
            return bool(connection.execute(check).fetchone()[0] != "ok")
    except sqlite3.Error as error:
        return error_code(error) in (sqlite3.SQLITE_CORRUPT, sqlite3.SQLITE_NOTADB)


def set_aside(path: Path) -> Path:
    """Keep a damaged log under another name, with its write-ahead log."""
    names = (path.with_name(f"{path.name}.damaged-{number}") for number in itertools.count(1))
    aside = next(name for name in names if not name.exists())
    for suffix in "-wal", "-shm", "":
        with contextlib.suppress(FileNotFoundError):
            path.with_name(path.name + suffix).rename(aside.with_name(aside.name + suffix))
    return aside


def _open(path: Path, mode: str) -> sqlite3.Connection:
    address = f"{path.absolute().as_uri()}?mode={mode}"
    connection = sqlite3.connect(address, timeout=1, uri=True, check_same_thread=False)
    connection.row_factory = sqlite3.Row
    return connection


def _prepare(connection: sqlite3.Connection, version: int) -> None:
    # In this mode a commit is one append, and a crash of any kind leaves the file whole.
    connection.executescript(f"PRAGMA journal_mode = WAL; PRAGMA journal_size_limit = {MAX_WAL_BYTES}")
    if steps := STEPS[version:]:  # one transaction, so that a kill leaves the old format or the new one
        marks = f"PRAGMA application_id = {APPLICATION_ID}; PRAGMA user_version = {len(STEPS)}"
        connection.executescript(f"PRAGMA synchronous = FULL; BEGIN IMMEDIATE; {''.join(steps)} {marks}; COMMIT")
    connection.executescript("PRAGMA synchronous = NORMAL; PRAGMA foreign_keys = ON")


def _version(connection: sqlite3.Connection, path: Path) -> int:
    application, version, tables = connection.execute(
        "SELECT *, (SELECT count(*) FROM sqlite_master) FROM pragma_application_id, pragma_user_version"
    ).fetchone()
    if tables and application != APPLICATION_ID:
        raise InspectError(f"{path}: this database is no roll log. Give another name.")
    if version > len(STEPS):
        raise InspectError(f"{path}: the log has format {version}, and this release reads {len(STEPS)}. Upgrade it.")
    return int(version)
