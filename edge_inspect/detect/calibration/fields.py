"""Learning what stays put while the cloth moves: the lamp's falloff and dust on the lens."""

from collections.abc import Sequence

import cv2
import numpy as np
from numpy.typing import NDArray

from edge_inspect.detect.calibration.run import CalibrationRun
from edge_inspect.detect.model import Model
from edge_inspect.detect.result import Box
from edge_inspect.detect.weave.tables import LogPlane, Tables
from edge_inspect.frames import Floats, Pixels
from edge_inspect.kernels.levelling import STRIPE_REACH
from edge_inspect.kernels.planes import BLANK, CELL_MAX, INT16_MAX, Cells, Plane

SMOOTHING_PX = {LogPlane.TONE: 60, LogPlane.WEAVE: 112, LogPlane.HUE: 112}
SLIT_SMOOTHING_PX = 48  # slits are too narrow to see the smooth part, so their field is marks alone
MARK_SIGMAS = 5
FAINTEST_MARK = 12  # counts, about 1.6%
TILT_SAMPLES = 8  # along the shorter side
LINE_SHARE = 0.4  # of a row or a column
STRIPED_GAIN = 4
STAIN_SPREADS = 3


class Planes:
    """The log planes of some frames before any levelling, each less its own median. NaN is off the cloth."""

    def __init__(self, draft: Model, frames: Sequence[Pixels]) -> None:
        run = CalibrationRun(draft)
        self.shapes = run.bank.levelled
        masks = {name: run.mask(plane) for name, plane in self.shapes.items()}
        self.cells = {
            name: np.empty((len(frames), plane.layers, plane.rows, plane.cols), np.float32)
            for name, plane in self.shapes.items()
        }
        self.levels: dict[LogPlane, list[Floats]] = {name: [] for name in self.shapes}
        for i, executable in enumerate(run.run(frames)):
            for name, plane in self.shapes.items():
                cells, off_cloth = executable.cells(plane), executable.cells(masks[name])[0] == BLANK
                some = cells[:, ::3, ::3][:, ~off_cloth[::3, ::3]]
                level = np.median(some, axis=1) if some.size else np.zeros(plane.layers, np.float32)
                self.levels[name].append(level)
                self.cells[name][i] = cells - level.astype(np.float32)[:, None, None]
                self.cells[name][i][:, off_cloth] = np.nan


def is_striped(planes: Planes) -> bool:
    """Whether taking out stripes along x and y leaves much less variation, over much of the frame."""
    gains = []
    for tone in planes.cells[LogPlane.TONE][:, 0]:
        middle = np.nan_to_num(tone)
        destriped = _destriped(middle)
        before, after = (
            cv2.blur((p - cv2.blur(p, (9, 9))) ** 2, (9, 9))[np.isfinite(tone)] for p in (middle, destriped)
        )
        gains.append(np.percentile(before[::7], 80) / (np.percentile(after[::7], 80) + 1) if before.size else 0)
    return bool(np.median(gains) > STRIPED_GAIN)


