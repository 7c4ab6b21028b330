"""From a camera's bytes to a picture. Grey skips the colour work, and has the levels that BGR would give."""

import cv2
import numpy as np

from edge_inspect.frames import Pixels

_BLACK, _WHITE = 16, 235  # of YUYV's luma


def from_jpeg(data: Pixels, size: tuple[int, int], *, grey: bool) -> Pixels | None:
    """None if it is cut short or of another size."""
    flags = (cv2.IMREAD_GRAYSCALE if grey else cv2.IMREAD_COLOR) | cv2.IMREAD_IGNORE_ORIENTATION
    pixels = cv2.imdecode(data, flags) if data.size else None
    return np.asarray(pixels) if pixels is not None and pixels.shape[1::-1] == size else None


def from_yuyv(data: Pixels, size: tuple[int, int], *, grey: bool) -> Pixels | None:
    """None if it is cut short."""
    width, height = size
    if data.size < 2 * width * height:
        return None
    pairs = data.ravel()[: 2 * width * height].reshape(height, width, 2)
    if not grey:
        return np.asarray(cv2.cvtColor(pairs, cv2.COLOR_YUV2BGR_YUYV))
    luma, gain = cv2.extractChannel(pairs, 0), 255 / (_WHITE - _BLACK)
    return np.asarray(cv2.addWeighted(luma, gain, luma, 0, -_BLACK * gain, dst=luma))


DECODERS = {"MJPG": from_jpeg, "YUYV": from_yuyv}
