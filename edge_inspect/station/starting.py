"""What a run takes over from the last one."""

import logging
from pathlib import Path

from edge_inspect.core.choices import Choices
from edge_inspect.core.commands import LONGEST_NAME
from edge_inspect.core.notices import Notices, Topic
from edge_inspect.core.status import Cause
from edge_inspect.core.units import Size
from edge_inspect.fabrics.active import ActiveFabric
from edge_inspect.fabrics.jobs import FabricJobs
from edge_inspect.inspection.roll_inspection import OpenRoll
from edge_inspect.roll.log import Log
from edge_inspect.roll.resuming import describe_loss, open_roll
from edge_inspect.sources.source import Setup, Source
from edge_inspect.station.loop import new_roll
from edge_inspect.station.station import Start


def first_fabric(jobs: FabricJobs, choices: Choices, size: Size | None, *, retrying: bool) -> ActiveFabric:
    if not choices.fabric:
        return ActiveFabric(sensitivity=choices.sensitivity, setup=Setup(size))
    if retrying:
        return jobs.load_or_wait(choices.fabric, choices.sensitivity, size)
    return jobs.load(choices.fabric, choices.sensitivity)


def take_over(source: Source, log: Log | None, stop: Cause | None, choices: Choices, notices: Notices) -> Start:
    """A camera goes on with the roll that was left open. A recording is a roll of its own."""
    if log and log.unsaved_before:
        notices.post(Topic.LOSS, loss := describe_loss(log.file.path, log.unsaved_before))
        logging.getLogger(__name__).error("%s", loss)
    if not source.live:
        name = Path(source.name).name.encode(errors="replace").decode()[:LONGEST_NAME]
        return Start(OpenRoll(new_roll(name)), stop, choices)
    if not (log and (resumed := open_roll(log.file.path, log.unsaved_before))):
        # After a loss, this may be the rest of a roll whose start is in no log.
        lost = bool(log and (log.unsaved_before or log.file.generation))
        return Start(OpenRoll(new_roll(), resumed=lost), stop, choices)
    if not choices.mm_per_px and resumed.roll.stretches and (last := resumed.roll.stretches[-1].conditions).mm_per_px:
        # One roll cannot be part millimetres and part pixels.
        size = None if last.scale_guessed else last.frame_size
        scales = (((*size, source.sensor_width), last.mm_per_px),) if size else ()
        choices = Choices(choices.fabric, choices.sensitivity, last.mm_per_px, scales)
    return Start(resumed, stop, choices)
