"""How a view's light must be changed to match a frame's."""

from typing import NamedTuple

import numpy as np

from edge_inspect.detect.prints import grids
from edge_inspect.detect.prints.view import View
from edge_inspect.detect.prints.warping import warped_q2
from edge_inspect.frames import Floats
from edge_inspect.kernels.lighting import fit_gain, known_pairs
from edge_inspect.kernels.planes import aligned
from edge_inspect.kernels.views import COLOURS

OUTLIER_RATIO = 3
MIN_NODES = 4
MAX_SLOW_LEVELS = 14  # about 15%: what changes slowly by more than this is a stain
SLOW_TONE_NODES, SLOW_HUE_NODES = 3, 0.5  # threads beat against a colour sensor, which makes narrow bands of hue


class Light(NamedTuple):
    gain: float
    offsets: Floats
    """In levels, for each colour and each node of the flow."""
    hue_change: float
    """How far the frame's hues are from the view's, in levels."""


def match_light(frame: View, view: View, flow: Floats) -> Light | None:
    """None if they have too little in common."""
    pairs_q2 = aligned(2 * COLOURS + 1, *frame.small.shape)
    known_pairs(frame.small.planes, warped_q2(view.small, flow / np.float32(2 * min(frame.pyramid))), pairs_q2)
    sums_q2 = grids.resized(pairs_q2.astype(np.float32), flow.shape[1:])
    shares = sums_q2[-1]
    means = (sums_q2[:-1] / np.maximum(4 * shares, 1e-3)).reshape(2 * COLOURS, -1)
    usable = shares.ravel() > 0.5
    if (count := np.count_nonzero(usable)) < MIN_NODES:
        return None

    basis, rests = grids.affine_basis(*shares.shape), np.empty((COLOURS, shares.size), np.float32)
    fit_gain(means, usable, basis, rests, np.zeros((3, 9)))
    errors = np.abs(rests).sum(axis=0)
    fitting = usable & (errors < OUTLIER_RATIO * np.sort(errors[usable])[count // 2] + 1)
    gain, hue_change = fit_gain(means, fitting, basis, rests, np.zeros((3, 9)))

    offsets = (means[:COLOURS] - gain * means[COLOURS:] - rests).reshape(COLOURS, *shares.shape)
    slow = np.minimum(np.maximum(rests, -MAX_SLOW_LEVELS), MAX_SLOW_LEVELS).reshape(offsets.shape) * shares
    for colours, nodes in (slice(1), SLOW_TONE_NODES), (slice(1, COLOURS), SLOW_HUE_NODES):
        offsets[colours] += grids.blurred(slow[colours], nodes) / (grids.blurred(shares, nodes) + 1e-3)
    return Light(gain, offsets, hue_change)
