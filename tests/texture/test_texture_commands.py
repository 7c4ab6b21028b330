import re
import shutil
import subprocess
import sys

import cv2
import numpy as np
import pytest
from click.testing import CliRunner
from support import ROOT, json_lines, write_images, write_video

from edge_inspect.cli.main import main
from edge_inspect.texture.tiles import cut


def texture(*arguments):
    return CliRunner().invoke(main, ["texture", *map(str, arguments)], catch_exceptions=False)


@pytest.fixture
def here(tmp_path, monkeypatch, seen, unseen, mosaic, texture_model):
    monkeypatch.chdir(tmp_path)
    for label, picture in seen.items():
        write_images(tmp_path / "fabrics" / label, [picture])
    write_images(tmp_path / "new", unseen.values())
    cv2.imwrite("mosaic.png", mosaic[0])
    texture_model.save("fabrics.model")
    return tmp_path


def test_train_passes_over_what_systems_leave_in_folders(here, texture_model):
    for litter in ".git/x", "__MACOSX/._woven", "woven/Thumbs.db", "woven/._frame0.png", "notes.txt":
        (here / "fabrics" / litter).parent.mkdir(exist_ok=True)
        (here / "fabrics" / litter).write_text("litter")
    done = texture("train", "fabrics", "-o", "again.model")
    assert done.exit_code == 0
    assert re.search(r"^twill +1 +81$", done.stdout, re.M)
    assert (here / "again.model").read_bytes() == texture_model.to_bytes()


def test_train_names_classes_that_it_cannot_tell_apart(here):
    shutil.copytree("fabrics/twill", "fabrics/twill été")
    assert re.search(r"twill été .* mostly for twill$", texture("train", "fabrics", "-o", "m").stdout, re.M)


def test_a_12_bit_camera_is_remembered(here, unseen):
    for path in here.rglob("frame*.png"):
        cv2.imwrite(str(path), cv2.imread(str(path)).astype(np.uint16) << 4)
    texture("train", "fabrics", "-o", "m", "--bits", 12)
    lines = json_lines(texture("classify", "m", "new", "--json").stdout)
    assert [(line["label"], line["familiar"]) for line in lines] == [(label, True) for label in unseen]


def test_classify_goes_on_after_bad_files(here, unseen):
    (here / "new/frame1a.png").write_text("broken")
    cv2.imwrite("new/frame1b.png", unseen["woven"][:20])
    done = texture("classify", "fabrics.model", "missing", "new", "--json")
    assert [line["label"] for line in json_lines(done.stdout)] == list(unseen)
    first = {"source": "new/frame0.png", "frame": 0, "label": "dotted", "share": 1, "familiar": True}
    assert json_lines(done.stdout)[0] == first
    assert re.findall(r"^Error: (.*?):", done.stderr, re.M) == ["missing", "new/frame1a.png", "new/frame1b.png"]
    assert done.exit_code == 2


def test_classify_reads_videos_and_doubts_a_black_picture(here, unseen):
    write_video(here / "roll.avi", [unseen["twill"], unseen["twill"] * 0])
    write_video(here / "tiny.avi", [unseen["twill"][:32, :32]] * 3)
    done = texture("classify", "fabrics.model", "roll.avi")
    _, twill, black = done.stdout.splitlines()
    assert (twill.split(), done.exit_code) == (["twill", "100%", "roll.avi,", "frame", "0"], 0)
    assert black.endswith("(like none of the classes)")
    assert texture("classify", "fabrics.model", "tiny.avi").stderr.count("Error") == 1


@pytest.mark.parametrize(
    ("output", "labels", "overlay"),
    [("parts.png", "parts.png", "parts.overlay.png"), ("out", "out/mosaic.labels.png", "out/mosaic.overlay.png")],
)
def test_segment_writes_labels_and_an_overlay(here, mosaic, unseen, output, labels, overlay):
    (line,) = json_lines(texture("segment", "fabrics.model", "mosaic.png", "-o", output, "--json").stdout)
    assert (line["labels"], line["label_image"], line["overlay"]) == (list(unseen), labels, overlay)
    assert line["shares"] == pytest.approx([0.25] * 4, abs=0.02)
    assert np.mean(cv2.imread(labels, cv2.IMREAD_UNCHANGED) != mosaic[1]) < 0.03
    hues = cv2.cvtColor(cv2.imread(overlay), cv2.COLOR_BGR2HSV)[..., 0]
    assert np.diff(sorted(np.median(hues[mosaic[1] == label]) for label in range(4))).min() > 20


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ("train new -o m", "new: it needs a subfolder"),
        ("train nowhere -o m", "nowhere: cannot read the folder"),
        ("train fabrics -o m --tile 200", r"frame0.png: the picture is 192x192.*--tile"),
        ("train fabrics -o fabrics/twill/frame0.png", "would replace an input"),
        ("train fabrics -o m --size 3", "energy has no size"),
        ("classify mosaic.png new", "mosaic.png: this is no edge-inspect texture model"),
        ("segment fabrics.model mosaic.png -o mosaic.png", "would replace an input"),
        ("segment fabrics.model mosaic.png -o parts.jpg", "End its name in .png"),
        ("segment fabrics.model mosaic.png -o parts.png --window 0", "from 1 to 256"),
        ("tables new", "new: it lacks D4, D6"),
    ],
)
def test_errors_name_the_cause_and_write_nothing(here, arguments, message):
    def files():
        return {path: path.read_bytes() for path in here.rglob("*") if path.is_file()}

    before, done = files(), texture(*arguments.split())
    assert re.search(message, done.stderr)
    assert (done.exit_code, files()) == (2, before)


def test_the_manuals_python_runs(here, seen):
    tiles = np.concatenate([cut(seen[label], 64) for label in ("twill", "woven")])
    names = seen | {"picture": seen["woven"], "tiles": tiles, "labels": np.repeat([0, 1], 9)}
    for page in "texture.md", "texture-papers.md":
        exec(re.search(r"```python\n(.*?)```", (ROOT / "docs" / page).read_text(), re.S)[1], names)
    assert (names["label"], names["numbers"].mean()) == ("woven", 1)
    assert names["manian"].score(tiles, names["labels"]) == 1


def test_the_manuals_commands_work_without_the_extras_and_the_others_say_what_to_install(here):
    manual = re.findall(
        r"^edge-inspect (texture (?:train|classify|segment).*)", (ROOT / "docs/texture.md").read_text(), re.M
    )
    commands = [*manual[:3], "texture --help", "texture train fabrics -o m --method manian", "texture tables new"]
    script = f"""
import sys
sys.modules.update(dict.fromkeys(["sklearn", "scipy", "skimage", "pywt"]))
from edge_inspect.cli.main import main
for command in {commands}:
    try:
        main(command.split())
    except SystemExit as end:
        print("exit", end.code)
"""
    done = subprocess.run([sys.executable, "-c", script], capture_output=True, text=True, check=True)
    assert re.findall(r"^exit (\d)", done.stdout, re.M) == list("000022")
    assert re.findall(r"pip install 'edge-inspect\[(\w+)\]'", done.stderr) == ["texture", "papers"]
