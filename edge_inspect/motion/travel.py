"""Where the cloth is: from the pictures, an encoder or a fixed speed."""

from collections.abc import Callable
from dataclasses import dataclass

from edge_inspect.core.events import Direction
from edge_inspect.detect.result import Box
from edge_inspect.motion.estimator import MotionEstimator, Observation
from edge_inspect.motion.settings import TravelSettings

MOVED_PX = 2
SETTLED_SHARE, SETTLED_FRAMES = 0.25, 4  # this much travel fixes the direction
SHORTEST_REST_S, LONGEST_REST_S = 0.2, 4.0

Span = tuple[float, float]


@dataclass(frozen=True, slots=True)
class View:
    """The stretch of the roll that a frame shows."""

    direction: Direction
    position: float
    """Of its rear edge, where cloth leaves."""
    length: int
    step: float = 0
    moving: bool = False
    measured: bool = True
    slack: float = 0
    """How far off the position may be from one frame to the next."""

    def spans(self, box: Box) -> tuple[Span, Span]:
        """A box along the view, from its rear edge, and across it."""
        x, y = (box.x, box.x + box.width), (box.y, box.y + box.height)
        along, across = (x, y) if self.direction.along_x else (y, x)
        return (along if self.direction.sign > 0 else (self.length - along[1], self.length - along[0])), across


class Travel:
    """Follows one roll. `pulses` reads an encoder's count."""

    def __init__(
        self,
        settings: TravelSettings,
        mm_per_px: float | None = None,
        pulses: Callable[[], int] = int,
        *,
        position: float = 0,
        direction: Direction | None = None,
    ) -> None:
        self.mm_per_px = mm_per_px
        self.settled = settings.direction or direction
        self.trouble = ""
        self._settings, self._pulses = settings, pulses
        self._direction = self.settled or Direction.UP
        axes = [self.settled.along_x] if self.settled else [False, True]
        self._estimators = [MotionEstimator(along_x, self._direction.sign) for along_x in axes]
        self._start = self._position = self._mark = position
        self._time_s: float | None = None
        self._marked_s = self._moving_until_s = -1.0
        self._count, self._net_at_pulse = pulses(), 0.0

    def advance(self, observation: Observation) -> View:
        first = self._time_s is None
        elapsed_s, self._time_s = 0 if self._time_s is None else observation.time_s - self._time_s, observation.time_s
        by, before = self._settings.by, self._direction
        estimator, net_px = self._estimators[0], self._estimators[0].net_px
        nets = {each.along_x: each.net_px for each in self._estimators}
        if by != "frames":
            estimator = self._follow(observation)
        length = observation.pixels.shape[self._direction.along_x]
        measured, self.trouble = True, ""
        if by == "pictures" and self._direction != before:  # what was guessed so far stays forwards
            self._position -= before.sign * nets[before.along_x]
            self._start = self._position + self._direction.sign * (estimator.net_px - estimator.position)
        if by == "pictures":
            step = self._start + self._direction.sign * estimator.position - self._position
            measured = estimator.measured
            if not measured and observation.cloth and not observation.still:
                self.trouble = "Travel cannot be measured from the pictures, so the cloth counts as moving."
        elif by == "encoder":
            step = self._encoder_step(estimator.net_px, net_px, length)
        elif by == "speed":
            step = self._px((self._settings.m_per_min or 0) * 1000 / 60 * elapsed_s)
        else:
            step = 0 if first else length
        self._position += step
        moving = self._is_moving(observation.time_s) or not measured or by in ("speed", "frames")
        slack = abs(step) / 2 if by in ("encoder", "speed") or not measured else 0
        return View(self._direction, self._position, length, step, moving, measured, slack if slack < length / 4 else 0)

    def skip(self, length: int) -> float:
        """Count a view that was lost, and give the position after it."""
        self._start, self._position = self._start + length, self._position + length
        return self._position

    def _follow(self, observation: Observation) -> MotionEstimator:
        for estimator in self._estimators:
            estimator.follow(observation)
        if not self.settled:
            leader = max(self._estimators, key=lambda f: f.measured * abs(f.net_px))
            if leader.measured and abs(leader.net_px) >= MOVED_PX:
                # An encoder that counts down says that this is the way back.
                backwards = self._settings.by == "encoder" and self._position < self._start
                self._direction = Direction.of(leader.along_x, -leader.net_px if backwards else leader.net_px)
                leader.forward = self._direction.sign
                far = abs(leader.net_px) >= SETTLED_SHARE * observation.pixels.shape[leader.along_x]
                if far and leader.streak >= SETTLED_FRAMES:
                    self.settled, self._estimators = self._direction, [leader]
        return next(estimator for estimator in self._estimators if estimator.along_x == self._direction.along_x)

    def _encoder_step(self, net_px: float, earlier_net_px: float, length: int) -> float:
        """A dead encoder would say that the cloth stands, and standing cloth stops nothing."""
        count, earlier = self._pulses(), self._count
        if count != earlier:
            self._count, self._net_at_pulse = count, net_px
        elif self.settled and abs(net_px - self._net_at_pulse) > length / 2:
            self.trouble = "The cloth moves but the encoder is silent, so the pictures are used. Check its wiring."
            return self._direction.sign * (net_px - earlier_net_px)
        return self._px((count - earlier) * (self._settings.mm_per_pulse or 0))

    def _px(self, mm: float) -> float:
        return mm / (self.mm_per_px or 1)

    def _is_moving(self, time_s: float) -> bool:
        """Slow cloth is given longer to show that it still moves."""
        if abs(self._position - self._mark) >= MOVED_PX:
            rest_s = min(max(3 * (time_s - self._marked_s), SHORTEST_REST_S), LONGEST_REST_S)
            self._mark, self._marked_s, self._moving_until_s = self._position, time_s, time_s + rest_s
        return time_s < self._moving_until_s
