"""deploy/'s files, read and never run: they change the system."""

import configparser
import os
import re
import shutil
import subprocess
import tomllib

import pytest
from support import ROOT

from edge_inspect.cli.service import NO_CAMERA
from edge_inspect.settings import load_settings

DEPLOY = ROOT / "deploy"


def checked_by(program, *arguments):
    if not shutil.which(program):
        (pytest.fail if os.environ.get("CI") else pytest.skip)(f"needs {program}: see .ci/packages/deploy.txt")
    done = subprocess.run([program, *arguments], capture_output=True, text=True, cwd=ROOT)
    return done.returncode, done.stdout + done.stderr


def test_the_scripts_pass_shellcheck():
    scripts = [DEPLOY / name for name in ("install", "uninstall", "edge-inspect", "common.sh")]
    assert checked_by("shellcheck", "--external-sources", *scripts) == (0, "")


def test_the_unit_is_hardened():
    unit = DEPLOY / "edge-inspect.service"
    status, told = checked_by("systemd-analyze", "security", "--offline=true", "--threshold=25", unit)
    assert (status, "ignoring" in told.lower()) == (0, False), told


def test_the_first_settings_are_valid_and_match_the_wiring_page():
    pins = load_settings(DEPLOY / "station.toml").gpio.pins
    rows = re.findall(r"^\| `(\w+)` \| (\d+) \|", (ROOT / "docs/hardware.md").read_text(), re.M)
    assert {role: int(pin) for role, pin in rows} == pins
    for example in ROOT.glob("examples/*.toml"):
        gpio = load_settings(example).gpio
        for role, pin in gpio.pins.items() if gpio else ():
            assert pin == pins[role] if role in pins else pin not in pins.values(), example
    assert NO_CAMERA in (DEPLOY / "station.toml").read_text()


def test_the_watchdog_is_one_that_a_pi_can_count():
    settings = configparser.ConfigParser()
    settings.read(DEPLOY / "60-edge-inspect.conf")
    assert 0 < int(settings["Manager"]["RuntimeWatchdogSec"]) <= 15


def test_the_installers_extras_exist():
    extras = re.search(r"^extras=(.*)", (DEPLOY / "install").read_text(), re.M)[1].split(",")
    assert (
        set(extras) <= tomllib.loads((ROOT / "pyproject.toml").read_text())["project"]["optional-dependencies"].keys()
    )


@pytest.mark.parametrize(
    ("line", "named"),
    [
        ('source = "aravis:192.168.10.2" # no camera was found', True),
        ("  camera.source='aravis:Maker-0815'\r", True),
        ('# source = "aravis:192.168.10.2"', False),
        ('source = 0 # or source = "aravis:192.168.10.2"', False),
    ],
)
def test_the_installer_sees_an_industrial_camera_in_the_settings(tmp_path, line, named):
    (config := tmp_path / "station.toml").write_text(f"{line}\n")
    function = re.search(r"^has_industrial_camera\(\) \{.*?^}", (DEPLOY / "install").read_text(), re.M | re.S)[0]
    status, _ = checked_by("bash", "-c", f"{function}\nconfig=$1 has_industrial_camera", "bash", config)
    assert status == (not named)
