"""Industrial cameras. Nothing here loads Aravis: what needs it runs in a network namespace, from gige/inside.py."""

import importlib.util
import itertools
import os
import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from support import ROOT

from edge_inspect import InspectError
from edge_inspect.settings import load_settings
from edge_inspect.sources.frame_ids import FrameCount
from edge_inspect.sources.opening import open_source, same_camera
from edge_inspect.sources.pixel_formats import PixelFormat

DEBIANS_GI = Path("/usr/lib/python3/dist-packages/gi")
ISOLATED = [
    *("unshare", "--net", *(["--map-root-user"] if os.geteuid() else [])),
    *("sh", "-c", 'ip link set lo up && exec "$@"', "sh"),
]


@pytest.mark.skipif(sys.platform != "linux", reason="it needs a network namespace")
def test_against_the_simulator(tmp_path):
    if not importlib.util.find_spec("gi"):  # lend Debian's, as on a station, and none of the system's other packages
        (tmp_path / "gi").symlink_to(DEBIANS_GI)
    paths = [str(tmp_path), *filter(None, [os.environ.get("PYTHONPATH")])]
    options = {"env": os.environ | {"PYTHONPATH": os.pathsep.join(paths)}, "capture_output": True, "text": True}
    probe = [*ISOLATED, sys.executable, "-c", "import gi; gi.require_version('Aravis', '0.8')"]
    if (done := subprocess.run(probe, **options)).returncode:
        lacking = f"needs a network namespace, and .ci/packages/aravis.txt: {done.stderr}"
        (pytest.fail if os.environ.get("CI") else pytest.skip)(lacking)
    inside = [ROOT / "tests/sources/gige/inside.py", "--basetemp", tmp_path / "inside"]
    done = subprocess.run([*ISOLATED, sys.executable, "-m", "pytest", "-p", "no:cacheprovider", *inside], **options)
    assert done.returncode == 0, done.stdout + done.stderr


@given(
    st.sampled_from([1, 32760, 65520, 2**32 - 9]),
    st.lists(st.sampled_from(["whole", "incomplete", "never came"]), max_size=60),
)
def test_frames_are_counted_by_their_ids(first_id, fates):
    ids = itertools.chain(range(first_id, 65536), itertools.count(1)) if first_id < 65536 else itertools.count(first_id)
    count, fates = FrameCount(), ["whole", *fates, "whole"]
    for index, (frame_id, fate) in enumerate(zip(ids, fates, strict=False)):
        if fate == "whole":
            assert (count.add_whole(frame_id), count.index) == (True, index)
        elif fate == "incomplete":
            count.add_incomplete()
    assert count.lost == len(fates) - fates.count("whole")


def test_an_id_that_stands_or_goes_back_is_one_lost_frame():
    count = FrameCount()
    assert [count.add_whole(frame_id) for frame_id in (500, 500, 501, 1, 2)] == [True, False, True, False, True]
    assert (count.index, count.lost) == (4, 2)


@pytest.mark.parametrize("bits", [8, 10, 12, 14, 16])
def test_white_stays_white_and_padding_is_left_out(bits):
    rows = np.array([[0, 2 ** (bits - 1), 2**bits - 1, 7]] * 2, "u1" if bits == 8 else "<u2")
    arguments = (3, 2), rows.itemsize
    assert PixelFormat("Mono", bits).decode(rows.tobytes(), *arguments, grey=False).tolist() == [[0, 128, 255]] * 2
    assert PixelFormat("Mono", bits).decode(rows.tobytes()[:-1], *arguments, grey=False) is None


@pytest.mark.parametrize(
    ("address", "words"),
    [("aravis:127.0.0.1", "apt install gir1.2-aravis-0.8 python3-gi.*extra `aravis`"), ("aravis: ", "names no camera")],
)
def test_what_is_missing_is_named(monkeypatch, address, words):
    monkeypatch.setitem(sys.modules, "gi", None)
    with pytest.raises(InspectError, match=words):
        open_source(address)


def test_the_settings_keep_an_address_as_it_is(tmp_path):
    (config := tmp_path / "mill.toml").write_text('[camera]\nsource = "aravis:Maker-Model 2/3-0815"\n')
    assert same_camera(load_settings(config).camera.source, "aravis:Maker-Model 2/3-0815")
