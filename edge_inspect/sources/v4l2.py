"""What OpenCV does not ask of a Linux camera: its modes, and its controls with their ranges.

The numbers and layouts are those of linux/videodev2.h. Each call opens the device anew, so any thread may
make it while another captures. Failures are OSError.
"""

import contextlib
import errno
import itertools
import os
import struct
from collections.abc import Iterator
from pathlib import Path
from typing import Any

from edge_inspect.sources.controls import AttachedCamera, Mode
from edge_inspect.sources.source import Range

_USER, _CAMERA = 0x980900, 0x9A0900

VALUES = {
    "exposure": _CAMERA + 2,
    "gain": _USER + 19,
    "focus": _CAMERA + 10,
    "white_balance": _USER + 26,
    "brightness": _USER + 0,
    "contrast": _USER + 1,
    "saturation": _USER + 2,
    "gamma": _USER + 16,
    "sharpness": _USER + 27,
    "backlight": _USER + 28,
    "zoom": _CAMERA + 13,
}
# Each automatic, with the value that turns it off.
AUTOMATICS = {
    "exposure": (_CAMERA + 1, 1),
    "frame rate": (_CAMERA + 3, 0),
    "gain": (_USER + 18, 0),
    "focus": (_CAMERA + 12, 0),
    "white balance": (_USER + 12, 0),
}

# Each request's number and the layout of its argument.
_CAPABILITIES = 0, "16s32s32s3I12x"
_ENCODINGS = 2, "3I32s4s16x"
_GET, _SET = (27, "Ii"), (28, "Ii")
_CONTROL = 36, "2I32s4iI8x"
_SIZES = 74, "I4s7I8x"
_INTERVALS = 75, "I4s5I24x"

_CAPTURE = _DISCRETE = 1
_DISABLED_OR_READ_ONLY = 0x1 | 0x4
_MEMORY_TO_MEMORY_OR_PIPELINE = 0x8000 | 0x20000000
_PI_PIPELINE_DRIVERS = {"unicam", "rp1-cfe", "bcm2835-isp", "pispbe"}  # their pictures come through libcamera

_first_found: dict[str, str] = {}


def get(path: str, control: int) -> int:
    return int(_ask(path, _GET, control)[1])


def put(path: str, control: int, value: int) -> None:
    _ask(path, _SET, control, value)


def reset(path: str, control: int) -> None:
    """Give a control the driver's default."""
    *_, default, _ = _ask(path, _CONTROL, control)
    put(path, control, default)


def control_range(path: str, control: int) -> Range | None:
    """None if the camera has no such control, or none that can be set."""
    try:
        *_, lowest, highest, step, _, flags = _ask(path, _CONTROL, control)
    except OSError as error:
        if error.errno in (errno.EINVAL, errno.ENOTTY):
            return None
        raise
    return None if flags & _DISABLED_OR_READ_ONLY else Range(lowest, highest, step)


def modes(path: str) -> Iterator[Mode]:
    """Of a camera that takes any size, only the largest."""
    for *_, fourcc in _each(path, _ENCODINGS, _CAPTURE):
        for _, _, kind, *sides in _each(path, _SIZES, fourcc):
            width, height = sides[:2] if kind == _DISCRETE else (sides[1], sides[4])
            intervals = _each(path, _INTERVALS, fourcc, width, height)
            rate = max((frames / seconds for *_, seconds, frames in intervals if seconds), default=0)
            yield Mode(width, height, fourcc.decode("latin-1").strip(), rate)


def cameras() -> Iterator[AttachedCamera]:
    for node in sorted(Path("/sys/class/video4linux").glob("video*"), key=lambda node: int(node.name[5:])):
        path = _stable_name(f"/dev/{node.name}")
        try:
            driver, name, *_, abilities = _ask(path, _CAPABILITIES)
            is_camera = abilities & _CAPTURE and not abilities & _MEMORY_TO_MEMORY_OR_PIPELINE
            if is_camera and _text(driver) not in _PI_PIPELINE_DRIVERS:
                yield AttachedCamera(path, _text(name), tuple(modes(path)))
        except OSError as error:
            yield AttachedCamera(path, node.name, (), error.strerror)


def follow(path: str) -> str:
    """The camera that this process first found at /dev/videoN, even if it has come back under another number."""
    first_found = _first_found.get(path)
    if not (first_found and Path(first_found).exists()):
        first_found = _stable_name(path)
    if first_found != path:
        _first_found[path] = first_found
    return first_found


def _stable_name(path: str) -> str:
    """The name that a /dev/videoN keeps when it is plugged in again under another number, if it has one."""
    links = sorted(Path("/dev/v4l/by-id").glob("*"))
    return next((str(link) for link in links if link.resolve() == Path(path)), path)


def _text(field: bytes) -> str:
    return field.partition(b"\0")[0].decode(errors="replace")


def _each(path: str, request: tuple[int, str], *fields: int | bytes) -> Iterator[tuple[Any, ...]]:
    with contextlib.suppress(OSError):  # an error ends each list
        for index in itertools.count():
            yield _ask(path, request, index, *fields)


def _ask(path: str, request: tuple[int, str], *first_fields: int | bytes) -> tuple[Any, ...]:
    import fcntl  # Windows has none

    number, layout = request[0], struct.Struct(request[1])
    blank = layout.unpack(bytes(layout.size))
    direction = 3 if first_fields else 2  # both ways, or only from the driver
    code = direction << 30 | layout.size << 16 | ord("V") << 8 | number
    device = os.open(path, os.O_RDWR | os.O_NONBLOCK)
    try:
        return layout.unpack(fcntl.ioctl(device, code, layout.pack(*first_fields, *blank[len(first_fields) :])))
    finally:
        os.close(device)
