import csv
import io
import json
import random
import resource
import sqlite3
import subprocess
import sys
import time
from dataclasses import replace

import numpy as np
import pytest
from running import until
from support import command

from edge_inspect import Box, InspectError, Kind
from edge_inspect.core.events import Alarm, Finding, Gap, Reinspected, Revision, Roll
from edge_inspect.core.notices import Notices
from edge_inspect.core.status import State, Status
from edge_inspect.roll.grading import Grading, per_100_square_units, points, total_points
from edge_inspect.roll.log import Log
from edge_inspect.roll.log_file import LogFile
from edge_inspect.roll.reader import RollReader
from edge_inspect.roll.summary import summarise

ROLL = Roll("a", "first", "denim", 1, 0, 100_000, 1000)
NOISE = np.random.default_rng(0).integers(0, 255, (160, 160), np.uint8)


def finding(number=1, along=500, length=10, score=1500, **fields):
    return Finding(number, Kind.SPOT, score, along, 300, length, 10, **fields)


def alarm(number):
    return Alarm(finding(number, 1000 * number), 0, Box(0, 0, 8, 8), picture=NOISE)


def logged(path, *events, **options):
    log = Log(LogFile(path), Notices(), **options)
    for event in events:
        log.send(event)
    log.close(time.monotonic() + 60)
    return RollReader(path)


def test_what_is_logged_is_read_back_in_order(tmp_path):
    revised = finding(1, length=99, graded=False)
    events = [ROLL, Status(State.BLIND, "dark"), alarm(1), Gap(100, 900, "dark"), Reinspected(300, 500)]
    reader = logged(tmp_path / "l", *events, Revision(revised), Roll("b", "next"), alarm(1), clock_is_set=lambda: False)
    first = reader.find("first")
    assert first.roll == replace(ROLL, defects=1, ended=True)
    assert [defect.finding for defect in reader.defects(first)] == [revised]
    assert reader.gaps(first) == [Gap(100, 300, "dark"), Gap(500, 900, "dark")]
    assert [(state.reason, "clock not set" in str(state.since)) for state in reader.states(first)] == [("dark", True)]
    assert [entry.id for entry in reader.journal()] == ["a-1", "a", "b-1"]
    assert [entry.id for entry in reader.journal(reader.journal()[1].sequence)] == ["b-1"]


def test_the_cap_drops_pictures_before_records(tmp_path):
    reader = logged(tmp_path / "l", ROLL, *map(alarm, range(1, 201)), max_mb=1)
    roll = reader.find()
    assert len(reader.defects(roll)) == 200
    assert (reader.picture(roll, 1), reader.picture(roll, 200)[:2]) == (None, b"\xff\xd8")
    assert (
        20 < sum(bool(reader.picture(roll, number)) for number in range(1, 201)) < 1e6 / len(reader.picture(roll, 200))
    )


def test_a_full_disk_is_reported_and_loses_nothing(tmp_path):
    notices, usual = Notices(), resource.getrlimit(resource.RLIMIT_FSIZE)
    log = Log(LogFile(tmp_path / "l"), notices)
    resource.setrlimit(resource.RLIMIT_FSIZE, (200_000, usual[1]))
    try:
        for event in ROLL, *map(alarm, range(1, 51)):
            log.send(event)
        until(lambda: "cannot write" in notices.get("log", ""))
    finally:
        resource.setrlimit(resource.RLIMIT_FSIZE, usual)
    until(lambda: not notices)
    log.close(time.monotonic() + 60)
    assert len(RollReader(tmp_path / "l").journal()) == 50


WRITER = """
import itertools, pathlib, sys, time, uuid, numpy
from edge_inspect.core.events import Alarm, Box, Finding, Kind, Roll
from edge_inspect.roll.log import Log, LogFile, Notices
log = Log(LogFile(pathlib.Path(sys.argv[1])), Notices())
log.send(Roll(uuid.uuid4().hex, "roll"))
for n in itertools.count(1):
    log.send(Alarm(Finding(n, Kind.SPOT, 1, n, 1, 1, 1), n, Box(0, 0, 1, 1), picture=numpy.zeros((9, 9), "u1")))
    if n == 20:
        print(flush=True)
    time.sleep(0.0005)
"""


