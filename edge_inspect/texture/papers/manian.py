"""Manian's features, their normalisation and their selection, as scikit-learn transformers."""

from collections.abc import Sequence
from typing import Literal, Self

import numpy as np
from numpy.typing import ArrayLike
from sklearn.base import BaseEstimator, TransformerMixin
from sklearn.feature_selection import SelectorMixin
from sklearn.utils.validation import check_array, check_is_fitted, check_X_y

from edge_inspect.texture.papers.extractor import SlidingExtractor, mirrored
from edge_inspect.texture.papers.operators import CHOSEN, NAMED, deviations, kronecker_power
from edge_inspect.texture.papers.zones import FIGURE_8, Zone, mask, zonal_sums
from edge_inspect.texture.tiles import Array, Tiles


class LogicalOperators(SlidingExtractor):
    """For each operator and each zone, the sum of the response's sliding deviation.

    An operator is a name in `operators.NAMED`, or any of `operators.ALL_OPERATORS`.
    """

    def __init__(
        self, operators: Sequence[str | Array] = CHOSEN, order: int = 2, zones: Sequence[Zone] = FIGURE_8
    ) -> None:
        self.operators, self.order, self.zones = operators, order, zones

    def sliding(self, pictures: Tiles, side: int) -> Array:
        border = self.order // 2 + 2  # where the deviation sees the zeros
        planes = self._deviations(mirrored(pictures, side - 1 + 2 * border))
        return self._sums(planes[..., border:-border, border:-border], side, side)

    def _features(self, tiles: Tiles) -> Array:
        return self._sums(self._deviations(tiles), *tiles.shape[1:])[:, 0, 0]

    def _deviations(self, pictures: Tiles) -> Array:
        cores = [NAMED[operator] if isinstance(operator, str) else np.asarray(operator) for operator in self.operators]
        return deviations(pictures, np.array([kronecker_power(core, self.order) for core in cores]))

    def _sums(self, planes: Array, rows: int, cols: int) -> Array:
        sums = zonal_sums(planes, np.array([mask(zone, rows, cols) for zone in self.zones]))
        return np.moveaxis(sums.reshape(len(planes), -1, *sums.shape[-2:]), 1, -1)


class Normaliser(TransformerMixin, BaseEstimator):  # type: ignore[misc]
    """Table I. Type 1 divides by the maximum, 2 standardises, 3 divides by the sum, 4 by the largest magnitude.

    Type 0 does nothing. The statistics are each vector's own, as printed, or each feature's over the training set.
    """

    def __init__(self, kind: int = 4, over: Literal["training set", "vector"] = "vector") -> None:
        self.kind, self.over = kind, over

    def fit(self, features: ArrayLike, y: ArrayLike | None = None) -> Self:
        if self.kind not in range(5) or self.over not in ("training set", "vector"):
            raise ValueError("the kind must be from 0 to 4, over the 'training set' or the 'vector'.")
        self.offset_, self.scale_ = self._statistics(check_array(features), axis=0)
        return self

    def transform(self, features: ArrayLike) -> Array:
        check_is_fitted(self)
        values = check_array(features)
        offset, scale = self._statistics(values, axis=1) if self.over == "vector" else (self.offset_, self.scale_)
        return np.asarray((values - offset) / np.where(scale == 0, 1, scale))

    def _statistics(self, values: Array, axis: int) -> tuple[Array, Array]:
        if not self.kind:
            return np.zeros(1), np.ones(1)
        statistic = (np.max, np.std, np.sum, np.max)[self.kind - 1]
        scale = statistic(np.abs(values) if self.kind == 4 else values, axis=axis, keepdims=True)
        return values.mean(axis=axis, keepdims=True) if self.kind == 2 else np.zeros(1), scale


class SeparabilitySelector(SelectorMixin, BaseEstimator):  # type: ignore[misc]
    """Keeps the features that are in the better half by both equation 17 and equation 18.

    Both measure how far apart the class means lie. As printed, the paper keeps the half where they
    lie `closest`, which is the worse one.
    """

    def __init__(self, keep: Literal["widest", "closest"] = "widest") -> None:
        self.keep = keep

    def fit(self, features: ArrayLike, y: ArrayLike) -> Self:
        if self.keep not in ("widest", "closest"):
            raise ValueError("keep must be 'widest' or 'closest'.")
        values, labels = check_X_y(features, y)
        means = np.array([values[labels == label].mean(axis=0) for label in np.unique(labels)])
        self.n_features_in_ = values.shape[1]
        self.distances_, self.deviations_ = np.abs(means - means.mean(axis=0)).sum(axis=0), means.std(axis=0)
        return self

    def _get_support_mask(self) -> Array:
        check_is_fitted(self)
        measures = np.array([self.distances_, self.deviations_]) * (-1 if self.keep == "widest" else 1)
        worse_rank = measures.argsort(kind="stable").argsort().max(axis=0)
        return np.asarray(worse_rank <= max((self.n_features_in_ - 1) // 2, worse_rank.min()))
