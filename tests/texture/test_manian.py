import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from numpy.lib.stride_tricks import sliding_window_view

from edge_inspect.texture.papers import operators
from edge_inspect.texture.papers.manian import LogicalOperators, Normaliser, SeparabilitySelector
from edge_inspect.texture.papers.zones import USUAL_BOUNDS, mask, zonal_sums


def test_there_are_81_operators_and_each_family_is_among_them():
    everything = {operator.tobytes() for operator in operators.ALL_OPERATORS}
    assert len(everything) == 81
    assert {operator.tobytes() for operator in operators.NAMED.values()} <= everything
    assert all(abs(np.linalg.det(operator)) == pytest.approx(2) for operator in operators.FAMILIES["H"])
    assert [name.rstrip("0123456789") for name in operators.CHOSEN] == list(operators.FAMILIES)


def test_kronecker_powers_are_the_papers_matrices():
    arithmetic, adding, hadamard = (
        operators.kronecker_power(core, 8) for core in (operators.ARITHMETIC, operators.ADDING, operators.HADAMARD)
    )
    assert arithmetic[[5, 7]].tolist() == [[1, -1, 0, 0, -1, 1, 0, 0], [-1, 1, 1, -1, 1, -1, -1, 1]]
    assert np.array_equal(adding @ arithmetic, np.eye(8))
    assert np.array_equal(hadamard @ hadamard, 8 * np.eye(8))


def test_the_separability_test_picks_the_operator_that_sees_the_difference():
    y, x = np.indices((1, 32, 32))[1:]
    stripes, checks = (x % 2 * 200).astype(np.uint8), ((x + y) % 2 * 200).astype(np.uint8)
    assert list(operators.choose({"EQ": (stripes, checks)})) == ["EQ3"]
    assert operators.separabilities(checks // 4, checks, operators.HADAMARD[None]) == pytest.approx(0.75, abs=0.01)


def test_a_shifted_copy_of_a_chosen_operator_is_passed_over():

    x = np.indices((1, 32, 32))[2]
    groups = (x % 2 * 200).astype(np.uint8), (x // 8 % 2 * 60).astype(np.uint8)
    assert list(operators.choose({"DN": groups})) == ["DN2"]
    assert list(operators.choose({"CN": groups, "DN": groups})) == ["CN1", "DN1"]


def test_the_masks_have_their_shapes():
    def drawn(zone):
        return " ".join("".join(".#"[cell] for cell in row) for row in mask(zone, 5, 5).tolist())

    assert drawn("horizontal") == "..... ##### ##### ##### ....."
    assert drawn(("vertical", -1, -0.5)) == "##... ##... ##... ##... ##..."
    assert drawn("ring") == "..#.. .###. ##.## .###. ..#.."
    assert drawn("circle") == "..... .###. .###. .###. ....."
    assert drawn("sector") == "..### ..### ..### ..... ....."


@given(st.integers(0, 99), st.integers(2, 12), st.integers(0, 3))
def test_zonal_sums_add_what_is_under_the_mask(seed, side, spare):
    random = np.random.default_rng(seed)
    planes = random.integers(0, 2**30, (2, side + spare, side + 2 * spare), np.int32)
    masks = np.array([*(mask(zone, side, side) for zone in USUAL_BOUNDS), random.random((side, side)) < 0.5])
    windows = sliding_window_view(planes.astype(int), (side, side), axis=(1, 2))
    assert np.array_equal(zonal_sums(planes, masks), np.einsum("pyxij,mij->pmyx", windows, masks))


def test_a_sliding_window_has_the_features_of_the_deviations_around_it(seen):
    picture = seen["twill"][None, :40, :40]
    planes = operators.deviations(picture, np.array([operators.NAMED[name] for name in operators.CHOSEN]))[0]
    extractor = LogicalOperators()
    expected = [plane[16:24, 6:14][mask(zone, 8, 8)].sum() for plane in planes for zone in extractor.zones]
    assert extractor.sliding(picture, 8)[0, 20, 10].tolist() == expected
    assert extractor.transform(picture).shape == (1, 24)


@pytest.mark.parametrize(
    ("kind", "expected"),
    [
        (0, [-4, 2, 6, -8]),
        (1, [-2 / 3, 1 / 3, 1, -4 / 3]),
        (2, np.array([-3, 3, 7, -7]) / 29**0.5),
        (3, [1, -0.5, -1.5, 2]),
        (4, [-0.5, 0.25, 0.75, -1]),
    ],
)
def test_the_normalisations(kind, expected):
    vector = np.array([[-4, 2, 6, -8]])
    assert Normaliser(kind).fit_transform(vector)[0] == pytest.approx(expected)
    assert Normaliser(kind, "training set").fit(vector.T).transform(vector.T[:2])[:, 0] == pytest.approx(expected[:2])
    assert Normaliser(kind).fit_transform(vector * 0).tolist() == [[0] * 4]


def test_selection_keeps_what_both_measures_put_in_the_half():
    # Equation 17 prefers the third feature to the second, and equation 18 the second to the third.
    means = np.array([[0, 0, 0, 0], [9, 0, 0, 0], [18, 0, 4, 0], [27, 5, 4, 1]])
    assert SeparabilitySelector().fit(means, range(4)).get_support().tolist() == [True, False, False, False]
    assert SeparabilitySelector("closest").fit(means, range(4)).get_support().tolist() == [False, False, False, True]
    assert SeparabilitySelector().fit_transform(means[:, 1:3], range(4)).shape[1] > 0