def test_kill_9_at_any_moment_leaves_the_log_whole(tmp_path):
    for seed in range(5):
        with subprocess.Popen([sys.executable, "-c", WRITER, tmp_path / "l"], stdout=subprocess.PIPE) as writer:
            writer.stdout.readline()
            time.sleep(random.Random(seed).uniform(0, 0.2))
            writer.kill()
        with RollReader(tmp_path / "l") as reader:
            numbers = [[defect.finding.number for defect in reader.defects(roll)] for roll in reader.rolls()]
            assert all(each == list(range(1, len(each) + 1)) for each in numbers)
            assert sum(entry.defect is not None for entry in reader.journal(limit=10**6)) == sum(map(len, numbers))
    assert sqlite3.connect(tmp_path / "l").execute("PRAGMA integrity_check").fetchone() == ("ok",)
    assert any(numbers)


def test_other_files_are_refused_and_left_alone(tmp_path):
    logged(tmp_path / "newer", ROLL).close()
    for name, statement in ("newer", "PRAGMA user_version = 99"), ("foreign", "CREATE TABLE t (x)"):
        (database := sqlite3.connect(tmp_path / name)).execute(statement)
        database.close()
    (tmp_path / "text").write_text("no database" * 99)
    for name, message in ("newer", "Upgrade"), ("foreign", "no roll log"), ("text", "not a database"):
        before = (tmp_path / name).read_bytes()
        with pytest.raises(InspectError, match=message):
            Log(LogFile(tmp_path / name), Notices())
        assert (tmp_path / name).read_bytes() == before


def test_four_point_grading():
    usual = Grading()
    assert [points(finding(length=mm), usual) for mm in (75, 76, 150, 151, 230, 231)] == [1, 2, 2, 3, 3, 4]
    assert [points(finding(length=mm, score=9000), usual) for mm in (25, 26)] == [2, 4]
    assert points(finding(score=9000), Grading(holes="always 4")) == 4
    assert total_points([finding(along=100 * i) for i in range(1, 7)], 0, usual) == 4
    assert total_points([finding(along=2000, length=2400, running=True), finding(graded=False)], 0, usual) == 16
    assert per_100_square_units(22, 120 * 914.4, 45 * 25.4, usual) == pytest.approx(14.67, abs=0.005)


@pytest.mark.parametrize(
    ("events", "verdict"),
    [
        ([ROLL, alarm(1)], "pass"),
        ([ROLL, *map(alarm, range(1, 60))], "fail"),
        ([ROLL, Gap(0, 6000, "dark")], "incomplete"),
        ([ROLL, Gap(50, 50, "off", length_known=False)], "incomplete"),
        ([replace(ROLL, estimated_mm=9000)], "incomplete"),
        ([replace(ROLL, mm_per_px=None)], None),
        ([ROLL, Gap(0, 100_000, "dark")], None),
    ],
)
def test_only_a_roll_that_was_seen_passes(tmp_path, events, verdict):
    reader = logged(tmp_path / "l", *events)
    grade = summarise(reader, reader.find(), Grading()).grade
    assert (grade and grade.verdict) == verdict


def test_a_rolls_name_stays_text_in_every_report(tmp_path):
    name = '=1+1,"<script>é</script>'
    logged(tmp_path / "l", replace(ROLL, name=name), alarm(1), Gap(5, 50, "<b>")).close()
    for form in "html", "csv", "json":
        assert command("report", tmp_path / "l", "-o", tmp_path / f"r.{form}").returncode == 0
    page = (tmp_path / "r.html").read_text()
    assert ("<script>" in page, "&lt;script&gt;é" in page, page.count('src="data:image/jpeg')) == (False, True, 1)
    rows = list(csv.DictReader(io.StringIO((tmp_path / "r.csv").read_text("utf-8-sig"))))
    assert [(row["roll"], row["record"]) for row in rows] == [(f"'{name}", kind) for kind in ("roll", "defect", "gap")]
    assert (rows[1]["along_mm"], json.loads((tmp_path / "r.json").read_text())["name"]) == ("1000.0", name)
    assert command("report", tmp_path / "l", "--roll", "other").returncode == 2


@pytest.mark.parametrize("options", ["--csv --json", "--list --json", "--list --roll 1", "--csv -o r.html"])
def test_a_report_passes_over_no_option(tmp_path, monkeypatch, options):
    monkeypatch.chdir(tmp_path)
    logged(tmp_path / "l", ROLL).close()
    assert command("report", "l", *options.split()).returncode == 2


def test_the_list_counts_marks_that_were_not_graded(tmp_path):
    assert "no such file" in command("report", tmp_path / "l", "--list").stderr
    logged(tmp_path / "l", ROLL, alarm(1), alarm(2), Revision(finding(2, graded=False))).close()
    assert "1 defect and 1 not graded" in command("report", tmp_path / "l", "--list").stdout
