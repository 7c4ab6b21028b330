import numpy as np
import pytest
from sklearn.base import clone
from sklearn.exceptions import NotFittedError
from sklearn.model_selection import GridSearchCV
from sklearn.pipeline import make_pipeline

from edge_inspect.texture import transformers as ours
from edge_inspect.texture.papers import rivals
from edge_inspect.texture.tiles import cut

STEPS = [
    [ours.LogEnergies()],
    [ours.LogicalOperators(), ours.Normaliser(), ours.SeparabilitySelector()],
    [ours.LogicalOperators(["H1", [[1, 0], [0, -1]]], order=4, zones=["circle", ("sector", 0, 180)])],
    [ours.Flattening(), ours.ChannelMoments("dst", 3)],
    [ours.ChannelHistograms()],
    [ours.Eigenfilters()],
    [ours.TwoClassFilters(channels=2)],
    [rivals.Cooccurrence()],
    [rivals.Correlation(3)],
    [rivals.FourierSpectrum()],
    [rivals.WaveletTree()],
    [rivals.LawsEnergy()],
    [rivals.GaborEnergy()],
    [rivals.BinaryPatterns()],
]


def labelled(pictures):
    return np.concatenate([cut(pictures[label][:96, :96], 32) for label in ("knitted", "twill")]), np.repeat([0, 1], 9)


@pytest.mark.parametrize("steps", STEPS, ids=lambda steps: type(steps[0]).__name__)
def test_each_works_in_a_pipeline(seen, unseen, steps):
    pipeline = clone(make_pipeline(*steps, ours.classifier("knn", 2))).fit(*labelled(seen))
    tiles, labels = labelled(unseen)
    assert pipeline.score(tiles, labels) == 1
    features = pipeline[:-1].transform(tiles)
    assert np.allclose(pipeline[:-1].transform(tiles.reshape(18, -1).astype(float)[3:4]), features[3:4], atol=1e-4)
    assert np.isfinite(pipeline[:-1].transform(tiles * 0)).all()


def test_a_grid_search_sets_parameters(seen):
    pipeline = make_pipeline(ours.ChannelMoments(), ours.classifier("euclidean", 2))
    search = GridSearchCV(pipeline, {"channelmoments__masks": ["identity", "dct"]}, cv=3).fit(*labelled(seen))
    assert search.best_params_ == {"channelmoments__masks": "dct"}


def test_what_is_no_stack_of_grey_tiles_is_refused(seen):
    tiles, _ = labelled(seen)
    for wrong in tiles / 255, tiles[..., None], tiles[:, :8, :8], tiles[:, :20], tiles[:0], tiles[0]:
        with pytest.raises(ValueError, match="tiles must"):
            ours.LogEnergies().transform(wrong)
    with pytest.raises(NotFittedError):
        ours.Eigenfilters().transform(tiles)


def test_the_rivals_that_we_put_together_measure_what_they_say(seen):
    tile = seen["twill"][:32, :32]
    sums = (tile[:, 1:] // 8 + tile[:, :-1] // 8).astype(float)
    moments = [np.mean((sums - sums.mean()) ** power) for power in (3, 4)]
    assert rivals.Cooccurrence(["shade", "prominence"]).transform([tile])[0, ::4] == pytest.approx(moments)
    centred = tile - tile.mean()
    across = np.mean(centred[:, 1:] * centred[:, :-1]) / centred.var()
    assert rivals.Correlation().transform([tile])[0, 3] == pytest.approx(across)
