"""Whether the machine may run."""

from enum import Enum, auto

from edge_inspect.core.status import Cause, State
from edge_inspect.inspection.ledger import Ledger


class Phase(Enum):
    WAITING = auto()
    """Nothing has been inspected yet. The machine stands, so a camera that is slow to start needs no reset."""
    BLIND_AT_START = auto()
    """The machine stands, and a reset lets it bring cloth into view."""
    FIRST_CALIBRATION = auto()
    """The machine runs only while this lasts."""
    RUNNING = auto()
    ENDED = auto()


class Permit:
    """A stop holds in every phase, until a reset."""

    def __init__(self, ledger: Ledger, blind_s: float, stop: Cause | None, now_s: float) -> None:
        self.phase, self.stop = Phase.WAITING, stop
        self._ledger, self._blind_s = ledger, blind_s
        self._halted_s, self._updated_s, self._ran = 0.0, now_s, False

    @property
    def may_run(self) -> bool:
        return not self.stop and self.phase in (Phase.FIRST_CALIBRATION, Phase.RUNNING)

    @property
    def ended(self) -> bool:
        return self.phase == Phase.ENDED

    def halted_s(self, now_s: float) -> float:
        """For how long, in all, the machine has not been let run."""
        return self._halted_s + (0 if self._ran else now_s - self._updated_s)

    def trip(self, cause: Cause | None) -> None:
        self.stop = self.stop or cause

    def update(self, now_s: float, *, calibrating: bool) -> None:
        """After each input to the ledger."""
        if (phase := self._next_phase(calibrating)) != self.phase:
            if not self.may_run:
                self._ledger.forgive()
            self.phase = phase
        if self.phase not in (Phase.WAITING, Phase.ENDED) and self._ledger.unseen_s >= self._blind_s:
            self.trip(Cause.BLIND)
        self._halted_s, self._updated_s, self._ran = self.halted_s(now_s), now_s, self.may_run

    def reset(self) -> None:
        """A machine that was standing gets its time afresh. One that runs does not, however often it is reset."""
        if not self.may_run:
            self._ledger.forgive()
        self.stop, self.phase = None, Phase.RUNNING if self.phase == Phase.BLIND_AT_START else self.phase

    def end(self) -> None:
        self.phase = Phase.ENDED

    def _next_phase(self, calibrating: bool) -> Phase:
        state, _ = self._ledger.state
        if self.phase in (Phase.RUNNING, Phase.ENDED):
            return self.phase
        if self._ledger.judging:
            return Phase.RUNNING
        if state == State.CALIBRATING or (calibrating and self.phase == Phase.FIRST_CALIBRATION):
            return Phase.FIRST_CALIBRATION
        if state == State.BLIND or self.phase == Phase.BLIND_AT_START:
            return Phase.BLIND_AT_START
        return Phase.WAITING
