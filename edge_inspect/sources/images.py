"""Image files, alone or in a folder."""

import os
import warnings
from pathlib import Path

import cv2
import numpy as np
import PIL.Image
import PIL.ImageOps
from natsort import natsorted, ns

from edge_inspect.errors import InspectError
from edge_inspect.frames import MAX_PIXELS, Pixels, check_not_too_large
from edge_inspect.sources.source import Frame, Source

SUFFIXES = {".png", ".jpg", ".jpeg", ".jfif", ".bmp", ".tif", ".tiff", ".pgm", ".ppm", ".pnm", ".webp"}
# Pictures too, so they are reported instead of being passed over like Thumbs.db.
_OTHER_PICTURES = {".avif", ".dng", ".gif", ".heic", ".heif", ".jp2"}
_FORMATS = ["PNG", "JPEG", "BMP", "TIFF", "PPM", "WEBP"]


def read_image(path: str | os.PathLike[str], bits: int = 16) -> Pixels:
    """An image file as uint8, grey or BGR, turned upright. `bits` is how many a 16-bit file fills."""
    try:
        return _to_8_bits(_decode(Path(path)), bits)
    except InspectError as error:
        raise InspectError(f"{path}: {error}") from error


def list_images(folder: Path) -> list[Path]:
    """A folder's images, with frame2 before frame10."""
    try:
        paths = [p for p in folder.iterdir() if p.suffix.lower() in SUFFIXES | _OTHER_PICTURES and not p.is_dir()]
    except OSError as error:
        raise InspectError(f"{folder}: cannot read the folder ({error.strerror}). Check its name.") from error
    paths = natsorted(sorted(p for p in paths if not p.name.startswith(".")), lambda p: p.name, alg=ns.IGNORECASE)
    if not paths:
        raise InspectError(f"{folder}: the folder holds no images. Give one that has PNG, JPEG or TIFF files in it.")
    return paths


class Images(Source):
    def __init__(self, path: Path, bits: int = 16) -> None:
        paths = list_images(path) if path.is_dir() else [path]
        self.name, self.count = str(path), len(paths)
        self._paths, self._bits = enumerate(paths), bits

    def read(self) -> Frame | None:
        for index, path in self._paths:
            return Frame(read_image(path, self._bits), str(path), index)
        return None


def _decode(path: Path) -> np.ndarray:
    unreadable = "the image is damaged, or is not PNG, JPEG, BMP, TIFF, PGM or WebP. Save it again as one of these."
    try:
        # Pillow reads the size without decoding; OpenCV keeps all 16 bits of colour.
        with warnings.catch_warnings(action="ignore"), PIL.Image.open(path, formats=_FORMATS) as header:
            check_not_too_large(*header.size)
            if header.format != "MPO" and getattr(header, "is_animated", False):
                raise InspectError("the file holds several pictures. Save each in a file of its own.")
            if header.format == "WEBP":  # OpenCV 4.11 would not turn it upright
                return cv2.cvtColor(np.asarray(PIL.ImageOps.exif_transpose(header).convert("RGB")), cv2.COLOR_RGB2BGR)
        pixels = cv2.imdecode(np.fromfile(path, np.uint8), cv2.IMREAD_ANYCOLOR | cv2.IMREAD_ANYDEPTH)
    except PIL.Image.DecompressionBombError as error:
        raise InspectError(f"the image is over {MAX_PIXELS // 10**6} megapixels. Use a lower resolution.") from error
    except (OSError, ValueError, cv2.error) as error:
        cause = getattr(error, "strerror", None)
        raise InspectError(f"cannot read it ({cause}). Check the name." if cause else unreadable) from error
    if pixels is None:
        raise InspectError(unreadable)
    return pixels


def _to_8_bits(pixels: np.ndarray, bits: int) -> Pixels:
    if pixels.dtype == np.uint8:
        return pixels
    if pixels.dtype != np.uint16:
        raise InspectError(f"the pixels are {pixels.dtype}. Save the image with 8 or 16 bits.")
    if int(pixels.max()) >> bits:
        raise InspectError(f"it holds values up to {pixels.max()}, more than {bits} bits. Calibrate with other --bits.")
    return np.asarray(pixels >> bits - 8, np.uint8)
