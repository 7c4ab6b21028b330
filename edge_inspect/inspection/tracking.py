"""From the boxes in one camera's frames to one track for each mark on the cloth."""

import itertools
import math
from collections import deque
from collections.abc import Container, Sequence
from dataclasses import replace

from edge_inspect.core.direction import Direction
from edge_inspect.core.units import Span, apart, around, middle, size, union
from edge_inspect.detect.result import Box, Defect, Kind
from edge_inspect.frames import Pixels
from edge_inspect.inspection import admission
from edge_inspect.inspection.detection import BORDER_PX, MIN_LIGHT_PX, Detection, shows
from edge_inspect.inspection.hold import DECISIVE_TRAVEL_PX, along_play
from edge_inspect.inspection.judgement import Judgement
from edge_inspect.inspection.lens import LensMarks
from edge_inspect.inspection.reporting import Report, report
from edge_inspect.inspection.surroundings import Surroundings
from edge_inspect.inspection.track import DRIFT_SHARE, NEAR_PX, Belief, Extent, Mark, Origin, Track
from edge_inspect.kernels.channel import THRESHOLD
from edge_inspect.motion.observation import Link, View

REMEMBERED = 2000
MAX_PER_FRAME = 32
LENS_TRAVEL_PX, LENS_S = 2 * DECISIVE_TRAVEL_PX, 0.5
RECENT_FRAMES, GONE_FRAMES = 5, 30
CLEAN_SCORE, CLEAN_RATIO = 0.6 * THRESHOLD, 2  # good cloth scores under the one, and this many times under a mark
MIN_FLIGHT_PX, FLIGHT_SHARE = 64, 0.25  # of the view: how far lint flies from one detection to the next
TIED_TRAVEL_PX = 2 * NEAR_PX / DRIFT_SHARE  # after more travel, a defect's place is too unsure to call it clean


