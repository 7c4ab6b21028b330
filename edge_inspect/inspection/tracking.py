"""From the boxes in one camera's frames to one track for each mark on the cloth."""

import itertools
from collections import deque
from collections.abc import Sequence
from dataclasses import replace
from typing import NamedTuple

from edge_inspect.core.direction import Direction
from edge_inspect.core.units import Span, apart, size
from edge_inspect.detect.result import Box, Defect
from edge_inspect.frames import Pixels
from edge_inspect.inspection.detection import BORDER_PX, Detection
from edge_inspect.inspection.track import DECISIVE_TRAVEL_PX, NEAR_PX, Belief, Extent, Mark, Origin, Track
from edge_inspect.motion.observation import View

REMEMBERED = 2000
MAX_PER_FRAME = 32
BRISK_PX = 2  # a frame: slower cloth can wait to see a mark move with it
FEW_LOOKS_SHARE = 1 / 3  # of the view: with longer steps, a mark may be in no second frame
LENS_TRAVEL_PX, LENS_DETECTIONS = 2 * DECISIVE_TRAVEL_PX, 3
LENS_CLEAN_VIEWS = 2
RECENT_FRAMES, GONE_FRAMES = 5, 30


class Report(NamedTuple):
    """A mark that is worth an alarm, or news of one."""

    mark: Mark
    first: bool
    detection: Detection | None
    pixels: Pixels | None
    """The detection's frame, if it is the best picture so far."""


