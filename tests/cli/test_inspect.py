import cv2
import numpy as np
import pytest
from support import command, flawed_frame, good_frames, json_lines, write_images


def test_json_and_exit_codes(model_path, tmp_path):
    folder = write_images(tmp_path, [*good_frames(1, seed=3), flawed_frame(), np.zeros((240, 320), np.uint8)])
    done = command("inspect", model_path, folder, "--json")
    good, defect, blind = json_lines(done.stdout)
    assert done.returncode == 1
    assert (good["verdict"], good["defects"], good["source"]) == ("good", [], str(folder / "frame0.png"))
    assert good["score"] < 1000 < defect["score"]
    assert defect["peak"] == pytest.approx([200, 100], abs=12)
    assert [box["kind"] for box in defect["defects"]] == ["spot"]
    assert (blind["verdict"], blind["reason"], len(blind["peak"])) == ("blind", "dark", 2)
    assert [command("inspect", model_path, folder / f"frame{i}.png").returncode for i in (0, 2)] == [0, 1]


def test_one_bad_file_does_not_stop_the_others(model_path, good_folder):
    (good_folder / "frame3.png").write_text("not a picture")
    cv2.imwrite(str(good_folder / "frame5.png"), np.zeros((100, 100), np.uint8))
    done = command("inspect", model_path, good_folder)
    assert done.returncode == 2
    assert done.stdout.splitlines()[-1] == "8 good, 2 not inspected"
    assert "frame3.png: the image is damaged" in done.stderr
    assert "frame5.png: the frame is 100x100, but the model is for 320x240" in done.stderr


def test_overlays_of_files_with_one_name_are_all_kept(model_path, tmp_path):
    first, second = (write_images(tmp_path / name, [flawed_frame()]) for name in "ab")
    command("inspect", model_path, first, second, "--overlay", tmp_path / "seen")
    pictures = [cv2.imread(str(path)).astype(int) for path in (tmp_path / "seen").iterdir()]
    assert len(pictures) == 2
    redness = pictures[0][..., 2] - pictures[0][..., 0]
    assert redness[90:110, 190:210].mean() > 50
    assert redness[:50, :50].max() == 0


def test_a_foreign_model_is_named(good_folder):
    done = command("inspect", good_folder / "frame0.png", good_folder)
    assert done.returncode == 2
    assert "frame0.png: this is no edge-inspect model" in done.stderr


def test_bench():
    (line,) = json_lines(command("bench", "131x97", "--seconds", 0.1, "--json").stdout)
    assert (line["width"], line["height"]) == (131, 97)
    assert 0 < line["median_ms"] <= line["p99_ms"]


def test_demo(tmp_path):
    done = command("demo", cwd=tmp_path)
    assert done.stdout.count("DEFECT") >= 10
    assert cv2.imread(str(tmp_path / "demo.png")).shape[1] > 1000
