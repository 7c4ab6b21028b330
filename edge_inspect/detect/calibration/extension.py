"""Teaching a model good cloth on which it raised false alarms."""

from collections.abc import Iterable

import numpy as np

from edge_inspect.detect.calibration import quality, thresholds
from edge_inspect.detect.calibration.run import CalibrationRun, Floats
from edge_inspect.detect.calibration.sample import Sample
from edge_inspect.detect.calibration.whitening import class_means, cluster, components, on_axes
from edge_inspect.detect.inspector import Inspector
from edge_inspect.detect.model import Model
from edge_inspect.detect.result import Reason, Verdict
from edge_inspect.detect.weave.tables import Channel, Tables
from edge_inspect.errors import InspectError
from edge_inspect.frames import Pixels
from edge_inspect.kernels import channel

QUIET_SHARE = 0.7  # of the threshold: what the added frames score afterwards, at most
NEW_MEANS = 8
MAX_MEANS = 80
MAX_STATISTICS_MEANS = 64
MAX_RAISE = 3


def extend(model: Model, frames: Iterable[Pixels] | Sample) -> Model:
    """A new model that also passes these frames. One is enough.

    What alarmed becomes new class means. Thresholds rise only as far as that leaves necessary.
    """
    sample = frames if isinstance(frames, Sample) else Sample.of(frames)
    if not sample.frames:
        raise InspectError("there are no frames to add. Give pictures of the good cloth that raised the alarm.")
    inspector = Inspector(model)
    for kept in sample.frames:
        try:
            reason = inspector.inspect(kept.pixels).reason
        except InspectError as error:
            raise InspectError(f"{kept.name}: {error}") from error
        if reason not in (None, Reason.ANOTHER_CLOTH) or quality.problems(model, [kept.pixels])[0]:
            raise InspectError(f"{kept.name}: the frame does not show the cloth well. Fix the light or the focus.")
    pixels = [kept.pixels for kept in sample.frames]
    model = model.with_tables(_more_means(model, pixels))

    readings = thresholds.read(model, pixels)
    floors, spans = np.vstack([model.tables.thresholds[name] for name in model.feature_bank().channels]).T / [[1], [64]]
    needed = readings.rises(floors).max(axis=0) / QUIET_SHARE
    assert model.tables.statistics_means is not None
    statistics = np.vstack([model.tables.statistics_means, readings.statistics])
    tables = thresholds.channel_tables(floors, np.maximum(spans, needed)) | Tables(
        statistics_means=cluster(statistics, MAX_STATISTICS_MEANS)[0].astype(np.int16)
    )
    extended = model.with_tables(tables)
    inspector = Inspector(extended)
    if (needed > MAX_RAISE * spans).any() or any(inspector.inspect(p).verdict != Verdict.GOOD for p in pixels):
        raise InspectError(
            "these frames are so unlike the calibrated cloth that passing them would hide real defects. "
            "If they are good, calibrate again on this cloth."
        )
    return extended


def _more_means(model: Model, frames: list[Pixels]) -> Tables:
    run = CalibrationRun(model)
    bank = run.bank
    found: dict[Channel, list[Floats]] = {name: [] for name in bank.features}
    for executable in run.run(frames):
        readings = executable.cells(bank.readings)[0]
        for name, feature in bank.features.items():
            reading = readings[bank.channels.index(name)].tolist()
            if reading[channel.SCORE] > QUIET_SHARE * channel.THRESHOLD:
                loud = reading[channel.BASE] + QUIET_SHARE * (reading[channel.LIMIT] - reading[channel.BASE])
                y, x = np.nonzero(executable.cells(bank.maps[name])[0] > loud)
                zone = (
                    bank.maps[name].width - feature.source.windows(1, feature.across).width
                ) // feature.source.step_x
                for dy, dx in np.ndindex(zone + 1, zone + 1):
                    found[name].append(components(feature, executable.cells(feature.source), y + dy, x + dx))
    tables = {}
    for name, windows in found.items():
        whitening = model.tables.whitenings[name]
        room = min(NEW_MEANS, MAX_MEANS - class_means(whitening))
        if windows and room > 0:
            means, _ = cluster(on_axes(whitening, np.concatenate(windows)).astype(np.float32), room)
            tables[name] = np.vstack([whitening, means.astype(np.int16)])
    return Tables(whitenings=tables)
