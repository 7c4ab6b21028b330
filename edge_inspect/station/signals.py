"""The warning pulse and the stop, as time passes."""

import math

from edge_inspect.core.events import Cause, State


class Signals:
    def __init__(self, pulse_s: float, blind_s: float, stop: Cause | None = None) -> None:
        self.stop = stop
        self._pulse_s, self._blind_s = pulse_s, blind_s
        self._warn_until_s = -math.inf
        self._blind_since_s: float | None = None
        self._looked = self._began = False

    def trigger(self, warn: bool, stop: Cause | None, now_s: float) -> None:
        self.stop = self.stop or stop
        if warn:
            self._warn_until_s = now_s + self._pulse_s

    def observe(self, state: State, time_s: float, *, calibrating: bool = False) -> None:
        """A camera that is slow to start needs no reset: the machine has not been let run yet."""
        self._looked |= state in (State.INSPECTING, State.BLIND)
        self._began |= state == State.INSPECTING
        if state == State.INSPECTING or calibrating or not self._looked:
            self._blind_since_s = None
        elif self._blind_since_s is None:
            self._blind_since_s = time_s
        elif time_s - self._blind_since_s >= self._blind_s:
            self.stop = self.stop or Cause.BLIND

    def reset(self) -> None:
        """An inspector that is still blind gets its time again, so that cloth can be brought into view."""
        self.stop = self._blind_since_s = None
        self._began |= self._looked

    def warns(self, now_s: float) -> bool:
        return now_s < self._warn_until_s

    def may_run(self, state: State, *, calibrating: bool = False) -> bool:
        return not self.stop and state != State.ENDED and (self._began or calibrating)
