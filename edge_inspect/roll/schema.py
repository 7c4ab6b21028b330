"""The roll log's tables. docs/roll-log.md describes them."""

# A released format never changes.
_FORMAT_1 = """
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

_FORMAT_2_TABLES = """
    CREATE TABLE rolls_2 (
        number INTEGER PRIMARY KEY AUTOINCREMENT, id TEXT NOT NULL UNIQUE, name TEXT NOT NULL, fabric TEXT NOT NULL,
        mm_per_px REAL, start_mm REAL NOT NULL, end_mm REAL NOT NULL, width_mm REAL NOT NULL,
        position_mm REAL NOT NULL, direction TEXT, estimated_mm REAL NOT NULL, defects INTEGER NOT NULL,
        ended INTEGER NOT NULL, lapse TEXT NOT NULL, follows INTEGER NOT NULL, closed INTEGER NOT NULL,
        time REAL NOT NULL, clock_set INTEGER NOT NULL
    );
    CREATE TABLE stretches_2 (
        roll INTEGER NOT NULL REFERENCES rolls ON DELETE CASCADE, camera TEXT NOT NULL, offset_mm REAL NOT NULL,
        start_mm REAL NOT NULL, end_mm REAL NOT NULL, seen_mm REAL NOT NULL, width_mm REAL NOT NULL,
        conditions TEXT NOT NULL
    );
    CREATE TABLE defects_2 (
        roll INTEGER NOT NULL REFERENCES rolls ON DELETE CASCADE, number INTEGER NOT NULL, camera TEXT NOT NULL,
        kind TEXT NOT NULL, score INTEGER NOT NULL, along_mm REAL NOT NULL, across_mm REAL NOT NULL,
        length_mm REAL NOT NULL, width_mm REAL NOT NULL, running INTEGER NOT NULL, graded INTEGER NOT NULL,
        dismissed INTEGER NOT NULL, withdrawn INTEGER NOT NULL, period_mm REAL, returns INTEGER NOT NULL,
        mm_per_px REAL, time REAL NOT NULL, clock_set INTEGER NOT NULL, PRIMARY KEY (roll, number)
    ) WITHOUT ROWID;
    CREATE TABLE gaps_2 (
        roll INTEGER NOT NULL REFERENCES rolls ON DELETE CASCADE, camera TEXT NOT NULL, start_mm REAL NOT NULL,
        end_mm REAL NOT NULL, reason TEXT NOT NULL, length_known INTEGER NOT NULL
    );
    CREATE TABLE states_2 (
        sequence INTEGER PRIMARY KEY, roll INTEGER NOT NULL REFERENCES rolls ON DELETE CASCADE, state TEXT NOT NULL,
        reason TEXT NOT NULL, stop TEXT, notices TEXT NOT NULL, along_mm REAL NOT NULL,
        time REAL NOT NULL, clock_set INTEGER NOT NULL
    );
    CREATE TABLE corrections_2 (
        sequence INTEGER PRIMARY KEY, roll INTEGER NOT NULL REFERENCES rolls ON DELETE CASCADE, text TEXT NOT NULL,
        time REAL NOT NULL, clock_set INTEGER NOT NULL
    );
"""

_MM = "* coalesce(r.mm_per_px, 1.0)"
_OF_ROLL = "AS it JOIN main.rolls AS r ON r.number = it.roll"
# The rows of format 2, from those of format 1. A writer stores them, and a reader looks through them.
_FROM_FORMAT_1 = {
    "rolls": f"""SELECT number, id, name, fabric, mm_per_px, start_px {_MM} AS start_mm, end_px {_MM} AS end_mm,
        width_px {_MM} AS width_mm, position_px {_MM} AS position_mm, direction, estimated_px {_MM} AS estimated_mm,
        0 AS defects, ended, '' AS lapse, 0 AS follows, 1 AS closed, time, clock_set FROM main.rolls AS r""",
    "stretches": f"""SELECT number AS roll, '' AS camera, 0.0 AS offset_mm, start_px {_MM} AS start_mm,
        end_px {_MM} AS end_mm, max(end_px - start_px - (SELECT total(end_px - start_px) FROM main.gaps
        WHERE roll = r.number), 0) {_MM} AS seen_mm, width_px {_MM} AS width_mm,
        json_object('fabric', fabric, 'mm_per_px', mm_per_px) AS conditions
        FROM main.rolls AS r WHERE end_px > start_px""",
    "defects": f"""SELECT roll, it.number, '' AS camera, kind, score, along_px {_MM} AS along_mm,
        across_px {_MM} AS across_mm, length_px {_MM} AS length_mm, it.width_px {_MM} AS width_mm, running, graded,
        0 AS dismissed, 0 AS withdrawn, NULL AS period_mm, 0 AS returns, mm_per_px, it.time, it.clock_set
        FROM main.defects {_OF_ROLL}""",
    "gaps": f"""SELECT roll, '' AS camera, it.start_px {_MM} AS start_mm, it.end_px {_MM} AS end_mm, reason,
        it.start_px < it.end_px AS length_known FROM main.gaps {_OF_ROLL}""",
    "states": f"""SELECT it.rowid AS sequence, roll, state, reason, stop, notices, along_px {_MM} AS along_mm,
        it.time, it.clock_set FROM main.states {_OF_ROLL}""",
    "corrections": "SELECT 0 AS sequence, 0 AS roll, '' AS text, 0.0 AS time, 0 AS clock_set WHERE FALSE",
}
_FORMAT_2 = "".join(
    [
        _FORMAT_2_TABLES,
        *(f"INSERT INTO {table}_2 {rows};" for table, rows in _FROM_FORMAT_1.items()),
        *(f"DROP TABLE IF EXISTS {table}; ALTER TABLE {table}_2 RENAME TO {table};" for table in _FROM_FORMAT_1),
        "ALTER TABLE journal ADD revised INTEGER NOT NULL DEFAULT 0;",
        *(f"ALTER TABLE {table} ADD revisions INTEGER NOT NULL DEFAULT 0;" for table in ("journal", "outbox")),
        "CREATE INDEX gaps_of_roll ON gaps (roll, end_mm);",
        *(f"CREATE INDEX {table}_of_roll ON {table} (roll);" for table in ("stretches", "states", "corrections")),
    ]
)

STEPS = [_FORMAT_1, _FORMAT_2]
"""Step n takes a log from format n to n + 1."""
_JOURNAL_1 = {"journal": "SELECT *, 0 AS revised, 0 AS revisions FROM main.journal"}
VIEWS = {1: "".join(f"CREATE TEMP VIEW {table} AS {rows};" for table, rows in (_FROM_FORMAT_1 | _JOURNAL_1).items())}
"""For each older format, what makes it read like the newest, with no change to its file."""
