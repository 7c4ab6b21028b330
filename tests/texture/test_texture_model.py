import dataclasses
import itertools

import cv2
import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from edge_inspect import InspectError, Model
from edge_inspect.texture import segmentation
from edge_inspect.texture.model import CONTAINER, TextureModel
from edge_inspect.texture.settings import CLASSIFIERS, METHODS, Settings
from edge_inspect.texture.tiles import TILES_PER_CLASS, TileSample, cut
from edge_inspect.texture.training import train


def jpeg(picture, quality):
    return cv2.imdecode(cv2.imencode(".jpg", picture, [cv2.IMWRITE_JPEG_QUALITY, quality])[1], cv2.IMREAD_GRAYSCALE)


@pytest.mark.parametrize(
    "change",
    [
        lambda picture: picture,
        lambda picture: picture // 2,
        lambda picture: jpeg(picture, 20),
        lambda picture: cv2.GaussianBlur(picture, (0, 0), 0.9),
        lambda picture: cv2.cvtColor(picture, cv2.COLOR_GRAY2BGRA),
        lambda picture: np.asfortranarray(picture[5:, :131]),
    ],
)
def test_unseen_cloth_is_named(texture_model, unseen, change):
    for label, picture in unseen.items():
        assert texture_model.classify(change(picture)) == (label, 1, True)
        assert texture_model.classify(change(picture)[:64, :64]) == (label, 1, True)


def test_mirrored_cloth_is_recognised_unless_it_is_a_class_of_its_own(texture_model, seen, unseen):
    assert texture_model.classify(unseen["twill"][:, ::-1]) == ("twill", 1, True)
    model = train({"S": [seen["twill"]], "Z": [seen["twill"][:, ::-1]]})
    assert [model.classify(unseen["twill"][:, ::step]) for step in (1, -1)] == [("S", 1, True), ("Z", 1, True)]


def test_a_small_region_keeps_its_class(texture_model, unseen):
    picture = unseen["woven"].copy()
    picture[64:128, 64:128] = unseen["twill"][:64, :64]
    assert np.mean(texture_model.segment(picture)[64:128, 64:128] == 2) > 0.6
    assert np.mean(texture_model.segment(picture, 16)[64:128, 64:128] == 2) > 0.8


def test_a_mixed_picture_takes_the_larger_part(texture_model, unseen):
    result = texture_model.classify(np.hstack([unseen["knitted"][:, :64], unseen["twill"]]))
    assert (result.label, result.share) == ("twill", 0.75)


def test_what_is_no_known_cloth_is_flagged(texture_model):
    noise = np.random.default_rng(0).integers(0, 256, (128, 128), np.uint8)
    for picture in noise, noise * 0, noise * 0 + 255, noise[:64, :64] // 64 + 120:
        assert texture_model.classify(picture).familiar is False


def test_one_tile_of_each_class_is_enough(seen, unseen):
    model = train({label: [picture[:64, :64]] for label, picture in seen.items()})
    assert [model.classify(picture).label for picture in unseen.values()] == list(unseen)


def test_a_blank_class_can_be_learnt(seen, unseen):
    model = train({"cloth": [seen["woven"]], "table": [np.zeros((16, 16), np.uint8)]}, tile=16)
    assert [model.classify(unseen["woven"] * on).label for on in (1, 0)] == ["cloth", "table"]


def test_a_mosaic_is_segmented_also_after_hard_compression(texture_model, mosaic):
    picture, truth = mosaic
    assert np.mean(texture_model.segment(picture) != truth) < 0.03
    assert np.mean(texture_model.segment(jpeg(picture, 6)) != truth) < 0.04


@given(st.integers(16, 90), st.integers(16, 90), st.integers(1, 256))
def test_any_size_and_window_label_every_pixel(texture_model, unseen, height, width, window):
    labels = texture_model.segment(unseen["knitted"][:height, :width], window)
    assert labels.shape == (height, width)
    assert np.median(labels) == 1


@pytest.mark.parametrize("method", ["energy", "manian", "dst"])
def test_bands_leave_no_seam(seen, mosaic, monkeypatch, method):
    model = train({label: [picture[:128, :128]] for label, picture in seen.items()}, method)
    picture = mosaic[0][1:, 160:224].copy()
    whole = segmentation._votes(model.method, picture)
    monkeypatch.setattr(segmentation, "_BAND_CELLS", 1)
    assert np.array_equal(segmentation._votes(model.method, picture), whole)


