"""Following the place in the design from frame to frame."""

from collections.abc import Sequence

from edge_inspect.detect.prints.matching import MIN_LIKENESS, Matching
from edge_inspect.detect.prints.placing import Place, Thumbnail

FOLLOWED_PLACES = 4
STEADY_FRAMES = 3
HURRIED_DOUBT = 700  # on a running line, time matters more than how good a good frame is
LOST_SHARE = 0.02  # of the frame: with this much more of it unseen, other views may know it


class Follower:
    """After a search, `usual_unseen` of a frame may be unseen before the place counts as lost."""

    def __init__(self, views: Sequence[Thumbnail], usual_unseen: float) -> None:
        self._views, self._usual_unseen = views, usual_unseen - LOST_SHARE
        self._near: set[int] = set()
        """The views at and beside the last frame's likely places."""
        self._last: list[Place] = []
        self._step_px = 0, 0
        self._steady_frames, self._unseen_share = 0, 0.0

    def follow(self, matching: Matching) -> bool:
        """Judge a frame where the cloth's speed would bring it, or else near there. Returns whether it was placed."""
        if self._steady_frames < STEADY_FRAMES:
            return False
        for expected in self._expected(), None:
            matching.search(self._near, HURRIED_DOUBT, expected)
            if matching.unseen_share <= self._unseen_share + LOST_SHARE:
                return True
        return False

    def note(self, matching: Matching, searched: bool) -> None:
        """A frame's final places."""
        self._unseen_share = min(matching.unseen_share, self._usual_unseen if searched else self._unseen_share)
        best = [place.number for place in matching.places[:FOLLOWED_PLACES]]
        if best and best[0] in self._near:
            self._steady_frames += 1
        else:  # one jump, such as to another repeat, does not end a run
            self._steady_frames = STEADY_FRAMES if self._steady_frames > STEADY_FRAMES else 0
        self._near = {(number + step) % len(self._views) for number in best for step in (-1, 0, 1)}
        steps = (
            (now.x - then.x, now.y - then.y)
            for now in matching.used
            for then in self._last
            if now.number == then.number
        )
        self._step_px, self._last = next(steps, self._step_px), matching.used

    def _expected(self) -> list[Place]:
        """In the view that was used first, and in those beside it. The one that overlaps most is first."""
        places = []
        for last in self._last[:1]:
            here = last._replace(x=last.x + self._step_px[0], y=last.y + self._step_px[1])
            for number in {last.number - 1, last.number + 1} & self._near:
                places.append(self._views[last.number].carried(here, number, self._views[number]))
            places.append(here)
        doubted = [place._replace(likeness=MIN_LIKENESS) for place in places if place]
        return sorted(doubted, key=lambda place: abs(place.x) + abs(place.y))
