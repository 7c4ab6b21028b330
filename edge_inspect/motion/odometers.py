"""Travel from an encoder or a fixed speed, checked against the pictures.

Each gives the travel since the last judged frame, in pixels and forwards.
"""

from collections.abc import Callable
from typing import NamedTuple

from edge_inspect.motion.estimator import SURE_OVERLAP
from edge_inspect.motion.observation import BRIEF_S, Link, Observation

SILENT_PULSES, SILENT_PX = 2, 4  # cloth can move this far with no pulse, by slack and rounding
STANDING_STEP_PX = 0.05  # the pictures jitter by this much
DISAGREEING_VIEWS = 0.25
OPPOSED_SHARE = 0.3  # of a step: a count this near to the pictures' travel, but the other way, is that travel
MOVED_PX = 2
PROVING_S, PROVEN_MARGIN = 1, 1.1
STANDING_SHARE = 0.25  # of the fixed speed: slower cloth is braking or standing

ENCODER_SILENT = "The cloth moves but the encoder is silent, so the pictures are used. Check its wiring."
CONTRADICTED = "The frames no longer overlap, although at the given travel they should. Check the speed or the encoder."


class Step(NamedTuple):
    px: float
    link: Link = Link.MEASURED
    trouble: str = ""


class Pictures(NamedTuple):
    """What the pictures alone say of the travel since the last judged frame."""

    px: float
    link: Link
    view_px: int
    elapsed_s: float
    interrupted: bool
    """Frames were missing or not judged meanwhile."""
    followed: bool
    """This frame matched a recent one, even if that was not linked to the judged one."""
    changed: Callable[[], bool]
    """Whether the cloth in view is other cloth. It costs time."""


class Contradiction:
    """Cloth that has matched well at a speed, and then stops matching, is not moving at that speed."""

    def __init__(self) -> None:
        self._proven_px = self._matching_s = self._failing_s = 0.0

    def check(self, claimed: Step, pictures: Pictures) -> Step:
        """For a judged frame."""
        if pictures.elapsed_s > BRIEF_S or abs(claimed.px) < MOVED_PX:
            return claimed
        if pictures.link == Link.MEASURED:
            self._matching_s, self._failing_s = self._matching_s + pictures.elapsed_s, 0
            self._proven_px = max(self._proven_px, abs(claimed.px) * (self._matching_s > PROVING_S))
            return claimed
        self._matching_s, self._failing_s = 0, self._failing_s + pictures.elapsed_s
        contradicted = self._failing_s > BRIEF_S and abs(claimed.px) <= PROVEN_MARGIN * self._proven_px
        return Step(pictures.px, Link.LOST, CONTRADICTED) if contradicted else claimed


