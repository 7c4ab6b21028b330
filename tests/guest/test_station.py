"""The installer's service under real systemd. The tests share one station, and run in order."""

import contextlib
import itertools
import json
import os
import pwd
import re
import shutil
import subprocess
import time
import tomllib
from pathlib import Path
from types import SimpleNamespace

import pytest
from guest.devices import GpioChip, Loopback, shell, wait_until
from running import Cable
from support import camera, good_frames, json_lines

from edge_inspect.outputs.control import ask
from edge_inspect.roll.reader import RollReader
from edge_inspect.simulation.cloth import Flaw

PROGRAM, DATA, CACHE = Path("/opt/edge-inspect"), Path("/var/lib/edge-inspect"), Path("/var/cache/edge-inspect")
CONFIG, PASSWORD = Path("/etc/edge-inspect/station.toml"), Path("/etc/edge-inspect/password")
LAUNCHER, DROP_IN = "/usr/local/bin/edge-inspect", Path("/run/systemd/system/edge-inspect.service.d/test.conf")
WARN, STOP, FAULT, RESET, HEARTBEAT = 17, 22, 23, 24, 27
ADDRESS, PATIENCE_S = "192.0.2.10", 300


def attempt(*command, **options):
    return subprocess.run(list(map(str, command)), capture_output=True, text=True, **options)


def install(checkout="/checkout", wheels="/wheels", **options):
    return attempt(Path(checkout, "deploy/install"), "--wheels", wheels, **options)


def unit(name):
    return shell("systemctl", "show", "edge-inspect", "--value", "-p", name)


def watchdog():
    return shell("systemctl", "show", "--value", "-p", "RuntimeWatchdogUSec")


def journal():
    return shell("journalctl", "-u", "edge-inspect", "-o", "cat", "--no-pager")


def until(**wanted):
    def holds():
        time.sleep(0.3)
        with contextlib.suppress(Exception):
            status = ask(DATA / "control.sock", None, 30).status
            return all(status[key] == value for key, value in wanted.items())

    wait_until(holds, PATIENCE_S)


def inspects_and_lets_the_machine_run(chip):
    until(state="inspecting", fabric="denim")
    for level in 0, 1:
        chip.drive(RESET, level)
        time.sleep(0.5)
    for beat in 0, 1, 0:
        wait_until(lambda: (chip.level(STOP), chip.level(FAULT), chip.level(HEARTBEAT)) == (1, 0, beat))  # noqa: B023


def standing():
    """Each with its own noise, or it would be a frozen picture."""
    return list(map(camera().picture, [0] * 5))


@contextlib.contextmanager
def unit_with(line):
    DROP_IN.parent.mkdir(exist_ok=True)
    DROP_IN.write_text(f"[Service]\n{line}\n")
    shell("systemctl", "daemon-reload")
    try:
        yield
    finally:
        DROP_IN.unlink()
        shell("systemctl", "daemon-reload")


@pytest.fixture(scope="module")
def station(copy_kernels):
    attempt("rmmod", "vivid")
    shell("date", "--set", "-2 days")  # as after a weekend with no power and no clock battery
    shell("ip", "link", "add", "mill", "type", "dummy")
    shell("ip", "address", "add", f"{ADDRESS}/24", "dev", "mill")
    shell("ip", "link", "set", "mill", "up")
    for release in "ab":  # compiling under emulation takes very long
        copy_kernels(PROGRAM / release / "lib/python3.11/site-packages/edge_inspect", PROGRAM / "kernels")
    station = SimpleNamespace(chip=GpioChip(), webcam=Loopback(), cable=Cable())
    station.webcam.play(standing(), rate=4)
    station.installed = install(umask=0o077)
    assert station.installed.returncode == 0, station.installed.stderr
    yield station
    print(journal())
    attempt("/checkout/deploy/uninstall", "--purge")
    station.webcam.remove()
    station.chip.remove()
    shell("date", "--set", "+2 days")


def test_a_32_bit_system_is_refused_before_anything_changes(tmp_path):
    (tmp_path / "getconf").write_text("#!/bin/sh\necho 32\n")
    (tmp_path / "getconf").chmod(0o755)
    done = install(env=os.environ | {"PATH": f"{tmp_path}:{os.environ['PATH']}"})
    assert (done.returncode, "32-bit" in done.stderr, PROGRAM.exists(), CONFIG.exists()) == (2, True, False, False)


