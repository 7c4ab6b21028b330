"""Learning a feature's class means, and the axes along which distance to them is Euclidean."""

import math
from collections.abc import Sequence

import cv2
import numpy as np

from edge_inspect.detect.calibration.run import CalibrationRun
from edge_inspect.detect.model import Model
from edge_inspect.detect.weave.features import Feature
from edge_inspect.detect.weave.tables import Channel, Tables
from edge_inspect.frames import Floats, Pixels
from edge_inspect.kernels import distance, operators
from edge_inspect.kernels.planes import BLANK, INT16_MAX, Cells

WINDOWS = 24_000
MIN_CELLS = 24  # in a frame: a smaller map has no ordinary level to compare with
CLUSTERED_WINDOWS = 4_000
PATTERN_MEANS = 12
SLIT_MEANS = 56  # a slit must tell a thin line from a stripe's edge at every offset
# A stripe that runs 3 degrees askew is smeared over three slits. Its edge must be near a class mean then, too.
SKEW_SMEARS, SKEWED_SHARE = {Channel.WARP: (3, 1), Channel.WEFT: (1, 3)}, 0.2
SHRINKAGE = 0.02  # keeps the quietest axes from being all noise
COMPONENT_SPREAD = 1024


def learn_whitenings(draft: Model, frames: Sequence[Pixels]) -> Tables:
    run = CalibrationRun(draft)
    features = run.bank.features
    masks = {name: run.mask(feature.source.windows(feature.down, feature.across)) for name, feature in features.items()}
    found: dict[Channel, list[Floats]] = {name: [] for name in features}
    randoms = {name: np.random.default_rng(0) for name in features}  # so that no channel changes another
    for executable in run.run(frames):
        for name, feature in features.items():
            mask = executable.cells(masks[name])[0]
            y, x = (randoms[name].integers(size, size=WINDOWS // len(frames)) for size in mask.shape)
            on_cloth = (mask[y, x] != BLANK) & (np.count_nonzero(mask != BLANK) >= MIN_CELLS)
            cells, y, x = executable.cells(feature.source), y[on_cloth], x[on_cloth]
            if draft.striped and name in SKEW_SMEARS:
                smeared, count = np.asarray(cv2.blur(cells[0], SKEW_SMEARS[name]))[None], int(SKEWED_SHARE * len(y))
                found[name].append(components(feature, smeared, y[:count], x[:count]))
            found[name].append(components(feature, cells, y, x))
    whitenings: dict[Channel, Cells] = {}
    for name, feature in features.items():
        # On plain cloth, the threads and their slow drift would pass for classes.
        patterned = draft.striped or any(map(has_pattern, whitenings.values())) or name.startswith(("tone", "hue"))
        means = SLIT_MEANS if feature.down != feature.across else PATTERN_MEANS
        whitenings[name] = fit_whitening(feature, np.concatenate(found[name]), means if patterned else 1)
    return Tables(whitenings=whitenings)


def has_pattern(whitening: Cells) -> bool:
    return class_means(whitening) > 1


def class_means(whitening: Cells) -> int:
    return len(whitening) - distance.WEIGHTS - int(whitening.shape[1])


def components(feature: Feature, cells: Cells, y: Cells, x: Cells) -> Floats:
    """A row of components for each window whose first cell is at `y`, `x`."""
    if feature.down == feature.across == 1:
        return cells[:, y, x].T.astype(np.float32)
    masks = operators.SQUARE_OPERATORS if feature.down == feature.across else operators.LINE_OPERATORS
    windows = np.lib.stride_tricks.sliding_window_view(cells[0], (feature.down, feature.across))[y, x]
    size = feature.down * feature.across
    return windows.reshape(-1, size).astype(np.float32) @ masks.reshape(-1, size).T.astype(np.float32)


def fit_whitening(feature: Feature, windows: Floats, max_means: int = PATTERN_MEANS) -> Cells:
    """The table that `kernels.distance` describes. It has several class means only where they pay."""
    count = windows.shape[1]
    if len(windows) < 2 * MIN_CELLS:  # the zone hardly fits on the cloth: every distance is 0
        return np.zeros((distance.WEIGHTS + count + 1, count), np.int16)
    groups = {15: operators.SQUARE_GROUPS, 7: operators.LINE_GROUPS}.get(count, (count,))
    axis_spread = 2048 if count <= 2 else 1024  # few axes need finer steps
    means = np.ones((1, len(windows)), np.float32) @ windows / len(windows)  # many times faster than `mean`
    scatter = _scatter(windows - means)
    floor = np.maximum(np.sqrt(np.diag(scatter)) * axis_spread / 16384, feature.min_spread) ** 2
    covariance = _covariance(scatter, groups, floor)
    if max_means > 1 and count > 1:
        several, residuals = cluster(windows[:: -(-len(windows) // CLUSTERED_WINDOWS)], max_means)
        within = _covariance(_scatter(residuals), groups, floor)
        # Any cloud shrinks by up to 2 ln(means) in log volume when it is cut up. A pattern shrinks by more.
        if np.linalg.slogdet(covariance)[1] - np.linalg.slogdet(within)[1] > 2 * math.log(max_means) + 1:
            means, covariance = several, within

    spread = np.sqrt(np.diag(covariance))
    reach = np.abs(means).max(axis=0) + 16 * spread
    gains = np.maximum(np.minimum(COMPONENT_SPREAD / spread, INT16_MAX / reach), 1).astype(int)
    axes = np.linalg.inv(np.linalg.cholesky(covariance))
    weights = axes / gains * (65536 * axis_spread / distance.AXIS_GAIN)
    weights /= np.maximum(np.abs(weights).max(axis=1, keepdims=True) / INT16_MAX, 1)
    whitening = np.vstack([INT16_MAX // gains, gains, np.rint(weights)]).astype(np.int16)
    return np.vstack([whitening, on_axes(whitening, means)])


def on_axes(whitening: Cells, windows: Floats) -> Cells:
    """Where the kernels put these components, on average."""
    limits, weights = whitening[distance.LIMIT], whitening[distance.WEIGHTS : distance.WEIGHTS + whitening.shape[1]]
    scaled = np.clip(windows, -limits, limits) * whitening[distance.GAIN]
    rounded_down = np.count_nonzero(weights, axis=1) / 2
    axes = (scaled @ weights.T / 65536 - rounded_down) * distance.AXIS_GAIN
    return np.asarray(np.clip(np.rint(axes), -INT16_MAX, INT16_MAX), np.int16)


def cluster(points: Floats, count: int) -> tuple[Floats, Floats]:
    """Seeded k-means: the means, and what is left of each point."""
    points = np.ascontiguousarray(points, np.float32)
    if len(points) <= count:
        return points, np.zeros_like(points)
    cv2.setRNGSeed(0)
    labels = np.zeros((len(points), 1), np.int32)
    _, found, means = cv2.kmeans(points, count, labels, (cv2.TERM_CRITERIA_MAX_ITER, 12, 0), 1, cv2.KMEANS_PP_CENTERS)
    return np.asarray(means, np.float32), np.asarray(points - means[found.ravel().astype(int)], np.float32)


def _scatter(residuals: Floats) -> Floats:
    return np.asarray((residuals.T @ residuals).astype(float) / len(residuals))


def _covariance(scatter: Floats, groups: Sequence[int], floor: Floats) -> Floats:
    group_of = np.repeat(np.arange(len(groups)), groups)
    covariance = scatter * (group_of[:, None] == group_of)
    return np.asarray(covariance + np.diag(SHRINKAGE * np.diag(covariance) + floor))
