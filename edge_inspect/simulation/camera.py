"""A camera over simulated cloth."""

import itertools
import math
import time
from collections.abc import Iterable
from typing import Annotated
from urllib.parse import parse_qsl, urlsplit

import msgspec
import numpy as np

from edge_inspect.errors import InspectError
from edge_inspect.frames import MIN_SIDE_PX, Pixels, check_not_too_large
from edge_inspect.simulation.cloth import (
    PRINTING_FLAWS,
    REPEAT_PX,
    WEAVING_FLAWS,
    Fabric,
    Pattern,
    Weave,
    scattered_flaws,
)
from edge_inspect.sources.source import Frame, Source

SCHEME = "simulated:"
FRAME_RATE = 30
NOISE_LEVELS = 1.5
_NOISE_SHIFTS = 4096


class Simulated(Source):
    """Gives a frame for each position along the roll, in pixels. A live one keeps FRAME_RATE."""

    def __init__(self, fabric: Fabric, height: int, positions: Iterable[float], *, live: bool = False) -> None:
        self.name, self.live, self.fabric = f"{SCHEME}{fabric.weave}", live, fabric
        self._height, self._positions = height, enumerate(positions)
        self._random = np.random.default_rng(fabric.seed)
        size = height * fabric.width * (3 if fabric.colour else 1)
        self._noise = NOISE_LEVELS * self._random.standard_normal(size + _NOISE_SHIFTS, np.float32) + 0.5
        self._due_s = 0.0

    def read(self) -> Frame | None:
        for index, position in self._positions:
            pixels = self.picture(position)
            if not self.live:
                return Frame(pixels, self.name, index, index / FRAME_RATE)
            self._due_s = max(self._due_s + 1 / FRAME_RATE, time.monotonic())
            time.sleep(max(self._due_s - time.monotonic(), 0))
            return Frame(pixels, self.name, index)
        return None

    def picture(self, position: float) -> Pixels:
        """The view whose top row is at `position`, with fresh sensor noise."""
        first, fraction = math.floor(position), np.float32(position % 1)
        rows = self.fabric.rows(first, self._height + 1)
        view = rows[:-1] + fraction * (rows[1:] - rows[:-1]) if fraction else rows[:-1]
        view += self._noise[self._random.integers(_NOISE_SHIFTS) :][: view.size].reshape(view.shape)
        return np.clip(view, 0, 255, out=view).astype(np.uint8)


class _Options(msgspec.Struct, forbid_unknown_fields=True):
    weave: Weave = "woven"
    pattern: Pattern = "plain"
    colour: bool = False
    repeat: Annotated[int, msgspec.Meta(ge=128, le=30_000)] = REPEAT_PX
    defects: bool = False
    seed: Annotated[int, msgspec.Meta(ge=0)] = 0
    speed: Annotated[float, msgspec.Meta(ge=-1e5, le=1e5)] = 24
    frames: Annotated[int, msgspec.Meta(ge=1)] | None = None


def open_simulated(address: str, size: tuple[int, int] | None) -> Simulated:
    """From an address such as `simulated:knitted?defects=1&frames=300`. Without `frames` it is live."""
    parts = urlsplit(address)
    given = dict(parse_qsl(parts.query, keep_blank_values=True)) | {"weave": parts.path or "woven"}
    try:
        options = msgspec.convert(given, _Options, strict=False)
    except msgspec.ValidationError as error:
        raise InspectError(f"{address}: {error}. Try simulated:woven?defects=1&frames=300.") from error
    width, height = size or (640, 480)
    check_not_too_large(width, height)
    if min(width, height) < MIN_SIDE_PX:
        raise InspectError(f"{address}: {width}x{height} is too small. Use at least {MIN_SIDE_PX} px a side.")
    kinds = PRINTING_FLAWS if options.pattern == "print" else WEAVING_FLAWS
    flaws = scattered_flaws(width, 2 * height, options.seed, kinds) if options.defects else ()
    fabric = Fabric(
        width,
        options.weave,
        options.pattern,
        colour=options.colour,
        seed=options.seed,
        repeat_px=options.repeat,
        flaws=flaws,
    )
    positions = itertools.islice(itertools.count(0, options.speed), options.frames)
    source = Simulated(fabric, height, positions, live=options.frames is None)
    source.count = options.frames
    return source
