"""What the loop tells its outputs."""

from dataclasses import dataclass
from enum import StrEnum
from typing import Protocol, TypeAlias

from edge_inspect.detect.result import Defect


class State(StrEnum):
    STARTING = "starting"
    INSPECTING = "inspecting"
    BLIND = "blind"
    FAULT = "fault"
    ENDED = "ended"


@dataclass(frozen=True, slots=True)
class Status:
    """Sent when the state changes, and as a heartbeat."""

    state: State
    reason: str
    frames: int
    dropped: int
    defects: int


@dataclass(frozen=True, slots=True)
class Alarm:
    frame: int
    defect: Defect


Event: TypeAlias = Status | Alarm


class Output(Protocol):
    def send(self, event: Event) -> None:
        """Called by the loop, so it must not block."""

    def close(self, deadline_s: float) -> None:
        """Drain until the monotonic clock reaches the deadline, then let go."""
