"""From what the user typed to a source."""

import re
import sys
from collections.abc import Mapping
from pathlib import Path

from edge_inspect.errors import InspectError
from edge_inspect.simulation import camera as simulated
from edge_inspect.sources import aravis, picamera, v4l2
from edge_inspect.sources.camera import Camera, UnlockedCamera
from edge_inspect.sources.controls import Adjustable, AttachedCamera
from edge_inspect.sources.images import Images
from edge_inspect.sources.latest_frame import LatestFrame
from edge_inspect.sources.prefetch import Prefetch
from edge_inspect.sources.source import Source
from edge_inspect.sources.stream import Stream

_VIDEO_SUFFIXES = {
    *(".mp4", ".m4v", ".mov", ".qt", ".3gp", ".3g2", ".f4v", ".mkv", ".webm", ".avi", ".wmv", ".asf", ".flv"),
    *(".ts", ".mts", ".m2ts", ".m2t", ".mpg", ".mpeg", ".m2v", ".vob", ".mxf"),
    *(".h264", ".264", ".h265", ".265", ".hevc", ".mjpeg", ".mjpg"),
}
_PI_CAMERA = re.compile(rf"{picamera.SCHEME}(?::(\d{{1,3}}))?")
_NUMBER = re.compile(r"\d{1,3}")


class RunningCamera(LatestFrame):
    """A USB, Pi or industrial camera. Any thread may `adjust(exposure=20)` within `ranges`; `settings` follows."""

    def __init__(self, camera: Adjustable) -> None:
        super().__init__(camera)
        self._camera, self.ranges = camera, camera.ranges

    def adjust(self, **values: float) -> None:
        self._camera.adjust(**values)


def open_source(
    address: str,
    *,
    size: tuple[int, int] | None = None,
    camera: Mapping[str, float] | None = None,
    bits: int = 16,
    grey: bool = False,
) -> Source:
    """Open an image, folder, video, camera index or device, `picamera[:N]`, `aravis:ID`, stream URL or simulated cloth.

    `size` and `camera` set up a camera; `bits` is how many a 16-bit image file fills.
    `grey` says that colour is not needed: frames then come grey where that is quicker.
    """
    source = _open(address, size, camera or {}, bits, grey)
    if isinstance(source, Adjustable):
        return RunningCamera(source)
    return LatestFrame(source) if source.live else Prefetch(source)


def attached_cameras() -> list[AttachedCamera]:
    """Pi cameras, then USB cameras, each under the address to open it by.

    Industrial cameras are left out: a search for them would broadcast on every network.
    """
    return [*picamera.cameras(), *v4l2.cameras()]


def is_camera(address: str) -> bool:
    return _device(address) is not None


def same_camera(address: str, other: str) -> bool:
    return address == other or (is_camera(address) and _device(address) == _device(other))


def _device(address: str) -> Path | int | str | None:
    """A USB camera's device file, a Pi camera's number, or an industrial camera's address."""
    if address.startswith(aravis.SCHEME):
        return address
    if pi := _PI_CAMERA.fullmatch(address):
        return int(pi[1] or 0)
    if _NUMBER.fullmatch(address):
        return Path(f"/dev/video{int(address)}")
    return Path(address).resolve() if address.startswith("/dev/") and not address.startswith("/dev/shm/") else None


def _open(address: str, size: tuple[int, int] | None, camera: Mapping[str, float], bits: int, grey: bool) -> Source:
    path = Path(address)
    if address.startswith(simulated.SCHEME):
        return simulated.open_simulated(address, size)
    if address.startswith(aravis.SCHEME):
        return aravis.AravisCamera(address, size, camera, grey=grey)
    if "://" in address:
        return Stream(address, grey=grey)
    if pi := _PI_CAMERA.fullmatch(address):
        return picamera.PiCamera(int(pi[1] or 0), size, camera, grey=grey)
    try:
        if path.suffix.lower() in _VIDEO_SUFFIXES and path.is_file():
            from edge_inspect.sources.video import Video  # FFmpeg is slow to load

            return Video(path, grey=grey)
        if address and (path.is_file() or path.is_dir()):
            return Images(path, bits)
    except OSError as error:
        raise InspectError(f"{address}: cannot read it ({error.strerror}). Check the name.") from error
    if _NUMBER.fullmatch(address):
        if sys.platform != "linux":
            return UnlockedCamera(int(address), size)
        address = f"/dev/video{int(address)}"
    if address.startswith("/dev/"):
        return Camera(v4l2.follow(address), size, camera, grey=grey)
    raise InspectError(f"{address}: there is no such file, folder or camera. Check the name.")
