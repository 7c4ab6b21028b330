"""How a view's light must be changed to match a frame's."""

from typing import NamedTuple

import cv2
import numpy as np

from edge_inspect.detect.prints.aligning import affine_basis, blur_matrix, warped
from edge_inspect.detect.prints.view import Floats, View
from edge_inspect.kernels.prints import COLOURS, KNOWN

MIN_GAIN, MAX_GAIN = 0.7, 1.4
FLAT_VARIANCE = 25  # a tone that varies less than this says little of the gain
OUTLIER_RATIO, FITTING_ROUNDS = 3, 3
MAX_SLOW_LEVELS = 14  # about 15%: what changes slowly by more than this is a stain
SLOW_NODES = 3, 0.8, 0.8  # for each colour. Threads beat against a colour sensor, which makes bands of hue.


class Light(NamedTuple):
    gain_q6: int
    offsets_q2: Floats
    """For each colour and each node of the flow."""
    change: Floats
    """The frame's mean tone and hues less the view's, in levels."""


def match_light(frame: View, view: View, flow: Floats) -> Light | None:
    """None if they have too little in common."""
    rows, cols = flow.shape[:2]
    pair = frame.small, warped(view.small, flow, min(frame.tones), frame.small.shape)
    known = cv2.compare(cv2.min(*(cv2.extractChannel(each, KNOWN) for each in pair)), 255, cv2.CMP_EQ)  # type: ignore[call-overload]
    ours, theirs = (_means(cv2.copyTo(each, known), rows, cols) for each in pair)
    shares = ours[:, KNOWN:] / 255
    ours, theirs = (np.asarray(each[:, :COLOURS] / np.maximum(shares, 1e-3), np.float32) for each in (ours, theirs))
    usable = fitting = shares[:, 0] > 0.5
    if usable.sum() < 4:
        return None

    # The lamp falls off alike in both, and the difference of two such bowls is a slope.
    basis = affine_basis(rows, cols)[0]
    for _ in range(FITTING_ROUNDS):
        tones, part = np.stack([ours[fitting, 0], theirs[fitting, 0]], axis=1), basis[fitting]
        inverse = np.linalg.inv(part.T @ part + np.diag([0, 0.05, 0.05])) @ part.T
        variances = np.mean((tones - part @ (inverse @ tones)) ** 2, axis=0) + FLAT_VARIANCE
        gain_q6 = round(64 * min(max(np.sqrt(variances[0] / variances[1]), MIN_GAIN), MAX_GAIN))
        differences = ours - gain_q6 / 64 * theirs
        slope = basis @ (inverse @ differences[fitting])
        errors = np.abs(differences - slope).sum(axis=1)
        fitting = usable & (errors < OUTLIER_RATIO * np.median(errors[usable]) + 1)

    rest = (np.clip(differences - slope, -MAX_SLOW_LEVELS, MAX_SLOW_LEVELS) * shares).T.reshape(COLOURS, rows, cols)
    offsets = slope.T.reshape(COLOURS, rows, cols).astype(np.float32)
    for colour, nodes in enumerate(SLOW_NODES):
        down, across = blur_matrix(rows, nodes), blur_matrix(cols, nodes).T
        offsets[colour] += down @ rest[colour] @ across / (down @ shares.reshape(rows, cols) @ across + 1e-3)
    return Light(gain_q6, np.clip(4 * offsets, -2047, 2047), np.mean((ours - theirs)[fitting], axis=0))


def _means(cells: np.ndarray, rows: int, cols: int) -> Floats:
    return np.asarray(cv2.resize(cells.astype(np.float32), (cols, rows), interpolation=cv2.INTER_AREA).reshape(-1, 4))
