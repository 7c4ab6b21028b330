"""Where the cloth is: from the pictures, an encoder or a fixed speed."""

from edge_inspect.core.direction import Direction
from edge_inspect.motion.estimator import MotionEstimator
from edge_inspect.motion.observation import Link, Observation, View
from edge_inspect.motion.odometers import MOVED_PX, Contradiction, Encoder, FixedSpeed, Pictures, Step
from edge_inspect.motion.settings import TravelSettings

SETTLED_SHARE, SETTLED_FRAMES = 0.25, 4  # this much travel fixes the direction
MIN_REST_S, MAX_REST_S = 0.2, 4.0
REST_INTERVALS = 3  # cloth stands once it is this many times later than its last MOVED_PX took
MAX_SLACK_SHARE = 0.25  # of the view: with more, any mark would fit any other

UNMEASURED = "Travel cannot be measured from the pictures, so the cloth counts as moving."


class Travel:
    """Follows the cloth under one camera, at one frame size. Its positions are in pixels."""

    def __init__(self, settings: TravelSettings, direction: Direction | None = None) -> None:
        self._settled = settings.direction or direction
        self._shown, self.trouble = self._settled is not None, ""
        self._settings, self._direction = settings, self._settled or Direction.UP
        axes = [self._settled.along_x] if self._settled else [False, True]
        self._estimators = [MotionEstimator(along_x, self._direction.sign) for along_x in axes]
        self._contradiction = Contradiction()
        self._odometer: Encoder | FixedSpeed | None = None
        if settings.mm_per_pulse:
            self._odometer = Encoder(settings.mm_per_pulse)
        elif settings.m_per_min:
            self._odometer = FixedSpeed(settings.m_per_min)
        self._position = self._judged_position = self._mark = 0.0
        self._previous: Observation | None = None
        self._first_count, self._judged_s = 0, 0.0
        self._judged_at = dict.fromkeys(axes, 0.0)
        """Each estimator's position at the last judged frame."""
        self._marked_s = self._moving_until_s = -1.0

    def advance(self, observation: Observation, mm_per_px: float = 1) -> View:
        before = self._position
        if not self._previous:
            self._first_count, self._judged_s = observation.encoder_count, observation.time_s
        if self._settings.by == "frames":
            step = self._adjoining(observation)
        else:
            before += self._follow(observation)
            step = self._from_pictures(observation)
            if self._odometer:
                pictures = self._pictures(observation, step)
                step = self._odometer.step(observation, pictures, mm_per_px)
                if observation.cloth and step.link == Link.MEASURED and not observation.still:
                    step = self._contradiction.check(step, pictures)
        self._position, self.trouble, self._previous = self._judged_position + step.px, step.trouble, observation
        view = self._view(observation, step, self._position - before, mm_per_px)
        if observation.cloth:
            self._judged_s, self._judged_position = observation.time_s, self._position
            self._judged_at = {each.along_x: each.position for each in self._estimators}
        return view

    def skip(self, length: int) -> float:
        """Count a still that could not be read, and give the position after it."""
        self._judged_position, self._position = self._judged_position + length, self._position + length
        return self._position

    def expect_other_cloth(self) -> None:
        """It may be too smooth to match."""
        self._contradiction = Contradiction()

    def find_direction_again(self) -> None:
        """A new roll may run the other way, unless an encoder or the settings say which way is forwards."""
        if not (self._settings.direction or self._odometer):
            self._settled = None
            for estimator in self._estimators:
                estimator.net_px = 0

    @property
    def direction(self) -> Direction | None:
        """None until the cloth has shown it once."""
        return self._direction if self._shown else None

    @property
    def _estimator(self) -> MotionEstimator:
        return next(each for each in self._estimators if each.along_x == self._direction.along_x)

    def _view(self, observation: Observation, step: Step, step_px: float, mm_per_px: float) -> View:
        by, length = self._settings.by, observation.pixels.shape[self._direction.along_x]
        measured = self._estimator.measured if by == "pictures" else step.link == Link.MEASURED
        moving = self._is_moving(observation.time_s) or (not measured and step_px != 0) or by == "frames"
        estimator = self._estimator
        matched = estimator.measured and estimator.link == Link.MEASURED
        slack = abs(step_px) / 2 if self._odometer or not measured else 0
        slack = slack if slack < MAX_SLACK_SHARE * length else 0
        return View(
            self._direction,
            self._position,
            length,
            step_px,
            moving,
            measured,
            slack,
            step.link,
            self._judged_position,
            observation.time_s,
            mm_per_px,
            self._direction.sign * estimator.position if matched else None,
        )

    def _adjoining(self, observation: Observation) -> Step:
        """Each frame is the next view of cloth, also those that never came."""
        previous, length = self._previous, observation.pixels.shape[self._direction.along_x]
        views = 0 if previous is None else 1
        if previous and previous.frame is not None and observation.frame is not None and not observation.still:
            views = max(observation.frame - previous.frame, 1)
        link = Link.LOST if observation.after_outage else Link.MEASURED
        return Step(self._position - self._judged_position + views * length, link)

    def _from_pictures(self, observation: Observation) -> Step:
        estimator = self._estimator
        px = self._direction.sign * (estimator.position - self._judged_at[estimator.along_x])
        unmeasured = not estimator.measured and observation.cloth and not observation.still
        return Step(px, estimator.link, UNMEASURED if unmeasured else "")

    def _pictures(self, observation: Observation, step: Step) -> Pictures:
        estimator, length = self._estimator, observation.pixels.shape[self._direction.along_x]
        elapsed_s = observation.time_s - self._judged_s
        unbroken = observation.cloth and not observation.after_outage and (not self._previous or self._previous.cloth)
        return Pictures(
            step.px, step.link, length, elapsed_s, not unbroken, estimator.measured, lambda: estimator.picture_changed
        )

    def _follow(self, observation: Observation) -> float:
        """Returns how far the last frame's position moved, because the cloth turned out to run another way."""
        nets = {each.along_x: each.net_px for each in self._estimators}
        since_judged = {each.along_x: each.position - self._judged_at[each.along_x] for each in self._estimators}
        for estimator in self._estimators:
            estimator.follow(observation)
        if self._shown and not (observation.cloth and self._estimator.measured and not observation.after_outage):
            self._settled = self._direction  # a new roll cannot turn round once some of it is unseen
        old = self._direction
        if not self._settled:
            self._find_direction(observation)
        if (new := self._direction) == old or self._odometer:
            return 0
        # What was measured so far counts the new way. What was guessed stays forwards.
        shift = new.sign * nets[new.along_x] - old.sign * nets[old.along_x]
        self._judged_position = self._position + shift - new.sign * since_judged[new.along_x]
        return shift

    def _find_direction(self, observation: Observation) -> None:
        leader = max(self._estimators, key=lambda each: each.measured * abs(each.net_px))
        if not leader.measured or abs(leader.net_px) < MOVED_PX:
            return
        # An encoder that counts down says that this is the way back.
        backwards = self._settings.by == "encoder" and observation.encoder_count < self._first_count
        self._direction = Direction.of(leader.along_x, -leader.net_px if backwards else leader.net_px)
        leader.forward = self._direction.sign
        far = abs(leader.net_px) >= SETTLED_SHARE * observation.pixels.shape[leader.along_x]
        if far and leader.streak >= SETTLED_FRAMES:
            self._settled, self._shown, self._estimators = self._direction, True, [leader]

    def _is_moving(self, time_s: float) -> bool:
        """Slow cloth is given longer to show that it still moves."""
        if abs(self._position - self._mark) >= MOVED_PX:
            rest_s = min(max(REST_INTERVALS * (time_s - self._marked_s), MIN_REST_S), MAX_REST_S)
            self._mark, self._marked_s, self._moving_until_s = self._position, time_s, time_s + rest_s
        return time_s < self._moving_until_s
