"""No Pi camera can be emulated, so a stand-in behaves as picamera2's source says that it does."""

import sys
import time
import types

import numpy as np
import pytest

from edge_inspect import InspectError
from edge_inspect.sources import picamera
from edge_inspect.sources.controls import AttachedCamera, Mode
from edge_inspect.sources.opening import open_source
from edge_inspect.sources.source import Range

ROW_US, LAG_FRAMES = 19, 4


class StandIn:
    """Its rows are padded, its controls take effect some frames late, and its exposure is whole rows."""

    sensor_modes = ({"format": "SRGGB10", "size": (2304, 1296), "fps": 56.0},)

    def __init__(self, number):
        if number:
            raise RuntimeError(f"No camera number {number} found")
        type(self).newest, self.is_open, self.hung, self.waiting, self.sent = self, True, False, False, {}
        self.metadata = {"ExposureTime": 8000, "AnalogueGain": 2.0, "ColourGains": (1.5, 1.75), "LensPosition": 3.0}
        self.late = [{}] * LAG_FRAMES
        others = "FrameDurationLimits", "NoiseReductionMode", "AwbEnable", "AfMode", "ColourGains"
        self.camera_controls = dict.fromkeys(others, (0, 32, None))
        self.camera_controls |= {"ExposureTime": (26, 10**8, None), "AnalogueGain": (1, 16, None)}
        self.camera_controls["LensPosition"] = 0, 15, 1

    @staticmethod
    def global_camera_info():
        return [{"Id": "/base/i2c/imx708@1a", "Model": "imx708"}, {"Id": "/base/usb@0-1", "Model": "webcam"}]

    def create_preview_configuration(self, main, controls):
        return {"main": main | {"size": tuple(side // 2 * 2 for side in main["size"])}, "controls": controls}

    def configure(self, configuration):
        self.camera_config = configuration

    def start(self):
        self.set_controls(self.camera_config["controls"])

    def set_controls(self, controls):
        if controls.keys() - self.camera_controls.keys():
            raise RuntimeError("Control is not advertised by libcamera")
        assert isinstance(controls.get("ExposureTime", 0), int)
        self.sent = self.sent | controls

    def capture_arrays(self, names, wait):
        time.sleep(0.001)
        if self.hung:
            self.waiting = True
            raise TimeoutError
        self.late.append(self.sent)
        self.metadata = self.metadata | self.late.pop(0)
        self.metadata["ExposureTime"] = self.metadata["ExposureTime"] // ROW_US * ROW_US
        width, height = self.camera_config["main"]["size"]
        if self.camera_config["main"]["format"] == "RGB888":
            return [np.zeros((height, width, 3), np.uint8)], self.metadata
        planes = np.zeros((height * 3 // 2, width + 56), np.uint8)
        planes[:height, :width] = self.metadata["ExposureTime"] // 100
        return [planes], self.metadata

    def cancel_all_and_flush(self):
        self.waiting = False

    def close(self, *exception):
        assert not self.waiting
        self.is_open = False

    def __enter__(self):
        return self

    __exit__ = close


@pytest.fixture(autouse=True)
def _stand_in(monkeypatch):
    monkeypatch.setitem(sys.modules, "picamera2", types.SimpleNamespace(Picamera2=StandIn))
    monkeypatch.setattr(picamera, "SETTLING_S", 0)


def test_what_the_camera_chose_is_locked():
    with open_source("picamera") as source:
        assert next(iter(source)).pixels.shape == (720, 1280, 3)
    assert source.settings == {"exposure": 79.99, "gain": 2, "focus": 3, "red_gain": 1.5, "blue_gain": 1.75}
    locked = {"ExposureTime": 7999, "ColourGains": (1.5, 1.75), "AfMode": 0, "NoiseReductionMode": 0}
    assert locked.items() <= StandIn.newest.sent.items()


def test_the_very_first_frame_has_the_restored_exposure_and_is_only_luma():
    with picamera.PiCamera(0, (200, 100), {"exposure": 20.5, "gain": 4}, grey=True) as camera:
        assert np.array_equal(camera.read().pixels, np.full((100, 200), 20))


def test_a_running_camera_is_adjusted():
    with open_source("picamera:0") as source:
        assert source.ranges["exposure"] == Range(0.26, 333.33, 0.01)
        source.adjust(exposure=12)
        assert (source.settings["exposure"], StandIn.newest.sent["ExposureTime"]) == (12, 1200)


def test_a_hung_camera_is_an_error_and_is_closed():
    with open_source("picamera") as source:
        StandIn.newest.hung = True
        *_, last = source
    assert "sends no frames" in str(last)
    assert not StandIn.newest.is_open


@pytest.mark.parametrize(
    ("options", "cause"),
    [({"size": (641, 480)}, "gives 640x480"), ({"camera": {"white_balance": 4000}}, "no such control")],
)
def test_what_it_cannot_do_is_refused(options, cause):
    with pytest.raises(InspectError, match=cause):
        open_source("picamera", **options)
    assert not StandIn.newest.is_open


def test_a_missing_camera_or_library_is_named(monkeypatch):
    with pytest.raises(InspectError, match=r"picamera:1: .*No camera number 1.*ribbon"):
        open_source("picamera:1")
    monkeypatch.setitem(sys.modules, "picamera2", None)
    with pytest.raises(InspectError, match="apt install python3-picamera2"):
        open_source("picamera")


def test_only_ribbon_cameras_are_listed():
    assert list(picamera.cameras()) == [AttachedCamera("picamera:0", "imx708", (Mode(2304, 1296, "SRGGB10", 56),))]