class Tracker:
    def __init__(self, strong_score: int) -> None:
        self._strong_score, self._numbers = strong_score, itertools.count(1)
        self._near: list[Track] = []
        self._past: deque[Track] = deque(maxlen=REMEMBERED)
        self._lens: list[tuple[Detection, float]] = []
        self._view: View | None = None
        self._travelled_px = 0.0

    @property
    def lens(self) -> list[Detection]:
        """Marks that stay put while the cloth moves."""
        return [mark for mark, _ in self._lens]

    def remember(self, mark: Mark) -> int:
        """Take over a defect that has had its alarm. Returns its track's number."""
        self._past.append(Track.of(mark._replace(track=next(self._numbers))))
        return self._past[-1].number

    def marks(self, defects: Sequence[Defect]) -> list[Box]:
        """The boxes of those that are not known to be on the lens."""
        view = self._view or View(Direction.UP, 0, 0)
        detections = [Detection.of(0, defect, view) for defect in defects[:MAX_PER_FRAME]]
        return [each.box for each in detections if not any(each.is_where(mark) for mark in self.lens)]

    def update(self, frame: int, pixels: Pixels, defects: Sequence[Defect], view: View) -> list[Report]:
        """Take in a frame that was judged."""
        if self._view and self._view.direction != view.direction:
            self._turn(self._view, replace(view, position=view.judged_position))
        elif self._view:
            self._travelled_px += abs(view.position - self._view.position)
        for track in self._near:
            track.unseen += 1
        detections = [Detection.of(frame, defect, view) for defect in defects[:MAX_PER_FRAME]]
        for detection in [each for each in detections if not (self._is_lens(each) or self._match(each))]:
            self._adopt(detection)
        reports = []
        for track in [track for track in self._near if track.unseen == 0]:
            reports += self._seen(track, pixels, view)
        for track in [track for track in self._near if track.unseen]:
            reports += self._missed(track, view)
        cleaned_px = self._travelled_px - LENS_CLEAN_VIEWS * view.length
        self._lens = [(mark, seen_px) for mark, seen_px in self._lens if seen_px > cleaned_px]
        self._view = view
        return reports

    def settle(self) -> list[Report]:
        """What still waits cannot wait longer. What came with the cloth and lies in view is no hand."""
        reports = []
        for track in self._near:
            in_view = not track.unseen and track.origin == Origin.ENTERED
            reports += self._conclude(track, with_cloth=track.detections == 1 or in_view)
        return reports

    def _turn(self, old: View, new: View) -> None:
        """The cloth has only just shown which way it runs. Both views are of the last judged frame."""
        for track in [*self._near, *self._past]:
            if track.last and track in self._near and not track.unseen:
                track.last = track.anchor = last = Detection.of(track.last.frame, track.last.defect, new)
                track.along, track.across, track.kind = last.along, last.across, last.kind
            elif old.direction.along_x == new.direction.along_x:
                mirror = old.position + new.position + new.length
                track.along, track.anchor = (mirror - track.along[1], mirror - track.along[0]), None
        self._view = new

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
        loose = [track for track in self._near if not track.belief.moved and 0 < track.unseen <= RECENT_FRAMES]
        hand = next((track for track in loose if track.reported and not track.belief.graded), None)
        if hand and not detection.view.moving:
            hand.see(detection, self._travelled_px)
            return
        track = Track(next(self._numbers), detection.along, detection.across, detection.kind, detection.defect.score)
        track.see(detection, self._travelled_px)
        known = detection.view.measured or not detection.view.step
        shown = known and self._view is not None and _shows(self._view, detection.along)
        track.clean_frames = int(shown)
        if shown or (self._view is not None and not detection.view.moving):
            track.origin = Origin.APPEARED
        if detection.compact:
            track.twin = next((other for other in loose if other.last and detection.is_where(other.last)), None)
        self._near.append(track)

    def _seen(self, track: Track, pixels: Pixels, view: View) -> list[Report]:
        if self._stays_put(track):
            return self._blame_lens(track)
        strong = track.score >= self._strong_score
        convincing = strong or track.extent == Extent.RUNNING or track.detections > track.clean_frames
        fresh = view.moving and not track.clean_frames and track.detections == 1 and not track.twin
        last_chance = abs(view.step) > FEW_LOOKS_SHARE * view.length and not _shows(
            replace(view, position=view.position + view.step), track.along
        )
        if (track.belief.moved and convincing) or (fresh and abs(view.step) >= BRISK_PX and (strong or last_chance)):
            track.belief = track.belief.once_graded()
        standing = not view.moving and track.detections > 1
        if track.reported is None or (track.extent == Extent.WHOLE and track.pixels is not None):
            track.pixels = pixels
        if track.reported or track.belief.graded or standing or (strong and not track.twin):
            return self._report(track)
        return []

    def _missed(self, track: Track, view: View) -> list[Report]:
        if view.measured and _shows(view, track.along):
            track.clean_frames += 1
            track.pixels = None
        if apart(track.along, (view.position, view.position + view.length)) > -1:
            awaited = any(other.twin is track and other.unseen == 0 for other in self._near)
            return [] if awaited else self._leave(track)
        gone = not track.belief.graded and track.clean_frames > GONE_FRAMES
        if gone and (track.score >= self._strong_score or not track.reported):
            self._near.remove(track)
        return []

    def _leave(self, track: Track) -> list[Report]:
        self._near.remove(track)
        reports = self._conclude(track, with_cloth=True)
        track.pixels = track.twin = None
        if track.belief.graded:
            self._past.append(track)
        return reports

    def _conclude(self, track: Track, *, with_cloth: bool) -> list[Report]:
        """A detection that no later frame could confirm or refute is reported."""
        if with_cloth and not track.clean_frames:
            track.belief = track.belief.once_graded()
        return self._report(track, final=True) if track.reported or track.belief.graded else []

    def _stays_put(self, track: Track) -> bool:
        if track.belief.moved or not (track.last and track.anchor and track.last.compact):
            return False
        if track.twin and track.twin.twin:
            return True
        first = track.twin.anchor if track.twin and track.twin.anchor else track.anchor
        detections = track.detections + (track.twin.detections if track.twin else 0)
        travel = abs(track.last.view.position - first.view.position)
        return detections >= LENS_DETECTIONS and travel >= LENS_TRAVEL_PX and track.last.is_where(first)

    def _blame_lens(self, track: Track) -> list[Report]:
        assert track.last
        self._lens.append((track.last, self._travelled_px))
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
        reported, mark, pixels, whole = track.reported, track.mark, track.pixels, track.extent == Extent.WHOLE
        if reported is None:
            track.reported, track.pixels = mark, None if whole else pixels
            return [Report(mark, True, track.last, pixels)]
        better = pixels if whole and track.unseen == 0 else None
        crossed = (mark.score >= self._strong_score) != (reported.score >= self._strong_score)
        if better is None and (_is_same(mark, reported) or not (final or crossed or _differs(mark, reported))):
            return []
        track.reported, track.pixels = mark, None if better is not None else pixels
        return [Report(mark, False, track.last, better)]


def _shows(view: View, along: Span) -> bool:
    """Whether a view gives a fair look at a place on the cloth."""
    inner = view.position + BORDER_PX, view.position + view.length - BORDER_PX
    return -apart(along, inner) >= min(size(along), view.length / 2) - 1


def _differs(new: Mark, old: Mark) -> bool:
    grown = max(abs(size(new.along) - size(old.along)), abs(size(new.across) - size(old.across))) > NEAR_PX
    return new.graded != old.graded or (new.graded and (grown or (new.kind, new.running) != (old.kind, old.running)))


def _is_same(new: Mark, old: Mark) -> bool:
    """To within a pixel."""
    moved = max(abs(a - b) for a, b in zip((*new.along, *new.across), (*old.along, *old.across), strict=True))
    return moved < 1 and new._replace(along=old.along, across=old.across) == old
