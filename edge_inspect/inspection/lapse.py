"""A time in which no frame is judged."""

from dataclasses import dataclass
from typing import NamedTuple

from edge_inspect.core.events import Conditions
from edge_inspect.core.status import State
from edge_inspect.core.units import Span, without
from edge_inspect.detect.result import Reason
from edge_inspect.motion.observation import Link

CLOTH_END_S = 3  # the cloth's end looks like another cloth while it crosses the view

NO_FRAMES, NOT_INSPECTING = "no frames", "not inspecting"


class Hindrance(NamedTuple):
    """Why cloth is not being judged: as the state shows it, and as its gap will."""

    state: State
    reason: str = ""
    gap_reason: str = NOT_INSPECTING

    @classmethod
    def blind(cls, reason: Reason) -> "Hindrance":
        return cls(State.BLIND, reason, f"blind: {reason}")

    @classmethod
    def no_frames(cls, reason: str) -> "Hindrance":
        return cls(State.FAULT, reason, NO_FRAMES)


_NO_CLOTH, _ANOTHER_CLOTH = Hindrance.blind(Reason.NO_CLOTH), Hindrance.blind(Reason.ANOTHER_CLOTH)


class Window(NamedTuple):
    """Where a frame lies on the roll."""

    along: Span
    width_mm: float
    link: Link
    conditions: Conditions
    cloth_ends: bool = False
    """The cloth is running out of the view, or coming into it."""
    unseen: tuple[Span, ...] = ()
    """Parts of a print that could not be compared, from the rear edge."""

    @property
    def seen(self) -> list[Span]:
        parts = [self.along]
        for start, end in self.unseen:
            parts = [rest for part in parts for rest in without(part, (self.along[0] + start, self.along[0] + end))]
        return parts

    def shifted(self, by_mm: float) -> "Window":
        return self._replace(along=(self.along[0] + by_mm, self.along[1] + by_mm))


@dataclass
class Lapse:
    hindrance: Hindrance
    window: Window | None = None
    """The latest frame."""
    followed: bool = False
    """Frames are coming now."""
    outage: bool = False
    """At some time they were not."""
    opening: bool = False
    """Nothing has happened yet but the wait for the camera's first frame."""
    roll_start: Window | None = None
    """The view in which a roll began during this lapse. Its link is lost if no frames were coming then."""
    after_end: bool = False
    """No cloth was expected: its end was seen to leave, or there has been none."""
    coming_in: bool = False
    """The cloth's end has been seen since the view was last empty."""
    empty: bool = False
    """The view has shown no cloth."""
    cloth_s: float = 0
    """For how long cloth may have been in view."""
    only_other_cloth: bool = True
    """Every frame showed either no cloth or another cloth."""

    @property
    def is_cloth_end(self) -> bool:
        """Nothing has passed but the very end of the cloth. A fogged or covered lens also shows no cloth."""
        return self.after_end and self.empty and self.only_other_cloth and self.cloth_s <= CLOTH_END_S

    def wait(self, hindrance: Hindrance) -> None:
        """Frames are late."""
        self.hindrance, self.followed, self.outage = hindrance, False, True
        self.only_other_cloth &= self.opening

    def add(self, hindrance: Hindrance, window: Window | None, interval_s: float) -> None:
        """A frame that was not judged, or without a `window`, an error in its place."""
        self.hindrance, self.window, self.followed = hindrance, window or self.window, window is not None
        self.outage = window is None or (self.outage and not self.opening)
        cloth_ends = window is not None and window.cloth_ends
        self.after_end |= cloth_ends and not self.empty
        self.coming_in = cloth_ends or (self.coming_in and hindrance != _NO_CLOTH)
        self.empty |= hindrance == _NO_CLOTH
        self.cloth_s += 0 if hindrance == _NO_CLOTH or self.opening else interval_s
        self.only_other_cloth &= hindrance in (_NO_CLOTH, _ANOTHER_CLOTH)
        self.opening = False
