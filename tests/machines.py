"""Simulated machines, inspected with no threads."""

import itertools
from dataclasses import dataclass, field

import numpy as np

from edge_inspect import Inspector
from edge_inspect.core.events import Alarm, Revision, Roll
from edge_inspect.fabrics.active import ActiveFabric
from edge_inspect.inspection.line_settings import LineSettings
from edge_inspect.inspection.roll_inspection import OpenRoll, RollInspection
from edge_inspect.inspection.scales import Scales
from edge_inspect.motion.observation import Observation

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
    reasons: set = field(default_factory=set)
    """Why cloth was not inspected."""
    rolls: list = field(default_factory=list)
    """The roll after each frame."""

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
        self.reasons |= {self.inspection.ledger.state[1]} - {""}
        self.notices |= set(self.inspection.notices)


def inspected(model, frames, settings=None, still=False, encoder=int, turns=list, mm_per_px=1):
    inspector = Inspector(model)
    record = Record(RollInspection(settings or LineSettings(), OpenRoll(Roll("id", "test")), Scales(mm_per_px)))
    record.inspection.use_fabric(ActiveFabric(model=model).conditions)
    for i, frame in enumerate(frames):
        result = inspector.inspect(frame)
        observation = Observation(
            frame, i / RATE, None, still, frame=i, encoder_count=encoder(), excluded=model.excluded
        )
        record.add(i, record.inspection.see(observation, result, inspector, turns()))
        record.rolls.append(record.inspection.roll)
    record.add(None, record.inspection.end_roll())
    return record
