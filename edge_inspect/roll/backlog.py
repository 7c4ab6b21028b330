"""Records that wait in memory for the log's next commit."""

import itertools
from dataclasses import dataclass, field, replace

import cv2

from edge_inspect.core.events import Alarm, Gap, Revision, Roll
from edge_inspect.roll.reader import Stamp
from edge_inspect.roll.rows import Entry, Record

MAX_ENTRIES = 5000
JPEG_QUALITY = 80
RECORDS_LOST = "its records were lost"


@dataclass
class WaitingRoll:
    roll: Roll
    began: Stamp
    entries: dict[object, Entry] = field(default_factory=dict)


class Backlog:
    """Only the latest of a roll, and of a defect's revisions, is kept. Past MAX_ENTRIES, a gap stands for the rest."""

    def __init__(self) -> None:
        self.rolls: list[WaitingRoll] = []
        self.changed = False
        self.dropped = 0
        self.alarms = 0
        """Since the last commit."""
        self._keys = itertools.count()

    def add_roll(self, roll: Roll, stamp: Stamp) -> None:
        if self.rolls and self.rolls[-1].roll.id == roll.id:
            self.rolls[-1].roll = roll
        else:
            self.rolls.append(WaitingRoll(roll, stamp))
        self.changed = True

    def add(self, record: Record, stamp: Stamp) -> None:
        if not self.rolls:
            return
        entries, self.changed = self.rolls[-1].entries, True
        self.alarms += isinstance(record, Alarm)
        key = ("revision", record.finding.number) if isinstance(record, Revision) else next(self._keys)
        earlier = entries.pop(key, None)
        if sum(len(waiting.entries) for waiting in self.rolls) >= MAX_ENTRIES:
            self.dropped += 1
            self.mark_loss(stamp)
            return
        jpeg = earlier and earlier.jpeg
        if earlier and isinstance(record, Revision) and isinstance(earlier.record, Revision):
            record = replace(record, regraded=record.regraded or earlier.record.regraded)
        if isinstance(record, Alarm | Revision) and record.picture is not None:
            jpeg = cv2.imencode(".jpg", record.picture, [cv2.IMWRITE_JPEG_QUALITY, JPEG_QUALITY])[1].tobytes()
            record = replace(record, picture=None)
        entries[key] = Entry(record, stamp, jpeg)

    def mark_loss(self, stamp: Stamp) -> None:
        """The newest roll lacks some of its records, so it must not pass."""
        if self.rolls:
            place_mm, self.changed = self.rolls[-1].roll.end_mm, True
            gap = Gap(place_mm, place_mm, RECORDS_LOST, length_known=False)
            self.rolls[-1].entries.setdefault("loss", Entry(gap, stamp))

    def clear(self) -> None:
        """All was written. The newest roll stays, for the records that will follow."""
        self.rolls, self.changed = [WaitingRoll(it.roll, it.began) for it in self.rolls[-1:]], False
        self.alarms = 0
