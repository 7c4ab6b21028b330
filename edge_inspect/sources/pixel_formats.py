"""An industrial camera's pixel formats, by their GenICam codes, and the way from each to a picture."""

from collections.abc import Sequence
from dataclasses import dataclass

import cv2
import numpy as np

from edge_inspect.frames import Pixels

# OpenCV's conversions to colour and to grey.
_CONVERSIONS = {
    "BayerGR": (cv2.COLOR_BayerGRBG2BGR, cv2.COLOR_BayerGRBG2GRAY),
    "BayerRG": (cv2.COLOR_BayerRGGB2BGR, cv2.COLOR_BayerRGGB2GRAY),
    "BayerGB": (cv2.COLOR_BayerGBRG2BGR, cv2.COLOR_BayerGBRG2GRAY),
    "BayerBG": (cv2.COLOR_BayerBGGR2BGR, cv2.COLOR_BayerBGGR2GRAY),
    "RGB": (cv2.COLOR_RGB2BGR, cv2.COLOR_RGB2GRAY),
    "BGR": (None, cv2.COLOR_BGR2GRAY),
    "Mono": (None, None),
}


@dataclass(frozen=True)
class PixelFormat:
    layout: str
    bits: int
    """Over 8, they are the low bits of two bytes."""

    def __str__(self) -> str:
        return f"{self.layout}{self.bits}"

    def decode(self, data: bytes, size: tuple[int, int], padding: int = 0, *, grey: bool) -> Pixels | None:
        """None if the data is too short. `padding` counts the bytes after each row."""
        width, height = size
        sample = np.dtype(np.uint8 if self.bits == 8 else "<u2")
        shape = (height, width, 3) if self.layout in ("RGB", "BGR") else (height, width)
        row_bytes = sample.itemsize * int(np.prod(shape[1:]))
        if len(data) < height * (row_bytes + padding):
            return None
        rows = np.frombuffer(data, np.uint8, height * (row_bytes + padding)).reshape(height, -1)
        levels = rows[:, :row_bytes].view(sample).reshape(shape)
        pixels = (levels >> (self.bits - 8) if self.bits > 8 else levels).astype(np.uint8)
        conversion = _CONVERSIONS[self.layout][grey]
        return pixels if conversion is None else np.asarray(cv2.cvtColor(pixels, conversion))


FORMATS = {
    0x01080001: PixelFormat("Mono", 8),
    0x01100003: PixelFormat("Mono", 10),
    0x01100005: PixelFormat("Mono", 12),
    0x01100025: PixelFormat("Mono", 14),
    0x01100007: PixelFormat("Mono", 16),
    **{
        first + number: PixelFormat(f"Bayer{corner}", bits)
        for bits, first in {8: 0x01080008, 10: 0x0110000C, 12: 0x01100010, 16: 0x0110002E}.items()
        for number, corner in enumerate(["GR", "RG", "GB", "BG"])
    },
    0x02180014: PixelFormat("RGB", 8),
    0x02180015: PixelFormat("BGR", 8),
}


def nearest_format(name: str, offered: Sequence[int]) -> int | None:
    """In place of a format that cannot be read: mono for mono and colour for colour, in the fewest bytes."""
    mono = name.startswith("Mono")
    usable = [code for code in offered if code in FORMATS]
    return min(usable, key=lambda code: ((FORMATS[code].layout == "Mono") != mono, code), default=None)
