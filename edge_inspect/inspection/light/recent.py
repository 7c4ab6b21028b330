"""The earlier frames that show some of the same cloth as the newest one."""

from dataclasses import replace
from typing import NamedTuple

from edge_inspect.inspection.light.overlap import PlacedFrame
from edge_inspect.motion.observation import View

MAX_STEP_SHARE = 0.75  # of the view: frames that are further apart share too little
KEY_REACH_SHARE, KEY_S = 0.25, 0.5


class Earlier(NamedTuple):
    last: PlacedFrame
    key: PlacedFrame
    """A few frames old, so that slow light shows too. On fast cloth it is the last one."""
    before_last: PlacedFrame | None

    def for_shadows(self, *, even_lamp: bool) -> list[PlacedFrame]:
        """On fast cloth, a faint shadow changes too little in one frame. In two, an uneven lamp changes too much."""
        if self.key is not self.last:
            return [self.key, self.last]
        return [self.before_last, self.last] if self.before_last and even_lamp else [self.last]


class RecentFrames:
    def __init__(self) -> None:
        self._last: PlacedFrame | None = None
        self._before_last: PlacedFrame | None = None
        self._key: PlacedFrame | None = None

    @property
    def empty(self) -> bool:
        return self._last is None

    def add(self, frame: PlacedFrame) -> Earlier | None:
        """None unless it overlaps the last one."""
        last, key, before_last = (_overlapping(it, frame.view) for it in (self._last, self._key, self._before_last))
        earlier = Earlier(last, key or last, before_last) if last else None
        self._last, self._before_last = frame, last
        if not earlier or _is_stale(earlier.key.view, frame.view):
            self._key = frame
        return earlier

    def interrupt(self) -> None:
        self._last = self._last and self._last._replace(view=replace(self._last.view, measured=False))


def _overlapping(earlier: PlacedFrame | None, view: View) -> PlacedFrame | None:
    if not (earlier and earlier.view.measured and view.measured and view.direction == earlier.view.direction):
        return None
    return earlier if abs(view.position - earlier.view.position) < MAX_STEP_SHARE * view.length else None


def _is_stale(key: View, view: View) -> bool:
    return abs(view.position - key.position) > KEY_REACH_SHARE * view.length or view.time_s - key.time_s > KEY_S
