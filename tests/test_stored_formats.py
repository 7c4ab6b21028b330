"""What users stored with a release opens whole in every later one. Never write the files in data/ again."""

import json
import os
import shutil

import pytest
from support import ROOT, command, json_lines

DATA = ROOT / "tests/data"


@pytest.mark.parametrize("name", ["plain-1", "checks-colour-selvedge-1"])
def test_a_model_judges_as_it_did(name):
    (now,) = json_lines(command("inspect", DATA / f"{name}.model", DATA / f"{name}.png", "--json").stdout)
    then = json.loads((DATA / f"{name}.json").read_text())
    assert {key: now[key] for key in then} == then


def test_a_texture_model_classifies_as_it_did():
    (line,) = json_lines(
        command("texture", "classify", DATA / "texture-1.model", DATA / "plain-1.png", "--json").stdout
    )
    assert line["label"] == "woven"


def test_a_roll_log_reports_as_it_did(tmp_path):
    log = shutil.copy(DATA / "rolls-1.db", tmp_path)
    assert command("report", log, "-o", tmp_path / "roll.csv", env=os.environ | {"TZ": "UTC"}).returncode == 0
    assert (tmp_path / "roll.csv").read_text() == (DATA / "rolls-1.csv").read_text()
