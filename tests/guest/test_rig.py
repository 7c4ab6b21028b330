"""The rig itself."""

from pathlib import Path

import cv2
import gpiod
from gpiod.line import Direction, Value
from guest.devices import shell
from support import good_frames


def test_systemd_runs_services_for_a_new_user():
    shell("useradd", "--system", "--groups", "video", "somebody")
    assert shell("systemd-run", "--quiet", "--pipe", "--uid", "somebody", "id", "-nG") == "somebody video"


def test_gpio_goes_in_and_out(chip):
    lines = {17: gpiod.LineSettings(Direction.OUTPUT), 27: gpiod.LineSettings(Direction.INPUT)}
    with gpiod.request_lines(chip.path, lines) as request:
        for level in 1, 0:
            request.set_value(17, Value(level))
            chip.drive(27, level)
            assert (chip.level(17), request.get_value(27).value) == (level, level)


def test_the_loopback_camera_shows_what_it_is_given(webcam):
    webcam.play(frames := good_frames(1))
    assert (cv2.VideoCapture(webcam.path, cv2.CAP_V4L2).read()[1][..., 0] == frames[0]).all()
    assert webcam.get("exposure_time_absolute") == 250


def test_vivid_goes_and_comes_back(vivid):
    vivid.unplug()
    assert not Path(vivid.path).exists()
    vivid.plug_in()
    assert cv2.VideoCapture(vivid.path, cv2.CAP_V4L2).read()[0]


def test_the_kernels_come_compiled(model):
    from edge_inspect.kernels.steps import run

    assert run.stats.cache_hits
    assert not run.stats.cache_misses
