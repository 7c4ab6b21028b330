"""Simulated machines, and a watch over them that needs no threads."""

import itertools
from dataclasses import dataclass, field

import numpy as np

from edge_inspect import Inspector
from edge_inspect.core.events import Alarm, Revision
from edge_inspect.inspection.roll_inspection import LineSettings, RollInspection, new_roll

RATE = 30


def drive(*legs, ramp=6):
    """Positions for legs of (pixels a frame, frames). The speed changes over `ramp` frames."""
    speeds = np.concatenate([np.full(frames, float(speed)) for speed, frames in legs])
    speeds = np.convolve(np.pad(speeds, (ramp - 1, 0), "edge"), np.ones(ramp) / ramp, "valid")
    return list(itertools.accumulate(speeds.tolist(), initial=0.0))


@dataclass
class Record:
    inspection: RollInspection
    events: list = field(default_factory=list)
    warnings: list = field(default_factory=list)
    stops: list = field(default_factory=list)
    notices: set = field(default_factory=set)
    views: list = field(default_factory=list)

    def of(self, kind):
        return [event for event in self.events if isinstance(event, kind)]

    @property
    def findings(self):
        """The last word on each defect."""
        return list({event.finding.number: event.finding for event in self.of(Alarm | Revision)}.values())

    def add(self, frame, outcome):
        self.events += outcome.events
        self.warnings += [frame] * outcome.warn
        self.stops += [(frame, outcome.stop)] * bool(outcome.stop)
        self.notices |= set(self.inspection.notices)


def inspected(model, frames, machine=None, mm_per_px=0.5, still=False):
    inspector, record = Inspector(model), Record(RollInspection(machine or LineSettings(), new_roll("test", mm_per_px)))
    for i, frame in enumerate(frames):
        record.add(i, record.inspection.see(i, frame, i / RATE, inspector.inspect(frame), still=still))
        record.views.append(record.inspection.view)
    record.add(None, record.inspection.finish())
    return record