class Tracker:
    def __init__(self, strong_score: int) -> None:
        self.lens = LensMarks()
        self._strong_score, self._numbers = strong_score, itertools.count(1)
        self._near: list[Track] = []
        self._past: deque[Track] = deque(maxlen=REMEMBERED)
        self._view: View | None = None
        self._frame: Judgement | None = None
        self._passed: Span | None = None
        """The cloth that frames have shown since they were last untied."""
        self._steps: deque[float] = deque(maxlen=RECENT_FRAMES)
        """The shortest is the next one's likely length, since a lost frame doubles a step."""
        self._travelled_px, self._untied_at_px = 0.0, -math.inf

    def remember(self, mark: Mark) -> int:
        """Take over a defect that has had its alarm. Returns its track's number."""
        self._past.append(Track.of(mark._replace(track=next(self._numbers))))
        return self._past[-1].number

    def marks(self, defects: Sequence[Defect]) -> list[Box]:
        """The boxes that may tell of the travel. One that rests, and was never seen to move, may be on the lens."""
        view = self._view or View(Direction.UP, 0, 0)
        detections = [Detection.of(0, defect, view) for defect in defects[:MAX_PER_FRAME]]
        resting = [it for it in self._near if it.rest_s >= LENS_S and not (it.unseen or it.belief.moved)]
        unproved = [track.last for track in resting if track.last]
        return [it.defect.box for it in detections if not (self.lens.explains(it) or any(map(it.is_where, unproved)))]

    def untie(self) -> None:
        """From now on, a known mark can fail to show although it is there."""
        for track in [*self._near, *self._lately_passed()]:
            track.tied = False
        self._untied_at_px, self._passed = self._travelled_px, None

    def forget(self, kinds: Container[Kind]) -> None:
        """Marks of these kinds that are not yet graded came from the light or the picture, not from the cloth."""
        self._near = [track for track in self._near if track.belief.graded or track.kind not in kinds]

    def update(self, number: int, frame: Judgement, view: View) -> list[Report]:
        self._follow(view)
        width_px = frame.pixels.shape[not view.direction.along_x]
        detections = [
            Detection.of(
                number, defect, view, shaded=defect in frame.shaded, edged=defect in frame.edged, width_px=width_px
            )
            for defect in frame.result.defects[:MAX_PER_FRAME]
        ]
        on_cloth = self.lens.sift(detections, self._travelled_px, view.length)
        on_cloth = [self._with_surroundings(each, frame.pixels) for each in on_cloth]
        unknown = [each for each in on_cloth if not self._match(each)]
        for track in self._near:
            if track.unseen and frame.light_changes and track.last and track.last.defect.size >= MIN_LIGHT_PX:
                track.shaded_s = track.last.view.time_s
            elif (
                track.unseen
                and view.measured
                and shows(view, track.along)
                and frame.inspects(view, track.along, track.across)
            ):
                self._look_for(track, frame, view, detections)
        for detection in unknown:
            self._adopt(detection, frame.pixels)
        reports = []
        for track in [track for track in self._near if track.unseen == 0]:
            reports += self._seen(track, frame.pixels, view)
        for track in [track for track in self._near if track.unseen]:
            reports += self._missed(track, view)
        self._view, self._frame, self._passed = view, frame, union(self._passed or view.along, view.along)
        return reports

    def settle(self) -> list[Report]:
        """What still waits cannot wait longer."""
        reports = []
        for track in self._near:
            reports += self._conclude(track, with_cloth=admission.came_with_cloth(track))
        return reports

    def _follow(self, view: View) -> None:
        if self._view and self._view.direction != view.direction:
            self._turn(self._view, replace(view, position=view.judged_position))
        elif self._view:
            self._travelled_px += abs(view.position - self._view.position)
        if not self._view or view.link == Link.LOST:
            self._lose_place(view)
        if view.step:
            self._steps.append(view.step)
        if not view.measured or view.link != Link.MEASURED:
            self.untie()
        for track in [track for track in self._lately_passed() if track.tied and shows(view, track.along)]:
            self._recall(track)
        for track in self._near:
            track.unseen += 1

    def _lose_place(self, view: View) -> None:
        """Only a defect that the cloth may still have in view can show that it is the same one."""
        for track in self._near:
            track.adrift = True
        for track in self._past:
            track.adrift = track.adrift or apart(track.along, view.along) > 0

    def _lately_passed(self) -> list[Track]:
        since_px = max(self._travelled_px - TIED_TRAVEL_PX, self._untied_at_px)
        return list(itertools.takewhile(lambda track: track.seen_at_px >= since_px, reversed(self._past)))

    def _recall(self, track: Track) -> None:
        self._past.remove(track)
        self._near.append(track)

    def _turn(self, old: View, new: View) -> None:
        """The cloth has only just shown which way it runs. Both views are of the last judged frame."""
        for track in [*self._near, *self._past]:
            if track.last and track in self._near and not track.unseen:
                track.turn(Detection.of(track.last.frame, track.last.defect, new))
                continue
            track.tied, track.hold, track.resting = False, None, None
            if old.direction.along_x == new.direction.along_x:
                mirror = old.position + new.position + new.length
                track.along = mirror - track.along[1], mirror - track.along[0]
        self._view, self._passed = new, None

    def _with_surroundings(self, detection: Detection, pixels: Pixels) -> Detection:
        """They cost time and memory, so a mark that is graded goes without."""
        known = (it.belief.graded and it.distance(detection, self._travelled_px) is not None for it in self._near)
        if not detection.sharp or any(known):
            return detection
        return replace(detection, surroundings=Surroundings(pixels, detection.defect.box))

    def _match(self, detection: Detection) -> bool:
        for tracks in self._near, self._past:
            fits = [(track, d) for track in tracks if (d := track.distance(detection, self._travelled_px)) is not None]
            if fits:
                track, _ = min(fits, key=lambda fit: (not fit[0].belief.moved, fit[0].reported is None, fit[1]))
                if tracks is self._past:
                    if track.adrift:
                        return track.accounts_for(detection)  # its record stays as it is
                    self._recall(track)
                lint = [it.last for it, _ in fits if it is not track and it.doubted and it.last] + self.lens.marks
                crowded = any(it.defect.box.overlaps(detection.defect.box) for it in lint)
                if track.clean_looks and track.score >= self._strong_score and not track.belief.graded:
                    track.land(detection)  # a strong defect does not come and go, so this is another tuft
                track.see(detection, self._travelled_px, crowded=crowded)
                track.misses = 0 if track.reported else track.misses
                return True
        return False

    def _look_for(self, track: Track, frame: Judgement, view: View, detections: list[Detection]) -> None:
        """The frame shows a mark's place well, and not the mark."""
        track.misses += 1
        track.pixels = None
        if not (track.tied and track.last):
            return
        drift = DRIFT_SHARE * (self._travelled_px - track.seen_at_px)
        if track.score >= self._strong_score and not track.belief.graded:
            if not any(apart(it.along, track.along) < 0 and apart(it.across, track.across) < 0 for it in detections):
                track.clear()
        elif (track.reported or track.belief.moved) and size(track.along) < view.length and drift < 2 * NEAR_PX:
            moved = min(abs(view.position - track.last.view.position), view.length)
            play = 2 * (NEAR_PX + drift + along_play(view, moved))
            along = around(middle(track.along) - view.position, size(track.along) + play)
            place = view.box(along, around(middle(track.across), size(track.across) + play))
            clean = min(CLEAN_SCORE, track.score / CLEAN_RATIO)
            if frame.result.score < clean or frame.score_in(place) < clean:
                track.clear()

    def _adopt(self, detection: Detection, pixels: Pixels) -> None:
        origin = self._origin(detection)
        missing = [track for track in self._near if 0 < track.unseen <= RECENT_FRAMES]
        flights = [
            (px, i) for i, track in enumerate(missing) if (px := _flight_px(track, detection, origin)) is not None
        ]
        if flights:
            track = missing[min(flights)[1]]
            track.jump(detection, origin, self._travelled_px)
            track.pixels = pixels
            return
        track = Track(next(self._numbers), detection.along, detection.across, detection.kind, detection.defect.score)
        track.see(detection, self._travelled_px)
        track.origin, track.came_s = origin, detection.view.time_s
        track.misses = int(self._was_shown(detection))
        if detection.outlined:
            twins = (it for it in missing if not it.belief.moved and it.last and detection.is_where(it.last))
            track.twin = next(twins, None)
        self._near.append(track)

    def _was_shown(self, detection: Detection) -> bool:
        known, frame, view = detection.view.measured or not detection.view.step, self._frame, self._view
        if not (known and frame and view and frame.inspects(view, detection.along, detection.across)):
            return False
        start, end = self._passed or view.along
        return shows(replace(view, position=start, length=round(end - start)), detection.along)

    def _origin(self, detection: Detection) -> Origin:
        if not self._was_shown(detection):
            return Origin.APPEARED if self._view and not detection.view.moving else Origin.ENTERED
        if not (self._frame and self._passed):
            return Origin.APPEARED
        sudden = detection.defect.score >= CLEAN_RATIO * min(self._frame.result.score, THRESHOLD)
        # The box of a mark's first sliver lies further in than the sliver.
        inside = min(detection.along[0] - self._passed[0], self._passed[1] - detection.along[1]) >= 2 * BORDER_PX
        return Origin.LANDED if sudden and (inside or not detection.compact) else Origin.APPEARED

    def _seen(self, track: Track, pixels: Pixels, view: View) -> list[Report]:
        if _stays_put(track):
            return self._blame_lens(track)
        last_look = admission.gets_no_second_look(track, view, min(self._steps, key=abs, default=0))
        if last_look or admission.has_proved_itself(track, view, self._strong_score):
            track.belief = track.belief.once_graded()
        elif not track.belief.graded and admission.has_crossed_the_view(track):
            track.belief, track.tied = Belief.CONFIRMED, False
        if track.reported is None or (track.extent == Extent.WHOLE and track.pixels is not None):
            track.pixels = pixels
        strong = track.score >= self._strong_score and not track.twin
        standing = not view.moving and track.detections > 1
        worth_alarm = strong or standing or admission.is_convincing(track, self._strong_score)
        return (
            self._report(track) if track.reported or track.belief.graded or (worth_alarm and not track.shaded) else []
        )

    def _missed(self, track: Track, view: View) -> list[Report]:
        if apart(track.along, view.along) > -1:
            awaited = any(other.twin is track and other.unseen == 0 for other in self._near)
            return [] if awaited else self._leave(track)
        if admission.has_proved_itself(track, view, self._strong_score):
            track.belief = track.belief.once_graded()
        gone = not track.belief.graded and track.misses > GONE_FRAMES
        if gone and (track.score >= self._strong_score or not track.reported):
            self._near.remove(track)
        return self._report(track) if track.reported or track.belief.graded else []

    def _leave(self, track: Track) -> list[Report]:
        self._near.remove(track)
        reports = self._conclude(track, with_cloth=True)
        track.pass_out_of_view()
        if track.belief.graded:
            self._past.append(track)
        return reports

    def _conclude(self, track: Track, *, with_cloth: bool) -> list[Report]:
        if admission.counts_unconfirmed(track, self._strong_score, with_cloth=with_cloth):
            track.belief = track.belief.once_graded()
        return self._report(track, final=True) if track.reported or track.belief.graded else []

    def _blame_lens(self, track: Track) -> list[Report]:
        assert track.last
        self.lens.add(track.last, self._travelled_px)
        reports = []
        link: Track | None = track
        while link:
            link.belief = Belief.TENTATIVE
            reports += self._report(link, final=True) if link.reported else []
            for tracks in self._near, self._past:
                if link in tracks:
                    tracks.remove(link)
            link = link.twin
        return reports

    def _report(self, track: Track, *, final: bool = False) -> list[Report]:
        if track.jumped and track.belief.graded:
            track.number, track.reported, track.jumped = next(self._numbers), None, False
        return report(track, self._strong_score, final=final)


def _flight_px(track: Track, detection: Detection, origin: Origin) -> float | None:
    """How far in the picture a mark that has left its place flew, if it is this detection."""
    last, view = track.last, detection.view
    if not last or track.belief.graded:
        return None
    px = math.hypot(max(apart(last.inside, detection.inside), 0), max(apart(last.across, detection.across), 0))
    if not track.belief.moved and track.reported and not view.moving:  # a hand is quick
        return px
    left = track.clean_looks or (not track.belief.moved and (track.doubted or track.misses or origin == Origin.LANDED))
    return px if left and px <= max(MIN_FLIGHT_PX, FLIGHT_SHARE * view.length) else None


def _stays_put(track: Track) -> bool:
    last, resting = track.last, track.resting
    if track.belief.moved or not (last and resting) or not last.outlined:
        return False
    travel = abs(last.view.position - resting.view.position)
    min_px = last.view.length / 2 if last.lengthwise else LENS_TRAVEL_PX  # a line that comes in seems to wait
    return bool(track.twin and track.twin.twin) or (travel >= min_px and track.rest_s >= LENS_S)
