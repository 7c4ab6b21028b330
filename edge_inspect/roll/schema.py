"""The roll log's tables. docs/roll-log.md describes them."""

import sqlite3
from pathlib import Path

from edge_inspect.errors import InspectError

APPLICATION_ID = 0x45494E53  # "EINS"

# Step n takes a log from version n to n + 1. A released step never changes.
STEPS = [
    """
    CREATE TABLE rolls (
        number INTEGER PRIMARY KEY AUTOINCREMENT, id TEXT NOT NULL UNIQUE, name TEXT NOT NULL, fabric TEXT NOT NULL,
        mm_per_px REAL, start_px INTEGER NOT NULL, end_px INTEGER NOT NULL, width_px INTEGER NOT NULL,
        position_px INTEGER NOT NULL, direction TEXT, estimated_px INTEGER NOT NULL, ended INTEGER NOT NULL,
        time REAL NOT NULL, clock_set INTEGER NOT NULL
    );
    CREATE TABLE defects (
        roll INTEGER NOT NULL REFERENCES rolls ON DELETE CASCADE, number INTEGER NOT NULL, kind TEXT NOT NULL,
        score INTEGER NOT NULL, along_px INTEGER NOT NULL, across_px INTEGER NOT NULL, length_px INTEGER NOT NULL,
        width_px INTEGER NOT NULL, running INTEGER NOT NULL, graded INTEGER NOT NULL,
        time REAL NOT NULL, clock_set INTEGER NOT NULL, PRIMARY KEY (roll, number)
    ) WITHOUT ROWID;
    CREATE TABLE pictures (
        roll INTEGER NOT NULL REFERENCES rolls ON DELETE CASCADE, number INTEGER NOT NULL, jpeg BLOB NOT NULL,
        UNIQUE (roll, number)
    );
    CREATE TABLE gaps (
        roll INTEGER NOT NULL REFERENCES rolls ON DELETE CASCADE, start_px INTEGER NOT NULL, end_px INTEGER NOT NULL,
        reason TEXT NOT NULL
    );
    CREATE INDEX gaps_of_roll ON gaps (roll, end_px);
    CREATE TABLE states (
        roll INTEGER NOT NULL REFERENCES rolls ON DELETE CASCADE, state TEXT NOT NULL, reason TEXT NOT NULL, stop TEXT,
        notices TEXT NOT NULL, along_px INTEGER NOT NULL, time REAL NOT NULL, clock_set INTEGER NOT NULL
    );
    CREATE INDEX states_of_roll ON states (roll);
    CREATE TABLE journal (
        sequence INTEGER PRIMARY KEY AUTOINCREMENT, roll INTEGER NOT NULL REFERENCES rolls ON DELETE CASCADE,
        defect INTEGER
    );
    CREATE INDEX journal_of_roll ON journal (roll);
    CREATE TABLE outbox (settled INTEGER NOT NULL);
    INSERT INTO outbox VALUES (0);
    """
]


def connect(path: Path, *, writing: bool = False) -> sqlite3.Connection:
    """A writer makes the log, or brings it up to date."""
    connection = None
    try:
        address = f"{path.absolute().as_uri()}?mode={'rwc' if writing else 'ro'}"
        connection = sqlite3.connect(address, timeout=1, uri=True, check_same_thread=False)
        connection.row_factory = sqlite3.Row
        version = _version(connection, path)
        if writing:
            # In this mode a commit is one append with no flush, and a crash of any kind leaves the file whole.
            connection.executescript("PRAGMA journal_mode = WAL; PRAGMA synchronous = NORMAL; PRAGMA foreign_keys = ON")
            connection.execute("PRAGMA journal_size_limit = 4194304")
            for number, step in enumerate(STEPS[version:], version + 1):
                marks = f"PRAGMA application_id = {APPLICATION_ID}; PRAGMA user_version = {number}"
                connection.executescript(f"BEGIN; {step}; {marks}; COMMIT")
        elif not version:
            raise InspectError(f"{path}: the log holds no rolls yet.")
    except (sqlite3.Error, InspectError) as error:
        if connection:
            connection.close()
        if isinstance(error, InspectError):
            raise
        raise InspectError(f"{path}: cannot use it as a roll log ({error}). Check the name and the disk.") from error
    return connection


def _version(connection: sqlite3.Connection, path: Path) -> int:
    application, version, tables = connection.execute(
        "SELECT *, (SELECT count(*) FROM sqlite_master) FROM pragma_application_id, pragma_user_version"
    ).fetchone()
    if tables and application != APPLICATION_ID:
        raise InspectError(f"{path}: this database is no roll log. Give another name.")
    if version > len(STEPS):
        raise InspectError(f"{path}: the log has format {version}, and this release reads {len(STEPS)}. Upgrade it.")
    return int(version)
