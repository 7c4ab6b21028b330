"""The link to one GigE Vision or USB3 Vision camera. Only this file knows Aravis's interface."""

import contextlib
import threading
from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any

from edge_inspect.errors import InspectError
from edge_inspect.frames import MIN_SIDE_PX
from edge_inspect.sources.controls import FASTEST_RATE
from edge_inspect.sources.source import USUAL_RATE, Range

BUFFERS = 8  # a frame waits up to 0.1 s for packets that are sent again, and the next ones wait behind it
GIGE_BYTES_PER_S = 100e6  # leaves room on a gigabit link for headers and for those packets
_US_PER_EXPOSURE_UNIT = 100
_AUTOMATICS = "ExposureAuto", "GainAuto", "BalanceWhiteAuto"
_COLOUR_GAINS = {"red_gain": "Red", "green_gain": "Green", "blue_gain": "Blue"}
_NOT_FOUND = (
    "it was not found. Check its power, its cable and the name. A GigE camera must be in this computer's subnet, "
    "and a USB3 camera needs the group `video`."
)
_IN_USE = "it is in use by another program. Close that one, and wait a few seconds."


@dataclass(frozen=True)
class RawFrame:
    frame_id: int
    data: bytes
    size: tuple[int, int]
    pixel_format: int
    padding: int


