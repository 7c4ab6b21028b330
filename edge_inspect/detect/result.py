"""What the inspector says about a frame."""

from dataclasses import dataclass
from enum import StrEnum
from typing import NamedTuple


class Verdict(StrEnum):
    GOOD = "good"
    DEFECT = "defect"
    BLIND = "blind"


class Reason(StrEnum):
    """Why a frame could not be judged."""

    DARK = "dark"
    GLARE = "glare"
    OUT_OF_FOCUS = "out of focus"
    NO_CLOTH = "no cloth"
    ANOTHER_CLOTH = "another cloth"
    UNKNOWN_PART = "unknown part of the design"


class Kind(StrEnum):
    """A defect's shape. The warp runs along y."""

    SPOT = "spot"
    WARP = "warp"
    WEFT = "weft"
    AREA = "area"


class Box(NamedTuple):
    """A rectangle in frame pixels."""

    x: int
    y: int
    width: int
    height: int

    def grown(self, margin: int) -> "Box":
        return Box(self.x - margin, self.y - margin, self.width + 2 * margin, self.height + 2 * margin)

    def cells(self, cell_px: int) -> tuple[slice, slice]:
        """The rows and columns that it touches, in a grid of such cells."""
        spans = (self.y, self.y + self.height), (self.x, self.x + self.width)
        rows, columns = (slice(max(low // cell_px, 0), max(-(-high // cell_px), 0)) for low, high in spans)
        return rows, columns

    def overlaps(self, other: "Box") -> bool:
        return -other.width < other.x - self.x < self.width and -other.height < other.y - self.y < self.height


@dataclass(frozen=True, slots=True)
class Defect:
    x: int
    y: int
    width: int
    height: int
    score: int
    kind: Kind

    @property
    def box(self) -> Box:
        return Box(self.x, self.y, self.width, self.height)

    @property
    def size(self) -> int:
        """The box's longer side, in pixels."""
        return max(self.width, self.height)


@dataclass(frozen=True, slots=True)
class Result:
    verdict: Verdict
    score: int
    """1000 at the threshold."""
    peak: tuple[int, int]
    """The x and y of the highest score."""
    defects: tuple[Defect, ...]
    """Strongest first. Empty unless the verdict is `defect`."""
    reason: Reason | None
    """Set when the verdict is `blind`."""
    cloth: Box
    """The part of the frame between the selvedges. On a print, less any border that could not be compared."""
    unseen: tuple[Box, ...] = ()
    """Parts of a print, within `cloth`, that calibration did not see. They were not inspected."""
