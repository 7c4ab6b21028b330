"""The cloth's position along one axis of the picture, from the pictures alone."""

import itertools
import math
from typing import NamedTuple

from edge_inspect.detect.result import Box
from edge_inspect.frames import MIN_SIDE_PX
from edge_inspect.motion.matching import Match, Spectrum
from edge_inspect.motion.observation import BRIEF_S, Link, Observation
from edge_inspect.motion.regular import ALIKE, EXACTLY_REGULAR, JITTER_PX, likeness, mark_shift, weave_shift

# Shares of the view's length.
KEY_REACH = 0.3  # further from the key frame, too little overlaps for a sure match
SURE_OVERLAP = 0.5  # frames that are nearer than this match, if they show the same cloth
TOO_FAR_TO_MATCH = 0.65  # a longer step explains why two frames do not match
STRAYED_BANDS = 0.25  # of the cloth's width

FADING_CLARITY = 1.5  # a weaker match may be a pattern that fits other cloth by chance
FALSE_STEP_PX = 14  # a codec that copies the wrong threads takes them from nearer than this
COASTED_FRAMES = 3  # a hand or a fold hides the bands for about this long
STEADY_S = 2  # frames that a stream sends in a burst give a false speed, but not for this long
SPEED_SMOOTHING_S = 0.3
MIN_INTERVAL_S = 1e-3  # frames can carry the same time
STANDING_PX = 1
CHANGED_LIKENESS = 0.3  # standing cloth keeps more than this even in a noisy picture, and other cloth less
# The cruising speed is the last at which cloth really ran. It comes only from shifts that are clear of jitter.
MIN_CRUISE_SHIFT_PX, MIN_CRUISE_STEP_PX, MIN_CRUISE_PX_S = 4, 0.05, 1
PRECISE_STEP_PX, SHORT_STEP_WEIGHT = 2, 0.1  # shorter steps are noisy, so they are averaged


class _Key(NamedTuple):
    spectrum: Spectrum
    position: float
    time_s: float
    chain: int
    """Frames of one chain are tied to each other by matches."""