def test_the_new_station_waits_to_be_calibrated_and_says_so(station):
    assert (unit("ActiveState"), unit("UnitFileState")) == ("active", "enabled")
    assert watchdog() == "15s"
    assert Path("/proc", unit("MainPID")).stat().st_uid == pwd.getpwnam("edge-inspect").pw_uid != 0
    assert tomllib.loads(CONFIG.read_text())["camera"] == {"source": station.webcam.path, "size": [320, 240]}
    # The guest is slow.
    slow = CONFIG.read_text().replace("[camera]", "[camera]\ntimeout_s = 5")
    CONFIG.write_text(f'{slow}[serial]\nport = "{station.cable.name}"\n[modbus]\nhost = "127.0.0.1"\n')
    shutil.chown(station.cable.name, group="dialout")
    Path(station.cable.name).chmod(0o660)
    shell("systemctl", "restart", "edge-inspect")
    until(state="uncalibrated", notices={})
    assert [station.chip.level(pin) for pin in (WARN, STOP, FAULT, HEARTBEAT)] == [0, 0, 1, 0]


def test_the_printed_address_and_password_open_the_page(station):
    password, page = re.search(r"Password: (\S+)", station.installed.stdout)[1], f"http://{ADDRESS}:8080/"
    assert page in station.installed.stdout
    curl = "curl", "-so", "/dev/null", "-w", "%{http_code}", page
    assert (shell(*curl), shell(*curl, "-u", f":{password}")) == ("401", "200")
    assert not PASSWORD.stat().st_mode & 0o007


def test_the_command_line_calibrates_while_the_service_holds_the_camera(station):
    advice = attempt(LAUNCHER, "calibrate", 20, "-o", "denim.model").stderr
    station.webcam.play(good_frames(24))
    done = attempt(LAUNCHER, *advice.partition("sudo edge-inspect")[2].split())
    assert "The fabric is now denim." in done.stdout, advice + done.stderr
    station.webcam.play(standing())
    inspects_and_lets_the_machine_run(station.chip)
    assert attempt("diff", "-r", PROGRAM / "kernels", CACHE).returncode == 0, "the service had to compile"


def test_a_hole_stops_the_machine_and_is_logged_with_a_doubtful_time(station):
    view = camera(Flaw.at("hole", 100, 400))
    station.webcam.play([view.picture(min(30 * i, 660)) for i in range(600)])
    until(stop="strong")
    assert not station.chip.level(STOP)
    with RollReader(DATA / "rolls.db") as reader:
        assert "clock not set" in str(wait_until(lambda: reader.defects(reader.find()))[0].found)
    station.webcam.play(standing())
    inspects_and_lets_the_machine_run(station.chip)


def test_after_a_kill_the_outputs_are_safe_even_if_the_settings_were_spoilt(station):
    settings = re.sub(r"(?m)^\[serial]\n.*\n", "", CONFIG.read_text())  # no later test reads the cable
    wait_until(lambda: station.cable.lines() and "serial" not in ask(DATA / "control.sock", None).status["notices"])
    with unit_with("Restart=no"):
        CONFIG.write_text("half an edit")
        os.kill(int(unit("MainPID")), 9)
        wait_until(lambda: station.cable.lines() and unit("ActiveState") == "failed")
        CONFIG.write_text(settings)
    assert [station.chip.level(pin) for pin in (WARN, STOP, FAULT, HEARTBEAT)] == [0, 0, 1, 0]
    assert "state=ended run=0" in station.cable.lines()[-1]
    shell("systemctl", "start", "edge-inspect")
    inspects_and_lets_the_machine_run(station.chip)


@pytest.mark.parametrize(("signal", "told"), [("KILL", "status=9/KILL"), ("STOP", "Watchdog timeout")])
def test_it_recovers_from_a_kill_and_from_a_hang(station, signal, told):
    process, before = unit("MainPID"), journal().count(told)
    shell("kill", f"-{signal}", process)
    wait_until(lambda: not station.chip.level(STOP))
    wait_until(lambda: unit("MainPID") not in ("0", process))
    inspects_and_lets_the_machine_run(station.chip)
    assert journal().count(told) == before + 1


