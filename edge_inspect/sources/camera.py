"""USB cameras, with everything automatic locked so that the cloth looks the same at every start."""

import contextlib
import os
import time
from collections.abc import Mapping

import cv2

from edge_inspect.errors import InspectError
from edge_inspect.sources import v4l2
from edge_inspect.sources.capture import Capture
from edge_inspect.sources.controls import FASTEST_RATE, HANG_S, LAG_FRAMES, RECALIBRATE, SETTLING_S, Adjustable
from edge_inspect.sources.decoding import DECODERS
from edge_inspect.sources.exposure import at_full_rate, match_level
from edge_inspect.sources.source import ONLY_DAMAGED, USUAL_RATE

QUEUED_FRAMES = 4  # OpenCV's buffers
_OTHER_ENCODINGS = {"GREY", "BGR3", "RGB3", "UYVY", "NV12", "YU12"}  # OpenCV converts these
_REMEDY = "Check that it is plugged in and not in use, and that you are in the group `video`."

# A hung camera cannot be opened again until OpenCV gives up on it, by default after 10 s.
os.environ.setdefault("OPENCV_VIDEOIO_V4L_SELECT_TIMEOUT", str(HANG_S))


class Camera(Capture, Adjustable):
    """A camera on Linux. Restores `settings`; without any, it lets the camera settle and locks what that chose."""

    def __init__(self, path: str, size: tuple[int, int] | None, settings: Mapping[str, float], *, grey: bool) -> None:
        super().__init__(f"camera {path}", cv2.VideoCapture(path, cv2.CAP_V4L2), _REMEDY)
        self._path, self._grey = path, grey
        try:
            self._choose_mode(size or self._size())
            self._skip(1)  # some cameras reset their controls as they start to stream
            self.ranges = {name: span for name, code in v4l2.VALUES.items() if (span := v4l2.control_range(path, code))}
            self.settings = self._restore(settings) if settings else self._settle()
            self._skip(QUEUED_FRAMES + 1)  # taken before the settings held
            self._index = self.damaged = 0
        except OSError as error:
            self.close()
            raise InspectError(f"{self.name}: its controls do not answer ({error.strerror}). {_REMEDY}") from error
        except BaseException:
            self.close()
            raise

    def _choose_mode(self, size: tuple[int, int]) -> None:
        """The fastest at that size; of equals, an uncompressed one."""
        usable = DECODERS.keys() | _OTHER_ENCODINGS
        modes = [m for m in v4l2.modes(self._path) if (m.width, m.height) == size and m.encoding in usable]
        best = max(modes, key=lambda m: (min(m.rate, FASTEST_RATE), m.encoding in ("YUYV", "GREY")), default=None)
        if best:
            self._capture.set(cv2.CAP_PROP_FOURCC, cv2.VideoWriter.fourcc(*best.encoding))
        self._resize(size)
        if best and best.rate:
            self._capture.set(cv2.CAP_PROP_FPS, min(round(best.rate), FASTEST_RATE))
        # OpenCV's own decoding can answer a damaged JPEG with the frame before it.
        decoder = DECODERS.get(self._encoding())
        self._decode = decoder(size, grey=self._grey) if decoder else None
        self._capture.set(cv2.CAP_PROP_CONVERT_RGB, 0 if self._decode else 1)

    def _skip(self, frames: int) -> None:
        if not all(self._capture.grab() for _ in range(frames)):
            raise InspectError(f"{self.name}: it sends no frames. Check the cable; for a Pi camera, use `picamera`.")

    def _settle(self) -> dict[str, float]:
        for control in self._automatics():  # an earlier opening has left them off
            v4l2.reset(self._path, control)
        end_s = time.monotonic() + SETTLING_S
        while time.monotonic() < end_s:
            self._skip(1)
        chosen = {name: v4l2.get(self._path, v4l2.VALUES[name]) for name in self.ranges}
        level = self._level()
        self._turn_off_automatics()
        ranges = at_full_rate(self.ranges, self._capture.get(cv2.CAP_PROP_FPS) or USUAL_RATE)
        return self._apply(match_level(level, chosen, ranges, self._level_at))

    def _level_at(self, values: Mapping[str, float]) -> float:
        self._apply(values)
        self._skip(QUEUED_FRAMES + LAG_FRAMES)
        return self._level()

    def _level(self) -> float:
        """The mean of the next whole frame."""
        end_s = time.monotonic() + HANG_S
        while time.monotonic() < end_s:
            with contextlib.suppress(TimeoutError):
                if frame := self.read():
                    return float(frame.pixels.mean())
        raise InspectError(f"{self.name}: {ONLY_DAMAGED}. Check the cable, or use a smaller size.")

    def _restore(self, settings: Mapping[str, float]) -> dict[str, float]:
        self._check(settings, RECALIBRATE)
        self._turn_off_automatics()
        taken = self._apply(settings)
        for name, value in settings.items():
            if taken[name] != value:  # drivers round without a word
                raise InspectError(f"{self._cannot_set(name, value)}: it takes {taken[name]:g}. {RECALIBRATE}")
        return taken

    def _turn_off_automatics(self) -> None:
        for control, off in self._automatics().items():
            v4l2.put(self._path, control, off)

    def _automatics(self) -> dict[int, int]:
        return {control: off for control, off in v4l2.AUTOMATICS.values() if v4l2.control_range(self._path, control)}

    def _apply(self, values: Mapping[str, float]) -> dict[str, float]:
        taken: dict[str, float] = {}
        for name, value in values.items():
            try:
                v4l2.put(self._path, v4l2.VALUES[name], round(value))
                taken[name] = v4l2.get(self._path, v4l2.VALUES[name])
            except OSError as error:
                raise InspectError(f"{self._cannot_set(name, value)} ({error.strerror}). {_REMEDY}") from error
        return taken


class UnlockedCamera(Capture):
    """A camera on macOS or Windows, for trying things out. It keeps its automatics."""

    def __init__(self, number: int, size: tuple[int, int] | None) -> None:
        super().__init__(f"camera {number}", cv2.VideoCapture(number), "Check that it is plugged in and not in use.")
        self._resize(size or self._size())
