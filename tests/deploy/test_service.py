"""What the unit and the installer ask of the program. tests/guest/test_station.py runs them whole."""

import os
import socket
import time
import tomllib
import uuid

import pytest
from running import PATIENCE_S, Cable, running
from support import command

from edge_inspect.cli.service import camera_lines
from edge_inspect.core import clock
from edge_inspect.roll.reader import RollReader
from edge_inspect.sources.controls import AttachedCamera, Mode
from edge_inspect.sources.opening import same_camera


@pytest.mark.parametrize("abstract", [False, True])
def test_systemd_hears_ready_then_the_watchdog_even_with_no_camera(tmp_path, abstract):
    address, config = f"@{uuid.uuid4()}" if abstract else str(tmp_path / "notify"), tmp_path / "s.toml"
    config.write_text('camera.source = "/dev/video-none\\nMAINPID=1"')
    with socket.socket(socket.AF_UNIX, socket.SOCK_DGRAM) as systemd:
        systemd.bind(address.replace("@", "\0"))
        systemd.settimeout(PATIENCE_S)
        with running("--config", config, env=os.environ | {"NOTIFY_SOCKET": address}) as run:
            assert systemd.recv(4096).startswith(b"READY=1\n")
            fed, status = systemd.recv(4096).decode().splitlines()
            assert (fed, status.startswith("STATUS=fault: camera /dev/video-none")) == ("WATCHDOG=1", True)
            run.terminate()
            while b"STOPPING=1" not in systemd.recv(4096):
                pass


def test_after_a_kill_the_receiver_is_told_and_a_stop_still_shows(tmp_path):
    config, cable = tmp_path / "s.toml", Cable()
    config.write_text(f'station.folder = "."\nserial.port = "{cable.name}"\ngpio = {{chip = "/none", stop = 1}}')
    (tmp_path / "rolls.db.stop").write_text("strong")
    assert "/none" in command("service", "make-safe", config).stderr
    assert "STATE state=ended run=0 stop=1 warn=0 fault=1 cause=strong" in cable.lines()[-1]


def test_the_camera_is_picked_at_its_largest_size_with_a_full_rate():
    modes = [(3840, 2160, "MJPG", 30), (1920, 1080, "YUYV", 5), (1920, 1080, "H264", 30), (1280, 720, "MJPG", 30)]
    webcam = AttachedCamera('/dev/v4l/by-id/a "b"', "", tuple(Mode(*m) for m in [*modes, (640, 480, "MJPG", 90)]))
    busy, pi = AttachedCamera("0", "", (), "busy"), AttachedCamera("picamera:0", "", (Mode(640, 480, "SRGGB10", 99),))
    assert tomllib.loads(camera_lines([busy, webcam])) == {"source": webcam.address, "size": [1280, 720]}
    assert tomllib.loads(camera_lines([pi, webcam])) == {"source": "picamera:0"}
    assert not camera_lines([busy])


def test_one_camera_has_many_names():
    assert all(same_camera(*names) for names in [("0", "/dev/video0"), ("picamera", "picamera:0")])
    assert not any(same_camera(*names) for names in [("0", "1"), ("0", "picamera:0"), ("a.avi", "b.avi")])


def test_calibrate_leaves_a_stations_camera_alone_and_names_the_command(tmp_path, good_folder):
    config = tmp_path / "s.toml"
    config.write_text("camera.source = 987")
    on_station = {"env": os.environ | {"EDGE_INSPECT_CONFIG": str(config)}, "cwd": tmp_path}
    with running("--config", config) as run:
        run.expect(state="fault")
        held = command("calibrate", "/dev/video987", "-o", "blue denim.model", **on_station).stderr
        assert "holds this camera" in held
        assert "control calibrate 'blue denim'" in held
        assert "control calibrate NAME" in command("calibrate", "denim", **on_station).stderr
        command("calibrate", good_folder, "-o", "s-data/fabrics/denim.model", **on_station)
        assert command("control", "fabric", "denim", **on_station).stdout == "The fabric is now denim.\n"


def test_a_clock_is_set_by_a_time_server_or_a_battery_and_stays_so(tmp_path, monkeypatch):
    monkeypatch.setattr(clock, "RTC", tmp_path / "rtc")
    monkeypatch.setattr(clock, "_synchronised", lambda: False)
    first = clock.Clock()
    assert not first.is_set()
    clock.RTC.write_text("25\n")
    assert not first.is_set()
    clock.RTC.write_text(f"{time.time():.0f}\n")
    assert first.is_set()
    clock.RTC.unlink()
    monkeypatch.setattr(clock, "_synchronised", lambda: True)
    second = clock.Clock()
    assert second.is_set()
    monkeypatch.setattr(clock, "_synchronised", lambda: False)
    assert first.is_set() and second.is_set()


def test_the_log_asks_this_machines_clock(tmp_path, model_path):
    command("run", model_path, "simulated:woven?frames=3", "--log", tmp_path / "rolls.db")
    with RollReader(tmp_path / "rolls.db") as reader:
        assert reader.find().began.clock_set == clock.Clock().is_set()
