import re

import pytest
from support import ROOT

from edge_inspect import InspectError
from edge_inspect.core.events import State, Status
from edge_inspect.outputs.saved_state import Choices, SavedState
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


def test_a_choice_holds_until_the_settings_change(tmp_path):
    memory = SavedState(tmp_path / "log", {}, Choices("a", 1))
    memory.send(Status(State.INSPECTING, fabric="b", sensitivity=2))
    memory.close(1e9)
    assert SavedState(tmp_path / "log", {}, Choices("a", 1)).choices == Choices("b", 2)
    assert SavedState(tmp_path / "log", {}, Choices("c", 1)).choices == Choices("c", 2)
