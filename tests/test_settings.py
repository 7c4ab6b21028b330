import re
import time

import pytest
from support import ROOT

from edge_inspect import InspectError
from edge_inspect.core.choices import Choices
from edge_inspect.core.notices import Notices
from edge_inspect.outputs.saved_state import SavedState, recall_choices
from edge_inspect.settings import Settings, _keys, load_settings


@pytest.mark.parametrize("name", ["inspection-table", "loom", "circular-knitter"])
def test_an_example_loads_also_as_notepad_saves_it(name, tmp_path):
    example, copy = ROOT / f"examples/{name}.toml", tmp_path / "copy.toml"
    copy.write_text(example.read_text(), "utf-8-sig", newline="\r\n")
    assert load_settings(copy).stop == load_settings(example).stop != Settings().stop
    assert load_settings(copy).log == tmp_path / "copy-data/rolls.db"


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("[camera]\nmm_per_pixel = 1", "`mm_per_pixel` in [camera] is unknown. Did you mean `mm_per_px` in [camera]?"),
        ("[stop]\nsensitivity = 1", "`sensitivity` in [detector]?"),
        ("[camrea]", "Did you mean [camera]?"),
        ("[camera]\nmm_per_px = nan", "`mm_per_px` in [camera]"),
        ("[camera]\nmm_per_px = 0,5", "line 2"),
        ("[stop]\nkinds = ['hole']", "spot, warp, weft, area"),
        ("[travel]\nby = 'magic'", "pictures, encoder"),
        ("[stop]\nsize_mm = 5", "need `mm_per_px`"),
        ("[stop]\nrepeats = 3", "revolution"),
        ("[gpio]\nwarn = 1\nstop = 1", "share one pin"),
        ("[gpio]\nwarn = 1\nactive_low = ['wran']", "wran"),
        ("serial = 3", "[serial]"),
    ],
)
def test_a_mistake_is_named(text, message, tmp_path):
    (tmp_path / "s.toml").write_text(text)
    with pytest.raises(InspectError, match=f"s.toml: .*{re.escape(message)}"):
        load_settings(tmp_path / "s.toml")


def test_every_key_is_documented():
    manual = "".join(page.read_text() for page in (ROOT / "docs").glob("*.md"))
    assert [key for table, key in _keys(Settings) if table and f"`{key}`" not in manual] == []


def chosen(log, configured, choices):
    saved = SavedState(log, Notices(), configured)
    saved.send(choices)
    saved.close(time.monotonic() + 60)


def test_a_choice_holds_until_the_settings_change(tmp_path):
    choices = Choices("b", 2, 0.4, (((640, 480, 0), 0.4),))
    chosen(tmp_path / "log", Choices("a", 1, 0.5), choices)
    assert recall_choices(tmp_path / "log", Choices("a", 1, 0.5)) == (choices, "")
    assert recall_choices(tmp_path / "log", Choices("c", 1, 0.6)) == (Choices("c", 2, 0.6), "")


@pytest.mark.parametrize("content", [b"", b"\0" * 99, b"\xff", b'{"configured": {}, "chosen": {"sensitivity": 99}}'])
def test_damaged_choices_come_from_their_spare_copy_or_are_reported(tmp_path, content):
    chosen(tmp_path / "log", Choices(), Choices("b", 2, 0.4))
    (tmp_path / "log.choices").write_bytes(content)
    choices, trouble = recall_choices(tmp_path / "log", Choices())
    assert (choices, "spare" in trouble) == (Choices("b", 2, 0.4), True)
    (tmp_path / "log.choices.spare").unlink()
    choices, trouble = recall_choices(tmp_path / "log", Choices())
    assert (choices, "Check them" in trouble) == (Choices(), True)


def test_the_choices_of_the_first_release_are_read(tmp_path):
    (tmp_path / "log.choices").write_text(
        '{"configured":{"fabric":"a","sensitivity":1,"mm_per_px":null},'
        '"chosen":{"fabric":"b","sensitivity":2.0,"mm_per_px":0.5}}'
    )
    assert recall_choices(tmp_path / "log", Choices("a")) == (Choices("b", 2, 0.5), "")