class Encoder:
    """A dead encoder would say that the cloth stands, and standing cloth stops nothing."""

    def __init__(self, mm_per_pulse: float) -> None:
        self._mm_per_pulse = mm_per_pulse
        self._count: int | None = None
        self._silent_px = 0.0
        """What the pictures have shown since the last pulse."""
        self._opposed_px = 0.0
        """For how far it has counted against the pictures. Every defect would seem to be lint in flight."""
        self._last_pulse = 0, 0.0
        """Since the last judged frame: the pulses, and the pictures' travel when the last of them came."""
        self._overruled = False
        """The pictures are used, until a pulse comes."""
        self._matching = False
        """The pictures could follow this cloth when it last moved."""
        self._unproven = False
        """It measured a lapse, and has not pulsed since. It may have died meanwhile."""

    def step(self, observation: Observation, pictures: Pictures, mm_per_px: float) -> Step:
        pulse_px = self._mm_per_pulse / mm_per_px
        pulses = 0 if self._count is None else observation.encoder_count - self._count
        if not observation.cloth:
            self._count = observation.encoder_count - pulses
            return self._unjudged(pulses, pictures, pulse_px)
        self._count, self._last_pulse = observation.encoder_count, (0, 0.0)
        return self._counted(pulses * pulse_px, pictures) if pulses else self._silent(pictures, pulse_px)

    def _unjudged(self, pulses: int, pictures: Pictures, pulse_px: float) -> Step:
        """It may die and come back before the next frame is judged."""
        if pulses != self._last_pulse[0] or not pictures.followed:
            self._last_pulse = pulses, pictures.px
        silent_px = abs(pictures.px - self._last_pulse[1]) - SILENT_PULSES * abs(pulse_px)
        self._overruled |= silent_px > DISAGREEING_VIEWS * pictures.view_px
        if pictures.link != Link.MEASURED:
            return Step(pulses * pulse_px, Link.LOST)
        return Step(pulses * pulse_px if pulses and not self._overruled else pictures.px)

    def _counted(self, counted_px: float, pictures: Pictures) -> Step:
        lapse, revived, measured = pictures.elapsed_s > BRIEF_S, self._overruled, pictures.link == Link.MEASURED
        self._overruled, self._unproven = False, lapse and not measured
        self._silent_px = 0
        if measured:
            self._matching = True
            if (
                self._opposes(counted_px, pictures)
                or revived
                or (lapse and abs(counted_px - pictures.px) > DISAGREEING_VIEWS * pictures.view_px)
            ):
                return Step(pictures.px)
            self._silent_px = pictures.px - counted_px  # it may have died within this step
            return Step(counted_px)
        if not lapse:
            self._matching &= abs(counted_px) > SURE_OVERLAP * pictures.view_px
            return Step(counted_px)
        should_match = self._matching and abs(counted_px) < SURE_OVERLAP * pictures.view_px
        return Step(pictures.px, Link.LOST) if revived or should_match else Step(counted_px)

    def _opposes(self, counted_px: float, pictures: Pictures) -> bool:
        """If that lasts, it counts the other way from then on."""
        opposed = abs(counted_px + pictures.px) < OPPOSED_SHARE * abs(counted_px)
        self._opposed_px = self._opposed_px + abs(pictures.px) if opposed else 0
        if self._opposed_px > DISAGREEING_VIEWS * pictures.view_px:
            self._mm_per_pulse, self._opposed_px = -self._mm_per_pulse, 0
        return opposed

    def _silent(self, pictures: Pictures, pulse_px: float) -> Step:
        if pictures.link != Link.MEASURED and not (self._overruled and pictures.px) and not pictures.changed():
            return Step(0, Link.IN_DOUBT if self._overruled else Link.MEASURED)
        self._silent_px += pictures.px
        step = pictures.px
        if pictures.link == Link.MEASURED and not self._overruled:
            if abs(self._silent_px) < SILENT_PULSES * abs(pulse_px) + SILENT_PX or abs(pictures.px) < STANDING_STEP_PX:
                return Step(0)
            step = self._silent_px
        self._overruled = True
        dead = abs(self._silent_px) > SURE_OVERLAP * pictures.view_px
        link = Link.LOST if dead and self._unproven else pictures.link
        self._unproven &= not dead
        return Step(step, link, ENCODER_SILENT if dead else "")


class FixedSpeed:
    """The machine runs at one speed, except where the pictures or the station's own stop say that it stands."""

    def __init__(self, m_per_min: float) -> None:
        self._mm_per_s = m_per_min * 1000 / 60
        self._halted_s: float | None = None
        """At the last judged frame."""
        self._claimed_px = self._shown_px = 0.0
        """By the speed and by the pictures, since those last showed the cloth running."""

    def step(self, observation: Observation, pictures: Pictures, mm_per_px: float) -> Step:
        before_s = observation.halted_s if self._halted_s is None else self._halted_s
        self._halted_s = observation.halted_s if observation.cloth else before_s
        halted_s, px_per_s = observation.halted_s - before_s, self._mm_per_s / mm_per_px
        lapse, running_px = pictures.elapsed_s > BRIEF_S, px_per_s * max(pictures.elapsed_s - halted_s, 0)
        if pictures.link == Link.MEASURED and not observation.still:
            trusted = lapse or halted_s or pictures.interrupted or self._stands(running_px, pictures.px)
            return Step(pictures.px if trusted else running_px)
        if not halted_s:
            return Step(running_px, Link.ESTIMATED if lapse else Link.MEASURED)
        if observation.cloth and not pictures.changed():
            return Step(0)
        # The relay may not be wired, and then the cloth runs on.
        if lapse or pictures.interrupted:
            return Step(running_px, Link.LOST)
        return Step(running_px or px_per_s * pictures.elapsed_s, Link.ESTIMATED)

    def _stands(self, claimed_px: float, shown_px: float) -> bool:
        self._claimed_px, self._shown_px = self._claimed_px + claimed_px, self._shown_px + shown_px
        if self._shown_px >= max(MOVED_PX, STANDING_SHARE * claimed_px):
            self._claimed_px = self._shown_px = 0
        self._shown_px = max(self._shown_px, 0)
        return STANDING_SHARE * self._claimed_px > MOVED_PX
