"""A design breaks a fault into pieces. They are reported as one."""

from collections.abc import Sequence

from edge_inspect.detect.result import Box, Defect, Kind

MAX_SEPARATE = 5
MOTIF_PX = 160  # a line may be hidden for this far
LINE_SLACK_PX = 8


def joined(defects: Sequence[Defect]) -> tuple[Defect, ...]:
    """Strongest first. A screen that is out of register or has run dry shows in many places, but is one fault."""
    rest, whole = list(defects), []
    while line := next((it for it in rest if it.kind in (Kind.WARP, Kind.WEFT)), None):
        rest.remove(line)
        while piece := next((it for it in rest if _continues(line, it)), None):
            rest.remove(piece)
            line = _around([line, piece], line.kind)
        whole.append(line)
    whole = sorted(whole + rest, key=lambda it: -it.score)
    return (_around(whole, Kind.AREA),) if len(whole) > MAX_SEPARATE else tuple(whole)


def _continues(line: Defect, piece: Defect) -> bool:
    x, y, width, height = line.box
    if line.kind == Kind.WEFT:
        thin, reach = piece.height <= height + LINE_SLACK_PX, Box(x - MOTIF_PX, y, width + 2 * MOTIF_PX, height)
    else:
        thin, reach = piece.width <= width + LINE_SLACK_PX, Box(x, y - MOTIF_PX, width, height + 2 * MOTIF_PX)
    return thin and reach.overlaps(piece.box)


def _around(pieces: Sequence[Defect], kind: Kind) -> Defect:
    x, y = min(it.x for it in pieces), min(it.y for it in pieces)
    right, bottom = max(it.x + it.width for it in pieces), max(it.y + it.height for it in pieces)
    return Defect(x, y, right - x, bottom - y, max(it.score for it in pieces), kind)
