"""GigE Vision and USB3 Vision cameras, through Aravis."""

import contextlib
import math
import threading
import time
from collections.abc import Mapping

from edge_inspect.errors import InspectError
from edge_inspect.frames import MIN_SIDE_PX, check_not_too_large
from edge_inspect.sources.aravis_link import BUFFERS, AravisLink
from edge_inspect.sources.controls import (
    HANG_S,
    LAG_FRAMES,
    RECALIBRATE,
    SETTLING_S,
    Adjustable,
    AttachedCamera,
    Mode,
    check_size,
)
from edge_inspect.sources.exposure import at_full_rate, match_level
from edge_inspect.sources.frame_ids import FrameCount
from edge_inspect.sources.latest_frame import WAIT_S
from edge_inspect.sources.pixel_formats import FORMATS, nearest_format
from edge_inspect.sources.source import Frame

SCHEME = "aravis:"
_MODE_KEYS = "pixel_format", "sensor_width", "sensor_height"
_LOSING_PACKETS = (
    "packets keep getting lost, so that no frame arrives whole. "
    "Check the cable, give the camera a port of its own, or use a smaller size."
)
_SILENT = "it sends no frames. Check its power and its cable, and that no firewall blocks it."


class AravisCamera(Adjustable):
    """Restores `settings`; without any, it lets the camera settle and locks what that chose."""

    def __init__(
        self, address: str, size: tuple[int, int] | None, settings: Mapping[str, float], *, grey: bool
    ) -> None:
        self.name, self._grey, self._link = address, grey, _connect(address)
        self._count, self._closed = FrameCount(), False
        try:
            with self._link.talking():
                self._choose_format(settings.get("pixel_format"))
                self._choose_size(size, settings)
                rate = self._set_rate()
                self._link.start()
            self._whole_s, self._damaged_at_whole = time.monotonic(), 0
            controls = {name: value for name, value in settings.items() if name not in _MODE_KEYS}
            self.settings |= self._restore(controls) if controls else self._settle(rate)
            self._level()  # after the frames that were taken before the settings held
            self._count = FrameCount()
            self.damaged = self._damaged_at_whole = 0
        except BaseException:
            self.close()
            raise

    def read(self) -> Frame | None:
        if self._closed:
            return None
        try:
            return self._receive()
        except TimeoutError:
            if time.monotonic() - self._whole_s < HANG_S:
                raise
        # The error must not wait for a camera that has gone to answer.
        self._closed = True
        threading.Thread(target=self._link.close, name="close", daemon=True).start()
        raise InspectError(f"{self.name}: {_LOSING_PACKETS if self.damaged > self._damaged_at_whole else _SILENT}")

    def close(self) -> None:
        if not self._closed:
            self._closed = True
            self._link.close()

    def _receive(self) -> Frame:
        raw, pixels = self._link.receive(WAIT_S), None
        if raw and (raw.size, raw.pixel_format) == (self._size, self._format):
            pixels = FORMATS[self._format].decode(raw.data, raw.size, raw.padding, grey=self._grey)
        if raw is None or pixels is None:
            self._count.add_incomplete()
        elif not self._count.add_whole(raw.frame_id):
            pixels = None
        self.damaged = self._count.lost
        if pixels is None:
            raise TimeoutError
        self._whole_s, self._damaged_at_whole = time.monotonic(), self.damaged
        return Frame(pixels, self.name, self._count.index)

    def _choose_format(self, recorded: float | None) -> None:
        offered, present = self._link.formats(), self._link.pixel_format()
        code = present if recorded is None else int(recorded)
        if recorded is not None and not (code in offered and code in FORMATS):
            raise InspectError(f"{self.name}: it lacks the pixel format {FORMATS.get(code, code)}. {RECALIBRATE}")
        if not (usable := code if code in FORMATS else nearest_format(offered.get(code, ""), list(offered))):
            raise InspectError(
                f"{self.name}: its pixel formats are not supported ({', '.join(offered.values())}). "
                "Use a camera that gives Mono or Bayer with 8 to 16 bits, unpacked, or RGB8."
            )
        if usable != present:
            self._link.set_pixel_format(usable)
        self._format = usable

    def _choose_size(self, size: tuple[int, int] | None, settings: Mapping[str, float]) -> None:
        whole, steps = self._link.uncrop(), self._link.size_steps()
        self.settings = dict(zip(_MODE_KEYS, (self._format, *whole), strict=True))
        recorded = settings.get("sensor_width", whole[0]), settings.get("sensor_height", whole[1])
        if recorded != whole:  # the same frame size would show another view
            raise InspectError(
                f"{self.name}: its whole view is {whole[0]}x{whole[1]}, and was {recorded[0]:g}x{recorded[1]:g} "
                f"at the calibration. Check its binning. {RECALIBRATE}"
            )
        self._size = size or whole
        try:
            check_not_too_large(*self._size)
        except InspectError as error:
            raise InspectError(f"{self.name}: {error}") from error
        width, height = (
            min(max(side, MIN_SIDE_PX) // step * step, most)
            for side, step, most in zip(self._size, steps, whole, strict=True)
        )
        check_size(self.name, self._link.crop((width, height)), self._size)

    def _set_rate(self) -> float:
        """On many cameras the exposure limits the rate, and the rate then limits the exposure.

        So the rate is set at the shortest exposure, and every opening gives the same rate and ranges.
        """
        link = self._link
        link.set_automatics(on=False)
        if span := link.ranges().get("exposure"):
            exposure = link.get("exposure")
            link.put("exposure", span.lowest)
        rate = link.run_freely()
        self.ranges = link.ranges()
        if span:
            link.put("exposure", min(exposure, self.ranges["exposure"].highest))
        return rate

    def _settle(self, rate: float) -> dict[str, float]:
        with self._link.talking():
            end_s = time.monotonic() + SETTLING_S * self._link.set_automatics(on=True)
        level = None
        while time.monotonic() < end_s:
            level = self._level()
        with self._link.talking():
            self._link.set_automatics(on=False)
            chosen = {name: min(max(self._link.get(name), r.lowest), r.highest) for name, r in self.ranges.items()}
        if level is None:
            return self._apply(chosen)
        return self._apply(match_level(level, chosen, at_full_rate(self.ranges, rate), self._level_at))

    def _restore(self, settings: Mapping[str, float]) -> dict[str, float]:
        self._check(settings, RECALIBRATE)
        for name, taken in self._apply(settings).items():
            if not math.isclose(taken, settings[name], rel_tol=0.01, abs_tol=0.01):  # a camera has its own steps
                raise InspectError(f"{self._cannot_set(name, settings[name])}: it takes {taken:g}. {RECALIBRATE}")
        return dict(settings)

    def _apply(self, values: Mapping[str, float]) -> dict[str, float]:
        taken = {}
        for name, value in values.items():
            with self._link.talking(f"cannot set its {name.replace('_', ' ')} to {value:g}"):
                if self._link.get(name) != value:  # some cameras fix their green gain
                    self._link.put(name, value)
                taken[name] = self._link.get(name)
        return taken

    def _level_at(self, values: Mapping[str, float]) -> float:
        self._apply(values)
        return self._level()

    def _level(self) -> float:
        """The mean of a whole frame that was taken with the present settings."""
        first = self._count.index + BUFFERS + LAG_FRAMES
        while True:
            with contextlib.suppress(TimeoutError):
                if (frame := self.read()) and frame.index > first:
                    return float(frame.pixels.mean())


def describe(address: str) -> AttachedCamera:
    """With its whole view in each format that can be read."""
    with contextlib.closing(_connect(address)) as link, link.talking():
        size = link.uncrop()
        modes = tuple(Mode(*size, name, 0) for code, name in link.formats().items() if code in FORMATS)
        return AttachedCamera(address, link.model(), modes)


def _connect(address: str) -> AravisLink:
    if not (device_id := address.removeprefix(SCHEME).strip()):
        raise InspectError(f"{address} names no camera. Add its IP address, or the id that `arv-tool-0.8` lists.")
    link = AravisLink(address, device_id)
    try:
        with link.talking():
            if link.is_line_scan():
                raise InspectError(f"{address}: it is a line-scan camera, which is not supported. Use an area camera.")
    except BaseException:
        link.close()
        raise
    return link
