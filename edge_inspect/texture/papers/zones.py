"""Manian's zonal masks (equations 12 to 16), and sums under a mask that slides."""

import numpy as np

from edge_inspect.texture.tiles import Array

FIGURE_8 = "horizontal", "vertical", "ring", "sector"
Zone = str | tuple[str, float, float]

# The paper gives no bounds. Slits are in x or y from -1 to 1, rings in radii, and sectors in degrees.
USUAL_BOUNDS = {
    "horizontal": (-0.5, 0.5),
    "vertical": (-0.5, 0.5),
    "ring": (0.5, 1),
    "circle": (0, 0.75),
    "sector": (0, 90),
}


def mask(zone: Zone, rows: int, cols: int) -> Array:
    """A zone is a name, or a name with a lower and an upper bound. x runs right and y up, from the middle."""
    name = zone if isinstance(zone, str) else zone[0]
    if name not in USUAL_BOUNDS:
        raise ValueError(f"there is no zone {name!r}. Choose from {', '.join(USUAL_BOUNDS)}.")
    low, high = USUAL_BOUNDS[name] if isinstance(zone, str) else zone[1:]
    x, y = np.meshgrid(np.linspace(-1, 1, cols), np.linspace(1, -1, rows))
    place = {"horizontal": y, "vertical": x, "sector": np.degrees(np.arctan2(y, x)) % 360}.get(name, np.hypot(x, y))
    return np.asarray((low <= place) & (place <= high))


def zonal_sums(planes: Array, masks: Array) -> Array:
    """The last two axes of `planes` become a mask, and the row and column of each place where it fits.

    Only a mask's corners are looked up, in a table of running sums: four for a rectangle of any size.
    """
    if planes.shape[-2:] == masks.shape[1:]:
        return np.tensordot(planes, masks.astype(float), ((-2, -1), (1, 2)))[..., None, None]
    running = np.zeros((*planes.shape[:-2], *np.add(planes.shape[-2:], 1)), np.result_type(planes, np.int64))
    np.cumsum(planes.cumsum(axis=-1, dtype=running.dtype), axis=-2, out=running[..., 1:, 1:])
    rows, cols = np.subtract(planes.shape[-2:], masks.shape[1:]) + 1
    sums = np.zeros((*planes.shape[:-2], len(masks), rows, cols), running.dtype)
    corners = np.diff(np.diff(np.pad(masks.astype(int), ((0, 0), (1, 1), (1, 1))), axis=1), axis=2)
    for zone, y, x in np.argwhere(corners):
        add = np.add if corners[zone, y, x] > 0 else np.subtract
        for _ in range(abs(corners[zone, y, x])):
            add(sums[..., zone, :, :], running[..., y : y + rows, x : x + cols], out=sums[..., zone, :, :])
    return sums
