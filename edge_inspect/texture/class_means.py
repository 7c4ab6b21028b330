"""Learning a nearest-mean classifier in integers. Only the learning uses floats."""

import itertools
from collections.abc import Sequence
from typing import NamedTuple, Self

import numpy as np

from edge_inspect.kernels.class_means import MAX_WEIGHT, WEIGHT_BITS, class_distances, whiten
from edge_inspect.kernels.energies import CHANNELS
from edge_inspect.kernels.logarithm import OCTAVE
from edge_inspect.kernels.planes import CELL_MAX
from edge_inspect.texture.tiles import Array

SPREAD = 16  # counts on a whitened axis, for one standard deviation within a class
USUAL = 1024  # the distance of a typical training sample from its class
NOISE_OCTAVES = 0.02  # no channel is trusted more finely, which also keeps the weights within MAX_WEIGHT
LIGHT_OCTAVES = 0.5  # a change of light moves all channels together, and says little
HANDICAP = 1.25
_MIN_VARIANCE = 0.1
_ROUNDS = 6


class Group(NamedTuple):
    """Log energies of one class under one condition, and how many means stand for them."""

    features: Array
    means: int
    unlikely: bool = False
    """It does not shape the axes, and takes the gain of the group before it with a HANDICAP.

    So a mirrored Z twill loses to a real S twill, and wins where there is none.
    """


class ClassMeans(NamedTuple):
    weights: Array
    origin: Array
    means: Array
    gains_q16: Array

    @classmethod
    def learn(cls, classes: Sequence[Sequence[Group]], leniency: float) -> Self:
        """Each class has the same kinds of group. Distances are divided by its variance to the power of `leniency`."""
        weights = _whitening([[group.features for group in groups if not group.unlikely] for groups in classes])
        middle = np.mean([groups[0].features.mean(axis=0) for groups in classes], axis=0)
        origin = np.rint(weights @ middle / 2**WEIGHT_BITS).astype(np.int32)
        means, gains = [], []
        for group in itertools.chain(*classes):
            axes = _axes(group.features, weights, origin).astype(np.float32)
            if not group.unlikely:
                # The fewer the samples, the more their variance is taken to be the common one.
                variance = (axes.var(axis=0).mean() / SPREAD**2 * len(axes) + 8) / (len(axes) + 8)
                gain = USUAL / (CHANNELS * SPREAD**2) / max(variance, _MIN_VARIANCE) ** leniency
            means += _cluster_means(axes, group.means) if group.means else []
            gains += [gain * HANDICAP if group.unlikely else gain] * group.means
        gains_q16 = np.rint(np.multiply(gains, 2**16)).astype(np.int32).reshape(len(classes), -1)
        return cls(weights, origin, np.rint(means).astype(np.int16).reshape(*gains_q16.shape, CHANNELS), gains_q16)

    def check(self, classes: int) -> Self:
        """Raises ValueError unless the kernels can use the tables: they check no bounds."""
        each = self.means.size // (classes * CHANNELS)
        shapes = [(CHANNELS, CHANNELS), (CHANNELS,), (classes, each, CHANNELS), (classes, each)]
        if not each or [t.shape for t in self] != shapes or [t.dtype.name for t in self] != ["int16", "int32"] * 2:
            raise ValueError("the tables do not fit together")
        limits = (self.weights, MAX_WEIGHT), (self.means, CELL_MAX), (self.gains_q16, 1 << 16)
        if any(np.abs(table.astype(int)).max() > limit for table, limit in limits):
            raise ValueError("a table would overflow")
        return self

    def distances(self, features: Array) -> Array:
        """By row of features and class."""
        distances = np.empty((len(features), len(self.means)), np.int32)
        class_distances(_axes(features, self.weights, self.origin), self.means, self.gains_q16, distances)
        return distances


def _axes(features: Array, weights: Array, origin: Array) -> Array:
    axes = np.empty(features.shape, np.int16)
    whiten(features, weights, origin, axes)
    return axes


def _whitening(classes: Sequence[Sequence[Array]]) -> Array:
    """Weights under which the variation within a class is the same in every direction."""
    scatter = np.zeros((CHANNELS, CHANNELS))
    for groups in classes:
        centred = np.concatenate([group - group.mean(axis=0) for group in groups]) / OCTAVE
        scatter += centred.T @ centred / len(centred) / len(classes)
    # Few samples cannot show every direction in which a texture varies.
    doubt = np.trace(scatter) / sum(len(group) for groups in classes for group in groups)
    covariance = scatter + (NOISE_OCTAVES**2 + doubt) * np.eye(CHANNELS) + LIGHT_OCTAVES**2
    weights = np.linalg.inv(np.linalg.cholesky(covariance)) * SPREAD / OCTAVE
    return np.asarray(np.rint(weights * 2**WEIGHT_BITS), np.int16)


def _cluster_means(axes: Array, count: int) -> list[Array]:
    """k-means from the first samples, which are in random order. With too few, means repeat."""
    means = axes[np.arange(count) % len(axes)]
    for _ in range(_ROUNDS):
        nearest = ((means**2).sum(axis=1) - 2 * axes @ means.T).argmin(axis=1)
        for i in np.unique(nearest):
            means[i] = axes[nearest == i].mean(axis=0)
    return list(means)