class AravisLink:
    """Use it inside `with link.talking()`, except for `receive` and `close`.

    Aravis holds a camera for as long as its objects live. So no local variable names one: a traceback would keep it.
    """

    def __init__(self, name: str, device_id: str) -> None:
        self._name, self._lock = name, threading.RLock()
        self._aravis, self._error = _load(name)
        self._stream: Any = None
        try:
            self._camera: Any = self._aravis.Camera.new(device_id)
        except self._error as error:
            if error.matches(self._aravis.device_error_quark(), self._aravis.DeviceError.NOT_FOUND):
                raise InspectError(f"{name}: {_NOT_FOUND}") from error
            problem = _IN_USE if "LIBUSB_ERROR_BUSY" in error.message else f"cannot open it ({error.message})."
            raise InspectError(f"{name}: {problem}") from error
        self.is_gige: bool = self._camera.is_gv_device()
        if self.is_gige and not self._camera.get_device().is_controller():
            self._camera = None
            raise InspectError(f"{name}: {_IN_USE}")

    @contextlib.contextmanager
    def talking(self, failure: str = "cannot set it up") -> Iterator[None]:
        """Aravis is not thread-safe, and has errors of its own."""
        with self._lock:
            if self._camera is None:
                raise InspectError(f"{self._name}: {failure}: it is closed.")
            try:
                yield
            except self._error as error:
                raise InspectError(
                    f"{self._name}: {failure} ({error.message}). Check the cable and the camera."
                ) from error

    def model(self) -> str:
        return f"{self._camera.get_vendor_name()} {self._camera.get_model_name()}"

    def is_line_scan(self) -> bool:
        if self._has("DeviceScanType"):
            return bool(self._camera.get_string("DeviceScanType").lower() == "linescan")
        return self._has("SensorHeight") and self._camera.get_integer("SensorHeight") < MIN_SIDE_PX

    def formats(self) -> dict[int, str]:
        codes = self._camera.dup_available_pixel_formats()
        return dict(zip(codes, self._camera.dup_available_pixel_formats_as_strings(), strict=True))

    def pixel_format(self) -> int:
        return int(self._camera.get_pixel_format())

    def set_pixel_format(self, code: int) -> None:
        self._camera.set_pixel_format(code)

    def uncrop(self) -> tuple[int, int]:
        """Gives the largest frame. An offset would make that smaller."""
        self._camera.set_region(0, 0, -1, -1)
        (width_step, height_step), width, height = self.size_steps(), *self._largest()
        return width - width % width_step, height - height % height_step

    def size_steps(self) -> tuple[int, int]:
        return max(self._camera.get_width_increment(), 1), max(self._camera.get_height_increment(), 1)

    def crop(self, size: tuple[int, int]) -> tuple[int, int]:
        """To the sensor's middle, after `uncrop`. Gives the size that the camera took."""
        offsets = []
        for feature, whole, part in zip(("OffsetX", "OffsetY"), self._largest(), size, strict=True):
            step = max(self._camera.get_integer_increment(feature), 1) if self._has(feature) else 1
            step *= 1 + step % 2  # an odd offset would swap a Bayer pattern's colours
            offsets.append((whole - part) // 2 // step * step)
        self._camera.set_region(*offsets, *size)
        _, _, width, height = self._camera.get_region()
        return width, height

    def run_freely(self) -> float:
        """Without a trigger, as fast as is useful and as the cable carries. Gives the frames a second."""
        self._camera.set_acquisition_mode(self._aravis.AcquisitionMode.CONTINUOUS)
        with contextlib.suppress(self._error):  # it has no triggers
            self._camera.clear_triggers()
        rate = min(FASTEST_RATE, GIGE_BYTES_PER_S / self._camera.get_payload()) if self.is_gige else FASTEST_RATE
        # Some cameras show their rate only once it is enabled, which this call does. Others have a fixed one.
        with contextlib.suppress(self._error):
            self._camera.set_frame_rate(rate)
            return float(self._camera.get_frame_rate()) or USUAL_RATE
        return USUAL_RATE

    def set_automatics(self, *, on: bool) -> bool:
        """Whether it has any."""
        mode, found = "Continuous" if on else "Off", False
        for feature in filter(self._has, _AUTOMATICS):
            if mode in self._camera.dup_available_enumerations_as_strings(feature):
                self._camera.set_string(feature, mode)
                found = True
        return found

    def ranges(self) -> dict[str, Range]:
        """A control may be hidden while its automatic is on."""
        ranges = {}
        if self._camera.is_exposure_time_available():
            lowest, highest = (us / _US_PER_EXPOSURE_UNIT for us in self._camera.get_exposure_time_bounds())
            ranges["exposure"] = Range(lowest, highest, 1 / _US_PER_EXPOSURE_UNIT)
        if self._camera.is_gain_available():
            lowest, highest = self._camera.get_gain_bounds()
            ranges["gain"] = Range(lowest, highest, 0.1 if self._has("Gain") or self._has("GainAbs") else 1)
        if self._has("BalanceRatioSelector"):
            colours = self._camera.dup_available_enumerations_as_strings("BalanceRatioSelector")
            for name, colour in _COLOUR_GAINS.items():
                if colour in colours and self._has(feature := self._select(name)):
                    lowest, highest = self._camera.get_float_bounds(feature)
                    ranges[name] = Range(lowest, highest, 0.01)
        return ranges

    def get(self, name: str) -> float:
        if name == "exposure":
            return float(self._camera.get_exposure_time() / _US_PER_EXPOSURE_UNIT)
        return float(self._camera.get_gain() if name == "gain" else self._camera.get_float(self._select(name)))

    def put(self, name: str, value: float) -> None:
        if name == "exposure":
            self._camera.set_exposure_time(round(value * _US_PER_EXPOSURE_UNIT, 6))  # 28.999 would become 28
        elif name == "gain":
            self._camera.set_gain(value)
        else:
            self._camera.set_float(self._select(name), value)

    def start(self) -> None:
        payload = self._camera.get_payload()
        if self.is_gige:  # only root could use a packet socket, and `sudo doctor` must meet what the service meets
            self._camera.gv_set_stream_options(self._aravis.GvStreamOption.PACKET_SOCKET_DISABLED)
        else:  # Aravis advises this for a Pi
            self._camera.uv_set_usb_mode(self._aravis.UvUsbMode.ASYNC)
        self._stream = self._camera.create_stream(None, None)
        if self.is_gige:
            self._stream.set_property("socket-buffer-size", min(BUFFERS * payload, 2**30))
        for _ in range(BUFFERS):
            self._stream.push_buffer(self._aravis.Buffer.new_allocate(payload))
        self._camera.start_acquisition()

    def receive(self, wait_s: float) -> RawFrame | None:
        """None for an incomplete frame. Raises TimeoutError if nothing came."""
        if (buffer := self._stream.timeout_pop_buffer(round(wait_s * 1e6))) is None:
            raise TimeoutError
        try:
            if buffer.get_status() != self._aravis.BufferStatus.SUCCESS:
                return None
            size, (padding, _) = (buffer.get_image_width(), buffer.get_image_height()), buffer.get_image_padding()
            return RawFrame(buffer.get_frame_id(), buffer.get_data(), size, buffer.get_image_pixel_format(), padding)
        finally:
            self._stream.push_buffer(buffer)

    def close(self) -> None:
        """It takes seconds if the camera has gone."""
        with self._lock:
            if self._stream is not None:
                with contextlib.suppress(self._error):
                    self._camera.stop_acquisition()
            self._stream = self._camera = None

    def _has(self, feature: str) -> bool:
        return bool(self._camera.is_feature_available(feature))

    def _largest(self) -> tuple[int, int]:
        return self._camera.get_width_bounds()[1], self._camera.get_height_bounds()[1]

    def _select(self, colour_gain: str) -> str:
        """Gives the feature that then holds it."""
        self._camera.set_string("BalanceRatioSelector", _COLOUR_GAINS[colour_gain])
        return "BalanceRatioAbs" if self._has("BalanceRatioAbs") else "BalanceRatio"


def _load(name: str) -> tuple[Any, Any]:
    """Aravis, and the class of its errors."""
    try:
        import gi

        gi.require_version("Aravis", "0.8")
        from gi.repository import Aravis, GLib
    except (ImportError, ValueError) as error:  # ValueError: PyGObject is there, and Aravis is not
        raise InspectError(
            f"{name}: Aravis does not load ({error}). Run `sudo apt install gir1.2-aravis-0.8 python3-gi`. "
            "An environment made without --system-site-packages also needs edge-inspect's extra `aravis`."
        ) from error
    return Aravis, GLib.Error