def test_it_recovers_from_an_unplugged_camera_without_a_restart(station):
    process = unit("MainPID")
    station.webcam.remove()
    assert not Path(station.webcam.path).exists()
    until(state="fault", stop="blind")
    assert (station.chip.level(STOP), station.chip.level(FAULT)) == (0, 1)
    station.webcam = Loopback()
    station.webcam.play(standing(), rate=4)
    inspects_and_lets_the_machine_run(station.chip)
    assert unit("MainPID") == process


def test_doctor_examines_the_running_station(station):
    Path(station.chip.path).chmod(0o600)
    done = attempt(LAUNCHER, "doctor", "--json", "--mm-per-px", 0.5)
    Path(station.chip.path).chmod(0o660)
    checks = {check["topic"]: check for check in json_lines(done.stdout)}
    assert [topic for topic, check in checks.items() if check["level"] == "problem"] == ["permissions"], done.stdout
    assert checks["permissions"]["found"] == f"edge-inspect may not use {station.chip.path}."
    assert "GREY: 320x240" in checks["camera"]["found"]
    assert "the Pi's header" in checks["gpio"]["found"]
    assert "m/min without blur" in checks["speed"]["found"]


def test_doctor_pulses_each_pin_in_turn(station):
    shell("systemctl", "stop", "edge-inspect")
    seen = []
    with subprocess.Popen([LAUNCHER, "doctor", "--pulse", "--yes"]) as doctor:
        while doctor.poll() is None:
            seen += [pin for pin in (WARN, HEARTBEAT, STOP) if station.chip.level(pin)]
            time.sleep(0.02)
    assert [pin for pin, _ in itertools.groupby(seen)] == [WARN, HEARTBEAT, STOP]
    assert [station.chip.level(pin) for pin in (WARN, STOP, FAULT, HEARTBEAT)] == [0, 0, 1, 0]
    shell("systemctl", "start", "edge-inspect")


def test_an_upgrade_that_does_not_start_is_taken_back(station, tmp_path):
    # From here on the dependencies count as the system's own, as numpy does on a Pi. That is also much quicker.
    Path("/usr/lib/python3/dist-packages/tests.pth").write_text("/opt/tests/lib/python3.11/site-packages\n")
    broken = shutil.copytree("/checkout", tmp_path / "checkout")
    (broken / "edge_inspect/outputs/systemd.py").write_text("raise SystemExit('a bad release')")
    done = install(broken)
    assert (done.returncode, "a bad release" in done.stderr) == (2, True), done.stderr
    inspects_and_lets_the_machine_run(station.chip)


def test_an_upgrade_keeps_the_settings_the_fabric_the_log_and_the_systems_numpy(station):
    def kept():
        with RollReader(DATA / "rolls.db") as reader:
            first = reader.defects(reader.find())[0]
        return CONFIG.read_text(), PASSWORD.read_text(), (DATA / "fabrics/denim.model").read_bytes(), first

    before = kept()
    done = install()
    assert done.returncode == 0, done.stderr
    inspects_and_lets_the_machine_run(station.chip)
    assert kept() == before
    assert sorted(path.name for path in PROGRAM.iterdir()) == ["b", "current", "kernels"]
    assert (PROGRAM / "b/constraints.txt").read_text().startswith("numpy==")
    assert not list(PROGRAM.glob("b/lib/*/site-packages/numpy"))
    assert json.loads(shell(LAUNCHER, "control", "fabric", "denim", "--json"))["fabrics"] == ["denim"]


def test_uninstalling_keeps_the_data_until_it_is_purged(station):
    shell(PROGRAM / "current/uninstall")
    assert watchdog() == "0"
    assert (unit("LoadState"), station.chip.level(STOP)) == ("not-found", 0)
    assert [os.path.lexists(path) for path in (PROGRAM, LAUNCHER, CACHE)] == [False] * 3
    assert CONFIG.exists() and (DATA / "fabrics/denim.model").exists()
    shell("/checkout/deploy/uninstall", "--purge")
    assert not (CONFIG.parent.exists() or DATA.exists() or attempt("getent", "passwd", "edge-inspect").stdout)
    Path("/usr/lib/python3/dist-packages/tests.pth").unlink()
