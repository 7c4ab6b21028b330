"""What the log cannot keep is reported, and its roll does not pass."""

import contextlib
import random
import resource
import shutil
import sqlite3
import subprocess
import sys
import time

import pytest
from running import running
from support import ROOT, command

from edge_inspect.roll.database import connect
from edge_inspect.roll.grading import Grading
from edge_inspect.roll.reader import RollReader
from edge_inspect.roll.summary import summarise

FLAWED = "simulated:woven?defects=1&speed=60"


def summaries(log):
    with RollReader(log) as reader:
        return [summarise(reader, roll, Grading(limit=1e9)) for roll in reader.rolls()]


def test_a_disk_that_fills_is_an_error_and_its_numbers_are_not_used_again(model_path, tmp_path):
    log = tmp_path / "rolls.db"
    with running(model_path, FLAWED, "--log", log, "--mm-per-px", 1, stderr=subprocess.PIPE) as run:
        run.expect(event="defect", number=2)
        resource.prlimit(run.pid, resource.RLIMIT_FSIZE, (1000, 1000))
        run.expect(notices=lambda topics: "log" in topics)
        announced = run.expect(event="defect")["number"]
        assert summaries(log)[0].grade.verdict == "incomplete"
        run.terminate()
        assert (run.wait(), "are lost" in run.stderr.read()) == (2, True)
    (summary,) = summaries(log)
    assert (summary.grade.verdict, len(summary.defects) < announced) == ("incomplete", True)
    with running(model_path, FLAWED, "--log", log) as run:
        assert "could not write all" in run.expect(event="state")["notices"]["loss"]
        assert run.expect(event="defect")["number"] > announced


DAMAGES = {
    "emptied": lambda content: b"",
    "cut": lambda content: content[:5000],
    "no header": lambda content: bytes(100) + content[100:],
    "a hole": lambda content: content[:8192] + bytes(16384) + content[24576:],
}


@pytest.mark.parametrize("damage", DAMAGES)
def test_a_damaged_log_is_set_aside_and_a_new_one_begun(model_path, tmp_path, damage):
    log, film = tmp_path / "rolls.db", f"{FLAWED}&frames=20"
    command("run", model_path, film, "--log", log)
    log.write_bytes(damaged := DAMAGES[damage](log.read_bytes()))
    done = command("run", model_path, film, "--log", log)
    assert (done.returncode, "rolls.db.damaged-1" in done.stderr) == (0, True)
    assert (tmp_path / "rolls.db.damaged-1").read_bytes() == damaged
    assert [len(summary.defects) for summary in summaries(log)] == [done.stdout.count("DEFECT")] != [0]


@pytest.mark.parametrize("removed", [False, True])
def test_a_log_that_is_lost_while_it_is_written_is_an_error(model_path, tmp_path, removed):
    log = tmp_path / "rolls.db"
    command("run", model_path, f"{FLAWED}&frames=20", "--log", log)
    with running(model_path, FLAWED, "--log", log, "--mm-per-px", 1, stderr=subprocess.PIPE) as run:
        run.expect(event="defect", number=2)
        for path in log, tmp_path / "rolls.db-wal":
            path.unlink() if removed else path.write_bytes(b"x" * path.stat().st_size)
        run.expect(notices=lambda topics: "loss" in topics)
        later = run.expect(event="defect")["number"]
        run.terminate()
        assert (run.wait(), "rolls.db was" in run.stderr.read()) == (2, True)
    summary = summaries(log)[-1]
    assert (summary.grade.verdict, later in [defect.number for defect in summary.defects]) == ("incomplete", True)


def test_the_rest_of_a_roll_whose_log_was_lost_does_not_pass(model_path, tmp_path):
    log = tmp_path / "rolls.db"
    for _ in range(2):
        if log.exists():
            log.write_bytes(bytes(9000))
        with running(model_path, "simulated:woven", "--log", log, "--mm-per-px", 1) as run:
            run.expect(state="inspecting")
            run.terminate()
            run.wait()
    assert [summary.grade.verdict for summary in summaries(log)] == ["incomplete"]


@pytest.mark.parametrize("try_number", range(3))
def test_what_was_announced_outlasts_kill_9(model_path, tmp_path, try_number):
    log = tmp_path / "rolls.db"
    with running(model_path, f"{FLAWED}&seed={try_number}", "--log", log, "--mm-per-px", 1) as run:
        announced = run.expect(stop="strong")["defects"]
        run.kill()
    (summary,) = summaries(log)
    assert (len(summary.defects) >= announced, summary.grade.verdict) == (True, "incomplete")
    assert (tmp_path / "rolls.db.stop").exists()


def large_format_1(path):
    shutil.copy(ROOT / "tests/data/rolls-1.db", path)
    with contextlib.closing(sqlite3.connect(path)) as database, database:
        rows = [(number, number * 7, number % 2) for number in range(3, 40_000)]
        database.executemany("INSERT INTO defects VALUES (1, ?, 'weft', 1500, ?, 9, 5, 80, 0, ?, 1, 1)", rows)
        database.execute("INSERT INTO gaps VALUES (1, 100, 130, 'blind: dark'), (1, 700, 700, 'the inspector was off')")
    return path


KEPT = {"pictures": "*", "journal": "sequence, roll, defect", "outbox": "settled"}


def rows(path, table, columns="*"):
    with contextlib.closing(sqlite3.connect(path)) as database:
        return database.execute(f"SELECT {columns} FROM {table}").fetchall()


def test_format_1_is_read_as_it_lies_and_migrates_whole_under_kill_9(tmp_path):
    log = large_format_1(tmp_path / "rolls.db")
    content, before = log.read_bytes(), summaries(log)
    kept = [rows(log, *table) for table in KEPT.items()]
    assert log.read_bytes() == content
    assert [(gap.start, gap.length_known) for gap in before[0].gaps] == [(50, True), (350, False)]
    migrate = "import sys, pathlib, edge_inspect.roll.database as d; print(flush=True); d.connect(pathlib.Path(sys.argv[1]), writing=True)"  # noqa: E501
    for seed in range(4):
        with subprocess.Popen([sys.executable, "-c", migrate, log], stdout=subprocess.PIPE) as writer:
            writer.stdout.readline()
            time.sleep(random.Random(seed).uniform(0, 0.03))
            writer.kill()
        assert summaries(log) == before
    connect(log, writing=True).close()
    assert (rows(log, "pragma_user_version"), rows(log, "pragma_integrity_check")) == ([(2,)], [("ok",)])
    assert (summaries(log), rows(log, "pragma_foreign_key_check")) == (before, [])
    assert [rows(log, *table) for table in KEPT.items()] == kept


def test_an_open_roll_of_format_1_goes_on(model_path, tmp_path):
    log = shutil.copy(ROOT / "tests/data/rolls-1.db", tmp_path / "rolls.db")
    with contextlib.closing(sqlite3.connect(log)) as database, database:
        database.execute("UPDATE rolls SET ended = FALSE")
    (before,) = summaries(log)
    with running(model_path, FLAWED, "--log", log) as run:
        run.expect(event="defect", number=4, along_mm=lambda mm: mm > before.length)
        run.terminate()
        run.wait()
    (after,) = summaries(log)
    assert (after.id, after.unit, after.defects[:2]) == (before.id, "mm", before.defects)
