import binascii
import os
import pty
import re
import select
import signal
import subprocess

import pytest
from support import COMMAND, ROOT, camera, command, json_lines, write_video

from edge_inspect.sources.fabric import Flaw

LINE = re.compile(rb"\$(([0-9]+) [ -)+-~]+)\*([0-9A-F]{4})")


def checked_body(line):
    body, _, checksum = LINE.fullmatch(line).groups()
    assert binascii.crc_hqx(body, 0xFFFF) == int(checksum, 16)
    return body.decode()


def test_a_defect_goes_from_a_video_to_a_pty(model_path, tmp_path):
    view = camera(Flaw.at("hole", 100, 1000))
    video = write_video(tmp_path / "roll.avi", [view.picture(220 * i) for i in range(10)])
    listener, port = pty.openpty()
    done = command("run", model_path, video, "--serial", os.ttyname(port), "--json")
    received = b""
    while select.select([listener], [], [], 0)[0]:
        received += os.read(listener, 4096)
    lines = [checked_body(line) for line in received.split(b"\r\n")[:-1]]
    assert done.returncode == 0
    assert [int(line.split()[0]) for line in lines] == list(range(len(lines)))
    (alarm,) = (line for line in lines if "DEFECT" in line)
    assert "kind=spot" in alarm
    assert json_lines(done.stdout)[-1]["frames"] == 10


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
