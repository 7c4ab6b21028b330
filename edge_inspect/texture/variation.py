"""Training tiles as they may look another day: a few pictures never show all of a texture."""

import cv2
import numpy as np

from edge_inspect.texture.tiles import Array, Tiles

FOCUS_SHARE, GAMMA_OCTAVES = 0.4, 0.3
CONTRAST_OCTAVES, HAZE_LEVELS = 0.7, 35
BRIGHTNESS_LEVELS = 16  # about half of the coarsest step in which JPEG keeps a block's tone


def varied(tiles: Tiles, skew_degrees: float, zoom_octaves: float) -> Tiles:
    """Turned, zoomed, softened or sharpened, and with another tone curve: each by a seeded share of its limit."""
    side, result = tiles.shape[1], []
    for tile, shares in zip(tiles, _shares(len(tiles), 4), strict=True):
        skew, zoom, focus, gamma = shares * (skew_degrees, zoom_octaves, FOCUS_SHARE, GAMMA_OCTAVES)
        turn = cv2.getRotationMatrix2D((side / 2, side / 2), skew, 2**zoom)
        turned = cv2.warpAffine(tile, turn, (side, side), flags=cv2.INTER_CUBIC, borderMode=cv2.BORDER_REFLECT_101)
        focused = _refocused(turned, focus, 1)
        tone = tile.mean() + 1
        result.append(np.minimum(tone * (np.arange(256) / tone) ** 2**gamma, 255).astype(np.uint8)[focused])
    return np.array(result)


def through_other_optics(tiles: Tiles) -> Tiles:
    """Well out of focus or sharpened, and hazy or harsh: as at a lens's edge, or behind a dusty window."""
    result = []
    for tile, (focus, contrast, tone) in zip(tiles, _shares(len(tiles), 3), strict=True):
        focused = _refocused(tile, focus, 1.2)
        gain = 2 ** (contrast * CONTRAST_OCTAVES)
        result.append(cv2.addWeighted(focused, gain, focused, 0, tile.mean() * (1 - gain) + tone * HAZE_LEVELS))
    return np.array(result)


def compressed(tiles: Tiles, quality: int) -> Tiles:
    """A little brighter or darker, then through JPEG. The tiles' sides must add up to less than 65,500 px."""
    offsets = np.random.default_rng(quality).integers(-BRIGHTNESS_LEVELS, BRIGHTNESS_LEVELS + 1, len(tiles), np.int16)
    strip = np.clip(tiles + offsets[:, None, None], 0, 255).astype(np.uint8).reshape(-1, tiles.shape[2])
    jpeg = cv2.imencode(".jpg", strip, [cv2.IMWRITE_JPEG_QUALITY, quality])[1]
    return np.asarray(cv2.imdecode(jpeg, cv2.IMREAD_GRAYSCALE), np.uint8).reshape(tiles.shape)


def _shares(count: int, kinds: int) -> Array:
    return np.random.default_rng(0).uniform(-1, 1, (count, kinds))


def _refocused(tile: Array, share: float, blur_px: float) -> Array:
    """A negative share sharpens."""
    return np.asarray(cv2.addWeighted(tile, 1 - share, cv2.GaussianBlur(tile, (0, 0), blur_px), share, 0))
