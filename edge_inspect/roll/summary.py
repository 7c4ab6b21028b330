"""All that is known of one roll, with its grade. Every form of the report is made from this."""

import itertools
from dataclasses import dataclass
from typing import Literal

from edge_inspect.core.events import Conditions, Stretch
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
    withdrawn: bool = False
    period: float | None = None
    returns: int = 0


@dataclass(frozen=True)
class GapLine:
    start: float
    end: float
    reason: str
    length_known: bool


@dataclass(frozen=True)
class StretchLine:
    start: float
    end: float
    fabric: str
    sensitivity: float | None
    mm_per_px: float | None
    scale_guessed: bool
    limits: list[str]
    """What the model could find there. Empty if that was not measured."""


@dataclass(frozen=True)
class CorrectionLine:
    time: str
    text: str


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
    length_known: bool
    """If not, the length is a guess, and less may have been inspected than `inspected_share`."""
    grade: Grade | None
    defects: list[DefectLine]
    gaps: list[GapLine]
    states: list[StateLine]
    stretches: list[StretchLine]
    corrections: list[CorrectionLine]


def summarise(reader: RollReader, logged: LoggedRoll, grading: Grading) -> Summary:
    roll, defects, gaps = logged.roll, reader.defects(logged), reader.gaps(logged)
    # In a log of format 1, defects and gaps can be newer than the roll's length.
    places = [roll.start_mm, roll.end_mm, *(d.finding.along_mm for d in defects if d.finding.graded)]
    places += [end for gap in gaps for end in (gap.start_mm, gap.end_mm)]
    start_mm, length_mm = min(places), max(places) - min(places)
    seen_mm = max(round(length_mm - sum(gap.end_mm - gap.start_mm for gap in gaps), 6), 0)
    guessed_mm = sum(it.end_mm - it.start_mm for it in roll.stretches if it.conditions.scale_guessed)
    inspected, estimated = (_share(mm, length_mm) for mm in (seen_mm, roll.estimated_mm + guessed_mm))
    seen = [stretch for stretch in roll.stretches if stretch.seen_mm]
    length_known = all(gap.length_known for gap in gaps)

    def place(along_mm: float) -> float:
        return round(along_mm - start_mm, 1)

    def defect_line(defect: LoggedDefect) -> DefectLine:
        it = defect.finding
        sizes = place(it.along_mm), round(it.across_mm, 1), round(it.length_mm, 1), round(it.width_mm, 1)
        score = points(it, grading) if roll.mm_per_px else None
        return DefectLine(
            defect.id,
            it.number,
            it.kind,
            it.score,
            *sizes,
            it.running,
            it.graded,
            score,
            str(defect.found),
            it.withdrawn,
            it.period_mm and round(it.period_mm, 1),
            it.returns,
        )

    def stretch_line(it: Conditions, alike: list[Stretch]) -> StretchLine:
        span = place(alike[0].start_mm), place(alike[-1].end_mm)
        limits = it.limits.describe(it.mm_per_px, it.sensitivity or 1) if it.limits else []
        return StretchLine(*span, it.fabric, it.sensitivity, it.mm_per_px, it.scale_guessed, limits)

    grade = None
    if roll.mm_per_px and seen_mm and roll.width_mm:
        total = total_points((defect.finding for defect in defects), start_mm, grading)
        rate = per_100_square_units(total, seen_mm, roll.width_mm, grading)
        whole = length_known and min(inspected, 1 - estimated) >= grading.least_inspected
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
        round(length_mm, 1),
        round(roll.width_mm, 1),
        int(inspected * 10_000) / 10_000,
        round(estimated, 4),
        length_known,
        grade,
        list(map(defect_line, defects)),
        [GapLine(place(gap.start_mm), place(gap.end_mm), gap.reason, gap.length_known) for gap in gaps],
        [
            StateLine(str(it.since), place(it.along_mm), it.state, it.reason, it.stop, it.notices)
            for it in reader.states(logged)
        ],
        [
            stretch_line(conditions, list(alike))
            for conditions, alike in itertools.groupby(seen, lambda it: it.conditions)
        ],
        [CorrectionLine(str(stamp), text) for stamp, text in reader.corrections(logged)],
    )


def _share(part: float, whole: float) -> float:
    return min(round(part / whole, 9), 1) if whole else 0
