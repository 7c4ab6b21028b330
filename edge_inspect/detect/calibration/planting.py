"""Measuring a model's detection limits, by planting faults in good frames."""

import functools
import itertools
from collections.abc import Callable, Iterator, Sequence
from typing import NamedTuple, Protocol

import numpy as np

from edge_inspect.detect import limits
from edge_inspect.detect.calibration.scores import Scorer
from edge_inspect.detect.limits import SENSITIVITIES, DetectionLimits, Limit
from edge_inspect.detect.model import Model
from edge_inspect.detect.result import Box
from edge_inspect.frames import Floats, Pixels

TRIALS = 40  # for each fault and strength
MISSED_PERCENTILE = 7  # under ten, since so few trials can be lucky
SPACING_PX = 160  # faults that share a frame must not help each other to be seen
REACH_PX = 8  # beyond a fault, for the middle of a window that finds it
LENS_BLUR_PX = 1.5
PATCH_EDGE_PX = 16
LINE_ANGLES = 24
GROSS_PX = 48  # a hole wider than two of the coarsest threads

_SPOT_SIZES_PX = 2, 3, 4, 6, 8, 12, 16, 24, 40, limits.LARGEST_SPOT_PX
_CONTRASTS = 0.01, 0.015, 0.025, 0.04, 0.06, 0.09, 0.135, 0.2, 0.3, 0.45, 0.65, 0.9


class Scoring(Protocol):
    def read(self, frame: Pixels) -> None: ...
    def covers(self, box: Box) -> bool: ...
    def highest(self, boxes: Sequence[Box]) -> list[float]: ...


class Fault(NamedTuple):
    strengths: Sequence[float]
    gains: Callable[[float, int], Floats]
    """What the cloth is multiplied by, for a strength and a trial's number."""


@functools.lru_cache(maxsize=64)
def _disc(diameter: float, edge: float = LENS_BLUR_PX) -> Floats:
    return _stroke(0, diameter, 0, edge)


@functools.cache
def _line(angle_number: int) -> Floats:
    width = limits.LINE_WIDTH_PX
    return _stroke(limits.LINE_LENGTH_PX - width, width, np.pi * angle_number / LINE_ANGLES, LENS_BLUR_PX)


def _stroke(length: float, width: float, angle: float, edge: float) -> Floats:
    """From 1 inside to 0 outside, with round ends. The edge is half way at `width`."""
    cos, sin = np.cos(angle), np.sin(angle)
    rows, cols = (int(length * abs(share) + width + edge) + 1 for share in (sin, cos))
    y, x = np.arange(rows)[:, None] - (rows - 1) / 2, np.arange(cols) - (cols - 1) / 2
    distance = np.hypot(np.maximum(np.abs(x * cos + y * sin) - length / 2, 0), y * cos - x * sin)
    return np.asarray(np.clip((width / 2 - distance) / edge + 0.5, 0, 1), np.float32)


FAULTS = {
    "hole": Fault(_SPOT_SIZES_PX, lambda px, _: 1 - limits.HOLE_CONTRAST * _disc(px)),
    "dark_spot": Fault(_SPOT_SIZES_PX, lambda px, _: 1 - limits.SPOT_CONTRAST * _disc(px)),
    "bright_spot": Fault(_SPOT_SIZES_PX, lambda px, _: 1 + limits.SPOT_CONTRAST * _disc(px)),
    "line": Fault(_CONTRASTS, lambda share, trial: 1 - share * _line(7 * trial % LINE_ANGLES)),
    "patch": Fault(_CONTRASTS, lambda share, _: 1 - share * _disc(limits.PATCH_PX, PATCH_EDGE_PX)),
}


class Planting:
    """Each frame is judged by the scorer that comes with it. The same frames get the same faults."""

    def __init__(self, frames: Sequence[tuple[Scoring, Pixels]], min_frames: int = 4) -> None:
        self._frames, self._min_frames = frames, min_frames

    @classmethod
    def in_weave(cls, pairs: Sequence[tuple[Model, Sequence[Pixels]]]) -> "Planting":
        each = [[(scorer, frame) for frame in frames] for model, frames in pairs for scorer in [Scorer(model)]]
        return cls([pair for turn in itertools.zip_longest(*each) for pair in turn if pair], len(pairs))

    def limits(self) -> DetectionLimits:
        return DetectionLimits(**{name: self._limit(fault) for name, fault in FAULTS.items()})

    def gross_found(self) -> float:
        """The share found of faults that nobody could overlook."""
        px = min(GROSS_PX, min(self._frames[0][1].shape[:2]) // 3)
        return float(np.mean(self._scores(FAULTS["hole"]._replace(strengths=[px]), 0) >= 1))

    def _limit(self, fault: Fault) -> Limit:
        """Try strengths from the middle outwards, as far as any sensitivity needs."""
        middle, lows = len(fault.strengths) // 2, {}
        for rung in range(middle, len(fault.strengths)):
            lows[rung] = float(np.percentile(self._scores(fault, rung), MISSED_PERCENTILE))
            if lows[rung] * SENSITIVITIES[0] >= 1:
                break
        for rung in reversed(range(middle)):
            if lows[rung + 1] < 1 / 2:  # the cloth itself scores this much
                break
            lows[rung] = float(np.percentile(self._scores(fault, rung), MISSED_PERCENTILE))
        strengths = [fault.strengths[rung] for rung in sorted(lows)]
        # A limit speaks for all stronger faults too.
        scores = np.minimum.accumulate([lows[rung] for rung in sorted(lows, reverse=True)])[::-1]
        return tuple(_strength_for(1 / sensitivity, strengths, scores) for sensitivity in SENSITIVITIES)

    def _scores(self, fault: Fault, rung: int) -> Floats:
        random = np.random.default_rng(rung)
        scores: list[float] = []
        trials, first = itertools.count(), rung * self._min_frames
        for turn in range(4 * TRIALS):  # most places can be off the cloth
            scorer, frame = self._frames[(first + turn) % len(self._frames)]
            planted = frame.copy()
            places = list(itertools.islice(_places(frame, random), TRIALS // self._min_frames))
            boxes = [_plant(planted, fault.gains(fault.strengths[rung], next(trials)), x, y) for x, y in places]
            scorer.read(planted)
            scores += scorer.highest([box for box in boxes if scorer.covers(box)])
            if len(scores) >= TRIALS:
                break
        return np.array(scores or [0], np.float32)


def _places(frame: Pixels, random: np.random.Generator) -> Iterator[tuple[float, float]]:
    """A lattice at a random offset, in random order, as shares of the frame's width and height."""
    rows, cols = (max(side // SPACING_PX, 1) for side in frame.shape[:2])
    down, across = random.random(2)
    for cell in random.permutation(rows * cols).tolist():
        yield (cell % cols + across) / cols, (cell // cols + down) / rows


def _plant(frame: Pixels, gains: Floats, across: float, down: float) -> Box:
    gains = gains[: frame.shape[0], : frame.shape[1]]
    height, width = gains.shape
    x, y = int(across * (frame.shape[1] - width + 1)), int(down * (frame.shape[0] - height + 1))
    cloth = frame[y : y + height, x : x + width]
    cloth[:] = np.minimum(cloth * (gains if frame.ndim == 2 else gains[..., None]) + 0.5, 255)
    return Box(x, y, width, height).grown(REACH_PX)


def _strength_for(score: float, strengths: Sequence[float], scores: Floats) -> float | None:
    if scores[-1] < score:
        return None
    # A distance grows with the square of a fault's contrast.
    return round(float(np.interp(np.sqrt(score), np.sqrt(scores), strengths)), 4)
