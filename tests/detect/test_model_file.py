import dataclasses
import os

import pytest
from hypothesis import given
from hypothesis import strategies as st
from support import ROOT, flawed_frame

from edge_inspect import InspectError, Inspector, Model
from edge_inspect.detect.weave.tables import Tables


def test_a_saved_model_judges_the_same(model, tmp_path):
    dataclasses.replace(model, bits=12, camera={"exposure": 17}).save(tmp_path / "cloth.model")
    loaded = Model.load(tmp_path / "cloth.model")
    assert (loaded.width, loaded.height, loaded.bits, dict(loaded.camera)) == (320, 240, 12, {"exposure": 17})
    frame = flawed_frame()
    assert Inspector(loaded).inspect(frame) == Inspector(model).inspect(frame)
    assert (tmp_path / "cloth.model").stat().st_size < 20_000


@given(st.data())
def test_any_cut_or_changed_byte_is_refused(model, data):
    content = bytearray(model.to_bytes())
    place = data.draw(st.integers(0, len(content) - 1))
    with pytest.raises(InspectError):
        Model.from_bytes(bytes(content[:place]))
    content[place] ^= data.draw(st.integers(1, 255))
    with pytest.raises(InspectError):
        Model.from_bytes(bytes(content))


def test_tables_that_do_not_fit_never_reach_the_kernels(model):
    for name, table in model.tables.stored().items():
        others = {key: value for key, value in model.tables.stored().items() if key != name}
        for tables in others, others | {name: table[:, :-1]}:
            with pytest.raises(InspectError, match="damaged"):
                Model.from_bytes(dataclasses.replace(model, tables=Tables.from_stored(tables)).to_bytes())
        with pytest.raises(InspectError, match="has no"):
            Inspector(dataclasses.replace(model, tables=Tables.from_stored(others)))


def test_an_old_model_keeps_its_format(model):
    content = (ROOT / "tests/data/plain-1.model").read_bytes()
    old = Model.from_bytes(content)
    assert (old.format, Model.from_bytes(old.to_bytes()).format) == (1, 1)
    assert Model.from_bytes(model.to_bytes()).format == 2


def test_a_later_format_asks_for_an_upgrade(model):
    content = model.to_bytes()
    with pytest.raises(InspectError, match="Upgrade"):
        Model.from_bytes(content[:8] + b"\x09" + content[9:])


def test_a_failed_save_leaves_the_old_file(model, tmp_path, monkeypatch):
    def full_disk(descriptor):
        raise OSError(28, "No space left on device")

    (tmp_path / "cloth.model").write_bytes(b"old")
    monkeypatch.setattr(os, "fsync", full_disk)
    with pytest.raises(InspectError, match="No space"):
        model.save(tmp_path / "cloth.model")
    assert [path.read_bytes() for path in tmp_path.iterdir()] == [b"old"]
