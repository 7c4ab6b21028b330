"""What every source of frames has in common."""

import time
from abc import ABC, abstractmethod
from collections.abc import Iterator, Mapping
from dataclasses import dataclass, field
from types import MappingProxyType
from typing import Self

from edge_inspect.errors import InspectError
from edge_inspect.frames import Compression, Pixels

SILENCE_S = 10
USUAL_RATE = 30  # frames a second
ONLY_DAMAGED = "its frames arrive damaged"


@dataclass(frozen=True, slots=True)
class Frame:
    pixels: Pixels
    """The reader's to keep: no source writes to them again."""
    source: str
    index: int
    time_s: float | None = None
    """When it was taken, counted from the start of a recording. Stills and live frames have none."""
    arrived_s: float = field(default_factory=time.monotonic)
    encoder_count: int = 0
    """The encoder's count when the station took the frame."""
    compression: Compression | None = None

    @property
    def name(self) -> str:
        return self.source if self.time_s is None else f"{self.source}, frame {self.index}"


@dataclass(frozen=True)
class Setup:
    """What a model needs of a camera. Without `camera`, it chooses its own exposure and locks that."""

    size: tuple[int, int] | None = None
    camera: Mapping[str, float] = field(default_factory=dict)
    bits: int = 16
    grey: bool = False
    excluded: tuple[tuple[int, int, int, int], ...] = ()
    """Regions that may change while the picture is frozen, such as a clock: x, y, width and height."""


@dataclass(frozen=True)
class Range:
    lowest: float
    highest: float
    step: float


class Source(ABC):
    """Opening one raises InspectError if it is not there."""

    name: str
    live = False
    """A live source goes on whether or not it is read. A recording waits."""
    count: int | None = None
    dropped = 0
    damaged = 0
    """Frames that were passed over. They keep their place in the count of `Frame.index`."""
    settings: Mapping[str, float] = MappingProxyType({})
    """What a camera is locked to, for the model to record."""
    ranges: Mapping[str, Range] = MappingProxyType({})
    """The controls that `adjust` can set."""

    @property
    def sensor_width(self) -> int:
        """Of a Pi camera's mode or an industrial camera's whole view, or 0."""
        return int(self.settings.get("sensor_width", 0))

    @abstractmethod
    def read(self) -> Frame | None:
        """The next frame, or None at the end.

        After an InspectError, read on: a folder has more files. A live source raises TimeoutError
        when it has nothing new yet, or only a damaged frame.
        """

    def adjust(self, **values: float) -> None:
        """Change settings, from any thread. `settings` then holds what the camera took."""
        raise InspectError(f"{self.name}: it has no controls.")

    def change(self, setup: Setup) -> None:  # noqa: B027  (most sources cannot)
        """Give frames of this kind from now on, without blocking."""

    def close(self) -> None:  # noqa: B027  (most sources hold nothing)
        """Let go of the device or file."""

    def __iter__(self) -> Iterator[Frame | InspectError]:
        """Every frame, with errors in their place. A live source that stays silent ends in one."""
        last_s, damaged = time.monotonic(), self.damaged
        while True:
            try:
                if (frame := self.read()) is None:
                    return
                yield frame
                last_s, damaged = time.monotonic(), self.damaged
            except InspectError as error:
                yield error
            except TimeoutError:
                if time.monotonic() - last_s > SILENCE_S:
                    wrong = ONLY_DAMAGED if self.damaged > damaged else f"no frame for {SILENCE_S} s"
                    yield InspectError(f"{self.name}: {wrong}. Check the cable and the camera.")
                    return

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *exception: object) -> None:
        self.close()
