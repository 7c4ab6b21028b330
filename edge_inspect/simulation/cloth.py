"""An endless roll of simulated cloth. The same seed gives the same cloth at the same place."""

import functools
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass
from typing import Any, Literal

import cv2
import numpy as np
from numpy.typing import NDArray

from edge_inspect.frames import Floats
from edge_inspect.simulation import design

Weave = Literal["woven", "twill", "knitted"]
Pattern = Literal["plain", "stripes", "checks", "dots", "print"]
FlawKind = Literal["hole", "stain", "broken end", "weft bar", "thin place", "dye", "blocked screen", "misregister"]
WEAVING_FLAWS: tuple[FlawKind, ...] = "hole", "stain", "broken end", "weft bar", "thin place"
PRINTING_FLAWS: tuple[FlawKind, ...] = "hole", "stain", "broken end", "weft bar"
Grid = NDArray[Any]

REPEAT_PX, REGISTER_PX = 1280, 5
BLOCK_ROWS = 256
_OVERLAP = 48  # more than the longest blur reaches
_DYE_BGR = np.array([1.15, 1, 0.8], np.float32)
_STAIN_BGR = np.array([0.8, 0.98, 1.18], np.float32)  # another hue at the same luma
_LUMA_BGR = np.array([0.114, 0.587, 0.299], np.float32)
_SIZES: dict[FlawKind, tuple[int, int]] = {
    "hole": (12, 12),
    "stain": (90, 70),
    "broken end": (3, 200),
    "weft bar": (300, 4),
    "thin place": (80, 80),
    "dye": (50, 50),
    "blocked screen": (16, 16),
    "misregister": (100_000, 400),
}


@dataclass(frozen=True)
class Flaw:
    """`x` and `y` are its middle: across the cloth, and along the roll."""

    kind: FlawKind
    x: int
    y: int
    width: int
    height: int

    @classmethod
    def at(cls, kind: FlawKind, x: int, y: int) -> "Flaw":
        return cls(kind, x, y, *_SIZES[kind])


