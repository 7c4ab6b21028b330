"""What is worth telling of a track: its alarm, and each change that matters after that."""

from typing import NamedTuple

from edge_inspect.core.units import size
from edge_inspect.frames import Pixels
from edge_inspect.inspection.detection import Detection
from edge_inspect.inspection.track import NEAR_PX, Extent, Mark, Track


class Report(NamedTuple):
    """A mark that is worth an alarm, or news of one."""

    mark: Mark
    first: bool
    detection: Detection | None
    pixels: Pixels | None
    """The detection's frame, if it is the best picture so far."""


def report(track: Track, strong_score: int, *, final: bool) -> list[Report]:
    """The track notes what was told. In its `final` report, a small change is told too."""
    if track.jumped and track.reported:
        gone = track.mark.withdrawn and not track.reported.withdrawn
        track.reported = track.reported._replace(withdrawn=gone or track.reported.withdrawn)
        return [Report(track.reported, False, track.last, None)] * gone
    reported, mark, pixels, whole = track.reported, track.mark, track.pixels, track.extent == Extent.WHOLE
    if reported is None:
        track.reported, track.pixels = mark, None if whole else pixels
        return [Report(mark, True, track.last, pixels)]
    better = pixels if whole and track.unseen == 0 else None
    crossed = (mark.score >= strong_score) != (reported.score >= strong_score)
    if better is None and (_is_same(mark, reported) or not (final or crossed or _differs(mark, reported))):
        return []
    track.reported, track.pixels = mark, None if better is not None else pixels
    return [Report(mark, False, track.last, better)]


def _differs(new: Mark, old: Mark) -> bool:
    grown = max(abs(size(new.along) - size(old.along)), abs(size(new.across) - size(old.across))) > NEAR_PX
    changed = new.graded and (grown or (new.kind, new.running) != (old.kind, old.running))
    return changed or (new.graded, new.withdrawn) != (old.graded, old.withdrawn)


def _is_same(new: Mark, old: Mark) -> bool:
    """To within a pixel."""
    moved = max(abs(a - b) for a, b in zip((*new.along, *new.across), (*old.along, *old.across), strict=True))
    return moved < 1 and new._replace(along=old.along, across=old.across) == old
