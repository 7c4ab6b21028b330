import cv2
import numpy as np
import pytest
from support import command, flawed_frame, good_frames, json_lines, write_images

ON_IT, ELSEWHERE = (cv2.circle(np.zeros((240, 320), np.uint8), (x, 100), 6, 1, -1) for x in (200, 20))


@pytest.fixture
def evaluate(tmp_path, model_path):
    """Two holes at one place, with these masks."""

    def with_masks(masks, options=("--model", model_path)):
        write_images(tmp_path / "test/good", good_frames(3, seed=2))
        write_images(tmp_path / "test/hole", [flawed_frame(), flawed_frame()])
        folder = write_images(tmp_path / "ground_truth/hole", [])
        for name, mask in masks.items():
            cv2.imwrite(str(folder / name), mask)
        return command("evaluate", ".", "--json", *options, cwd=tmp_path)

    return with_masks


def test_it_calibrates_counts_and_shows_the_misses(evaluate, tmp_path):
    write_images(tmp_path / "train/good", good_frames(10))
    done = evaluate({"frame0_mask.png": 255 * ON_IT, "frame1_mask.png": 255 * ELSEWHERE}, options=())
    assert json_lines(done.stdout) == [{"auroc": 1, "found": 1, "defects": 2, "false": 0, "good": 3}]
    assert [path.name for path in (tmp_path / "misses").iterdir()] == ["missed-hole-frame1.png"]


@pytest.mark.parametrize(
    ("name", "saved"),
    [
        ("frame{}.png", lambda mask: mask),
        ("frame{}_mask.png", lambda mask: mask.astype(np.uint16)),
        ("Frame{}_MASK.TIF", lambda mask: np.dstack([0 * mask, 0 * mask, mask])),
        ("frame{}.jpg", lambda mask: 255 * mask),
    ],
)
def test_masks_as_people_save_them(evaluate, name, saved):
    done = evaluate({name.format(0): saved(ON_IT), name.format(1): saved(ELSEWHERE)})
    assert (done.returncode, done.stderr, json_lines(done.stdout)[0]["found"]) == (0, "", 1)


@pytest.mark.parametrize(
    ("masks", "code", "said"),
    [
        ({"frame1.png": ON_IT[::2, ::2]}, 2, "frame1.png: the mask is 160x120, but its picture is 320x240"),
        ({"frame1.png": 0 * ON_IT}, 2, "frame1.png: the mask is all black"),
        ({"frame1_gt.png": ON_IT}, 2, "frame1_gt.png has no picture"),
        ({}, 0, "1 of 2 defects have no mask, such as test/hole/frame1.png"),
    ],
)
def test_a_mask_that_cannot_be_used_is_named(evaluate, masks, code, said):
    done = evaluate({"frame0.png": ON_IT} | masks)
    assert done.returncode == code
    assert said in done.stderr
