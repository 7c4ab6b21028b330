"""A picture of a segmentation."""

import colorsys
from collections.abc import Sequence

import cv2
import numpy as np

from edge_inspect.frames import Pixels, grey

OPACITY = 0.4
_GOLDEN_TURN = 0.618  # hues that follow each other stay far apart, however many there are
_FONT = cv2.FONT_HERSHEY_SIMPLEX


def overlay(picture: Pixels, labels: Pixels, names: Sequence[str]) -> Pixels:
    """The picture in BGR, tinted by class, with white borders and each class's number and name at its deepest place."""
    hues = [colorsys.hsv_to_rgb(label * _GOLDEN_TURN % 1, 0.9, 1)[::-1] for label in range(len(names))]
    tint = (np.array(hues) * 255).astype(np.uint8)[labels]
    result: Pixels = np.asarray(
        cv2.addWeighted(cv2.cvtColor(grey(picture), cv2.COLOR_GRAY2BGR), 1 - OPACITY, tint, OPACITY, 0)
    )
    borders = cv2.morphologyEx(labels, cv2.MORPH_GRADIENT, np.ones((2, 2), np.uint8)) > 0
    result[borders] = 255
    depth = cv2.distanceTransform(np.pad(~borders, 1).astype(np.uint8), cv2.DIST_L2, 3)[1:-1, 1:-1]
    scale = max(min(labels.shape) / 1000, 0.5)
    for label in np.unique(labels):
        _, _, _, (x, y) = cv2.minMaxLoc(depth, (labels == label).astype(np.uint8))
        text = f"{label} {names[label]}"
        (width, height), descent = cv2.getTextSize(text, _FONT, scale, 1)
        left, bottom = max(min(x - width // 2, labels.shape[1] - width), 0), max(y + height // 2, height)
        cv2.rectangle(result, (left - 4, bottom - height - 4), (left + width + 4, bottom + descent), (20, 20, 20), -1)
        cv2.putText(result, text, (left, bottom), _FONT, scale, (255, 255, 255), 1, cv2.LINE_AA)
    return result
