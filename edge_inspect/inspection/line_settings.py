"""What inspection must know of the machine."""

from dataclasses import dataclass, field

from edge_inspect.inspection.rules import STRONG_SCORE, StopLimits, WarnLimits
from edge_inspect.motion.settings import TravelSettings


@dataclass(frozen=True)
class LineSettings:
    travel: TravelSettings = field(default_factory=TravelSettings)
    warn: WarnLimits = field(default_factory=WarnLimits)
    stop: StopLimits = field(default_factory=StopLimits)
    strong_score: int = STRONG_SCORE
    timeout_s: float = 0.7
    """This long without a new frame is a fault."""
