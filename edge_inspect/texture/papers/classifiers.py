"""The papers' classifiers, from scikit-learn, and Unser's leave-one-out test."""

from typing import Any

import numpy as np
import scipy.sparse
from sklearn.discriminant_analysis import LinearDiscriminantAnalysis, QuadraticDiscriminantAnalysis
from sklearn.neighbors import KNeighborsClassifier, NearestCentroid
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler

from edge_inspect.texture.tiles import Array

NEIGHBOURS = 5  # Manian gives no k
RIDGE = 1e-9  # of a feature's overall variance: features can repeat each other exactly


def classifier(name: str, classes: int) -> Any:
    """Manian's Table II. All classes are equally likely, however many samples each has."""
    priors = np.full(classes, 1 / classes)
    bayes = QuadraticDiscriminantAnalysis(priors=priors, reg_param=RIDGE, tol=0)
    return {
        "euclidean": NearestCentroid(),
        "mahalanobis": LinearDiscriminantAnalysis(priors=priors),  # the nearest mean under one covariance
        "bayes": make_pipeline(StandardScaler(), bayes),
        "knn": KNeighborsClassifier(NEIGHBOURS),
        "leave-one-out": KNeighborsClassifier(1, p=1),  # the table's measure: the nearest other sample, by city block
    }[name]


def bayes_leaving_out(features: Array, left_out: Array | None = None) -> Array:
    """Unser's equation 18, with each sample judged by maximum-likelihood estimates from the others.

    `features` is by class, sample and feature, and the result by class and sample. Row i of `left_out` marks
    the samples of its own class that i is judged without: by default, itself. Their sums are taken off the
    class's, where a classifier for each sample would take hours.
    """
    classes, count, length = features.shape
    features = StandardScaler().fit_transform(features.reshape(-1, length)).reshape(features.shape)
    dropped = scipy.sparse.csr_array(np.eye(count) if left_out is None else left_out, dtype=float)
    kept = count - dropped.sum(axis=1)[:, None]
    distances = np.empty((classes, count, classes))
    for label, samples in enumerate(features):
        centred = samples - samples.mean(axis=0)
        offsets = (features - samples.mean(axis=0)).reshape(1, -1, length)
        distances[..., label] = _gaussian(offsets, (centred.T @ centred / count)[None]).reshape(classes, count)
        products = (centred[:, :, None] * centred[:, None]).reshape(count, -1)
        means = -(dropped @ centred) / kept
        moments = ((products.sum(axis=0) - dropped @ products) / kept).reshape(count, length, length)
        covariances = moments - means[:, :, None] * means[:, None]
        distances[label, :, label] = _gaussian((centred - means)[:, None], covariances)[:, 0]
    return np.asarray(distances.argmin(axis=2))


def _gaussian(offsets: Array, covariances: Array) -> Array:
    """Each covariance has its own rows of offsets from the mean."""
    covariances = covariances + RIDGE * np.eye(offsets.shape[2])
    solved = np.linalg.solve(covariances, offsets.swapaxes(1, 2)).swapaxes(1, 2)
    return np.asarray((offsets * solved).sum(axis=2) + np.linalg.slogdet(covariances)[1][:, None])
