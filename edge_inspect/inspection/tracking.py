"""From the boxes in each frame to one alarm for each defect of the cloth."""

from collections import deque
from collections.abc import Iterable, Sequence
from dataclasses import replace

from edge_inspect.core.events import Alarm, Direction, Finding, Revision
from edge_inspect.detect.result import Box, Defect
from edge_inspect.frames import Pixels
from edge_inspect.inspection.track import BORDER_PX, DECISIVE_TRAVEL_PX, NEAR_PX, Detection, Track, apart, size
from edge_inspect.motion.travel import Span, View

STRONG_SCORE = 3000
REMEMBERED = 2000
MAX_PER_FRAME = 32
BRISK_PX = 2  # a frame: slower cloth can wait to see a mark move with it
LENS_TRAVEL_PX, LENS_DETECTIONS = 2 * DECISIVE_TRAVEL_PX, 3
LENS_CLEAN_VIEWS = 2
RECENT_FRAMES, GONE_FRAMES = 5, 30


class Tracker:
    """Its events carry the whole frame as their picture. `known` were announced before a restart."""

    def __init__(self, strong_score: int = STRONG_SCORE, count: int = 0, known: Iterable[Finding] = ()) -> None:
        self.count = count
        self._strong_score = strong_score
        self._near: list[Track] = []
        self._past = deque(map(Track.of, known), REMEMBERED)
        self._lens: list[tuple[Detection, float]] = []
        self._view: View | None = None
        self._travelled_px = 0.0

    @property
    def lens(self) -> list[Detection]:
        """Marks that stay put while the cloth moves."""
        return [mark for mark, _ in self._lens]

    def marks(self, defects: Sequence[Defect]) -> list[Box]:
        """The boxes of those that are not known to be on the lens."""
        view = self._view or View(Direction.UP, 0, 0)
        detections = [Detection.of(0, defect, view) for defect in defects[:MAX_PER_FRAME]]
        return [each.box for each in detections if not any(each.is_where(mark) for mark in self.lens)]

    def update(self, frame: int, pixels: Pixels, defects: Sequence[Defect], view: View) -> list[Alarm | Revision]:
        """Take in a frame that was inspected."""
        if self._view and self._view.direction != view.direction:
            self._turn(view)
        elif self._view:
            self._travelled_px += abs(view.position - self._view.position)
        for track in self._near:
            track.unseen += 1
        detections = [Detection.of(frame, defect, view) for defect in defects[:MAX_PER_FRAME]]
        strangers = [detection for detection in detections if not (self._is_lens(detection) or self._match(detection))]
        for detection in strangers:
            self._adopt(detection)
        events = []
        for track in [track for track in self._near if track.unseen == 0]:
            events += self._seen(track, pixels, view)
        for track in [track for track in self._near if track.unseen]:
            events += self._missed(track, view)
        cleaned_px = self._travelled_px - LENS_CLEAN_VIEWS * view.length
        self._lens = [(mark, seen_px) for mark, seen_px in self._lens if seen_px > cleaned_px]
        self._view = view
        return events

    def finish(self) -> list[Alarm | Revision]:
        """No more frames will come for what still waits. What came with the cloth and lies in view is no hand."""
        events = []
        for track in list(self._near):
            events += self._leave(track, track.detections == 1 or not (track.unseen or track.appeared))
        return events

    def dismiss(self, number: int) -> list[Alarm | Revision]:
        """Take a defect out of the grade: someone looked, and it was good cloth."""
        for track in [*self._near, *self._past]:
            if track.reported and track.reported.number == number:
                track.dismissed = True
                return self._report(track, final=True)
        return []

    def _turn(self, view: View) -> None:
        """The cloth has only just shown which way it runs."""
        for track in self._near:
            if track.last and track.anchor:
                start = replace(view, position=view.position - view.step)
                track.last = track.anchor = last = Detection.of(track.last.frame, track.last.defect, start)
                track.along, track.across, track.kind = last.along, last.across, last.kind
        self._view = replace(view, position=view.position - view.step)

    def _is_lens(self, detection: Detection) -> bool:
        for i, (mark, _) in enumerate(self._lens):
            if detection.compact and detection.is_where(mark):
                self._lens[i] = (mark, self._travelled_px)
                return True
        return False

    def _match(self, detection: Detection) -> bool:
        for tracks in self._near, self._past:
            fits = [(track, d) for track in tracks if (d := track.distance(detection, self._travelled_px)) is not None]
            if fits:
                track, _ = min(fits, key=lambda fit: (fit[0].reported is None, fit[1]))
                if tracks is self._past:
                    self._past.remove(track)
                    self._near.append(track)
                track.see(detection, self._travelled_px)
                track.clean_frames = 0 if track.reported else track.clean_frames
                return True
        return False

    def _adopt(self, detection: Detection) -> None:
        loose = [track for track in self._near if not track.moved and 0 < track.unseen <= RECENT_FRAMES]
        hand = next((track for track in loose if track.reported and not track.graded), None)
        if hand and not detection.view.moving:
            hand.see(detection, self._travelled_px)
            return
        track = Track(detection.along, detection.across, detection.kind, detection.defect.score)
        track.see(detection, self._travelled_px)
        known = detection.view.measured or not detection.view.step
        shown = known and self._view is not None and _shows(self._view, detection.along)
        track.clean_frames = int(shown)
        track.appeared = shown or (self._view is not None and not detection.view.moving)
        if detection.compact:
            track.twin = next((other for other in loose if other.last and detection.is_where(other.last)), None)
        self._near.append(track)

    def _seen(self, track: Track, pixels: Pixels, view: View) -> list[Alarm | Revision]:
        if self._stays_put(track):
            return self._blame_lens(track)
        strong = track.score >= self._strong_score
        fresh = view.moving and not track.clean_frames and track.detections == 1 and not track.twin
        last_chance = not _shows(replace(view, position=view.position + view.step), track.along)
        brisk = abs(view.step) >= BRISK_PX
        confirmed = track.moved and (strong or track.running or track.detections > track.clean_frames)
        if confirmed or (fresh and brisk and (strong or (last_chance and abs(view.step) > view.length / 3))):
            track.graded = True
        standing = not view.moving and track.detections > 1
        if track.reported is None or (track.whole and track.pixels is not None):
            track.pixels = pixels
        if track.reported or track.graded or standing or (strong and not track.twin):
            return self._report(track)
        return []

    def _missed(self, track: Track, view: View) -> list[Alarm | Revision]:
        if view.measured and _shows(view, track.along):
            track.clean_frames += 1
            track.pixels = None
        if apart(track.along, (view.position, view.position + view.length)) > -1:
            awaited = any(other.twin is track and other.unseen == 0 for other in self._near)
            return [] if awaited else self._leave(track, True)
        if (
            not track.graded
            and track.clean_frames > GONE_FRAMES
            and (track.score >= self._strong_score or not track.reported)
        ):
            self._near.remove(track)
        return []

    def _leave(self, track: Track, with_cloth: bool) -> list[Alarm | Revision]:
        """What the cloth gave no second look at is taken at its word."""
        self._near.remove(track)
        track.graded |= with_cloth and not track.clean_frames
        events = self._report(track, final=True) if track.reported or track.graded else []
        track.pixels = track.twin = None
        if track.graded:
            self._past.append(track)
        return events

    def _stays_put(self, track: Track) -> bool:
        if track.moved or not (track.last and track.anchor and track.last.compact):
            return False
        if track.twin and track.twin.twin:
            return True
        first = track.twin.anchor if track.twin and track.twin.anchor else track.anchor
        detections = track.detections + (track.twin.detections if track.twin else 0)
        travel = abs(track.last.view.position - first.view.position)
        return detections >= LENS_DETECTIONS and travel >= LENS_TRAVEL_PX and track.last.is_where(first)

    def _blame_lens(self, track: Track) -> list[Alarm | Revision]:
        assert track.last
        self._lens.append((track.last, self._travelled_px))
        events = []
        link: Track | None = track
        while link:
            link.graded = False
            events += self._report(link, final=True) if link.reported else []
            for tracks in self._near, self._past:
                if link in tracks:
                    tracks.remove(link)
            link = link.twin
        return events

    def _report(self, track: Track, *, final: bool = False) -> list[Alarm | Revision]:
        reported, pixels = track.reported, track.pixels
        if reported is None:
            assert track.last
            self.count += 1
            track.reported = track.finding(self.count)
            track.pixels = None if track.whole else pixels
            return [Alarm(track.reported, track.last.frame, track.last.box, picture=pixels)]
        finding = track.finding(reported.number)
        better = pixels if track.whole and track.unseen == 0 else None
        crossed = (finding.score >= self._strong_score) != (reported.score >= self._strong_score)
        if better is None and (finding == reported or not (final or crossed or _differs(finding, reported))):
            return []
        track.reported, track.pixels = finding, None if better is not None else pixels
        return [Revision(finding, track.last.box if track.last and better is not None else None, better)]


def _shows(view: View, along: Span) -> bool:
    """Whether a view gives a fair look at a place on the cloth."""
    inner = view.position + BORDER_PX, view.position + view.length - BORDER_PX
    return -apart(along, inner) >= min(size(along), view.length / 2) - 1


def _differs(new: Finding, old: Finding) -> bool:
    grown = max(abs(new.length_px - old.length_px), abs(new.width_px - old.width_px)) > NEAR_PX
    return new.graded != old.graded or (new.graded and (grown or (new.kind, new.running) != (old.kind, old.running)))
