"""A stand-in for webcams' faults that the kernel's virtual drivers lack. tests/guest has the real drivers."""

import itertools
from collections import deque

import cv2
import numpy as np
import pytest
from footage import HABITS, jpeg, lose_a_packet
from running import until
from support import HEIGHT, WIDTH, good_frames, noisy

from edge_inspect import InspectError
from edge_inspect.sources import camera, v4l2
from edge_inspect.sources.opening import open_source
from edge_inspect.sources.reopening import Reopening
from edge_inspect.sources.source import Range, Setup

EXPOSURE, GAIN, (AUTOMATIC, MANUAL) = v4l2.VALUES["exposure"], v4l2.VALUES["gain"], v4l2.AUTOMATICS["exposure"]
RANGES = {EXPOSURE: Range(3, 2047, 1), GAIN: Range(0, 255, 1), AUTOMATIC: Range(0, 3, 1)}
CLOTH = good_frames(1)[0]


class Webcam:
    """On automatic it gets the level right, and reports its last manual values. It obeys some frames late."""

    def __init__(self, monkeypatch, right_exposure=250, exposure=250, gain=0, rounded=lambda exposure: exposure):
        self.controls = {EXPOSURE: exposure, GAIN: gain, AUTOMATIC: 3}
        self.right_exposure, self.rounded, self.send = right_exposure, rounded, HABITS["none"]
        self.properties = {cv2.CAP_PROP_FRAME_WIDTH: WIDTH, cv2.CAP_PROP_FRAME_HEIGHT: HEIGHT, cv2.CAP_PROP_FPS: 30}
        self.properties[cv2.CAP_PROP_FOURCC] = cv2.VideoWriter.fourcc(*"MJPG")
        self.get, self.late, self.seeds = self.properties.get, deque([1] * 7), itertools.count()
        monkeypatch.setattr(cv2, "VideoCapture", lambda path, driver: self)
        monkeypatch.setattr(camera, "SETTLING_S", 0.01)
        monkeypatch.setattr(v4l2, "modes", lambda path: [])
        monkeypatch.setattr(v4l2, "control_range", lambda path, control: RANGES.get(control))
        monkeypatch.setattr(v4l2, "get", lambda path, control: self.controls[control])
        monkeypatch.setattr(v4l2, "put", lambda path, control, value: self.controls.update({control: value}))
        monkeypatch.setattr(v4l2, "reset", lambda path, control: self.controls.update({control: 3}))

    def grab(self):
        light = self.rounded(self.controls[EXPOSURE]) * (1 + self.controls[GAIN] / 32) / self.right_exposure
        self.late.append(light if self.controls[AUTOMATIC] == MANUAL else 1)
        return self.late.popleft()

    def read(self):
        picture = noisy(CLOTH * float(self.grab()) ** 0.5, 1, next(self.seeds))
        return True, np.frombuffer(self.send(jpeg(picture)), np.uint8)

    def succeed(self, *arguments):
        return True

    isOpened = set = release = succeed  # noqa: N815


def opened(settings=None):
    return camera.Camera("/dev/stand-in", None, settings or {}, grey=True)


@pytest.mark.parametrize(
    "state",
    [
        {"right_exposure": 20},
        {"right_exposure": 300, "exposure": 5},
        {"right_exposure": 1200},
        {"right_exposure": 6, "gain": 255},
        {"right_exposure": 110, "rounded": lambda exposure: 2 ** int(np.log2(exposure)), "gain": 64},
    ],
)
def test_a_stale_exposure_is_set_from_the_picture_and_comes_back(monkeypatch, state):
    Webcam(monkeypatch, **state)
    settings = (source := opened()).settings
    assert source.read().pixels.mean() == pytest.approx(CLOTH.mean(), rel=0.05)
    assert settings["exposure"] <= 333
    Webcam(monkeypatch, **state)
    assert opened(settings).read().pixels.mean() == pytest.approx(CLOTH.mean(), rel=0.05)


def test_a_true_exposure_is_kept(monkeypatch):
    Webcam(monkeypatch, right_exposure=200, exposure=100, gain=32)
    assert opened().settings == {"exposure": 100, "gain": 32}


def test_damaged_frames_are_counted_and_keep_their_numbers(monkeypatch):
    webcam, habit = Webcam(monkeypatch), HABITS["bytes before the end"]
    webcam.send = habit
    source, fates = opened(), itertools.cycle([bytes, lose_a_packet, lose_a_packet])
    webcam.send = lambda data: habit(next(fates)(data))
    assert ([frame.index for frame in itertools.islice(source, 4)], source.damaged) == ([0, 3, 6, 9], 6)


def test_a_cable_that_damages_every_frame_is_named_and_the_count_outlasts_reopening(monkeypatch):
    def reopen(setup):
        return open_source("/dev/stand-in", camera=setup.camera, grey=True)

    webcam, setup = Webcam(monkeypatch), Setup(camera={"exposure": 250})
    with Reopening("camera", reopen, setup, reopen(setup), hung_s=1) as source:
        items = iter(source)
        next(items)
        webcam.send = lose_a_packet
        error = next(item for item in items if isinstance(item, InspectError))
        assert "its frames arrive damaged. Check the cable" in str(error)
        damaged, webcam.send = until(lambda: source.damaged), bytes
        frame = next(item for item in items if not isinstance(item, InspectError))
        assert (source.damaged >= damaged, frame.index > damaged) == (True, True)
