"""A camera's JPEG frames. One that lost a USB packet still decodes, garbled, so it has to be recognised."""

import io
import re

import cv2
import numpy as np
import simplejpeg
from PIL.Image import DecompressionBombError
from PIL.JpegImagePlugin import JpegImageFile

from edge_inspect.frames import Pixels, check_not_too_large

# After a clean frame, any warning but one of a little padding means damage, until it is seen to be a habit.
MAX_PADDING_BYTES, DOUBTED_FRAMES = 64, 5
_END = b"\xff\xd9"
_DATA_ZEROS = 8  # a picture's own data can end in a few
_BLANKED = bytes(128)
_FILLER_LEVEL = 128  # libjpeg paints the blocks that it has no data for in this grey
_LEFT_OVER = re.compile(r"(\d+) extraneous bytes")


class JpegDecoder:
    """For one camera or recording, since it learns whether that gives harmless warnings.

    `smooth_colour` interpolates the colour planes, as OpenCV does for a picture. FFmpeg does not, for a video.
    """

    def __init__(self, *, grey: bool, smooth_colour: bool = True) -> None:
        self._grey, self._smooth_colour = grey, smooth_colour
        self._warns, self._doubted_frames = False, 0

    def decode(self, data: bytes) -> Pixels | None:
        """None if the frame is damaged. Raises InspectError if it is too large."""
        data = _without_padding(data)
        if (size := jpeg_size(data)) is None:
            return None
        check_not_too_large(*size)
        if not self._warns:
            try:
                clean, self._doubted_frames = self._pixels(data, strict=True), DOUBTED_FRAMES
                return clean
            except ValueError as warning:
                left_over = _LEFT_OVER.search(str(warning))
                if self._doubted_frames and not (left_over and int(left_over[1]) <= MAX_PADDING_BYTES):
                    self._doubted_frames -= 1
                    return None
        # libjpeg tells only its first warning, and a harmless one hides the rest. So the picture has to tell.
        if (pixels := self._despite_warnings(data)) is None:
            return None
        if _BLANKED in data[data.rfind(b"\xff\xda") :] or (_has_filler(pixels) and _lacks_data(data)):
            return None
        self._warns = True
        return pixels

    def _despite_warnings(self, data: bytes) -> Pixels | None:
        try:
            return self._pixels(data, strict=False)
        except ValueError:  # OpenCV also takes an odd header, but it prints each warning
            flags = (cv2.IMREAD_GRAYSCALE if self._grey else cv2.IMREAD_COLOR) | cv2.IMREAD_IGNORE_ORIENTATION
            pixels = cv2.imdecode(np.frombuffer(data, np.uint8), flags)
            return None if pixels is None else np.asarray(pixels)

    def _pixels(self, data: bytes, *, strict: bool) -> Pixels:
        colours = "GRAY" if self._grey else "BGR"
        pixels: Pixels = simplejpeg.decode_jpeg(data, colours, fastupsample=not self._smooth_colour, strict=strict)
        return pixels[..., 0] if self._grey else pixels


def jpeg_size(data: bytes) -> tuple[int, int] | None:
    """Width and height, or None if the header is damaged, or names a size that no camera has."""
    try:
        return JpegImageFile(io.BytesIO(data)).size
    except (OSError, SyntaxError, ValueError, DecompressionBombError):
        return None


def _without_padding(data: bytes) -> bytes:
    """Some cameras pad with zeros, which would be decoded in place of lost data. Some send no end marker."""
    padded = data.rstrip(b"\0").removesuffix(_END)
    return padded[: len(padded.rstrip(b"\0")) + _DATA_ZEROS] + _END


def _has_filler(pixels: Pixels) -> bool:
    """Whether some block of 8x8 is plain filler, going by five of its pixels."""
    green = pixels if pixels.ndim == 2 else pixels[..., 1]
    rows, columns = (np.arange(0, side, 8) for side in green.shape)
    plain = np.ones((len(rows), len(columns)), bool)
    for down, right in (1, 1), (2, 5), (4, 3), (5, 6), (6, 2):
        plain &= green[np.minimum(rows + down, len(green) - 1)].take(columns + right, 1, mode="clip") == _FILLER_LEVEL
    return bool(plain.any())


def _lacks_data(data: bytes) -> bool:
    """Cloth can be as plain as filler. FFmpeg's slower decoder knows which it is, and does not mind padding."""
    import av

    decoder = av.CodecContext.create("mjpeg", "r")
    decoder.options = {"err_detect": "explode"}
    try:
        return not decoder.decode(av.Packet(data))
    except av.FFmpegError:
        return True