@pytest.mark.parametrize(
    "chosen",
    [
        *({"method": method} for method in METHODS),
        *({"method": "manian", "classifier": name} for name in CLASSIFIERS),
        {"method": "manian", "size": 4, "normalisation": 2, "patch": 16},
        {"method": "dht", "size": 2, "moments": 4, "flatten": True},
    ],
    ids=str,
)
def test_every_method_works_after_saving(seen, unseen, chosen):
    labels = "knitted", "twill"
    model = train({label: [seen[label][:64, :128]] for label in labels}, tile=32, **chosen)
    loaded = TextureModel.from_bytes(model.to_bytes())
    assert tuple(loaded.classify(unseen[label][:96]).label for label in labels) == labels
    picture = np.hstack([unseen[label][:48, :96] for label in labels])
    found = loaded.segment(picture, 15)
    assert np.array_equal(found, model.segment(picture, 15))
    assert np.mean(found != (np.arange(192) >= 96)) < 0.1


def test_training_is_repeatable_in_any_order(texture_model, seen):
    assert train({label: [seen[label]] for label in reversed(seen)}).to_bytes() == texture_model.to_bytes()


@given(st.integers(16, 70), st.integers(16, 70))
def test_tiles_cover_the_picture(height, width):
    places = np.arange(height * width).reshape(height, width)
    assert np.array_equal(np.unique(cut(places, 16)), places.ravel())


def test_the_sample_is_bounded_and_fair():
    sample = TileSample(16)
    for level in range(4):
        sample.add(np.full((200, 200), level, np.uint8))
    assert len(sample.tiles) == TILES_PER_CLASS
    assert np.bincount(sample.tiles[:, 0, 0]).min() > TILES_PER_CLASS / 5


@given(st.data())
def test_any_cut_or_changed_byte_is_refused(texture_model, data):
    content = bytearray(texture_model.to_bytes())
    place = data.draw(st.integers(0, len(content) - 1))
    content[place] ^= data.draw(st.integers(1, 255))
    for damaged in content, content[:place]:
        with pytest.raises(InspectError):
            TextureModel.from_bytes(bytes(damaged))


@pytest.mark.parametrize("method", ["energy", "manian", "dct"])
def test_tables_that_do_not_fit_never_reach_the_kernels(seen, monkeypatch, method):
    model = train({label: [picture[:64, :128]] for label, picture in seen.items()}, method, tile=32)
    with pytest.raises(InspectError, match="damaged"):
        TextureModel.from_bytes(dataclasses.replace(model, labels=("a", "b")).to_bytes())
    tables = model.method.tables()
    for name, cut_short in itertools.product(tables, (False, True)):
        others = {key: table for key, table in tables.items() if key != name}
        monkeypatch.setattr(
            model.method, "tables", (others | {name: tables[name][..., 1:]} if cut_short else others).copy
        )
        with pytest.raises(InspectError, match="damaged"):
            TextureModel.from_bytes(model.to_bytes())


def test_other_kinds_and_later_formats_are_named(texture_model):
    content = texture_model.to_bytes()
    with pytest.raises(InspectError, match="calibrate"):
        Model.from_bytes(content)
    with pytest.raises(InspectError, match="texture train"):
        TextureModel.from_bytes(b"EDGEINSP" + content[8:])
    with pytest.raises(InspectError, match="Upgrade"):
        TextureModel.from_bytes(dataclasses.replace(CONTAINER, version=2).pack({}))


@pytest.mark.parametrize(
    ("chosen", "message"),
    [
        ({"method": "magic"}, "magic"),
        ({"tile": 8}, "tile"),
        ({"classifier": "bayes"}, "energy has no classifier"),
        ({"method": "dht", "size": 3}, r"\[2, 4\]"),
        ({"method": "dst", "normalisation": 1}, "no normalisation"),
        ({"method": "manian", "patch": 65}, "does not fit"),
        ({"tiles": 32}, "tiles"),
    ],
)
def test_settings_that_make_no_sense(chosen, message):
    with pytest.raises(InspectError, match=message):
        Settings.of(**chosen)


def test_blank_pictures_have_no_covariance():
    blanks = {str(level): [np.full((64, 64), level, np.uint8)] for level in (0, 1)}
    with pytest.raises(InspectError, match="vary too little"):
        train(blanks, "manian", tile=32, classifier="mahalanobis")


def test_classes_that_cannot_be_learnt(seen):
    woven = seen["woven"]
    for classes, method, message in (
        ({"a": [woven]}, "energy", "from 2 to 255 classes"),
        ({"a": [woven], "b": []}, "energy", "b: the class has no picture"),
        ({"a": [woven], "b": [woven[:63]]}, "energy", "b: the picture is 192x63"),
        ({"a": [woven], "b": [woven / 2]}, "energy", "uint8"),
        ({"a": [woven], "b": [woven[:64, :64]]}, "dht", "needs 17 tiles"),
        ({"a": [woven], "b": [woven], "c": [woven]}, "two-class", "exactly two"),
    ):
        with pytest.raises(InspectError, match=message):
            train(classes, method)
