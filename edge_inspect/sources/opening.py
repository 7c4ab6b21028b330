"""From what the user typed to a source."""

from collections.abc import Mapping
from pathlib import Path

from edge_inspect.errors import InspectError
from edge_inspect.sources import simulated, video
from edge_inspect.sources.camera import Camera
from edge_inspect.sources.images import Images
from edge_inspect.sources.newest import Newest
from edge_inspect.sources.source import Source


def open_source(
    address: str, *, size: tuple[int, int] | None = None, camera: Mapping[str, float] | None = None, bits: int = 16
) -> Source:
    """Open an image, folder, video, camera index or device, stream URL or simulated cloth.

    `size` and `camera` set up a camera; `bits` is how many a 16-bit image file fills.
    """
    source = _open(address, size, camera or {}, bits)
    return Newest(source) if source.live else source


def _open(address: str, size: tuple[int, int] | None, camera: Mapping[str, float], bits: int) -> Source:
    path = Path(address)
    if address.startswith(simulated.SCHEME):
        return simulated.open_simulated(address, size)
    if "://" in address:
        return video.Stream(address)
    try:
        if address and path.is_file():
            return video.Video(path) if path.suffix.lower() in video.SUFFIXES else Images(path, bits)
        if address and path.is_dir():
            return Images(path, bits)
    except OSError as error:
        raise InspectError(f"{address}: cannot read it ({error.strerror}). Check the name.") from error
    if address.isdecimal() and len(address) < 4:
        return Camera(int(address), size, camera)
    if address.startswith("/dev/"):
        return Camera(address, size, camera)
    raise InspectError(f"{address}: there is no such file, folder or camera. Check the name.")
