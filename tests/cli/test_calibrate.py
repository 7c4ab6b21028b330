import cv2
import numpy as np
import pytest
from support import camera, command, flawed_frame, good_frames, json_lines, write_images, write_video

from edge_inspect import Model, calibrate


def test_the_command_and_the_api_make_the_same_model(good_folder, tmp_path):
    done = command("calibrate", good_folder, "-o", tmp_path / "m")
    assert "Learnt plain cloth in grey from 10 frames of 320x240" in done.stdout
    assert (tmp_path / "m").read_bytes() == calibrate(good_frames(10)).to_bytes()


def test_from_a_video_of_slowly_moving_cloth(tmp_path):
    view = camera()
    video = write_video(tmp_path / "good.avi", [view.picture(5.5 * i) for i in range(300)])
    assert command("calibrate", video, "-o", tmp_path / "m").returncode == 0
    other = write_video(tmp_path / "other.avi", [*good_frames(5), flawed_frame()])
    verdicts = [line["verdict"] for line in json_lines(command("inspect", tmp_path / "m", other, "--json").stdout)]
    assert verdicts == ["good"] * 5 + ["defect"]


def test_a_live_source_ends_when_enough_cloth_has_passed(tmp_path):
    done = command("calibrate", "simulated:knitted?speed=100", "--size", "320x240", "-o", tmp_path / "m")
    assert done.returncode == 0
    assert "views of cloth" not in done.stdout


def test_standing_cloth_ends_at_seconds_and_is_refused(tmp_path):
    done = command("calibrate", "simulated:woven?speed=0", "--seconds", 1, "-o", tmp_path / "m")
    assert done.returncode == 2
    assert "too little cloth" in done.stderr


def test_bits_are_recorded_and_used(tmp_path):
    folder = write_images(tmp_path / "raw", [frame.astype(np.uint16) * 16 for frame in good_frames(8)])
    assert "--bits" in command("calibrate", folder, "-o", tmp_path / "m").stderr
    command("calibrate", folder, "--bits", 12, "-o", tmp_path / "m")
    assert Model.load(tmp_path / "m").bits == 12
    assert command("inspect", tmp_path / "m", folder).returncode == 0


@pytest.mark.parametrize(
    ("change", "cause"),
    [
        (lambda frame, i: frame * 0 + 128, "blank"),
        (lambda frame, i: frame[:20, :20], "at least 64 px"),
        (lambda frame, i: frame[: 200 + i], "one size"),
        (lambda frame, i: cv2.multiply(frame, 2), "clipped"),
        (lambda frame, i: cv2.GaussianBlur(frame, (0, 0), 4), "ocus until"),
    ],
)
def test_bad_frames_are_named_and_the_old_model_stays(tmp_path, change, cause):
    folder = write_images(tmp_path / "bad", [change(frame, i) for i, frame in enumerate(good_frames(9))])
    (tmp_path / "m").write_text("old")
    done = command("calibrate", folder, "-o", tmp_path / "m")
    assert (done.returncode, (tmp_path / "m").read_text()) == (2, "old")
    assert cause in done.stderr
    assert str(folder / "frame") in done.stderr


@pytest.mark.parametrize("source", ["empty", "nothing.png", "broken.mp4", "/dev/video-none"])
def test_a_source_that_is_not_there(tmp_path, source):
    (tmp_path / "empty").mkdir()
    (tmp_path / "broken.mp4").write_text("no video")
    done = command("calibrate", source, "-o", "m", cwd=tmp_path)
    assert done.returncode == 2
    assert source in done.stderr


def test_limits_are_stated_in_millimetres_and_again_after_extending(good_folder, tmp_path):
    done = command("calibrate", good_folder, "-o", tmp_path / "m", "--mm-per-px", 0.25)
    assert "\n".join(Model.load(tmp_path / "m").limits.describe(0.25)) in done.stdout
    more = write_images(tmp_path / "more", good_frames(2, seed=4))
    done = command("calibrate", "--extend", tmp_path / "m", more, "--sensitivity", 2)
    assert "\n".join(Model.load(tmp_path / "m").limits.describe(None, 2)) in done.stdout
    assert command("inspect", tmp_path / "m", more, "--sensitivity", 2).returncode == 0


@pytest.mark.parametrize("option", ["--mm-per-px=0", "--mm-per-px=nan", "--sensitivity=9"])
def test_an_impossible_number_is_refused(good_folder, tmp_path, option):
    done = command("calibrate", good_folder, "-o", tmp_path / "m", option)
    assert (done.returncode, "must be from" in done.stderr, (tmp_path / "m").exists()) == (2, True, False)
