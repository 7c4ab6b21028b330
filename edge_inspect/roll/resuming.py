"""Going on with the roll that the last run left open."""

import contextlib
import itertools
import math
from dataclasses import replace
from pathlib import Path

from edge_inspect.core.events import Finding, Rescaling, Roll
from edge_inspect.errors import InspectError
from edge_inspect.inspection.roll_inspection import OpenRoll
from edge_inspect.roll.reader import LoggedRoll, RollReader
from edge_inspect.roll.tally import Unsaved

KNOWN_DEFECTS = 500
EARLIER_ROLLS, EARLIER_MM = 100, 10_000  # someone may press New roll many times in one place


def open_roll(log: Path, unsaved: Unsaved | None) -> OpenRoll | None:
    """Numbers that were announced and never written are not used again."""
    with contextlib.suppress(InspectError), RollReader(log) as reader:  # the log's writer reports what is wrong
        last = reader.find()
        if not last.roll.ended and (not unsaved or unsaved.roll_id == last.roll.id):
            roll = replace(last.roll, defects=max(last.roll.defects, unsaved.defects if unsaved else 0))
            return OpenRoll(roll, _latest(reader, last), _before(reader, last), resumed=True)
    return None


def describe_loss(log: Path, unsaved: Unsaved) -> str:
    return f"{log}: the last run could not write all its records. Defects that were lost: {unsaved.missing}."


def _latest(reader: RollReader, logged: LoggedRoll) -> list[Finding]:
    """A mark that only warned is left as it is. If it is still there, it warns again."""
    findings = (defect.finding for defect in reader.defects(logged, logged.roll.defects - KNOWN_DEFECTS))
    return [it for it in findings if it.graded or it.dismissed]


def _before(reader: RollReader, last: LoggedRoll) -> list[Finding]:
    """The defects of earlier rolls that may still be in view, in the last roll's places."""
    rolls = [last]
    for logged in reader.newest(EARLIER_ROLLS, last.number):
        if not rolls[0].roll.follows or sum(abs(it.roll.position_mm) for it in rolls[:-1]) > EARLIER_MM:
            break
        rolls.insert(0, logged)
    findings: list[Finding] = []
    for logged, following in itertools.pairwise(rolls):
        findings += _latest(reader, logged)
        findings = [_in_next_roll(it, logged.roll, following.roll) for it in findings]
    return findings


def _in_next_roll(it: Finding, roll: Roll, following: Roll) -> Finding:
    """It began at the view's rear edge, which is the other edge if it runs the other way."""
    it = replace(it, along_mm=it.along_mm - roll.position_mm)
    last = roll.stretches[-1].conditions if roll.stretches else None
    if not (last and last.frame_size):
        return it
    if roll.direction and following.direction != roll.direction:
        it = replace(it, along_mm=last.frame_size[not roll.direction.along_x] * (last.mm_per_px or 1) - it.along_mm)
    first = following.stretches[0].conditions if following.stretches else last
    if first.frame_size != last.frame_size or not first.mm_per_px:
        return it
    # A correction of the scale stops at the roll's start.
    return Rescaling((((-math.inf, math.inf), last.mm_per_px, first.mm_per_px),), moves_places=True).finding(it)
