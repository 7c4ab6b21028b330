"""From a USB camera's bytes to a picture. Grey skips the colour work, and has the levels that BGR would give."""

from collections.abc import Callable
from typing import TypeAlias

import cv2
import numpy as np

from edge_inspect.frames import Pixels
from edge_inspect.sources.jpeg import JpegDecoder, jpeg_size

Decode: TypeAlias = Callable[[Pixels], Pixels | None]
"""Gives None for a damaged frame."""

_BLACK, _WHITE = 16, 235  # of YUYV's luma


def jpeg_decoder(size: tuple[int, int], *, grey: bool) -> Decode:
    decoder = JpegDecoder(grey=grey)

    def decode(buffer: Pixels) -> Pixels | None:
        data = buffer.tobytes()
        return decoder.decode(data) if jpeg_size(data) == size else None

    return decode


def yuyv_decoder(size: tuple[int, int], *, grey: bool) -> Decode:
    width, height = size

    def decode(buffer: Pixels) -> Pixels | None:
        if buffer.size < 2 * width * height:
            return None
        pairs = buffer.ravel()[: 2 * width * height].reshape(height, width, 2)
        if not grey:
            return np.asarray(cv2.cvtColor(pairs, cv2.COLOR_YUV2BGR_YUYV))
        luma, gain = cv2.extractChannel(pairs, 0), 255 / (_WHITE - _BLACK)
        return np.asarray(cv2.addWeighted(luma, gain, luma, 0, -_BLACK * gain, dst=luma))

    return decode


DECODERS = {"MJPG": jpeg_decoder, "YUYV": yuyv_decoder}
