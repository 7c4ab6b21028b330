"""Teaching a model good cloth on which it raised false alarms."""

from collections.abc import Iterable

import numpy as np

from edge_inspect.detect.calibration import quality, thresholds
from edge_inspect.detect.calibration.metrics import channels, class_means, cluster, on_axes
from edge_inspect.detect.calibration.rig import Floats, Rig
from edge_inspect.detect.calibration.sample import Sample
from edge_inspect.detect.inspector import Inspector
from edge_inspect.detect.model import Model
from edge_inspect.detect.result import Reason, Verdict
from edge_inspect.errors import InspectError
from edge_inspect.frames import Pixels
from edge_inspect.kernels import gauge
from edge_inspect.kernels.planes import Cells

QUIET_SHARE = 0.7  # of the threshold: what the added frames score afterwards, at most
NEW_MEANS = 8
MOST_MEANS = 80
MOST_LOOKS = 64
MOST_RAISE = 3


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
        if reason not in (None, Reason.ANOTHER_CLOTH) or quality.flaws(model, [kept.pixels])[0]:
            raise InspectError(f"{kept.name}: the frame does not show the cloth well. Mend the light or the focus.")
    pixels = [kept.pixels for kept in sample.frames]
    model = model.with_tables(_more_means(model, pixels))

    readings = thresholds.read(model, pixels)
    floors, spans = np.vstack([model.tables[f"{name} gauge"] for name in model.features().gauges]).T / [[1], [64]]
    needed = readings.rises(floors).max(axis=0) / QUIET_SHARE
    looks = np.vstack([model.tables["looks"], readings.looks])
    tables = thresholds.gauge_tables(floors, np.maximum(spans, needed)) | {"looks": cluster(looks, MOST_LOOKS)[0]}
    extended = model.with_tables(tables)
    inspector = Inspector(extended)
    if (needed > MOST_RAISE * spans).any() or any(inspector.inspect(p).verdict != Verdict.GOOD for p in pixels):
        raise InspectError(
            "these frames are so unlike the calibrated cloth that passing them would hide real defects. "
            "If they are good, calibrate again on this cloth."
        )
    return extended


def _more_means(model: Model, frames: list[Pixels]) -> dict[str, Cells]:
    rig = Rig(model)
    features = rig.features
    found: dict[str, list[Floats]] = {name: [] for name in features.probes}
    for machine in rig.run(frames):
        readings = machine.cells(features.readings)[0]
        for name, probe in features.probes.items():
            reading = readings[features.gauges.index(name)].tolist()
            if reading[gauge.SCORE] > QUIET_SHARE * gauge.THRESHOLD:
                loud = reading[gauge.BASE] + QUIET_SHARE * (reading[gauge.LIMIT] - reading[gauge.BASE])
                y, x = np.nonzero(machine.cells(features.maps[name])[0] > loud)
                zone = (features.maps[name].width - probe.source.windows(1, probe.across).width) // probe.source.step_x
                for dy, dx in np.ndindex(zone + 1, zone + 1):
                    found[name].append(channels(probe, machine.cells(probe.source), y + dy, x + dx))
    tables = {}
    for name, windows in found.items():
        metric = model.tables[f"{name} metric"]
        room = min(NEW_MEANS, MOST_MEANS - class_means(metric))
        if windows and room > 0:
            means, _ = cluster(on_axes(metric, np.concatenate(windows)).astype(np.float32), room)
            tables[f"{name} metric"] = np.vstack([metric, means.astype(np.int16)])
    return tables
