import itertools
import signal
import subprocess
import time

import cv2
import numpy as np
import pytest
from running import Cable, running, until
from support import COMMAND, camera, command, good_frames, json_lines, noisy, write_images, write_video

from edge_inspect.core.direction import Direction
from edge_inspect.doctor.diagnostics import check_diagnostics, diagnose
from edge_inspect.doctor.speed import Line, check_speed
from edge_inspect.motion.settings import TravelSettings
from edge_inspect.sources.source import Frame


def filmed(step_px=0, depth=0.0, lamp_hz=100, readout_s=0.03, **fabric):
    """At 30 frames a second, through a rolling shutter."""
    view = camera(**fabric)
    for index in itertools.count():
        pixels = view.picture(step_px * index)
        times_s = index / 30 + np.linspace(0, readout_s, len(pixels))
        light = 1 + depth * np.sin(2 * np.pi * lamp_hz * times_s)
        yield Frame(np.clip((pixels.T * light).T, 0, 255).astype(np.uint8), "film", index, index / 30)


def by_topic(done):
    return {check["topic"]: check for check in json_lines(done.stdout)}


@pytest.mark.parametrize(
    ("film", "level"),
    [
        ({}, "ok"),
        ({"step_px": 13, "weave": "knitted", "colour": True}, "ok"),
        ({"depth": 0.04}, "problem"),
        ({"depth": 0.3, "weave": "twill"}, "problem"),
        ({"depth": 0.04, "readout_s": 0}, "problem"),
        ({"depth": 0.05, "lamp_hz": 120}, "note"),
        ({"depth": 0.1, "step_px": 13}, "note"),
        ({"step_px": 13, "pattern": "checks"}, "note"),
    ],
)
def test_flicker_is_found_and_a_pattern_is_not_blamed_on_the_lamp(film, level):
    checks = {check.topic: check for check in check_diagnostics(diagnose(filmed(**film), {}, live=False))}
    assert (checks["flicker"].level, bool(checks["flicker"].remedy)) == (level, level != "ok")


def test_the_swing_is_measured():
    assert diagnose(filmed(depth=0.1), {}, live=False).flicker == pytest.approx(0.1, rel=0.1)


@pytest.mark.parametrize(
    ("exposure", "inspected_rate", "travel", "fastest", "remedy"),
    [
        (20, 100, {}, "15.0 m/min", "shorten the exposure"),  # 1 px in 2 ms
        (1, 100, {}, "108.0 m/min", "faster camera"),  # 120 px, 30 times a second
        (1, 10, {}, "36.0 m/min", "threads"),
        (1, 100, {"direction": Direction.LEFT}, "144.0 m/min", "faster camera"),
        (1, 100, {"by": "encoder", "mm_per_pulse": 1}, "194.4 m/min", "faster camera"),
    ],
)
def test_the_fastest_cloth(exposure, inspected_rate, travel, fastest, remedy):
    diagnostics = diagnose(filmed(), {"exposure": exposure}, live=False)
    check = check_speed(diagnostics, inspected_rate, Line(TravelSettings(**travel), 0.5, 20))
    assert f"up to {fastest}" in check.found
    assert remedy in check.remedy
    assert check.level == ("problem" if exposure == 20 else "ok")


@pytest.mark.parametrize(
    ("spoil", "topic", "remedy"),
    [
        (lambda frame: frame // 16, "exposure", "Add light"),
        (lambda frame: cv2.multiply(frame, 2), "exposure", "Change the exposure"),
        (lambda frame: cv2.GaussianBlur(frame, (0, 0), 3), "focus", "ocus until"),
        (lambda frame: noisy(cv2.GaussianBlur(frame / 6, (0, 0), 6), 1.5), "exposure", "lower the gain"),
    ],
)
def test_a_spoilt_picture_gets_its_remedy(tmp_path, spoil, topic, remedy):
    done = command("doctor", write_images(tmp_path, map(spoil, good_frames(2))), "--json")
    checks = by_topic(done)
    assert (done.returncode, checks[topic]["level"]) == (1, "problem")
    assert remedy in checks[topic]["remedy"]
    assert [checks[unknown]["level"] for unknown in ("flicker", "speed")] == ["note", "note"]


def test_a_video_with_no_known_exposure_promises_nothing_about_blur(tmp_path):
    video = write_video(tmp_path / "a.avi", [frame.pixels for frame in itertools.islice(filmed(), 10)])
    checks = by_topic(command("doctor", video, "--mm-per-px", 0.5, "--json"))
    assert [checks[topic]["level"] for topic in ("exposure", "focus", "flicker", "speed")] == ["ok"] * 3 + ["note"]
    assert "does not tell its exposure" in checks["speed"]["remedy"]


def test_what_the_settings_name_and_is_not_there(tmp_path):
    config = tmp_path / "s.toml"
    config.write_text('camera.source = "/dev/video-none"\nserial.port = "/dev/none"\ngpio = {chip = "/none", warn = 1}')
    done = command("doctor", "--config", config, "--json")
    problems = {check["topic"] for check in json_lines(done.stdout) if check["level"] == "problem"}
    assert (done.returncode, problems >= {"serial", "gpio", "picture"}) == (1, True)
    assert list(tmp_path.iterdir()) == [config]


def test_a_running_station_lends_its_camera_and_keeps_its_outputs(tmp_path, model_path):
    config, cable = tmp_path / "s.toml", Cable()
    config.write_text(
        f'camera = {{source = "simulated:woven?speed=0", timeout_s = 60}}\ndetector.model = "{model_path}"\n'
        f'serial.port = "{cable.name}"\n'
    )
    with running("--config", config) as run:
        run.expect(state="inspecting")
        command("control", "scale", 0.5, "--config", config)
        until((tmp_path / "s-data/rolls.db.choices").exists)
        checks = by_topic(command("doctor", "--config", config, "--json"))
        assert "systemctl stop" in command("doctor", "--config", config, "--pulse", "--yes").stderr
    assert (checks["station"]["found"], checks["focus"]["level"]) == ("inspecting woven.", "ok")
    assert "m/min without gaps" in checks["speed"]["found"]


def levels(cable):
    fields = [dict(word.split("=") for word in line.split()[2:]) for line in cable.lines()]
    return [level for level, _ in itertools.groupby("{warn}{fault}{run}".format(**it) for it in fields)]


def test_pulsing_asks_first_and_a_lost_login_leaves_the_relay_open(tmp_path):
    config, cable = tmp_path / "s.toml", Cable()
    config.write_text(f'serial.port = "{cable.name}"')
    assert command("doctor", "--config", config, "--pulse", input="\n").returncode == 1
    assert cable.lines() == []
    with subprocess.Popen([COMMAND, "doctor", "--config", config, "--pulse", "--yes"]) as doctor:
        while "011" not in levels(cable) and doctor.poll() is None:
            time.sleep(0.01)
        doctor.send_signal(signal.SIGHUP)
    assert levels(cable) == ["010", "110", "010", "000", "010", "011", "010"]
