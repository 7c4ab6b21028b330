"""Squared Euclidean distances to the means of many classes, for long feature vectors.

`distance.py` takes many cells at once through at most 16 channels, and keeps only the nearest mean.
Here one vector at a time has 64 channels, and each class keeps its own distance.
"""

import numpy as np

from edge_inspect.kernels.energies import CHANNELS
from edge_inspect.kernels.jit import entry
from edge_inspect.kernels.planes import CELL_MAX, Cells

WEIGHT_BITS = 11
MAX_WEIGHT = 4095


@entry
def whiten(features: Cells, weights: Cells, origin: Cells, axes: Cells) -> None:
    """`(features @ weights.T >> WEIGHT_BITS) - origin`, held within ±CELL_MAX. Only `origin` is int32.

    64 logs below 8192, times weights within ±MAX_WEIGHT, add up within int32.
    """
    for number in range(len(features)):
        vector = features[number]
        for axis in range(CHANNELS):
            row, total = weights[axis], np.int32(0)
            for channel in range(CHANNELS):
                total = np.int32(total + np.int32(vector[channel]) * np.int32(row[channel]))
            axes[number, axis] = min(max((int(total) >> WEIGHT_BITS) - origin[axis], -CELL_MAX), CELL_MAX)


@entry
def class_distances(axes: Cells, means: Cells, gains_q16: Cells, distances: Cells) -> None:
    """For each vector and class, the least `squared distance * gain >> 16` over the class's means.

    `means` is int16 by class, mean and axis, within ±CELL_MAX, so 64 squares add up within int32.
    With gains of at most 1, so does the result.
    """
    for number in range(len(axes)):
        vector = axes[number]
        for label in range(means.shape[0]):
            nearest = 1 << 31
            for i in range(means.shape[1]):
                mean, total = means[label, i], np.int32(0)
                for axis in range(CHANNELS):
                    difference = np.int32(np.int16(vector[axis] - mean[axis]))
                    total = np.int32(total + difference * difference)
                nearest = min(nearest, int(total) * gains_q16[label, i] >> 16)
            distances[number, label] = nearest
