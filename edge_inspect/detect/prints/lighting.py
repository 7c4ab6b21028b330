"""How a view's light must be changed to match a frame's."""

from typing import NamedTuple

import numpy as np

from edge_inspect.detect.prints import grids
from edge_inspect.detect.prints.aligning import warped
from edge_inspect.detect.prints.view import Floats, View
from edge_inspect.kernels.warping import KNOWN

MIN_GAIN, MAX_GAIN = 0.7, 1.4
FLAT_VARIANCE = 25  # a tone that varies less than this says little of the gain
OUTLIER_RATIO, FITTING_ROUNDS = 3, 2
MIN_NODES = 4
MAX_SLOW_LEVELS = 14  # about 15%: what changes slowly by more than this is a stain
SLOW_TONE_NODES, SLOW_HUE_NODES = 3, 0.5  # threads beat against a colour sensor, which makes narrow bands of hue
_LEVEL_FIRST = np.diag([0, 0.05, 0.05])  # a narrow overlap says little of the slope across it


class Light(NamedTuple):
    gain: float
    offsets: Floats
    """In levels, for each colour and each node of the flow."""
    hue_change: float
    """How far the frame's hues are from the view's, in levels."""


def match_light(frame: View, view: View, flow: Floats) -> Light | None:
    """None if they have too little in common."""
    pair = np.dstack([frame.small, warped(view.small, flow, 2 * min(frame.tones))]).transpose(2, 0, 1)
    known = np.minimum(pair[KNOWN], pair[-1]) == 255
    means = grids.resized((pair * known).astype(np.float32, order="C"), flow.shape[1:])
    shares = means[KNOWN] / 255
    ours, theirs = (means / np.maximum(shares, 1e-3)).reshape(2, KNOWN + 1, -1)[:, :KNOWN]
    usable = fitting = shares.ravel() > 0.5
    if usable.sum() < MIN_NODES:
        return None

    # The lamp falls off alike in both, and the difference of two such bowls is a slope.
    basis = grids.affine_basis(*shares.shape)
    for _ in range(FITTING_ROUNDS):
        part, tones = basis[fitting], np.array([ours[0, fitting], theirs[0, fitting]])
        to_slope = part @ np.linalg.inv(part.T @ part + _LEVEL_FIRST)
        variances = np.mean((tones - tones @ to_slope @ part.T) ** 2, axis=1) + FLAT_VARIANCE
        gain = min(max(float(variances[0] / variances[1]) ** 0.5, MIN_GAIN), MAX_GAIN)
        differences = ours - gain * theirs
        slope = differences[:, fitting] @ to_slope @ basis.T
        errors = np.abs(differences - slope).sum(axis=0)
        fitting = usable & (errors < OUTLIER_RATIO * np.sort(errors[usable])[usable.sum() // 2] + 1)

    offsets = slope.astype(np.float32).reshape(KNOWN, *shares.shape)
    rest = np.clip(differences - slope, -MAX_SLOW_LEVELS, MAX_SLOW_LEVELS).reshape(offsets.shape) * shares
    for colours, nodes in (slice(1), SLOW_TONE_NODES), (slice(1, KNOWN), SLOW_HUE_NODES):
        offsets[colours] += grids.blurred(rest[colours], nodes) / (grids.blurred(shares, nodes) + 1e-3)
    return Light(gain, offsets, float(np.abs(np.mean((ours - theirs)[1:, fitting], axis=1)).max()))
