"""USB cameras, with everything automatic locked so that the cloth looks the same at every start."""

import sys
import time
from collections.abc import Mapping

import cv2

from edge_inspect.errors import InspectError
from edge_inspect.sources.video import Capture

SETTLING_S = 1.5
LARGEST_UNCOMPRESSED = 640 * 480  # what USB 2 carries at 30 frames a second

# Each switch with its value for "manual", as V4L2 numbers them.
_SWITCHES = {
    "auto_exposure": (cv2.CAP_PROP_AUTO_EXPOSURE, 1),
    "auto_white_balance": (cv2.CAP_PROP_AUTO_WB, 0),
    "auto_focus": (cv2.CAP_PROP_AUTOFOCUS, 0),
}
_VALUES = {
    "exposure": cv2.CAP_PROP_EXPOSURE,
    "gain": cv2.CAP_PROP_GAIN,
    "white_balance": cv2.CAP_PROP_WB_TEMPERATURE,
    "focus": cv2.CAP_PROP_FOCUS,
    "brightness": cv2.CAP_PROP_BRIGHTNESS,
    "contrast": cv2.CAP_PROP_CONTRAST,
    "saturation": cv2.CAP_PROP_SATURATION,
    "sharpness": cv2.CAP_PROP_SHARPNESS,
}
_UNSUPPORTED = -1


class Camera(Capture):
    """Restores `settings`; without any, it lets the camera settle and locks what that chose."""

    live = True

    def __init__(self, device: int | str, size: tuple[int, int] | None, settings: Mapping[str, float]) -> None:
        capture = cv2.VideoCapture(device, cv2.CAP_V4L2 if sys.platform == "linux" else cv2.CAP_ANY)
        remedy = "Check that it is plugged in and not in use, and that you are in the group `video`."
        super().__init__(f"camera {device}", capture, remedy)
        try:
            if size:
                self._set_size(size)
            self.settings = self._lock(settings or self._settle())
        except InspectError:
            self.close()
            raise

    def _set_size(self, size: tuple[int, int]) -> None:
        if size[0] * size[1] > LARGEST_UNCOMPRESSED:
            self._capture.set(cv2.CAP_PROP_FOURCC, cv2.VideoWriter.fourcc(*"MJPG"))
        self._capture.set(cv2.CAP_PROP_FRAME_WIDTH, size[0])
        self._capture.set(cv2.CAP_PROP_FRAME_HEIGHT, size[1])
        if (given := self._size()) != size:
            raise InspectError(
                f"{self.name}: it gives {given[0]}x{given[1]}, not {size[0]}x{size[1]}. Calibrate at a size it has."
            )

    def _settle(self) -> dict[str, float]:
        end_s = time.monotonic() + SETTLING_S
        while time.monotonic() < end_s and self._capture.grab():
            pass
        values = {name: self._capture.get(control) for name, control in _VALUES.items()}
        return {name: value for name, value in values.items() if value != _UNSUPPORTED}

    def _lock(self, settings: Mapping[str, float]) -> dict[str, float]:
        for control, manual in _SWITCHES.values():
            self._capture.set(control, manual)
        values = {name: value for name, value in settings.items() if name in _VALUES}
        for name, value in values.items():
            self._capture.set(_VALUES[name], value)
            if (actual := self._capture.get(_VALUES[name])) != value:  # drivers clamp without a word
                raise InspectError(
                    f"{self.name}: its {name.replace('_', ' ')} is {actual:g} and cannot be set to {value:g}. "
                    "If this is another camera, calibrate again."
                )
        return values
