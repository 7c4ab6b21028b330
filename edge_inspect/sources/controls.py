"""What USB, Pi and industrial cameras have in common: modes, and controls that can be changed while they run."""

from abc import abstractmethod
from collections.abc import Mapping
from dataclasses import dataclass

from edge_inspect.errors import InspectError
from edge_inspect.sources.source import Source

SETTLING_S = 2
HANG_S = 3
FASTEST_RATE = 60
LAG_FRAMES = 4  # until a camera has obeyed


@dataclass(frozen=True)
class Mode:
    width: int
    height: int
    encoding: str
    rate: float
    """The most frames a second, or 0 if the camera does not say."""


@dataclass(frozen=True)
class AttachedCamera:
    address: str
    name: str
    modes: tuple[Mode, ...]
    problem: str | None = None
    """Why its modes could not be read."""


class Adjustable(Source):
    """A camera with everything automatic locked. `exposure` counts tenths of a millisecond on all of them."""

    live = True
    settings: dict[str, float]

    def adjust(self, **values: float) -> None:
        self._check(values)
        self.settings.update(self._apply(values))

    @abstractmethod
    def _apply(self, values: Mapping[str, float]) -> dict[str, float]:
        """Send the values to the camera, and give them as it rounded them."""

    def _check(self, values: Mapping[str, float], remedy: str = "") -> None:
        for name, value in values.items():
            if (span := self.ranges.get(name)) is None:
                problem = "it has no such control"
            elif not span.lowest <= value <= span.highest:
                problem = f"it goes from {span.lowest:g} to {span.highest:g}"
            else:
                continue
            raise InspectError(f"{self._cannot_set(name, value)}: {problem}. {remedy}".strip())

    def _cannot_set(self, name: str, value: float) -> str:
        return f"{self.name}: cannot set its {name.replace('_', ' ')} to {value:g}"


RECALIBRATE = "If this is another camera, calibrate again."


def check_size(name: str, given: tuple[int, int], wanted: tuple[int, int]) -> None:
    if given != wanted:
        raise InspectError(
            f"{name}: it gives {given[0]}x{given[1]}, not {wanted[0]}x{wanted[1]}. Calibrate at a size it has."
        )
