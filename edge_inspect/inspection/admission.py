"""When a mark counts as part of the cloth, so that it is graded and can stop the machine. In doubt, it does."""

from dataclasses import replace

from edge_inspect.core.units import middle
from edge_inspect.inspection.detection import BORDER_PX, shows
from edge_inspect.inspection.hold import SWING_S
from edge_inspect.inspection.track import Extent, Origin, Track
from edge_inspect.motion.observation import Link, View

RIDING_S = 5  # lint that has landed is often blown off sooner
FEW_LOOKS_SHARE = 1 / 3  # of the view: with longer steps, a mark may be in no second frame
SHADED_SHARE = 0.5  # of the view: what is left of a shadow does not go so far with the cloth
MISMEASURED = 2.5  # travel that is set up wrongly can be out by this factor


def is_convincing(track: Track, strong_score: int) -> bool:
    """It moves with the cloth, and is no chance peak of the weave."""
    evident = (track.score >= strong_score or track.extent == Extent.RUNNING) and not track.shaded
    return track.belief.moved and (evident or track.detections > track.misses) and not track.clean_looks


def has_proved_itself(track: Track, view: View, strong_score: int) -> bool:
    """For a mark that is still in view."""
    if not (track.hold and is_convincing(track, strong_score)):
        return False
    if track.shaded:
        return view.time_s - track.came_s >= RIDING_S
    if not track.hold.latest.compact:
        return not track.loose or track.hold.seconds >= SWING_S
    if track.origin == Origin.LANDED:
        return view.time_s - track.came_s >= RIDING_S
    return track.hold.has_lasted(view)


def gets_no_second_look(track: Track, view: View) -> bool:
    """For a mark that this frame shows. Where the step is a mere guess, the next frame may still show it again."""
    fresh = (
        view.moving
        and view.link != Link.LOST
        and track.detections == 1
        and not track.misses
        and not (track.twin or track.shaded)
    )
    following = replace(view, position=view.position + view.step)
    return fresh and abs(view.step) > FEW_LOOKS_SHARE * view.length and not shows(following, track.along)


def has_crossed_the_view(track: Track) -> bool:
    """It went from edge to edge as cloth does, but not at the measured speed. That speed may be what is wrong."""
    first, last = track.first, track.last
    if not (track.loose and track.in_lane and first and last and first.compact):
        return False
    travel, own_travel = last.view.position - first.view.position, middle(first.inside) - middle(last.inside)
    if not (travel and 1 / MISMEASURED <= own_travel / travel <= MISMEASURED):
        return False
    step = last.view.step * own_travel / travel
    inner = BORDER_PX, last.view.length - BORDER_PX
    before, after = (middle(first.inside) + step, middle(last.inside) - step)
    return not (inner[0] < before < inner[1] or inner[0] < after < inner[1])


def counts_unconfirmed(track: Track, strong_score: int, *, with_cloth: bool) -> bool:
    """For a mark that can wait no longer. `with_cloth` is false if it may be a hand that is still there."""
    if (hold := track.hold) and is_convincing(track, strong_score):
        return hold.share >= SHADED_SHARE if track.shaded else not track.doubted or hold.has_lasted(hold.latest.view)
    return with_cloth and not (track.doubted or track.misses or track.clean_looks)
