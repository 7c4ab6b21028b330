"""Raspberry Pi cameras on the ribbon cable, through picamera2."""

import contextlib
import math
import time
from collections.abc import Iterator, Mapping
from typing import Any

from edge_inspect.errors import InspectError
from edge_inspect.frames import Pixels
from edge_inspect.sources.controls import (
    FASTEST_RATE,
    HANG_S,
    RECALIBRATE,
    SETTLING_S,
    Adjustable,
    AttachedCamera,
    Mode,
    check_size,
)
from edge_inspect.sources.pi_sensor import open_sensor, sensor_mode
from edge_inspect.sources.source import Frame, Range

SCHEME = "picamera"
DEFAULT_SIZE = 1280, 720
FRAME_DURATIONS_US = 1_000_000 // FASTEST_RATE, 33_333
MAX_FRAMES_TO_TAKE_EFFECT = 30

# Each setting's control in libcamera, and how many of that control's units make one.
_CONTROLS = {"exposure": ("ExposureTime", 100), "gain": ("AnalogueGain", 1), "focus": ("LensPosition", 1)}
_COLOUR_GAINS = "red_gain", "blue_gain"
_NOISE_REDUCTION_OFF, _MANUAL_FOCUS, _CONTINUOUS_FOCUS = 0, 0, 2
_REMEDY = "Check the ribbon cable with `rpicam-hello --list-cameras`, and that nothing else uses the camera."


