"""All that is known of one roll, with its grade. Every form of the report is made from this."""

from dataclasses import dataclass
from typing import Literal

from edge_inspect.roll.grading import Grading, per_100_square_units, points, total_points
from edge_inspect.roll.reader import LoggedDefect, LoggedRoll, RollReader

RollVerdict = Literal["pass", "fail", "incomplete"]


@dataclass(frozen=True)
class Grade:
    points: int
    per_100: float
    """Points per 100 square units of the cloth that was inspected."""
    unit: str
    limit: float
    verdict: RollVerdict


@dataclass(frozen=True)
class DefectLine:
    id: str
    number: int
    kind: str
    score: int
    along: float
    across: float
    length: float
    width: float
    running: bool
    graded: bool
    points: int | None
    time: str


@dataclass(frozen=True)
class GapLine:
    start: float
    end: float
    reason: str


@dataclass(frozen=True)
class StateLine:
    time: str
    along: float
    state: str
    reason: str
    stop: str | None
    notices: dict[str, str]


@dataclass(frozen=True)
class Summary:
    """Lengths are in `unit`, and places count from the roll's start."""

    id: str
    number: int
    name: str
    fabric: str
    began: str
    ended: bool
    unit: Literal["mm", "px"]
    mm_per_px: float | None
    length: float
    width: float
    inspected_share: float
    estimated_share: float
    grade: Grade | None
    defects: list[DefectLine]
    gaps: list[GapLine]
    states: list[StateLine]


def summarise(reader: RollReader, logged: LoggedRoll, grading: Grading) -> Summary:
    roll, defects, gaps = logged.roll, reader.defects(logged), reader.gaps(logged)
    # After a kill, defects and gaps can be newer than the roll's length.
    places = [roll.start_px, roll.end_px, *(d.finding.along_px for d in defects if d.finding.graded)]
    places += [end for gap in gaps for end in (gap.start_px, gap.end_px)]
    start_px, length_px = min(places), max(places) - min(places)
    seen_px = max(length_px - sum(gap.end_px - gap.start_px for gap in gaps), 0)
    inspected, estimated = (min(px / length_px, 1) if length_px else 0 for px in (seen_px, roll.estimated_px))

    def scaled(px: float) -> float:
        return round(px * (roll.mm_per_px or 1), 1)

    def line(defect: LoggedDefect) -> DefectLine:
        it = defect.finding
        sizes = scaled(it.along_px - start_px), scaled(it.across_px), scaled(it.length_px), scaled(it.width_px)
        score = points(it, roll.mm_per_px, grading) if roll.mm_per_px else None
        return DefectLine(
            defect.id, it.number, it.kind, it.score, *sizes, it.running, it.graded, score, str(defect.found)
        )

    grade = None
    if roll.mm_per_px and seen_px and roll.width_px:
        total = total_points((defect.finding for defect in defects), start_px, roll.mm_per_px, grading)
        rate = per_100_square_units(total, seen_px * roll.mm_per_px, roll.width_px * roll.mm_per_px, grading)
        whole = min(inspected, 1 - estimated) >= grading.least_inspected and all(g.start_px < g.end_px for g in gaps)
        verdict: RollVerdict = "fail" if rate > grading.limit else "pass" if whole else "incomplete"
        grade = Grade(total, round(rate, 2), grading.unit, grading.limit, verdict)
    return Summary(
        roll.id,
        logged.number,
        roll.name,
        roll.fabric,
        str(logged.began),
        roll.ended,
        "mm" if roll.mm_per_px else "px",
        roll.mm_per_px,
        scaled(length_px),
        scaled(roll.width_px),
        int(inspected * 10_000) / 10_000,
        round(estimated, 4),
        grade,
        [line(defect) for defect in defects],
        [GapLine(scaled(gap.start_px - start_px), scaled(gap.end_px - start_px), gap.reason) for gap in gaps],
        [
            StateLine(str(it.since), scaled(it.along_px - start_px), it.state, it.reason, it.stop, it.notices)
            for it in reader.states(logged)
        ],
    )
