"""A flaw on a printing screen comes back at the same place in the design. All of its returns are one defect."""

from dataclasses import replace

from edge_inspect.core.events import Finding

STRETCH = 0.04  # of the distance
LONGEST_SCREEN_MM, MAX_REPEATS = 1020, 3  # a screen's turn may hold several repeats
MAX_PERIODS = 3  # from one return that was seen to the next
WANDER_SHARE = 0.04  # of the view
MAX_GROWTH = 2


def with_return(known: Finding, new: Finding, repeat_mm: float, view_mm: float, *, whole: bool) -> Finding | None:
    """The known defect, brought up to date, if the new one is a return of it. Unless it is `whole`, it may grow."""
    slack_mm = WANDER_SHARE * view_mm
    narrower_mm, wider_mm = sorted([new.width_mm, known.width_mm])
    in_line = abs(new.across_mm - known.across_mm) <= (wider_mm - narrower_mm) / 2 + slack_mm
    shorter_mm, longer_mm = sorted([new.length_mm, known.length_mm]) if whole else (known.length_mm, new.length_mm)
    alike = max(longer_mm - MAX_GROWTH * shorter_mm, wider_mm - MAX_GROWTH * narrower_mm) <= slack_mm
    if not (known.graded and in_line and alike) or known.running or new.running:
        return None
    distance_mm = new.along_mm - known.along_mm
    if known.period_mm:
        unit_mm, least, most = known.period_mm, 0, min(known.returns, MAX_PERIODS)
    else:
        unit_mm, least, most = repeat_mm, 1, max(int(LONGEST_SCREEN_MM / repeat_mm), MAX_REPEATS)
    beyond_mm = distance_mm - known.returns * unit_mm
    units = round(beyond_mm / unit_mm)
    # A mark that is only just coming into view has its middle off by up to half its length.
    if (
        not least <= units <= most
        or abs(beyond_mm - units * unit_mm) > STRETCH * max(beyond_mm, unit_mm) + known.length_mm / 2
    ):
        return None
    if not (units and new.graded):
        return known
    returns = known.returns + (units if known.period_mm else 1)
    return replace(known, score=max(known.score, new.score), period_mm=distance_mm / returns, returns=returns)
