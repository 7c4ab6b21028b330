"""Image files, alone or in a folder."""

import os
import re
import warnings
from pathlib import Path

import cv2
import numpy as np
import PIL.Image
import PIL.ImageOps
import PIL.TiffImagePlugin as Tiff
from natsort import natsorted, ns
from numpy.typing import NDArray

from edge_inspect.errors import InspectError
from edge_inspect.frames import MAX_PIXELS, Pixels, check_not_too_large
from edge_inspect.sources.source import Frame, Source

_JPEG_SUFFIXES = {".jpg", ".jpeg", ".jfif"}
SUFFIXES = _JPEG_SUFFIXES | {".png", ".bmp", ".tif", ".tiff", ".pgm", ".ppm", ".pnm", ".webp"}
# Pictures too, so they are reported instead of being passed over like Thumbs.db.
_OTHER_PICTURES = {".avif", ".dng", ".gif", ".heic", ".heif", ".jp2"}
_FORMATS = ["PNG", "JPEG", "BMP", "TIFF", "PPM", "WEBP"]
_PNM_HEADER = re.compile(rb"P[2356](?:(?:\s|#[^\r\n]*[\r\n])+(\d+)){3}")  # the last number is the level of white
_WHITE_IS_ZERO, _PLANAR = 0, 2  # values of TIFF tags


def read_image(path: str | os.PathLike[str], bits: int = 16) -> Pixels:
    """An image file as uint8, grey or BGR, turned upright. `bits` is how many a 16-bit file fills."""
    try:
        return _to_8_bits(*_decode(Path(path)), bits)
    except InspectError as error:
        raise InspectError(f"{path}: {error}") from error


def read_mask(path: Path) -> NDArray[np.bool_]:
    """Where an image is not black, whatever its depth. Near a JPEG's edges, black is only nearly so."""
    try:
        levels = np.atleast_3d(_decode(path)[0]).max(axis=2)
    except InspectError as error:
        raise InspectError(f"{path}: {error}") from error
    return np.asarray(levels > (levels.max() / 2 if path.suffix.lower() in _JPEG_SUFFIXES else 0))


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


def _decode(path: Path) -> tuple[np.ndarray, int | None]:
    """The levels, and that of white if the file names one."""
    unreadable = (
        "the image is damaged, or is no usual PNG, JPEG, BMP, TIFF, PGM or WebP. Save it again as one of these."
    )
    try:
        # Pillow reads the size without decoding; OpenCV keeps all 16 bits of colour.
        # Given a name and not a file, Pillow scrambles a TIFF that must be turned.
        with (
            warnings.catch_warnings(action="ignore"),
            path.open("rb") as file,
            PIL.Image.open(file, formats=_FORMATS) as header,
        ):
            check_not_too_large(*header.size)
            if header.format != "MPO" and getattr(header, "is_animated", False):
                raise InspectError("the file holds several pictures. Save each in a file of its own.")
            if header.format == "WEBP":  # OpenCV 4.11 would not turn it upright
                return _through_pillow(header), None
            if isinstance(header, Tiff.TiffImageFile) and (decoded := _decode_tiff(header)):
                return decoded
        content = path.read_bytes()
        pixels = cv2.imdecode(np.frombuffer(content, np.uint8), cv2.IMREAD_ANYCOLOR | cv2.IMREAD_ANYDEPTH)
    except PIL.Image.DecompressionBombError as error:
        raise InspectError(f"the image is over {MAX_PIXELS // 10**6} megapixels. Use a lower resolution.") from error
    except (OSError, ValueError, cv2.error) as error:
        cause = getattr(error, "strerror", None)
        raise InspectError(f"cannot read it ({cause}). Check the name." if cause else unreadable) from error
    if pixels is None:
        raise InspectError(unreadable)
    pnm = _PNM_HEADER.match(content)
    # OpenCV scales a PGM or PPM only if it is text and has 8 bits or fewer.
    return pixels, int(pnm[1]) if pnm and (content[:2] in (b"P5", b"P6") or pixels.dtype != np.uint8) else None


def _decode_tiff(image: Tiff.TiffImageFile) -> tuple[np.ndarray, int | None] | None:
    """None for 16-bit colour, the one kind that needs OpenCV. It misreads many others."""
    tags = image.tag_v2
    depth, samples = tags.get(Tiff.BITSPERSAMPLE, (1,))[0], tags.get(Tiff.SAMPLESPERPIXEL, 1)
    if depth > 16 or set(tags.get(Tiff.SAMPLEFORMAT, (1,))) != {1}:
        raise InspectError(
            "this TIFF has signed, floating-point or 32-bit pixels. Save it with 8 or 16 bits, unsigned."
        )
    if samples > 1 and tags.get(Tiff.PLANAR_CONFIGURATION) == _PLANAR and (depth, samples) != (8, 3):
        raise InspectError("this TIFF is planar, and has alpha or over 8 bits. Save it interleaved, or as PNG.")
    if depth <= 8:
        return _through_pillow(image), None
    if samples > 1:
        if image.mode == "CMYK":
            raise InspectError("this TIFF is 16-bit CMYK. Save it as RGB.")
        return None
    white, inverted = (1 << depth) - 1, tags.get(Tiff.PHOTOMETRIC_INTERPRETATION) == _WHITE_IS_ZERO
    levels = np.array(PIL.ImageOps.exif_transpose(image), np.uint16)
    return white - levels if inverted else levels, white


def _through_pillow(image: PIL.Image.Image) -> Pixels:
    upright = PIL.ImageOps.exif_transpose(image)
    if upright.mode in ("1", "L", "LA"):
        return np.array(upright.convert("L"))
    return np.asarray(cv2.cvtColor(np.asarray(upright.convert("RGB")), cv2.COLOR_RGB2BGR))


def _to_8_bits(pixels: np.ndarray, white: int | None, bits: int) -> Pixels:
    if pixels.dtype not in (np.uint8, np.uint16):
        raise InspectError(f"the pixels are {pixels.dtype}. Save the image with 8 or 16 bits.")
    if pixels.dtype == np.uint8 and white in (None, 255):
        return pixels
    if int(pixels.max()) >> bits:
        raise InspectError(f"it holds values up to {pixels.max()}, more than {bits} bits. Calibrate with other --bits.")
    levels = min(1 << bits, white + 1 if white else 1 << 16)
    if pixels.max() >= levels:
        raise InspectError(f"it holds values up to {pixels.max()}, but its header says {white}. Save it again.")
    # Fewer levels than 256 are spread out, so that white stays white.
    table = np.arange(levels) * 256 // levels if levels > 256 else np.rint(np.linspace(0, 255, levels))
    return np.asarray(table.astype(np.uint8)[pixels])
