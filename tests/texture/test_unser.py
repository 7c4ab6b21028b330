import numpy as np
import pytest
import scipy.stats
from numpy.lib.stride_tricks import sliding_window_view

from edge_inspect.texture.papers import transforms
from edge_inspect.texture.papers.classifiers import bayes_leaving_out
from edge_inspect.texture.papers.unser import ChannelHistograms, ChannelMoments, Eigenfilters, flatten
from edge_inspect.texture.tables.unser import overlaps

ORTHOGONAL = "dst", "dct", "dreft", "droft", "dest"


def same_channels(first, second):
    """But for order and sign."""
    return np.allclose(np.abs(first @ second.T).max(axis=1), 1)


@pytest.mark.parametrize("size", [2, 3, 4, 5])
def test_the_transforms_are_orthonormal(size):
    for name in ORTHOGONAL:
        matrix = transforms.separable(name, size)
        assert np.allclose(matrix @ matrix.T, np.eye(size**2))


def test_the_identities_that_unser_states():
    assert all(same_channels(transforms.separable(name, 2), transforms.separable("dht", 2)) for name in ORTHOGONAL)
    for first, second, size in ("dct", "dreft", 3), ("dest", "droft", 3), ("dht", "dreft", 4):
        assert same_channels(transforms.separable(first, size), transforms.separable(second, size))
    assert not same_channels(transforms.separable("dct", 4), transforms.separable("dreft", 4))


def test_the_masks_of_laws_and_of_the_sine_transform():
    def scaled(name, size):
        return transforms.basis(name, size) / transforms.basis(name, size)[:, :1]

    assert np.allclose(scaled("laws", 3), [[1, 2, 1], [1, 0, -1], [1, -2, 1]])
    assert np.allclose(scaled("laws", 5)[[0, 2, 3]], [[1, 4, 6, 4, 1], [1, 0, -2, 0, 1], [1, -2, 0, 2, -1]])
    assert np.allclose(scaled("dst", 3), [[1, 2**0.5, 1], [1, 0, -1], [1, -(2**0.5), 1]])


def test_eigenfilters_are_best_by_both_criteria_and_the_identity_worst(seen):
    covariance = transforms.spatial_covariance(seen["twill"][None], 3)
    assert np.allclose(covariance, np.cov(sliding_window_view(seen["twill"], (3, 3)).reshape(-1, 9).T, bias=True))
    best = transforms.karhunen_loeve(covariance)
    assert transforms.energy_criterion(best, covariance) == pytest.approx(1)
    assert transforms.entropy_criterion(np.eye(9), covariance) == pytest.approx(np.log(9), abs=1e-3)
    for criterion in transforms.entropy_criterion, transforms.energy_criterion:
        for name in ORTHOGONAL:
            values = (criterion(matrix, covariance) for matrix in (transforms.separable(name, 3), np.eye(9), best))
            assert 0 < transforms.efficiency(*values) < 1
    strongest = Eigenfilters(3, channels=2).fit_transform(seen["twill"][None])[0]
    assert strongest == pytest.approx(np.linalg.eigvalsh(covariance)[:-3:-1])


def test_efficiency_is_as_in_table_1():
    assert transforms.efficiency(94.541, 40.298, 100) == pytest.approx(0.90856, abs=1e-5)


def test_the_two_class_transform_reaches_the_bound_of_equation_15(seen):
    first, second = (transforms.spatial_covariance(seen[label][None], 3) for label in ("twill", "woven"))
    ratios = np.linalg.eigvals(np.linalg.solve(second, first)).real
    bounds, best = np.sort(ratios + 1 / ratios - 2)[::-1].cumsum(), transforms.two_class(first, second)
    assert [transforms.two_class_criterion(best[: n + 1], first, second) for n in range(9)] == pytest.approx(
        bounds, 1e-4
    )
    assert transforms.two_class_criterion(transforms.separable("dst", 3), first, second) < bounds[-1]


@pytest.mark.parametrize(("name", "size"), [("dht", 2), ("dht", 4), ("dreft", 4), ("laws", 5)])
def test_moments_of_tiles_and_of_sliding_windows(seen, name, size):
    picture, extractor = seen["knitted"][:40, :40], ChannelMoments(name, size, (2, 3, 4))
    first = 20 - (size + 7) // 2
    tile = picture[first:, first:][: size + 7, : size + 7]
    values = sliding_window_view(tile, (size, size)).reshape(64, -1) @ transforms.separable(name, size).T
    expected = np.hstack([values.var(axis=0), scipy.stats.skew(values), scipy.stats.kurtosis(values, fisher=False)])
    assert extractor.transform([tile])[0] == pytest.approx(expected)
    assert extractor.sliding(picture[None], 8)[0, 20, 20] == pytest.approx(expected, abs=1e-6)
    assert extractor.transform([tile * 0 + 9]) == pytest.approx(0)


def test_channel_histograms():
    stripes = np.indices((9, 9))[1] % 2 * 255
    tone, across, down, diagonal = ChannelHistograms(bins=3).transform([stripes]).reshape(4, 3).tolist()
    assert across == [0.5, 0, 0.5]
    assert tone == down == diagonal == [0, 1, 0]


def test_preprocessing_leaves_32_equally_common_levels_and_no_shading(seen):
    flat = flatten((seen["woven"] * np.linspace(0.4, 1, 192)).astype(np.uint8))
    assert np.bincount(flat.ravel()) == pytest.approx([flat.size / 32] * 32, rel=0.02)
    assert flat[:, 32:64].mean() == pytest.approx(flat[:, -64:-32].mean(), abs=1)


@pytest.mark.parametrize("left_out", [np.eye(25, dtype=bool), overlaps(48, 16)])
def test_leaving_out_equals_training_again_for_each_sample(left_out):
    features = np.random.default_rng(0).normal(size=(3, 25, 4)) * [[[1]], [[1.5]], [[1]]] + [[[0]], [[0]], [[0.7]]]

    def likeliest(label, i):
        others = [samples[~left_out[i]] if c == label else samples for c, samples in enumerate(features)]
        fits = [scipy.stats.multivariate_normal(s.mean(axis=0), np.cov(s.T, bias=True)) for s in others]
        return np.argmax([fit.logpdf(features[label, i]) for fit in fits])

    assert bayes_leaving_out(features, left_out).tolist() == [[likeliest(c, i) for i in range(25)] for c in range(3)]
