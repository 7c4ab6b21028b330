"""When a mark counts as part of the cloth, so that it is graded and can stop the machine. In doubt, it does."""

import math
from dataclasses import replace

from edge_inspect.core.units import middle
from edge_inspect.inspection.detection import BORDER_PX, MIN_LIGHT_PX, shows
from edge_inspect.inspection.hold import MISMEASURED, Hold, Term
from edge_inspect.inspection.light.overlap import MAX_LIGHT_SCORE
from edge_inspect.inspection.track import Extent, Origin, Track
from edge_inspect.motion.observation import Link, View

BRIEF_HOLD = Term(0.15, 0.3)  # lint in the air does not keep exact pace with the cloth for so long
LONG_HOLD = Term(1, 0.7)  # nor roughly for so long
SWING = Term(0.5, math.inf)  # a thread that swings rests for less than this at each turn
CREEP = Term(0.15, math.inf)  # a shadow that lies along fast cloth has moved by then
MIN_EDGE_PX = 32  # a shadow's edge gives a wider box than this, and a line a narrower one
MARGINAL_SCORE, MARGINAL_RATIO = 1100, 3  # good cloth reaches this now and then, but not in most frames
RIDING_S = 5  # lint that has landed is often blown off sooner
FEW_LOOKS_SHARE = 1 / 3  # of the view: with longer steps, a mark may be in no second frame
MAX_UNSEEN_FRAMES = 3  # a mark that no frame shows for longer had its second look, even at the border


def is_convincing(track: Track, strong_score: int) -> bool:
    """It moves with the cloth, and is no chance peak of the weave."""
    evident = (track.score >= strong_score or track.extent == Extent.RUNNING) and not track.shaded
    often = track.detections > track.misses * (MARGINAL_RATIO if track.score < MARGINAL_SCORE else 1)
    return track.belief.moved and (evident or often) and not track.clean_looks


def has_proved_itself(track: Track, view: View, strong_score: int) -> bool:
    """For a mark that is still in view."""
    if not ((hold := track.hold) and is_convincing(track, strong_score)):
        return False
    if _may_be_a_shadow(hold) and not (track.edged or hold.has_lasted(CREEP)):
        return False
    if not (hold.latest.compact or track.shaded):
        return not track.loose or hold.has_lasted(SWING)
    if track.origin == Origin.LANDED or track.shaded:
        return view.time_s - track.came_s >= RIDING_S
    return _has_held(track, hold, view if hold.sharp is None else hold.latest.view)


def gets_no_second_look(track: Track, view: View, next_step: float) -> bool:
    """For a mark that this frame shows. Where the step is a mere guess, the next frame may still show it again."""
    fresh = view.moving and view.link != Link.LOST and track.detections == 1
    following = replace(view, position=view.position + next_step)
    leaves = abs(next_step) > FEW_LOOKS_SHARE * view.length and not shows(following, track.along)
    return fresh and leaves and not (track.misses or track.twin or track.shaded)


def has_crossed_the_view(track: Track) -> bool:
    """It went from edge to edge as cloth does, but not at the measured speed. That speed may be what is wrong."""
    first, last = track.first, track.last
    if not (track.loose and track.on_course and first and last and first.compact) or track.shaded:
        return False
    travel, own_travel = last.view.position - first.view.position, middle(first.inside) - middle(last.inside)
    if not (travel and 1 / MISMEASURED <= own_travel / travel <= MISMEASURED):
        return False
    step, inner = last.view.step * own_travel / travel, (BORDER_PX, last.view.length - BORDER_PX)
    return not any(inner[0] < place < inner[1] for place in (middle(first.inside) + step, middle(last.inside) - step))


def came_with_cloth(track: Track) -> bool:
    """For a mark that is in view at a roll's end. Otherwise it may be a hand, a tuft in flight or a chance peak."""
    once = track.detections == 1
    by_chance = once and track.score < MARGINAL_SCORE and track.last is not None and track.last.view.measured
    in_view = not track.unseen and track.origin == Origin.ENTERED
    return (once or in_view) and not (track.jumped or by_chance)


def counts_unconfirmed(track: Track, strong_score: int, *, with_cloth: bool) -> bool:
    """For a mark that can wait no longer. `with_cloth` is false if it may be a hand that is still there."""
    if (hold := track.hold) and is_convincing(track, strong_score):
        band = hold.latest.band or (track.extent == Extent.RUNNING and _is_soft(hold))
        if (band and track.loose) or (track.shaded and (band or hold.latest.at_side)):
            return hold.has_lasted(SWING) and not track.shaded
        if band and track.misses and not hold.has_lasted(CREEP):
            return False  # it faded while its cloth was in view, as a faint shadow does
        return not track.doubted or _has_held(track, hold, hold.latest.view)
    overlooked = track.misses or track.clean_looks or (track.tied and track.unseen > MAX_UNSEEN_FRAMES)
    return with_cloth and not (track.doubted or overlooked)


def _may_be_a_shadow(hold: Hold) -> bool:
    """Its first frames on new cloth cannot yet show that the light has changed."""
    return hold.latest.defect.size >= MIN_LIGHT_PX and (_is_soft(hold) or hold.anchor.at_side or hold.latest.at_side)


def _is_soft(hold: Hold) -> bool:
    return min(hold.latest.defect.width, hold.latest.defect.height) >= MIN_EDGE_PX and hold.score < MAX_LIGHT_SCORE


def _has_held(track: Track, hold: Hold, until: View) -> bool:
    """A faint or large mark has no exact place. It holds `until` a frame shows that it is gone."""
    if hold.exact and not (track.loose or track.shaded):
        return BRIEF_HOLD.is_over((hold.sharp or hold.anchor).view, until)
    return hold.has_lasted(LONG_HOLD)
