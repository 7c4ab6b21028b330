"""No Pi camera can be emulated, so a stand-in behaves as picamera2's source says that it does."""

import copy
import math
import sys
import time
import types
from typing import ClassVar

import numpy as np
import pytest

from edge_inspect import InspectError
from edge_inspect.sources import picamera
from edge_inspect.sources.controls import Mode
from edge_inspect.sources.opening import open_source
from edge_inspect.sources.source import Range

ROW_US, LAG_FRAMES = 19, 4


def mode(size, bits, fps, crop):
    return {"format": f"SRGGB{bits}", "size": size, "bit_depth": bits, "fps": fps, "crop_limits": crop}


MODULE_3 = [
    mode((1536, 864), 10, 120.1, (768, 432, 3072, 1728)),
    mode((2304, 1296), 10, 56.0, (0, 0, 4608, 2592)),
    mode((4608, 2592), 10, 14.4, (0, 0, 4608, 2592)),
]
MODULE_2 = [
    mode((640, 480), 10, 206.7, (1000, 752, 1280, 960)),
    mode((1640, 1232), 8, 83.7, (0, 0, 3280, 2464)),
    mode((1640, 1232), 10, 41.9, (0, 0, 3280, 2464)),
    mode((1920, 1080), 10, 47.6, (680, 692, 1920, 1080)),
    mode((3280, 2464), 10, 21.2, (0, 0, 3280, 2464)),
]
ADAPTIVE = {"rpi.contrast": {"ce_enable": 1}, "rpi.alsc": {"n_iter": 100}}
FIXED = {"rpi.contrast": {"ce_enable": 0}, "rpi.alsc": {"n_iter": 0}}


class StandIn:
    """Its rows are padded, its controls take effect some frames late, and its exposure is whole rows.

    It takes the sensor mode that is nearest in size. Its tuning is read when libcamera starts: at the first call
    since a camera was closed.
    """

    sensor_modes, running_tuning = MODULE_3, None
    tuning_files: ClassVar = {"imx708.json": ADAPTIVE, "imx296_mono.json": {"rpi.contrast": {"ce_enable": 1}}}
    camera_properties: ClassVar = {"Model": "imx708", "ColorFilterArrangement": 0}

    def __init__(self, number, tuning=None):
        self.tuning = StandIn.running_tuning = StandIn.running_tuning or tuning or ADAPTIVE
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
    def load_tuning_file(name):
        if name not in StandIn.tuning_files:
            raise RuntimeError("Tuning file not found")
        return copy.deepcopy(StandIn.tuning_files[name])

    @staticmethod
    def find_tuning_algo(tuning, name):
        return next(values for algorithm, values in tuning.items() if algorithm == name)

    @staticmethod
    def global_camera_info():
        StandIn.running_tuning = StandIn.running_tuning or ADAPTIVE
        return [{"Id": "/base/i2c/imx708@1a", "Model": "imx708"}, {"Id": "/base/usb@0-1", "Model": "webcam"}]

    def create_preview_configuration(self, main, controls, sensor):
        size = tuple(side // 2 * 2 for side in main["size"])
        return {"main": main | {"size": size}, "controls": controls, "sensor": sensor}

    def configure(self, configuration):
        wanted = {"output_size": configuration["main"]["size"], "bit_depth": 10} | configuration["sensor"]
        taken = min(
            self.sensor_modes,
            key=lambda mode: (
                math.dist(mode["size"], wanted["output_size"]) + (mode["bit_depth"] != wanted["bit_depth"])
            ),
        )
        self.camera_config = configuration | {"sensor": {"output_size": taken["size"], "bit_depth": taken["bit_depth"]}}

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
        self.is_open, StandIn.running_tuning = False, None

    def __enter__(self):
        return self

    __exit__ = close


@pytest.fixture(autouse=True)
def _stand_in(monkeypatch):
    monkeypatch.setitem(sys.modules, "picamera2", types.SimpleNamespace(Picamera2=StandIn))
    monkeypatch.setattr(picamera, "SETTLING_S", 0)
    monkeypatch.setattr(StandIn, "running_tuning", None)


def test_what_the_camera_chose_is_locked():
    with open_source("picamera") as source:
        assert next(iter(source)).pixels.shape == (720, 1280, 3)
    sensor = {"sensor_width": 2304, "sensor_height": 1296, "sensor_bits": 10, "fixed_tuning": 1}
    assert source.settings == {"exposure": 79.99, "gain": 2, "focus": 3, "red_gain": 1.5, "blue_gain": 1.75, **sensor}
    locked = {"ExposureTime": 7999, "ColourGains": (1.5, 1.75), "AfMode": 0, "NoiseReductionMode": 0}
    assert locked.items() <= StandIn.newest.sent.items()


@pytest.mark.parametrize(
    ("modes", "size", "taken"),
    [(MODULE_3, None, (2304, 1296)), (MODULE_2, None, (1640, 1232)), (MODULE_2, (1920, 1080), (3280, 2464))],
)
def test_a_new_model_gets_the_whole_view_and_nothing_adaptive_at_each_start(monkeypatch, modes, size, taken):
    monkeypatch.setattr(StandIn, "sensor_modes", modes)
    settings = {}
    for _ in range(2):
        StandIn.global_camera_info()
        with picamera.PiCamera(0, size, settings, grey=True) as camera:
            assert StandIn.newest.camera_config["sensor"] == {"output_size": taken, "bit_depth": 10}
            assert StandIn.newest.tuning == FIXED
            assert settings in ({}, camera.settings)
            settings = {name: float(value) for name, value in camera.settings.items()}


def test_an_old_model_keeps_its_cropped_view_and_its_tuning():
    with picamera.PiCamera(0, None, {"exposure": 20, "gain": 4}, grey=True) as camera:
        assert (StandIn.newest.camera_config["sensor"]["output_size"], StandIn.newest.tuning) == ((1536, 864), ADAPTIVE)
        assert camera.settings == {"exposure": 20, "gain": 4}


def test_a_mono_sensor_gets_its_own_tuning(monkeypatch):
    monkeypatch.setattr(StandIn, "camera_properties", {"Model": "imx296", "ColorFilterArrangement": 5})
    with picamera.PiCamera(0, None, {}, grey=True):
        assert StandIn.newest.tuning == {"rpi.contrast": {"ce_enable": 0}}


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
    [
        ({"size": (641, 480)}, "gives 640x480"),
        ({"camera": {"white_balance": 4000}}, "no such control"),
        ({"camera": {"sensor_width": 1640, "sensor_height": 1232, "sensor_bits": 10}}, "no such mode as 1640x1232"),
    ],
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
    (camera,) = picamera.cameras()
    assert (camera.address, camera.name, camera.modes[1]) == ("picamera:0", "imx708", Mode(2304, 1296, "SRGGB10", 56))
