"""What the pins mean. It needs no chip."""

import time
from collections import deque
from collections.abc import Callable, Iterable
from typing import NamedTuple

from edge_inspect.core.commands import Commands, Reset
from edge_inspect.core.notices import Notices, Topic
from edge_inspect.core.status import LatestStatus, State, Status
from edge_inspect.outputs.gpio.settings import GpioSettings

BEAT_S = 0.2
LAST_WARNING_S = 1
LOST_NOTICE_S = 10
MAX_TURNS = 16

SAFE = Status(State.ENDED)


class Edge(NamedTuple):
    role: str
    rising: bool
    number: int
    """Counts the edges of its own pin."""
    time_s: float


class OutputLevels:
    """Safe until the loop reports, and again whenever it falls silent."""

    def __init__(self, settings: GpioSettings, clock: Callable[[], float] = time.monotonic) -> None:
        self.latest = LatestStatus(clock)
        self.warn_until_s = 0.0
        """So that a recording's last defect still shows."""
        self._settings, self._clock = settings, clock
        self._beat, self._beat_s = False, 0.0

    def hear(self, status: Status) -> None:
        now_s, before = self._clock(), self.latest.last_heard
        if not status.fault and status.frames != before.frames and now_s >= self._beat_s:
            self._beat, self._beat_s = not self._beat, now_s + BEAT_S
        if not status.warn:
            self.warn_until_s = 0
        elif not before.warn or status.defects != before.defects:
            self.warn_until_s = now_s + LAST_WARNING_S
        self.latest.hear(status)

    def end(self) -> None:
        self._beat = False
        self.latest.hear(SAFE)

    @property
    def active(self) -> dict[str, bool]:
        """By role, for the pins that are in use."""
        status = self.latest.current
        stop = status.may_run != self._settings.energise_to_stop
        levels = {"warn": status.warn, "stop": stop, "heartbeat": self._beat, "fault": status.fault}
        return {role: level for role, level in levels.items() if role in self._settings.pins}


class InputEdges:
    """The button, the encoder and the revolution sensor. One thread hears the edges, and any may read."""

    def __init__(self, settings: GpioSettings, commands: Commands, notices: Notices) -> None:
        self._quadrature, self._commands, self._notices = settings.encoder_b is not None, commands, notices
        self._count, self._lost_s = 0, 0.0
        self._numbers: dict[str, int] = {}
        self._active: set[str] = set()
        self._turns: deque[float] = deque(maxlen=MAX_TURNS)

    def encoder_count(self) -> int:
        return self._count

    def turns(self) -> list[float]:
        return [self._turns.popleft() for _ in range(len(self._turns))]

    def begin(self, active: Iterable[str] = ()) -> None:
        """The pins have just been taken. A button that is already down has made no edge, so it resets nothing."""
        self._numbers, self._active = {}, set(active)

    def hear(self, edges: Iterable[Edge]) -> None:
        """The kernel can hand over the edges of different pins out of order."""
        for edge in sorted(edges, key=lambda edge: edge.time_s):
            if edge.number != self._numbers.get(edge.role, 0) + 1:
                self._notices.post(Topic.ENCODER, "Encoder pulses were lost. Use a coarser one.")
                self._lost_s = edge.time_s
            self._numbers[edge.role] = edge.number
            if edge.role == "reset":
                self._commands.submit(Reset())
            elif edge.role == "revolution":
                self._turns.append(edge.time_s)
            elif self._quadrature:
                self._count_quadrature(edge)
            else:
                self._count += 1

    def tick(self, time_s: float) -> None:
        if Topic.ENCODER in self._notices and time_s - self._lost_s > LOST_NOTICE_S:
            self._notices.clear(Topic.ENCODER)

    def _count_quadrature(self, edge: Edge) -> None:
        """An edge is named by the level after its interrupt, so a glitch gives edges that change nothing."""
        if edge.rising == (edge.role in self._active):
            return
        self._active ^= {edge.role}
        # The same edge counts up one way and down the other, so that shaking adds nothing.
        if edge.role == "encoder" and "encoder_b" not in self._active:
            self._count += 1 if edge.rising else -1