class PiCamera(Adjustable):
    """Restores `settings`; without any, it lets the camera settle and locks what that chose."""

    def __init__(self, number: int, size: tuple[int, int] | None, settings: Mapping[str, float], *, grey: bool) -> None:
        self.name, self._size, self._grey, self._index = f"{SCHEME}:{number}", size or DEFAULT_SIZE, grey, 0
        try:
            from picamera2 import Picamera2
        except (ImportError, ValueError) as error:  # ValueError: it was built for another numpy
            raise InspectError(
                f"{self.name}: picamera2 does not load ({error}). Run `sudo apt install python3-picamera2`, "
                "and use an environment made with --system-site-packages that keeps the system's numpy."
            ) from error
        try:
            with contextlib.ExitStack() as on_failure:
                self._camera, self.settings = open_sensor(Picamera2, number, self._size, settings)
                on_failure.callback(self.close)
                self._start()
                controls = {name: value for name, value in settings.items() if name not in self.settings}
                self._lock(controls or self._settle())
                on_failure.pop_all()
        except (RuntimeError, IndexError, OSError) as error:
            raise InspectError(f"{self.name}: cannot open it ({error}). {_REMEDY}") from error

    def read(self) -> Frame | None:
        if not self._camera.is_open:
            return None
        pixels, _ = self._capture()
        self._index += 1
        width, height = self._size
        return Frame(pixels[:height, :width], self.name, self._index - 1)  # YUV420 begins with its luma

    def close(self) -> None:
        self._camera.cancel_all_and_flush()  # or closing would queue behind a capture that never ends
        self._camera.close()

    def _start(self) -> None:
        controls = {"FrameDurationLimits": FRAME_DURATIONS_US, "NoiseReductionMode": _NOISE_REDUCTION_OFF}
        # Previews are sYCC, whose luma is full range and weighted as in BGR to grey. RGB888 is B, G, R in memory.
        stream = {"size": self._size, "format": "YUV420" if self._grey else "RGB888"}
        mode = sensor_mode(self.settings)
        self._camera.configure(
            self._camera.create_preview_configuration(stream, controls=self._offered(controls), sensor=mode)
        )
        if mode and mode != self._camera.camera_config["sensor"]:  # picamera2 takes the nearest without a word
            width, height = mode["output_size"]
            raise InspectError(f"{self.name}: its sensor has no such mode as {width}x{height}. {RECALIBRATE}")
        check_size(self.name, tuple(self._camera.camera_config["main"]["size"]), self._size)
        limits, self.ranges = self._camera.camera_controls, {}
        for name, (control, units) in _CONTROLS.items():
            if control in limits:
                lowest, highest, _ = limits[control]
                highest = min(highest or math.inf, FRAME_DURATIONS_US[1])  # only an exposure comes near that
                self.ranges[name] = Range(lowest / units, highest / units, 0.01)
        if "ColourGains" in limits:
            self.ranges |= dict.fromkeys(_COLOUR_GAINS, Range(0.01, 32, 0.01))
        self._camera.start()

    def _settle(self) -> dict[str, float]:
        self._camera.set_controls(self._offered({"AfMode": _CONTINUOUS_FOCUS}))
        end_s = time.monotonic() + SETTLING_S
        while True:
            chosen = self._in_effect()
            if time.monotonic() >= end_s:
                return {n: min(max(chosen[n], r.lowest), r.highest) for n, r in self.ranges.items() if n in chosen}

    def _lock(self, settings: Mapping[str, float]) -> None:
        self._check(settings, RECALIBRATE)
        self.settings.update(settings)
        self._camera.set_controls(self._offered({"AwbEnable": False, "AfMode": _MANUAL_FOCUS}))
        self._apply(settings)
        for _ in range(MAX_FRAMES_TO_TAKE_EFFECT):
            actual = self._in_effect()
            if not (late := [name for name, value in settings.items() if not _near(name, actual.get(name), value)]):
                return
        raise InspectError(f"{self._cannot_set(late[0], settings[late[0]])}. {RECALIBRATE}")

    def _apply(self, values: Mapping[str, float]) -> dict[str, float]:
        wanted = self.settings | dict(values)
        controls: dict[str, Any] = {
            control: round(wanted[name] * units) if name == "exposure" else float(wanted[name])
            for name, (control, units) in _CONTROLS.items()
            if name in wanted
        }
        if all(name in wanted for name in _COLOUR_GAINS):
            controls["ColourGains"] = tuple(float(wanted[name]) for name in _COLOUR_GAINS)
        try:
            self._camera.set_controls(controls)
        except RuntimeError as error:
            raise InspectError(f"{self.name}: cannot change its settings ({error}). {_REMEDY}") from error
        return dict(values)  # the sensor rounds the same request the same way each time

    def _offered(self, controls: Mapping[str, Any]) -> dict[str, Any]:
        return {name: value for name, value in controls.items() if name in self._camera.camera_controls}

    def _in_effect(self) -> dict[str, float]:
        _, metadata = self._capture()
        values = {name: metadata[key] / units for name, (key, units) in _CONTROLS.items() if key in metadata}
        return values | dict(zip(_COLOUR_GAINS, metadata.get("ColourGains", ()), strict=False))

    def _capture(self) -> tuple[Pixels, dict[str, Any]]:
        try:
            (pixels,), metadata = self._camera.capture_arrays(["main"], wait=HANG_S)
        except TimeoutError as error:
            self.close()
            raise InspectError(f"{self.name}: it sends no frames. {_REMEDY}") from error
        return pixels, metadata


def _near(name: str, actual: float | None, wanted: float) -> bool:
    """A sensor exposes for whole rows of up to 50 µs, and its gain has steps."""
    slack = 0.5 if name == "exposure" else 0.05
    return actual is not None and math.isclose(actual, wanted, rel_tol=0.05, abs_tol=slack)


def cameras() -> Iterator[AttachedCamera]:
    try:
        from picamera2 import Picamera2
    except (ImportError, ValueError):
        return
    for number, about in enumerate(Picamera2.global_camera_info()):
        if "/usb" in about["Id"]:
            continue
        try:
            with Picamera2(number) as camera:
                modes = tuple(
                    Mode(mode["size"][0], mode["size"][1], str(mode["format"]), mode["fps"])
                    for mode in camera.sensor_modes
                    if "size" in mode
                )
            yield AttachedCamera(f"{SCHEME}:{number}", about["Model"], modes)
        except RuntimeError as error:
            yield AttachedCamera(f"{SCHEME}:{number}", about["Model"], (), str(error.__cause__ or error))
