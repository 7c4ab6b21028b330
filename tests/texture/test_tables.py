"""The experiments run here on small simulated albums. Their figures need the real one."""

import itertools

import cv2
import numpy as np
import pytest

from edge_inspect import InspectError
from edge_inspect.texture.tables import manian, published, unser
from edge_inspect.texture.tables.album import read_album


def rows(tables, title):
    (text,) = (text for text in tables if text.startswith(f"## {title}"))
    return [[cell.strip() for cell in line.split("|")[1:-1]] for line in text.splitlines() if line.startswith("|")][2:]


def album(textures, side):
    """Noise, blurred by another amount across and down for each texture."""
    blurs = itertools.product((0.3, 0.6, 0.9, 1.4, 2.2, 3.5), repeat=2)
    noise = np.random.default_rng(0).normal(size=(side, side))
    blurred = (cv2.GaussianBlur(noise, (0, 0), across, sigmaY=down) for across, down in blurs)
    return {
        t: np.clip(128 + 30 * b / b.std(), 0, 255).astype(np.uint8) for t, b in zip(textures, blurred, strict=False)
    }


def test_the_published_figures_agree_with_their_own_totals():
    figures = np.array([figure for figure, *_ in published.MANIAN_III.values()])
    assert {(a, b): np.sum((a <= figures) & (figures <= b)) for a, b in published.MANIAN_VII} == published.MANIAN_VII
    assert np.mean(list(published.MANIAN_IV.values()), axis=0) == pytest.approx(published.MANIAN_IV_MEANS, abs=0.7)
    assert np.mean(list(published.MANIAN_V.values()), axis=0) == pytest.approx(published.MANIAN_V_MEANS, abs=0.7)
    assert [sum(counts) for counts in published.UNSER_6.values()] == [2561, 2653, 2667]


def test_only_the_protocols_that_say_so_share_pixels():
    places = np.arange(512 * 512).reshape(512, 512)
    for protocol in manian.PROTOCOLS:
        train, test = manian.split(places, protocol, 32)
        assert len({*train[:, 0, 0], *test[:, 0, 0]}) == 64
        assert np.isin(test, train).any() == (protocol == "shared")
    tiles = unser.cut(places[:64, :64], 16, 8)
    assert unser.overlaps(64, 16).tolist() == [[np.isin(a, b).any() for b in tiles] for a in tiles]


def test_manians_tables(monkeypatch):
    for name in "MANIAN_IV", "MANIAN_V":
        monkeypatch.setattr(published, name, dict(itertools.islice(getattr(published, name).items(), 1)))
    monkeypatch.setattr(published, "MANIAN_III", dict(itertools.islice(published.MANIAN_III.items(), 5)))
    monkeypatch.setattr(manian, "TILE_PX", 32)
    tables = list(manian.Experiments(album(manian.TEXTURES, 512), samples=16).tables())
    assert [row[:4] for row in rows(tables, "Table III")][3] == ["D84", "4", "knn", "72"]
    assert np.array(rows(tables, "Table VII"))[:, 2:].astype(int).sum(axis=0).tolist() == [5] * 6
    for title in "Table IV", "Table V:":
        printed, *found = rows(tables, title)[:4]
        assert printed[:3] == ["D94 D101 D36 D84 D103 D56", "published", "93"]
        assert [row[1] for row in found] == ["paper", "shared", "halves"]
        assert np.array(found)[:, 2:].astype(float).min() > 40  # chance is 17


def test_unsers_tables(monkeypatch):
    monkeypatch.setattr(published, "UNSER_TILES_PX", (16, 16, 32))
    monkeypatch.setattr(published, "UNSER_2_TO_5", {2: published.UNSER_2_TO_5[2]})
    tables = list(unser.Experiments(album(unser.TEXTURES, 96), picture_px=96).tables())
    assert rows(tables, "Table 1")[0][2] == "2.197 / 2.197"
    assert rows(tables, "Table 2")[0][:5] == ["dht", "4", "16", str(12 * 11**2), "81.86"]
    for number in 2, 7, 8, 9:
        assert min(float(figure) for figure in rows(tables, f"Table {number}")[0][5:]) > 50  # chance is 8
    *confusions, totals = rows(tables, "Table 6: confusions of 32 px tiles, 2x2")
    assert [sum(map(int, row[1:13])) for row in confusions] == [25] * 12
    assert totals[-3] == str(round(float(rows(tables, "Table 2")[2][5]) * 3))


def test_an_album_is_read_by_number(tmp_path):
    for name, side in ("d004.tif", 512), ("D9.png", 100), ("cover.png", 10):
        cv2.imwrite(str(tmp_path / name), np.zeros((side, side, 3), np.uint8))
    assert read_album(tmp_path, [4], [21])[4].shape == (512, 512)
    for needed, message in ([4, 6, 12], "lacks D6, D12"), ([9], "at least 512"):
        with pytest.raises(InspectError, match=message):
            read_album(tmp_path, needed)