def learn_fields(planes: Planes, *, striped: bool) -> tuple[Tables, list[Box]]:
    """The tables that level each plane, and the fixed marks that they hide."""
    flat_fields, centres = {}, {}
    marks = np.zeros(planes.cells[LogPlane.TONE].shape[2:], np.uint8)
    for name, plane in planes.shapes.items():
        cells = planes.cells[name]
        field = np.zeros(cells.shape[1:], np.float32)
        # Stripes that stood still during calibration will wander later, so they must not be learnt.
        for layer in range(plane.layers if not striped or name in (LogPlane.TONE, LogPlane.WEAVE) else 0):
            frames = cells[:, layer]
            if striped and name == LogPlane.TONE:
                frames = np.array([_destriped(np.nan_to_num(tone)) + 0 * tone for tone in frames])
            smooth, detail = _field(frames, plane, SMOOTHING_PX.get(name, SLIT_SMOOTHING_PX))
            field[layer] = detail + (smooth if name in SMOOTHING_PX else 0)
            for x, y, cols, rows in _boxes((detail != 0).astype(np.uint8)) if plane.layers == 1 else ():
                top, left = y * plane.step_y // 4, x * plane.step_x // 4
                marks[top : top + rows * plane.step_y // 4 + 1, left : left + cols * plane.step_x // 4 + 1] = 1
        flat_fields[name] = np.rint(np.clip(field, -CELL_MAX, CELL_MAX)).astype(np.int16).reshape(-1, plane.cols)
        if plane.layers > 1:
            centres[name] = _centres(cells[::2] - field, planes.levels[name])
    return Tables(flat_fields=flat_fields, centres=centres), [Box(*(4 * side for side in box)) for box in _boxes(marks)]


def _field(frames: Floats, plane: Plane, smoothing_px: int) -> tuple[Floats, Floats]:
    """The smooth part of the frames' mean, and the small marks that stand out of its noise."""
    size = (smoothing_px // plane.step_x | 1, smoothing_px // plane.step_y | 1)
    tilt = _tilt(frames)  # a blur would bend it at the borders, and leave marks there
    frames = frames - tilt
    seen = np.isfinite(frames).astype(np.float32)
    smooth = np.array([_blur_of_cloth(frame, size) for frame in frames])
    count = seen.sum(axis=0)
    known = 2 * count > len(frames)
    # The mean of the middle half: a mark is there in nearly every frame, and one frame's defect is not.
    ordered = np.sort(frames - smooth, axis=0)  # NaN last
    places = np.rint(np.multiply.outer([0.25, 0.4, 0.6, 0.75], np.maximum(count - 1, 0))).astype(int)
    middle = np.nan_to_num(np.take_along_axis(ordered, places, axis=0)) * known
    detail = middle.mean(axis=0)
    # Threads that keep their place during calibration are everywhere, so they count as noise too.
    spreads = 0.85 * (middle[-1] - middle[0]) / np.sqrt(len(frames)), 1.48 * np.abs(detail)
    noise = max(np.median(spread[known][::5]) for spread in spreads) if known.any() else 0
    marked = (np.abs(detail) > max(MARK_SIGMAS * noise, FAINTEST_MARK)) & (middle[0] * middle[-1] > 0)
    inner = np.pad(marked[1:-1, 1:-1], 1)  # mirrored threads mark the outermost cells
    # A line that stays put may be a fault that runs along the cloth, which must go on showing.
    inner &= (inner.mean(axis=0) < LINE_SHARE) & (inner.mean(axis=1, keepdims=True) < LINE_SHARE)
    around = cv2.dilate(inner.astype(np.uint8), np.ones((5, 5), np.uint8))
    return tilt + _carried_outwards((smooth * seen).sum(axis=0) / np.maximum(count, 1), known, size), detail * around


def _tilt(frames: Floats) -> Floats:
    """The plane that fits the frames best."""
    step = max(min(frames.shape[1:]) // TILT_SAMPLES, 1)
    some = frames[:, ::step, ::step]
    _, y, x = places = np.nonzero(np.isfinite(some))
    level, down, across = np.linalg.lstsq(np.column_stack([np.ones(len(y)), y, x]), some[places], rcond=None)[0]
    rows, cols = np.ogrid[: frames.shape[1], : frames.shape[2]]
    return np.asarray(level + (down * rows + across * cols) / step, np.float32)


def _carried_outwards(field: Floats, known: NDArray[np.bool_], size: tuple[int, int]) -> Floats:
    """Continue a field without a step to where no cloth was: it may wander there later."""
    if known.all() or not known.any():
        return field
    unknown = (~known).astype(np.uint8)
    _, nearest = cv2.distanceTransformWithLabels(unknown, cv2.DIST_L1, 3, labelType=cv2.DIST_LABEL_PIXEL)
    return _blur(field[known][nearest.astype(int) - 1], size)


def _blur_of_cloth(cells: Floats, size: tuple[int, int]) -> Floats:
    on_cloth = np.isfinite(cells)
    if on_cloth.all():
        return _blur(cells, size)
    return np.asarray(_blur(np.nan_to_num(cells), size) / np.maximum(_blur(on_cloth.astype(np.float32), size), 1e-6))


def _blur(cells: Floats, size: tuple[int, int]) -> Floats:
    return np.asarray(cv2.blur(cv2.blur(cells, size), size))


def _destriped(tone: Floats) -> Floats:
    length = 2 * STRIPE_REACH + 1
    tone = np.asarray(tone - cv2.blur(tone, (1, length)))
    return np.asarray(tone - cv2.blur(tone, (length, 1)))


def _boxes(marked: NDArray[np.uint8]) -> list[Sequence[int]]:
    return [cv2.boundingRect(c) for c in cv2.findContours(marked, cv2.RETR_EXTERNAL, cv2.CHAIN_APPROX_SIMPLE)[0]]


def _centres(cells: Floats, levels: list[Floats]) -> Cells:
    """For each layer, its usual level and the spread past which a frame must hold two kinds of cloth."""
    on_cloth = [frame[:, np.isfinite(frame[0])][:, ::3] for frame in cells]
    spreads = [np.diff(np.percentile(frame, [12.5, 87.5], axis=1), axis=0)[0] for frame in on_cloth if frame.size]
    widest = STAIN_SPREADS * (np.median(spreads, axis=0) + 2) if spreads else np.full(cells.shape[1], INT16_MAX)
    return np.column_stack([np.median(levels, axis=0), widest]).astype(np.int16)
