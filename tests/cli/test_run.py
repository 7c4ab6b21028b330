import os
import re
import signal
import subprocess

import pytest
from machines import drive
from running import Cable, checked_body, running, until
from support import COMMAND, ROOT, camera, command, good_frames, json_lines, write_images, write_video

from edge_inspect.core.commands import Commands
from edge_inspect.core.status import State, Status
from edge_inspect.outputs.control import Control
from edge_inspect.roll.reader import RollReader
from edge_inspect.simulation.cloth import Flaw


def test_a_defect_goes_from_a_video_to_a_pty(model_path, tmp_path):
    positions = drive((40, 30), (-40, 15), (40, 20))
    video = write_video(tmp_path / "roll.avi", list(map(camera(Flaw.at("hole", 100, 1000)).picture, positions)))
    cable = Cable()
    done = command("run", model_path, video, "--serial", cable.name, "--json", cwd=tmp_path)
    lines = cable.lines()
    assert done.returncode == 0
    assert [int(line.split()[0]) for line in lines] == list(range(len(lines)))
    (alarm,) = (line for line in lines if "DEFECT" in line)
    assert "kind=spot" in alarm
    assert "state=ended run=0 stop=1" in lines[-1]
    assert json_lines(done.stdout)[-1]["frames"] == len(positions)
    assert list(tmp_path.iterdir()) == [video]


def test_a_bad_file_is_a_gap_and_the_others_are_inspected(model_path, good_folder, tmp_path):
    (good_folder / "frame4.png").write_bytes(b"cut")
    done = command("run", model_path, good_folder, "--log", tmp_path / "rolls.db")
    assert (done.returncode, "frame4.png" in done.stderr) == (2, True)
    assert "90.0% inspected" in command("report", tmp_path / "rolls.db", "--list").stdout


def test_frames_of_another_size_are_an_error(model_path, tmp_path):
    frames = good_frames(3, width=256)
    for source in write_video(tmp_path / "roll.avi", frames), write_images(tmp_path / "stills", frames):
        done = command("run", model_path, source)
        assert (done.returncode, "256x240" in done.stderr) == (2, True)


def test_a_stop_and_the_roll_survive_kill_9(model_path, tmp_path):
    log, cable = tmp_path / "rolls.db", Cable()
    with running(model_path, "simulated:woven?defects=1", "--log", log) as run:
        roll = run.expect(event="roll")["id"]
        run.expect(stop="strong")
        assert "another" in command("run", model_path, "simulated:woven", "--log", log).stderr
        with RollReader(log) as reader:
            until(lambda: reader.journal() and (tmp_path / "rolls.db.stop").exists())
    with running(model_path, "simulated:woven", "--log", log, "--serial", cable.name) as run:
        assert run.expect(event="roll", defects=lambda count: count > 0)["id"] == roll
        run.expect(state="inspecting", stop=bool, may_run=False)
        os.write(cable.end, b"noise\r\nRESET\r\n")
        run.expect(stop=None, may_run=True)
        until(lambda: not (tmp_path / "rolls.db.stop").exists())


def test_a_station_is_calibrated_and_remembers_what_was_chosen(tmp_path):
    config = tmp_path / "s.toml"
    config.write_text('[camera]\nsource = "simulated:woven?speed=100"\nsize = [320, 240]\n')

    def control(*arguments):
        return command("control", "--config", config, *arguments)

    with running("--config", config) as run:
        run.expect(state="uncalibrated", may_run=False)
        assert "Learnt plain cloth" in control("calibrate", "blue denim").stdout
        run.expect(state="inspecting", may_run=True)
        assert control("sensitivity", "0.5").returncode == control("new-roll", "A 7").returncode == 0
        for refused in ("fabric", "../x"), ("sensitivity", "9"), ("good", "99"), ("scale", "nan"), ("cancel",):
            assert control(*refused).returncode == 2
        run.terminate()
        assert run.wait() == 0
    with running("--config", config) as run:
        run.expect(state="inspecting", fabric="blue denim", sensitivity=0.5, roll="A 7")
        assert "Saved fabrics: blue denim" in control("status").stdout
    assert control("reset").returncode == 2


def test_control_finds_a_plain_run(model_path, tmp_path):
    environment = os.environ | {"XDG_RUNTIME_DIR": str(tmp_path)}
    with running(model_path, "simulated:woven", env=environment) as run:
        run.expect(state="inspecting")
        assert command("control", "reset", env=environment).stdout == "There was no stop.\n"


def test_a_station_waits_for_its_model_port_and_camera(model_path, tmp_path):
    config, cable = tmp_path / "s.toml", Cable()
    config.write_text(f'serial.port = "{tmp_path}/port"')
    (tmp_path / "m.model").write_bytes(model_path.read_bytes()[:99])
    with running("--config", config, tmp_path / "m.model", "simulated:woven") as run:
        run.expect(state="fault", reason=lambda text: "damaged" in text, notices=lambda topics: "serial" in topics)
        (tmp_path / "m.model").write_bytes(model_path.read_bytes())
        (tmp_path / "port").symlink_to(cable.name)
        until(lambda: any("state=inspecting run=1" in line for line in cable.lines()))
    with running("--config", config, model_path, tmp_path / "no camera") as run:
        run.expect(state="fault", reason=lambda text: "no camera" in text, may_run=False)
        run.terminate()
        assert run.wait() == 0


def test_the_documented_lines_are_valid():
    examples = re.findall(r"^\$\d.*", (ROOT / "docs/serial.md").read_text(), re.M)
    assert len([checked_body(line.encode()) for line in examples]) >= 2


@pytest.mark.parametrize("number", [signal.SIGINT, signal.SIGTERM])
def test_a_signal_stops_a_live_run_cleanly(model_path, number):
    with subprocess.Popen([COMMAND, "run", model_path, "simulated:woven"], stdout=subprocess.PIPE, text=True) as run:
        while "inspecting" not in run.stdout.readline():
            assert run.poll() is None
        run.send_signal(number)
        assert "ended" in run.communicate(timeout=30)[0]
    assert run.returncode == 0


@pytest.mark.parametrize(
    "arguments",
    [
        ["/dev/video-none"],
        ["simulated:woven", "--serial", "/dev/tty-none"],
        ["simulated:woven", "--gpio", "warn=17", "--gpio-chip", "/dev/gpiochip-none"],
    ],
)
def test_a_missing_device_is_named(model_path, arguments):
    done = command("run", model_path, *arguments)
    assert done.returncode == 2
    assert arguments[-1] in done.stderr


def test_the_demo_alarms_once_for_each_defect(tmp_path):
    done = command("demo", cwd=tmp_path)
    assert (done.returncode, done.stdout.count("DEFECT"), (tmp_path / "demo.png").exists()) == (0, 15, True)


def test_help_loads_nothing_heavy():
    done = command("run", "--help", env=os.environ | {"PYTHONPROFILEIMPORTTIME": "1"})
    assert "click" in done.stderr
    assert not re.search(r"\b(numpy|cv2|numba)\b", done.stderr)


def test_control_does_not_call_a_hung_loop_healthy(tmp_path, monkeypatch):
    control = Control(tmp_path / "socket", Commands(), list, dict)
    control.send(Status(State.INSPECTING, may_run=True))
    monkeypatch.setattr("edge_inspect.core.status.EXPIRY_S", 0)
    shown, reset = (command("control", action, "--socket", tmp_path / "socket") for action in ("status", "reset"))
    control.close(0)
    assert "State: fault the inspector does not answer.\nMachine: stopped" in shown.stdout
    assert (reset.returncode, "does not answer" in reset.stderr) == (2, True)