def scattered_flaws(
    width: int, every_px: int, seed: int = 0, kinds: Sequence[FlawKind] = WEAVING_FLAWS
) -> Callable[[int, int], list[Flaw]]:
    """One flaw in every `every_px` of the roll, each kind in turn."""

    def between(first: int, last: int) -> list[Flaw]:
        flaws = []
        for number in range(max(first // every_px - 1, 1), last // every_px + 2):
            x = int(np.random.default_rng([seed, number]).integers(width // 4, width * 3 // 4))
            flaws.append(Flaw.at(kinds[(number - 1) % len(kinds)], x, number * every_px))
        return flaws

    return between


class Fabric:
    """`flaws` is a list, or a function that gives those near a span of rows.

    A print has the design of that number, which stretches, skews and wanders as it repeats.
    """

    def __init__(
        self,
        width: int,
        weave: Weave = "woven",
        pattern: Pattern = "plain",
        *,
        colour: bool = False,
        seed: int = 0,
        repeat_px: int = REPEAT_PX,
        design_number: int = 0,
        flaws: Iterable[Flaw] | Callable[[int, int], list[Flaw]] = (),
    ) -> None:
        self.width, self.weave, self.pattern, self.colour, self.seed = width, weave, pattern, colour, seed
        self.repeat_px, self.design_number = repeat_px, design_number
        listed = [] if callable(flaws) else list(flaws)
        self.flaws_near = flaws if callable(flaws) else lambda first, last: listed
        self._block = functools.lru_cache(maxsize=24)(self._make_block)

    def rows(self, first: int, count: int) -> Floats:
        """Grey levels or BGR, before any camera noise."""
        numbers = range(first // BLOCK_ROWS, (first + count - 1) // BLOCK_ROWS + 1)
        parts = [self._block(n)[max(first - n * BLOCK_ROWS, 0) : first + count - n * BLOCK_ROWS] for n in numbers]
        return np.concatenate(parts)

    def _make_block(self, number: int) -> Floats:
        first = number * BLOCK_ROWS
        y, x = np.arange(first, first + BLOCK_ROWS)[:, None], np.arange(self.width)[None]
        noise = [np.random.default_rng([self.seed, (number + i) % 2**32]) for i in (-1, 0, 1)]
        white = np.concatenate([rng.standard_normal((BLOCK_ROWS, self.width), np.float32) for rng in noise])
        white = white[BLOCK_ROWS - _OVERLAP : 2 * BLOCK_ROWS + _OVERLAP]
        # Yarn is uneven along its length, and fibres stand out of it.
        blurs = (0.8, 9, 0.13), (9, 0.8, 0.13), (0.7, 0.7, 0.09)
        yarn = sum(gain * cv2.GaussianBlur(white, (0, 0), across, sigmaY=down) for across, down, gain in blurs)
        wandering_x = x + 3 * np.sin(y / 2900 + self.seed)
        threads = self._threads(y, wandering_x) + np.asarray(yarn)[_OVERLAP:-_OVERLAP]
        shade = 125 * self._shade(y, wandering_x)
        printed = self.pattern == "print"
        dye = self._inks(y) if printed else _DYE_BGR.astype(float)
        for flaw in self.flaws_near(first, first + BLOCK_ROWS):
            if abs(flaw.y - first - BLOCK_ROWS // 2) < flaw.height + BLOCK_ROWS:
                cover = _cover(flaw, y, x)
                threads = threads * (1 - cover * {"hole": 1, "thin place": 0.65}.get(flaw.kind, 0))
                darkening = {"hole": 0.75, "stain": 0.25, "broken end": 0.35, "weft bar": 0.3}.get(flaw.kind, 0)
                shade = shade * (1 - cover * darkening)
                if flaw.kind == "dye" and self.colour:
                    dye = dye * (1 + cover[..., None] * (_STAIN_BGR - 1))
                if flaw.kind in ("blocked screen", "misregister") and printed:
                    instead = self._inks(y, REGISTER_PX) if flaw.kind == "misregister" else design.GROUND
                    dye = dye + cover[..., None] * (instead - dye)
        cloth = shade * (1 + threads)
        if not self.colour:
            return np.asarray(cloth * (dye @ _LUMA_BGR) if printed else cloth, np.float32)
        return np.asarray(cloth[..., None] * dye, np.float32)

    def _inks(self, y: Grid, register_px: int = 0) -> Grid:
        return design.inks(y, self.width, self.repeat_px, self.design_number, register_px)

    def _threads(self, y: Grid, x: Grid) -> Grid:
        if self.weave == "knitted":  # columns of V-shaped loops
            across = x / 9.3 % 1 - 0.5
            loops = np.cos(2 * np.pi * (y / 6.1 + 1.6 * np.abs(across)))
            return np.asarray(0.16 * loops - 0.12 * np.cos(4 * np.pi * across))
        if self.weave == "twill":
            return np.asarray(0.2 * np.cos(2 * np.pi * (x / 5.7 + y / 7.9)) + 0.05 * np.cos(2 * np.pi * x / 2.85))
        warp, weft = np.cos(np.pi * x / 3.7), np.cos(np.pi * y / 4.1)
        return np.asarray(0.2 * warp * weft + 0.14 * (warp**2 + weft**2 - 1))

    def _shade(self, y: Grid, x: Grid) -> Grid:
        def band(place: Grid, period: float) -> Grid:
            return np.asarray(np.clip(0.5 + period / 12 * np.sin(2 * np.pi / period * place), 0, 1))

        if self.pattern == "dots":
            return np.asarray(1 - 0.3 * np.clip(5.5 - np.hypot(x % 21 - 10.5, y % 19 - 9.5), 0, 1))
        stripes = 1 - 0.3 * band(x, 58) * (self.pattern in ("stripes", "checks"))
        return np.asarray(stripes * (1 - 0.25 * band(y, 66) * (self.pattern == "checks")))


def _cover(flaw: Flaw, y: Grid, x: Grid) -> Grid:
    """From 0 outside the flaw to 1 inside."""
    across, along = np.abs(x - flaw.x) / (flaw.width / 2), np.abs(y - flaw.y) / (flaw.height / 2)
    if flaw.kind in ("broken end", "weft bar"):
        return np.asarray((across < 1) & (along < 1), float)
    return np.asarray(np.clip((1 - np.hypot(across, along)) * 5 + 0.5, 0, 1))