class MotionEstimator:
    """Measures against a key frame, so that the errors of tiny steps do not add up."""

    def __init__(self, along_x: bool, forward: int = 1) -> None:
        self.along_x, self.forward = along_x, forward
        self.position = 0.0
        self.net_px = 0.0
        """The part of the position that was measured."""
        self.streak = 0
        """Frames measured in a row."""
        self.link = Link.MEASURED
        self._key: _Key | None = None
        self._last: _Key | None = None
        self._judged: _Key | None = None
        self._observations: tuple[Observation | None, Observation | None] = None, None
        """The frame before this one, and the last one before it that was judged."""
        self._latest: Observation | None = None
        self._chains, self._chain, self._trusted_chain = itertools.count(1), 0, 0
        self._across = (0, 0)
        self._speed = self._mean_speed = self._cruise = self._steady_s = 0.0
        self._misses = COASTED_FRAMES
        self._doubted_at: float | None = None
        """Where frames stopped matching although they should overlap."""
        self._paced = False
        """A mark on very regular cloth has shown the speed, and the weave has agreed with it since."""

    @property
    def measured(self) -> bool:
        return self.streak > 0

    @property
    def picture_changed(self) -> bool:
        """Whether this frame shows other cloth than the last judged one. It needs no match."""
        now, then = self._latest, self._observations[1]
        if not (now and then and now.cloth):
            return True
        return likeness(then.pixels, now.pixels, self.along_x, now.cloth) < CHANGED_LIKENESS

    def follow(self, observation: Observation) -> None:
        before, self._latest = self._latest, observation
        self._observations = before, before if before and before.cloth else self._observations[1]
        self._aim(observation)
        seen, self.link = Spectrum(observation.pixels, self.along_x, self._across), Link.MEASURED
        if self._last is None:
            self._key, self.streak = self._keyed(seen, observation), 1
        else:
            self._step(seen, observation, max(observation.time_s - self._last.time_s, MIN_INTERVAL_S))
            self._judge_link(seen, observation)
        self._last = self._key if self._key and self._key.spectrum is seen else self._keyed(seen, observation)
        if observation.cloth:
            self._judged = self._last
            self._trusted_chain = self._trusted_chain if self.link == Link.IN_DOUBT else self._chain

    def _step(self, seen: Spectrum, observation: Observation, elapsed_s: float) -> None:
        assert self._last
        if self._measure(seen, observation, elapsed_s):
            if abs(self.position - self._last.position) < STANDING_PX:  # whole threads a frame look like standing
                self._follow_mark(observation, seen, elapsed_s, JITTER_PX)
        elif not self._follow_mark(observation, seen, elapsed_s, 0):
            self.streak = 0
            self._guess(observation, elapsed_s, seen.length_px)
            self._steady_s = 0
            return
        self._steady_s = self._steady_s + elapsed_s if elapsed_s < BRIEF_S else 0
        self._mean_speed += (self._speed - self._mean_speed) * min(elapsed_s / SPEED_SMOOTHING_S, 1)
        self._paced |= abs(self._mark_shift(observation) or 0) >= PRECISE_STEP_PX

    def _judge_link(self, seen: Spectrum, observation: Observation) -> None:
        if self._chain == self._trusted_chain:
            self._doubted_at = None
        elif self._doubted_at is not None and abs(self.position - self._doubted_at) < SURE_OVERLAP * seen.length_px:
            self.link = Link.IN_DOUBT
        else:
            self.link, self._doubted_at = Link.LOST, None

    def _keyed(self, seen: Spectrum, observation: Observation) -> _Key:
        return _Key(seen, self.position, observation.time_s, self._chain)

    def _aim(self, observation: Observation) -> None:
        """Keep the bands on the cloth, but move them seldom: that costs the key frame."""
        (height, width), cloth = observation.pixels.shape[:2], observation.cloth
        box = cloth if cloth and min(cloth[2:]) >= MIN_SIDE_PX else Box(0, 0, width, height)
        first, size = (box.y, box.height) if self.along_x else (box.x, box.width)
        strayed = max(abs(first - self._across[0]), abs(first + size - self._across[1])) > STRAYED_BANDS * size
        if strayed and (cloth or not self._last):
            self._across, before = (first, first + size), self._observations[0]
            if self._last and before:
                self._key = self._last = self._last._replace(
                    spectrum=Spectrum(before.pixels, self.along_x, self._across)
                )

    def _measure(self, seen: Spectrum, observation: Observation, elapsed_s: float) -> bool:
        if not (found := self._find(seen, observation, elapsed_s)):
            return False
        key, match = found
        position = key.position + match.shift_px
        continuous = key.chain == self._chain and (self.measured or key is self._last)
        step = position - self.position if continuous else 0
        self.position, self.net_px, self._speed = position, self.net_px + step, step / elapsed_s
        clear = abs(match.shift_px) > MIN_CRUISE_SHIFT_PX and abs(step) > MIN_CRUISE_STEP_PX
        if clear and abs(self._speed) > MIN_CRUISE_PX_S and elapsed_s < BRIEF_S:
            self._cruise += (self._speed - self._cruise) * (SHORT_STEP_WEIGHT if abs(step) < PRECISE_STEP_PX else 1)
        self.streak, self._misses, self._chain = self.streak + 1, 0, key.chain
        if observation.cloth and self._contradicts_judged(key, seen):
            self._chain, self._doubted_at = next(self._chains), None
        awaited = self._doubted_at is not None and self._chain != self._trusted_chain  # the old key may still return
        too_far = abs(match.shift_px + step) > KEY_REACH * seen.length_px
        if not awaited and (key is not self._key or too_far or match.clarity < FADING_CLARITY):
            self._key = self._keyed(seen, observation)
        return True

    def _find(self, seen: Spectrum, observation: Observation, elapsed_s: float) -> tuple[_Key, Match] | None:
        keys = [self._key] if self._key is self._last else [self._key, self._last]
        if self._key and self._key.chain != self._chain == self._trusted_chain:
            keys.reverse()  # the last frame is booked at its guessed place: going back would book its defects twice
        judged = self._judged
        if observation.cloth and judged and judged is not self._last:
            near = abs(self.position - judged.position) < seen.length_px
            if near or judged.chain != self._chain:
                keys.insert(0, judged)  # blind frames can fit each other by their noise alone
                self.streak = 0
        needed = 1 if self._misses < COASTED_FRAMES and elapsed_s < BRIEF_S else FADING_CLARITY
        was_standing = not self._misses and elapsed_s < BRIEF_S and abs(self._speed * elapsed_s) < PRECISE_STEP_PX
        step = self._speed * elapsed_s
        if observation.compression and observation.cloth and elapsed_s < BRIEF_S and abs(step) >= FALSE_STEP_PX:
            for key in keys:
                if key and (match := seen.near(key.spectrum, self.position + step - key.position)):
                    return key, match
        for key in keys:
            match = seen.since(key.spectrum, was_standing=was_standing) if key else None
            if (
                key
                and match
                and match.clarity >= needed
                and not self._may_be_repeat(key, match, observation, elapsed_s)
            ):
                return key, match
        return None

    def _may_be_repeat(self, key: _Key, match: Match, observation: Observation, elapsed_s: float) -> bool:
        """After a lapse, a print that matches has either not moved at all, or was followed all the way."""
        if (
            not observation.printed
            or observation.time_s - key.time_s < BRIEF_S
            or abs(match.shift_px) < PRECISE_STEP_PX
        ):
            return False
        if observation.after_outage or key.chain != self._chain:
            return True
        error_px = key.position + match.shift_px - self.position - self._speed * elapsed_s
        return self._judged is not self._last and abs(error_px) > JITTER_PX

    def _contradicts_judged(self, matched: _Key, seen: Spectrum) -> bool:
        """Blind frames say that the last judged cloth is still in view, and it is not."""
        judged = self._judged
        if not judged or judged is self._last or matched is judged:
            return False
        return abs(self.position - judged.position) < KEY_REACH * seen.length_px

    def _follow_mark(self, observation: Observation, seen: Spectrum, elapsed_s: float, min_px: float) -> bool:
        expected = self._mark_shift(observation)
        if not self._last or expected is None or abs(expected) < min_px:
            return False
        if (step := self._weave_shift(observation, expected, ALIKE)) is None or abs(step) < min_px:
            return False
        self.position, self.net_px, self._speed = self._last.position + step, self.net_px + step, step / elapsed_s
        self.streak, self._misses = self.streak + 1, 0
        self._key = self._keyed(seen, observation)
        return True

    def _mark_shift(self, observation: Observation) -> float | None:
        before = self._observations[0]
        if not (before and observation.cloth and observation.marks) or observation.after_outage:
            return None
        return mark_shift(before.marks, observation.marks, self.along_x, observation.cloth)

    def _weave_shift(self, observation: Observation, expected: float, min_likeness: float) -> int | None:
        before = self._observations[0]
        if observation.still or not (before and before.cloth and observation.cloth):
            return None
        return weave_shift(before.pixels, observation.pixels, self.along_x, observation.cloth, expected, min_likeness)

    def _guess(self, observation: Observation, elapsed_s: float, view_px: int) -> None:
        """Place a frame that matches nothing."""
        forward, judged = math.copysign(1, self._cruise or self.forward), self._judged
        before = self._observations[0]
        cruised_px = self._cruise * max(elapsed_s - (observation.halted_s - before.halted_s if before else 0), 0)
        self._misses += bool(observation.cloth or observation.still)
        if observation.still:
            self.position += forward * view_px
            return
        if not observation.cloth:
            self.position, self._chain, self._doubted_at = self.position + cruised_px, next(self._chains), None
            return
        lapse_s = observation.time_s - judged.time_s if judged else math.inf
        step, expected = self._speed * elapsed_s, self._mean_speed * lapse_s
        self._paced &= lapse_s < BRIEF_S
        if self._paced and (shift := self._weave_shift(observation, step, EXACTLY_REGULAR)) is not None:
            self.position, self._speed, self.link = self.position + shift, shift / elapsed_s, Link.ESTIMATED
            return
        self._paced = False
        if judged and lapse_s < BRIEF_S and self._steady_s > STEADY_S and abs(expected) > TOO_FAR_TO_MATCH * view_px:
            self.position, self._chain, self.link = judged.position + expected, judged.chain, Link.ESTIMATED
            return
        self._chain = next(self._chains)
        if lapse_s < BRIEF_S and self._misses <= COASTED_FRAMES and abs(step) < SURE_OVERLAP * view_px:
            self.position += step
            self._doubted_at = self.position if self._doubted_at is None else self._doubted_at
        elif judged:
            # It is new cloth. After a lapse it is set a view apart, so that the roll's map shows a gap.
            least_px = view_px * (1 if lapse_s < BRIEF_S else 2)
            reckoned_px = abs(self.position + cruised_px - judged.position)
            self.position, self._doubted_at = judged.position + forward * max(reckoned_px, least_px), None
