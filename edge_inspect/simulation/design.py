"""A printed design for simulated cloth: motifs in three inks, each from its own screen."""

import functools
from typing import Any

import cv2
import numpy as np
from numpy.typing import NDArray

# What each ink lets through of blue, green and red.
INKS_BGR = np.array([[0.45, 0.75, 0.4], [0.5, 0.42, 1.15], [0.85, 0.45, 0.28]], np.float32)
GROUND = 1.25
MOTIF_AREA_PX = 110**2
MARGIN_PX = 64  # beyond both sides of the view
# Each is a share of the repeat or some pixels, and the length over which it comes and goes.
STRETCH, STRETCH_PX = 0.02, 9100
WANDER_PX, WANDER_LENGTH_PX = 8, 15_700
SKEW, SKEW_PX = 0.02, 23_300


def along_design(y: Any) -> Any:
    """The row of the endless design that lies at a row of the cloth, in the middle of the view."""
    return y + STRETCH * STRETCH_PX / (2 * np.pi) * np.sin(2 * np.pi * y / STRETCH_PX)


def inks(y: NDArray[Any], width: int, repeat_px: int, number: int, register_px: int = 0) -> NDArray[np.float32]:
    """What design `number` multiplies a column `y` of rows by, in BGR. The last ink may be out of register."""
    x, screens = np.arange(width)[None], _screens(width, repeat_px, number)
    across = x + MARGIN_PX + WANDER_PX * np.sin(2 * np.pi * y / WANDER_LENGTH_PX)
    along = (along_design(y) + (x - width / 2) * SKEW * np.sin(2 * np.pi * y / SKEW_PX)) % repeat_px
    across, along = across.astype(np.float32), along.astype(np.float32)
    colours = np.full((len(y), width, 3), GROUND, np.float32)
    for screen, ink, shift in zip(screens, INKS_BGR, (0, 0, register_px), strict=True):
        cover = cv2.remap(screen, across + shift, along, cv2.INTER_LINEAR, borderMode=cv2.BORDER_WRAP)
        colours *= 1 + cover[..., None] * ((ink - 1) / 255)
    return colours


@functools.lru_cache(maxsize=4)
def _screens(width: int, repeat_px: int, number: int) -> NDArray[np.uint8]:
    """Flowers, leaves and stems."""
    random, width = np.random.default_rng(number), width + 2 * MARGIN_PX
    screens = np.zeros((len(INKS_BGR), repeat_px, width), np.uint8)
    angles = np.linspace(0, 2 * np.pi, 90)
    for _ in range(max(width * repeat_px // MOTIF_AREA_PX, 1)):
        x, y, turn, size, depth = random.uniform((0, 0, 0, 14, 0.1), (width, repeat_px, 2 * np.pi, 48, 0.45))
        radii = size * (1 + depth * np.cos(random.integers(2, 7) * angles + turn))
        outline = np.stack([radii * np.cos(angles), radii * np.sin(angles)], axis=1)
        stem = 2.2 * size * np.array([np.cos(turn), np.sin(turn)])
        petals, heart, stalk = random.permutation(len(screens))
        for middle in np.array([(x, y - repeat_px), (x, y), (x, y + repeat_px)]):
            cv2.fillPoly(screens[petals], [np.rint(middle + outline).astype(np.int32)], 255, cv2.LINE_AA)
            cv2.circle(screens[heart], np.rint(middle).astype(int), int(size / 4), 255, cv2.FILLED, cv2.LINE_AA)
            cv2.polylines(screens[stalk], [np.array([middle, middle + stem], np.int32)], False, 255, 3, cv2.LINE_AA)
    return screens
