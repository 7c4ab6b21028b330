"""Teaching a model good cloth on which it raised false alarms.

Every addition is bounded against the original calibration, so that many small steps cannot add up to a large one.
"""

import contextlib
from collections.abc import Iterable, Sequence
from dataclasses import replace

import msgspec
import numpy as np

from edge_inspect.detect.calibration import quality, thresholds
from edge_inspect.detect.calibration.planting import FAULTS, Planting
from edge_inspect.detect.calibration.prints.extension import with_view
from edge_inspect.detect.calibration.run import spread
from edge_inspect.detect.calibration.sample import Sample
from edge_inspect.detect.calibration.scores import Scorer, windows
from edge_inspect.detect.calibration.whitening import class_means, cluster, components, on_axes
from edge_inspect.detect.inspector import Inspector
from edge_inspect.detect.limits import DetectionLimits, Limit, at_sensitivity
from edge_inspect.detect.model import Model
from edge_inspect.detect.result import Box, Reason, Verdict
from edge_inspect.detect.weave.tables import Channel, Tables
from edge_inspect.errors import InspectError
from edge_inspect.frames import Floats, Pixels
from edge_inspect.kernels import blindness, channel
from edge_inspect.kernels.planes import INT16_MAX

QUIET_SHARE = 0.7  # of the threshold: what the added cloth scores afterwards, at most
NEW_MEANS = 8
MAX_MEANS = 80
MAX_STATISTICS_MEANS = 64
MAX_SCORE = 5  # in the original thresholds: what scores more is no variation of this cloth
MAX_RAISE = 3  # of a threshold
MAX_LIMIT_GROWTH = 3
MAX_HOLE_GROWTH, HOLE_SLACK_PX = 1.25, 2  # whichever allows more: the smallest holes are only a few pixels
MAX_STATISTICS_DISTANCE = 2 * blindness.MAX_STATISTICS_DISTANCE
MARK_MARGIN_PX = 8  # a box is only an estimate
CLOSE_SHARE, CLOSE_ROUNDS = 0.92, 4
PLANTED_FRAMES = 8

_WOULD_HIDE = "{} so unlike the calibrated cloth that passing {} would hide real defects. If {} good, calibrate again."
_FRAMES_WOULD_HIDE = _WOULD_HIDE.format("these frames are", "them", "they are")
_MARK_WOULD_HIDE = _WOULD_HIDE.format("this mark is", "it", "it is")


def extend(model: Model, frames: Iterable[Pixels] | Sample, sensitivity: float = 1) -> Model:
    """A new model that also passes these frames, at that sensitivity. One is enough."""
    sample = frames if isinstance(frames, Sample) else Sample.of(frames)
    if not sample.frames:
        raise InspectError("there are no frames to add. Give pictures of the good cloth that raised the alarm.")
    inspector = Inspector(model, sensitivity=sensitivity)
    for kept in sample.frames:
        try:
            if model.design:
                model = with_view(model, kept.pixels, sensitivity)
            else:
                _check_frame(inspector, kept.pixels, allowed=Reason.ANOTHER_CLOTH)
        except InspectError as error:
            raise InspectError(f"{kept.name}: {error}") from error
    if model.design:
        return model
    pixels = [kept.pixels for kept in sample.frames]
    whole, quiet = Box(0, 0, model.width, model.height), QUIET_SHARE / sensitivity
    extended = _with_thresholds(_with_means(model, pixels, whole, quiet), pixels, whole, quiet)
    extended = _bounded(model, _with_statistics(extended, pixels), pixels, whole, _FRAMES_WOULD_HIDE)
    inspector = Inspector(extended, sensitivity=sensitivity)
    if any(inspector.inspect(frame).verdict != Verdict.GOOD for frame in pixels):
        raise InspectError(_FRAMES_WOULD_HIDE)
    return extended


def extend_mark(model: Model, pixels: Pixels, box: Box, sensitivity: float = 1) -> Model:
    """A new model that passes what is in the box, at that sensitivity. The frame's other defects still alarm."""
    x, y, width, height = box = Box(*box)
    if not (width > 0 and height > 0 and box.overlaps(Box(0, 0, model.width, model.height))):
        raise InspectError(f"the mark {x},{y},{width},{height} is not in the {model.width}x{model.height} frame.")
    if model.design:
        return with_view(model, pixels, sensitivity, box)
    _check_frame(Inspector(model, sensitivity=sensitivity), pixels)
    # A generous fit passes like marks too. Where that would hide too much, a closer one may not.
    with contextlib.suppress(InspectError):
        return _passing_mark(model, pixels, box, sensitivity, QUIET_SHARE, rounds=1)
    return _passing_mark(model, pixels, box, sensitivity, CLOSE_SHARE, CLOSE_ROUNDS)


def _passing_mark(model: Model, pixels: Pixels, box: Box, sensitivity: float, share: float, rounds: int) -> Model:
    mark, quiet, extended = box.grown(MARK_MARGIN_PX), share / sensitivity, model
    for _ in range(rounds):
        extended = _with_means(extended, [pixels], mark, quiet)
    extended = _bounded(model, _with_thresholds(extended, [pixels], mark, quiet), [pixels], mark, _MARK_WOULD_HIDE)
    before, after = (_defects(each, pixels, sensitivity) for each in (model, extended))
    if any(defect.overlaps(box) for defect in after):
        raise InspectError("the mark is part of a larger fault, or too near another one. Mark one that stands alone.")
    for defect in before:
        if not defect.overlaps(mark) and not any(defect.overlaps(other) for other in after):
            raise InspectError(
                f"passing this mark would also hide the fault at {defect.x},{defect.y} in its frame. "
                "Mark one that stands alone."
            )
    return extended


