"""The cloth's position along one axis of the picture, from the pictures alone."""

import math
from collections.abc import Sequence
from typing import NamedTuple

from edge_inspect.detect.result import Box
from edge_inspect.frames import MIN_SIDE_PX, Pixels
from edge_inspect.motion.matching import Spectrum
from edge_inspect.motion.regular import JITTER_PX, mark_shift, weave_shift

KEY_REACH = 0.3  # of the view
FADING_CLARITY = 1.5
COASTED_FRAMES = 3
LAPSE_VIEWS = 2
SLOWEST_CRUISE_PX_S = 1


class Observation(NamedTuple):
    pixels: Pixels
    time_s: float
    cloth: Box | None
    """None if the frame was not inspected."""
    still: bool = False
    """A picture on its own, which need not follow the last in time."""
    marks: Sequence[Box] = ()
    """What the inspector found, but for dirt on the lens."""


class _Key(NamedTuple):
    spectrum: Spectrum
    position: float


class MotionEstimator:
    """Measures against a key frame, so that the errors of tiny steps do not add up."""

    def __init__(self, along_x: bool, forward: int = 1) -> None:
        self.along_x, self.forward = along_x, forward
        self.position = 0.0
        self.net_px = 0.0
        """The part of the position that was measured."""
        self.streak = 0
        """Frames measured in a row."""
        self._key: _Key | None = None
        self._last: _Key | None = None
        self._inspected: _Key | None = None
        self._across = (0, 0)
        self._time_s = self._speed = self._cruise = 0.0
        self._misses = COASTED_FRAMES
        self._interrupted = False
        self._observation: Observation | None = None
        self._paced = False  # whether the speed is still known

    @property
    def measured(self) -> bool:
        return self.streak > 0

    def follow(self, observation: Observation) -> None:
        elapsed_s, self._time_s = max(observation.time_s - self._time_s, 1e-3), observation.time_s
        self._aim(observation)
        seen = Spectrum(observation.pixels, self.along_x, self._across)
        if self._key is None or self._last is None:
            self._key = self._last = _Key(seen, self.position)
            self.streak = 1
        elif self._measure(seen, elapsed_s, inspected=observation.cloth is not None):
            if abs(self.position - self._last.position) < 1:  # whole threads a frame look like standing
                self._follow_mark(observation, seen, elapsed_s, JITTER_PX)
        elif not self._follow_mark(observation, seen, elapsed_s, 0):
            self.streak = 0
            if observation.cloth is None and not observation.still:
                self.position += self._cruise * elapsed_s
                self._interrupted = True
            else:
                self.position += self._guess(observation, elapsed_s, seen.length_px)
        if self.measured or observation.cloth:
            self._interrupted = False
        self._last, self._observation = _Key(seen, self.position), observation
        self._inspected = self._last if observation.cloth else self._inspected
        self._paced |= self._misses == 0

    def _aim(self, observation: Observation) -> None:
        """Keep the bands on the cloth, but move them seldom: that costs the key frame."""
        height, width = observation.pixels.shape[:2]
        cloth = (
            observation.cloth
            if observation.cloth and min(observation.cloth[2:]) >= MIN_SIDE_PX
            else Box(0, 0, width, height)
        )
        first, size = (cloth.y, cloth.height) if self.along_x else (cloth.x, cloth.width)
        strayed = max(abs(first - self._across[0]), abs(first + size - self._across[1])) > size / 4
        if (strayed and (observation.cloth or not self._key)) or self._across[1] > (height if self.along_x else width):
            self._across = (first, first + size)

    def _measure(self, seen: Spectrum, elapsed_s: float, *, inspected: bool) -> bool:
        keys = [self._key] if self._key is self._last else [self._key, self._last]
        before = self._inspected if inspected and self._inspected is not self._last else None
        if before and abs(self.position - before.position) < LAPSE_VIEWS * seen.length_px:
            keys.insert(0, before)  # blind frames can fit each other by their noise alone
            self.streak = 0
        needed = 1 if self._misses < COASTED_FRAMES else FADING_CLARITY  # a pattern can fit other cloth by chance
        for key in keys:
            if key and (match := seen.since(key.spectrum)) and match.clarity >= needed:
                break
        else:
            return False
        position = key.position + match.shift_px
        step = position - self.position if self.measured or key is self._last else 0
        self.position, self.net_px, self._speed = position, self.net_px + step, step / elapsed_s
        if abs(match.shift_px) > 4 and abs(self._speed) > SLOWEST_CRUISE_PX_S and abs(step) > 0.05:
            self._cruise += (self._speed - self._cruise) * (0.1 if abs(step) < 2 else 1)
        self.streak, self._misses = self.streak + 1, 0
        too_far = abs(match.shift_px + step) > KEY_REACH * seen.length_px
        if key is not self._key or too_far or match.clarity < FADING_CLARITY:
            self._key = _Key(seen, position)
        return True

    def _follow_mark(self, observation: Observation, seen: Spectrum, elapsed_s: float, least_px: float) -> bool:
        if not (self._observation and self._last and observation.cloth):
            return False
        expected = mark_shift(self._observation.marks, observation.marks, self.along_x, observation.cloth)
        if expected is None or abs(expected) < least_px:
            return False
        if (step := self._weave_shift(observation, expected)) is None or abs(step) < least_px:
            return False
        self.position, self.net_px, self._speed = self._last.position + step, self.net_px + step, step / elapsed_s
        self.streak, self._misses = self.streak + 1, 0
        self._key = _Key(seen, self.position)
        return True

    def _weave_shift(self, observation: Observation, expected: float) -> int | None:
        last = self._observation
        if (
            observation.still
            or not (last and last.cloth and observation.cloth)
            or last.pixels.shape != observation.pixels.shape
        ):
            return None
        return weave_shift(last.pixels, observation.pixels, self.along_x, observation.cloth, expected)

    def _guess(self, observation: Observation, elapsed_s: float, view_px: int) -> float:
        """Go on at the last speed for a brief lapse, or while the weave agrees. Otherwise the frame is new cloth."""
        self._misses += 1
        step = self._speed * elapsed_s
        if self._paced and (shift := self._weave_shift(observation, step)) is not None:
            self._speed = shift / elapsed_s
            return shift
        brief = self._misses <= COASTED_FRAMES and elapsed_s < 0.5 and not (observation.still or self._interrupted)
        if brief and abs(step) < view_px / 2:
            return step
        self._paced = False
        if observation.still:
            return math.copysign(view_px, self._cruise or self.forward)
        step = self._cruise * elapsed_s
        since_key = abs(self.position - self._key.position) if self._key and self._interrupted else 0
        return math.copysign(max(abs(step), view_px - since_key), self._cruise or self.forward)
