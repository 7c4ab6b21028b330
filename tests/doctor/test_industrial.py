"""With Aravis out of reach. tests/sources/gige/inside.py shows `doctor` a simulated camera."""

import sys
from pathlib import Path

import pytest

from edge_inspect.doctor import examination, industrial
from edge_inspect.settings import Settings
from edge_inspect.sources import aravis


@pytest.fixture(autouse=True)
def without_aravis(monkeypatch, tmp_path):
    monkeypatch.setitem(sys.modules, "gi", None)
    monkeypatch.setattr(industrial, "USB_DEVICES", tmp_path)


def test_aravis_is_not_asked_unless_such_a_camera_is_named(monkeypatch, good_folder):
    monkeypatch.setattr(aravis, "AravisLink", lambda *_: pytest.fail("it was asked"))
    assert "picture" in [check.topic for check in examination.examine(Settings(), str(good_folder))]
    assert all(not camera.address.startswith("aravis") for camera in examination.attached_cameras())


@pytest.mark.parametrize(("largest", "notes"), [(212992, 1), (16777216, 0)])
def test_one_problem_is_told_once_and_small_buffers_are_noted(monkeypatch, tmp_path, largest, notes):
    (limit := tmp_path / "rmem_max").write_text(f"{largest}\n")
    monkeypatch.setattr(industrial, "LARGEST_RECEIVE_BUFFER", limit)
    checks = list(examination.examine(Settings(), "aravis:127.0.0.1"))
    assert ["Aravis does not load" in check.found for check in checks if check.level == "problem"] == [True]
    assert sum("only 208 kB" in check.found for check in checks) == notes


def test_a_usb3_vision_cameras_device_file_is_found(monkeypatch, tmp_path):
    for number, kinds in (3, ["icEFisc05ip00", "icEFisc05ip02"]), (4, ["ic0Eisc01ip00"]):
        for place, kind in enumerate(kinds):
            (interface := tmp_path / f"2-{number}" / f"2-{number}:1.{place}").mkdir(parents=True)
            (interface / "modalias").write_text(f"usb:v0001p0001d0100dcEFdsc02dp01{kind}in{place:02}\n")
            (tmp_path / interface.name).symlink_to(interface)
        (interface.parent / "busnum").write_text("2\n")
        (interface.parent / "devnum").write_text(f"{number}\n")
    monkeypatch.setattr(Path, "exists", lambda path: True)
    assert industrial.usb3_vision_devices() == [Path("/dev/bus/usb/002/003")]