def _check_frame(inspector: Inspector, frame: Pixels, allowed: Reason | None = None) -> None:
    result = inspector.inspect(frame)
    if result.reason == Reason.ANOTHER_CLOTH != allowed:
        raise InspectError("the frame shows another cloth. Choose its fabric, or calibrate on it.")
    if result.reason not in (None, allowed) or quality.problems(inspector.model, [frame])[0]:
        raise InspectError("the frame does not show the cloth well. Fix the light or the focus.")


def _defects(model: Model, frame: Pixels, sensitivity: float) -> list[Box]:
    result = Inspector(model, sensitivity=sensitivity).inspect(frame)
    if result.verdict == Verdict.BLIND:
        raise InspectError(_MARK_WOULD_HIDE)
    return [Box(defect.x, defect.y, defect.width, defect.height) for defect in result.defects]


def _with_means(model: Model, frames: Sequence[Pixels], place: Box, quiet: float) -> Model:
    """What scores more than `quiet` at the place becomes new class means."""
    scorer = Scorer(model)
    bank = scorer.bank
    found: dict[Channel, list[Floats]] = {name: [] for name in bank.features}
    for frame in frames:
        scorer.read(frame)
        for name, feature in bank.features.items():
            number = bank.channels.index(name)
            (plane, cells), reading = scorer.maps[number], scorer.readings[number].tolist()
            rows, cols = windows(plane, place)
            loud = reading[channel.BASE] + quiet * (reading[channel.LIMIT] - reading[channel.BASE])
            y, x = np.nonzero(cells[rows, cols] > loud)
            zone = (plane.width - feature.source.windows(1, feature.across).width) // feature.source.step_x
            for dy, dx in np.ndindex(zone + 1, zone + 1) if len(y) else ():
                source = scorer.executable.cells(feature.source)
                found[name].append(components(feature, source, y + rows.start + dy, x + cols.start + dx))
    tables = {}
    for name, loud_windows in found.items():
        whitening = model.tables.whitenings[name]
        room = min(NEW_MEANS, MAX_MEANS - class_means(whitening))
        if loud_windows and room > 0:
            means, _ = cluster(on_axes(whitening, np.concatenate(loud_windows)).astype(np.float32), room)
            tables[name] = np.vstack([whitening, means.astype(np.int16)])
    return model.with_tables(Tables(whitenings=tables))


def _with_thresholds(model: Model, frames: Sequence[Pixels], place: Box, quiet: float) -> Model:
    """Thresholds rise only as far as the new means leave necessary."""
    raises = np.maximum(_scores(model, frames, place) / quiet, 1)
    rows = zip(model.feature_bank().channels, raises, strict=True)
    tables = {name: model.tables.thresholds[name] * [1, by] for name, by in rows}
    return model.with_tables(Tables(thresholds={name: np.ceil(np.minimum(t, INT16_MAX)) for name, t in tables.items()}))


def _with_statistics(model: Model, frames: Sequence[Pixels]) -> Model:
    """The original means stay as they are, and the added ones near them."""
    original, present = (each.tables.statistics_means for each in (model.original or model, model))
    assert original is not None and present is not None
    statistics = thresholds.read(model, frames).statistics
    offsets = (statistics[:, None] - original)[..., blindness.FINE_WEAVE :]
    if np.linalg.norm(offsets, axis=2).min(axis=1).max() > MAX_STATISTICS_DISTANCE:
        raise InspectError(_FRAMES_WOULD_HIDE)
    room = max(MAX_STATISTICS_MEANS - len(original), NEW_MEANS)
    added, _ = cluster(np.vstack([present[len(original) :], statistics]), room)
    return model.with_tables(Tables(statistics_means=np.vstack([original, np.rint(added)])))


def _scores(model: Model, frames: Sequence[Pixels], place: Box) -> Floats:
    """Each channel's highest score at the place."""
    scorer, scores = Scorer(model), []
    for frame in frames:
        scorer.read(frame)
        scores.append(scorer.scores(place))
    return np.asarray(np.max(scores, axis=0))


def _bounded(model: Model, extended: Model, frames: Sequence[Pixels], place: Box, refusal: str) -> Model:
    """The extended model with its new limits, if it is still near enough to the original."""
    original = model.original or model
    spans = (
        (table[0, channel.SPAN_Q6], extended.tables.thresholds[name][0, channel.SPAN_Q6])
        for name, table in original.tables.thresholds.items()
    )
    if _scores(original, frames, place).max() > MAX_SCORE or any(now > MAX_RAISE * int(was) for was, now in spans):
        raise InspectError(refusal)
    # The calibration's frames are gone, so both models meet the same faults in these.
    before, after = (
        Planting.in_weave([(each, spread(frames, PLANTED_FRAMES))]).limits() for each in (original, extended)
    )
    for name, fault in FAULTS.items():
        was, now = (at_sensitivity(getattr(each, name)) or fault.strengths[-1] for each in (before, after))
        if now > (max(MAX_HOLE_GROWTH * was, was + HOLE_SLACK_PX) if name == "hole" else MAX_LIMIT_GROWTH * was):
            raise InspectError(refusal)
    limits = None
    if original.limits:
        limits = DetectionLimits(*map(_grown, *map(msgspec.structs.astuple, (original.limits, before, after))))
    return replace(extended, limits=limits, original=original)


def _grown(stated: Limit, before: Limit, after: Limit) -> Limit:
    rows = zip(stated, before, after, strict=True)
    return tuple(first and now and round(max(first, now * first / (was or first)), 4) for first, was, now in rows)
