"""Roll after roll under one camera: from judged frames to each roll's record."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

from edge_inspect.core.events import Conditions, Correction, Finding, Gap, Roll
from edge_inspect.core.notices import Topic
from edge_inspect.core.units import Size, middle, size
from edge_inspect.detect.detector import Detector
from edge_inspect.detect.result import Result
from edge_inspect.inspection.camera_view import CameraView
from edge_inspect.inspection.coverage import Coverage
from edge_inspect.inspection.lapse import Hindrance, Window
from edge_inspect.inspection.ledger import Ledger
from edge_inspect.inspection.line_settings import LineSettings
from edge_inspect.inspection.register import DefectRegister, Outcome
from edge_inspect.inspection.scales import Scales
from edge_inspect.motion.estimator import MIN_INTERVAL_S
from edge_inspect.motion.observation import Observation

WAS_OFF = "the inspector was off"


@dataclass(frozen=True)
class OpenRoll:
    """A roll to begin, or to go on with after a restart."""

    roll: Roll
    defects: Sequence[Finding] = ()
    """Its latest."""
    earlier_defects: Sequence[Finding] = ()
    """Those at the end of the roll before it, in this roll's places."""
    resumed: bool = False


class RollInspection:
    def __init__(
        self, settings: LineSettings, start: OpenRoll, scales: Scales, time_s: float = 0, *, live: bool = True
    ) -> None:
        roll = start.roll
        self.ledger = Ledger(Coverage(roll.stretches, roll.estimated_mm), settings.timeout_s, time_s, live=live)
        self.register = DefectRegister(settings, roll.defects, start.defects, start.earlier_defects)
        self.scales = scales
        self._settings, self._roll, self._time_s = settings, roll, time_s
        self._camera: CameraView | None = None
        self._frame_size = roll.stretches[-1].conditions.frame_size if roll.stretches else None
        self._fabric = Conditions()

    @property
    def roll(self) -> Roll:
        coverage, camera = self.ledger.coverage, self._camera
        newest = coverage.stretches[-1].conditions if coverage.stretches else self.conditions
        return replace(
            self._roll,
            fabric=coverage.fabric or self._fabric.fabric,
            mm_per_px=newest.mm_per_px,
            start_mm=coverage.span[0],
            end_mm=coverage.span[1],
            width_mm=coverage.width_mm,
            position_mm=self._position_mm,
            direction=camera.direction if camera else self._roll.direction,
            estimated_mm=coverage.estimated_mm,
            defects=self.register.count,
            lapse=self.ledger.open_reason,
            moving=self.moving,
            stretches=tuple(coverage.stretches),
        )

    @property
    def conditions(self) -> Conditions:
        """What new cloth is inspected with."""
        return self._camera.conditions if self._camera else replace(self._fabric, mm_per_px=self.scales.latest)

    @property
    def along_mm(self) -> float:
        """The middle of the view."""
        window = self._window
        return middle(window.along) if window else self._position_mm

    @property
    def moving(self) -> bool:
        return bool(self._camera and self._camera.view and self._camera.view.moving)

    @property
    def step_px(self) -> float:
        """From the frame before the last."""
        return self._camera.view.step if self._camera and self._camera.view else 0

    @property
    def notices(self) -> dict[Topic, str]:
        notices, now = self._camera.notices if self._camera else {}, self.conditions
        if now.scale_guessed and now.frame_size:
            notices[Topic.SCALE] = (
                f"The scale was not set for this view, with frames of {now.frame_size[0]}x{now.frame_size[1]}. Lengths "
                f"are estimates, at {now.mm_per_px:g} mm a pixel, and the roll cannot pass. Measure the scale."
            )
        return notices

    def resume(self) -> Outcome:
        """How much cloth passed while the program was off is not known, but the place is."""
        place_mm = self.ledger.coverage.span[1]
        return Outcome([Gap(place_mm, place_mm, WAS_OFF, length_known=False)])

    def use_fabric(self, fabric: Conditions) -> None:
        """Its name, sensitivity and limits."""
        self._fabric = fabric
        self._place(self._position_mm)

    def see(
        self, observation: Observation, result: Result, detector: Detector, turns_s: Sequence[float] = ()
    ) -> Outcome:
        """Take in a frame, and what the detector made of it."""
        outcome, camera = self._follow(observation, None if result.reason else result, turns_s)
        judgement = camera.review(observation, result, detector)
        if isinstance(judgement, Hindrance):
            self.ledger.miss(observation.time_s, judgement, camera.window)
            return outcome
        if not judgement.hindrance and self.ledger.begins_roll(observation.time_s, cloth_ends=camera.cloth_ends):
            self._place(0)
        window, covered = camera.window, []
        assert window
        if judgement.hindrance:
            self.ledger.miss(observation.time_s, judgement.hindrance, window)
        else:
            covered = self.ledger.see(observation.time_s, window)
        if camera.turned:
            self.ledger.coverage.set_width(window.width_mm)
        sightings = camera.track(observation.frame or 0, judgement)
        entered = self.register.enter(sightings, size(window.along), judgement.pixels, camera.repeat_mm)
        return replace(entered, events=[*outcome.events, *entered.events, *covered])

    def pass_by(self, observation: Observation, hindrance: Hindrance, turns_s: Sequence[float] = ()) -> Outcome:
        """A frame that no detector looked at still tells of the travel."""
        outcome, camera = self._follow(observation, None, turns_s)
        self.ledger.miss(observation.time_s, hindrance, camera.window)
        return outcome

    def skip_still(self, time_s: float, hindrance: Hindrance) -> None:
        if self._camera:
            self._camera.skip()
        self.ledger.miss(time_s, hindrance, self._window)

    def set_scale(self, mm_per_px: float, *, whole_roll: bool, frame_size: Size | None = None) -> Outcome:
        """For the latest frame's size, unless another is given. A roll that had no scale takes it from its start."""
        self.scales.set(frame_size or self._frame_size, mm_per_px)
        return self._rescale() if whole_roll or self._lacks_scale() else self._placed()

    def end_roll(self) -> Outcome:
        """Also when the program ends, and the roll stays open."""
        window = self._window
        outcome = (
            self.register.enter(self._camera.end_roll(), size(window.along), None, self._camera.repeat_mm)
            if self._camera and window
            else Outcome()
        )
        outcome.events += self.ledger.end_roll()
        outcome.stop = outcome.stop if self.moving else None
        return outcome

    def begin_roll(self, roll: Roll) -> None:
        """After `end_roll`. It begins with the cloth that is in view."""
        origin_mm = self._position_mm
        self._roll = replace(roll, follows=True, direction=self._roll.direction)
        if self._camera:
            self._camera.begin_roll()
        self.register = self.register.next_roll(origin_mm)
        self.ledger.begin_roll(origin_mm)
        self._place(0)

    @property
    def _position_mm(self) -> float:
        return self._camera.position_mm if self._camera else self._roll.position_mm

    @property
    def _window(self) -> Window | None:
        return self._camera.window if self._camera else None

    def _follow(
        self, observation: Observation, result: Result | None, turns_s: Sequence[float]
    ) -> tuple[Outcome, CameraView]:
        """`turns_s` are the knitter's sensor's."""
        outcome = self._fit_camera((observation.pixels.shape[1], observation.pixels.shape[0]), observation.sensor_width)
        camera, before_mm = self._camera, self._position_mm
        assert camera
        camera.follow(observation._replace(cloth=result.cloth if result else None), result)
        self._mark_turns(turns_s, observation.time_s, before_mm)
        return outcome, camera

    def _fit_camera(self, frame_size: Size, sensor_width: int) -> Outcome:
        """Frames of another size or view are another camera's, as far as travel and tracks go."""
        old = self._camera
        if old and (frame_size, sensor_width) == (self._frame_size, self.scales.sensor_width):
            return Outcome()
        position_mm, direction = self._position_mm, old.direction if old else self._roll.direction
        self._frame_size, self.scales.sensor_width = frame_size, sensor_width
        self._camera = CameraView(self._settings.travel, self._settings.strong_score, direction, tied=old is None)
        self._place(position_mm)
        outcome = self._rescale() if self.scales.latest and self._lacks_scale() else Outcome()
        self.register.assign_tracks(self._camera.remember)
        return outcome

    def _lacks_scale(self) -> bool:
        return any(stretch.conditions.mm_per_px is None for stretch in self.ledger.coverage.stretches)

    def _with_scale(self, conditions: Conditions) -> Conditions:
        scale = self.scales.at(conditions.frame_size or self._frame_size)
        return replace(conditions, mm_per_px=scale.mm_per_px, scale_guessed=scale.guessed)

    def _place(self, position_mm: float) -> None:
        if self._camera:
            conditions = self._with_scale(replace(self._fabric, frame_size=self._frame_size))
            self._camera.place(position_mm, self.ledger.coverage.stretches, conditions)
        else:
            self._roll = replace(self._roll, position_mm=position_mm)

    def _placed(self) -> Outcome:
        self._place(self._position_mm)
        return Outcome()

    def _rescale(self) -> Outcome:
        coverage = self.ledger.coverage
        if not coverage.stretches:
            return self._placed()
        olds = dict.fromkeys(
            f"{it.conditions.mm_per_px:g}" if it.conditions.mm_per_px else "none" for it in coverage.stretches
        )
        moves_places = self._settings.travel.by in ("pictures", "frames")
        rescaling = coverage.rescale(self._with_scale, moves_places=moves_places)
        self.register.rescale(rescaling)
        self._place(rescaling.place(self._position_mm))
        if window := self._window:
            self.ledger.relocate(window)
        was = " and ".join(olds)
        text = f"The scale was set to {self.scales.latest:g} mm a pixel from the roll's start. It was {was}."
        return Outcome([Correction(text, rescaling)])

    def _mark_turns(self, turns_s: Sequence[float], time_s: float, before_mm: float) -> None:
        position_mm, interval_s, self._time_s = self._position_mm, max(time_s - self._time_s, MIN_INTERVAL_S), time_s
        for turned_s in turns_s:
            frames_ago = min(max((time_s - turned_s) / interval_s, -1), 1)
            self.register.revolutions.mark(position_mm - frames_ago * (position_mm - before_mm))
