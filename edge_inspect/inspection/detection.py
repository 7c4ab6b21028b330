"""One box in one frame, placed on the cloth. Lengths here are the camera's pixels."""

import math
from dataclasses import dataclass, field
from typing import Self

from edge_inspect.core.units import Span, apart, middle, size
from edge_inspect.detect.result import Defect, Kind
from edge_inspect.inspection.surroundings import Surroundings
from edge_inspect.motion.observation import View
from edge_inspect.motion.regular import JITTER_PX

BORDER_PX = 16  # the detector is less sure this near to the frame's edge
SIDE_PX = 24
JITTER_SHARE = 1 / 8  # a large box varies by this much of its size
MIN_LINE_PX, MIN_LINE_RATIO = 40, 2
MIN_LIGHT_PX = 48  # light makes no smaller mark
OUTLINED_SCORE = 2500  # a fainter line shows in pieces, whose ends are not its own
_TURNED = {Kind.WARP: Kind.WEFT, Kind.WEFT: Kind.WARP}


@dataclass(frozen=True, slots=True)
class Detection:
    frame: int
    defect: Defect
    view: View
    inside: Span
    """Along the view."""
    across: Span
    shaded: bool = False
    """It may be what is left of a shadow or a band."""
    at_side: bool = False
    """It reaches a side of the picture, as a shadow does that comes or goes."""
    edged: bool = False
    """It has an edge that belongs to the cloth, whatever the light does."""
    surroundings: Surroundings | None = field(default=None, compare=False, repr=False)

    @classmethod
    def of(
        cls,
        frame: int,
        defect: Defect,
        view: View,
        *,
        shaded: bool = False,
        edged: bool = False,
        width_px: float = math.inf,
    ) -> Self:
        inside, across = view.spans(defect.box)
        return cls(frame, defect, view, inside, across, shaded, min(across[0], width_px - across[1]) <= SIDE_PX, edged)

    @property
    def along(self) -> Span:
        return self.view.position + self.inside[0], self.view.position + self.inside[1]

    @property
    def kind(self) -> Kind:
        kind = self.defect.kind
        return _TURNED.get(kind, kind) if self.view.direction.along_x else kind

    @property
    def whole(self) -> bool:
        return self.inside[0] >= BORDER_PX and self.inside[1] <= self.view.length - BORDER_PX

    @property
    def compact(self) -> bool:
        return size(self.inside) < self.view.length / 2

    @property
    def lengthwise(self) -> bool:
        """A line or band along the travel. Its box lags and jumps, and so need not show that it moves."""
        return not self.compact or size(self.inside) >= max(MIN_LINE_PX, MIN_LINE_RATIO * size(self.across))

    @property
    def band(self) -> bool:
        """Lengthwise, and as wide as the edge of a shadow can be."""
        return not self.compact and size(self.across) >= MIN_LIGHT_PX

    @property
    def gross(self) -> bool:
        """Too large and strong for lint, and no light is known to explain it."""
        large = min(size(self.inside), size(self.across)) >= MIN_LIGHT_PX
        return self.edged or (large and self.defect.score >= OUTLINED_SCORE and not self.shaded)

    @property
    def outlined(self) -> bool:
        """The box's ends are the mark's own."""
        return self.compact and (not self.lengthwise or (self.whole and self.defect.score >= OUTLINED_SCORE))

    @property
    def sharp(self) -> bool:
        """The box gives the mark's place to within a cell."""
        return (
            self.whole and self.defect.kind == Kind.SPOT and self.defect.score >= OUTLINED_SCORE and not self.lengthwise
        )

    def is_where(self, other: "Detection") -> bool:
        """Whether the two are at the same place in the picture."""
        pairs = (self.inside, other.inside), (self.across, other.across)
        return all(abs(middle(a) - middle(b)) <= max(JITTER_PX, JITTER_SHARE * size(b)) for a, b in pairs)

    def moved_with_cloth(self, earlier: "Detection") -> bool:
        """Whether it kept nearer to the cloth than to the picture. If the frame cuts one end off, the other tells."""
        travel = abs(self.view.position - earlier.view.position)
        if self.whole and earlier.whole:
            return abs(middle(self.along) - middle(earlier.along)) < travel / 2
        return any(abs(now - then) < travel / 2 for now, then in zip(self.along, earlier.along, strict=True))


def shows(view: View, along: Span) -> bool:
    """Whether a view gives a fair look at a place on the cloth."""
    inner = view.position + BORDER_PX, view.position + view.length - BORDER_PX
    return -apart(along, inner) >= min(size(along), view.length / 2) - 1
