import cv2
import numpy as np
import pytest
from support import fine_frames, good_frames, noisy

from edge_inspect import InspectError, calibrate
from edge_inspect.detect.calibration import Sample
from edge_inspect.detect.picture import ImageProblem, measure


@pytest.mark.parametrize("fabric", [{}, {"weave": "knitted", "colour": True}, {"width": 65, "height": 67}])
def test_focus_falls_with_blur_but_not_with_the_light(fabric):
    (frame,) = good_frames(1, **fabric)
    sharp, dim = measure(frame), measure(frame // 2)
    blurred = [measure(cv2.GaussianBlur(frame, (0, 0), sigma)) for sigma in (0.7, 1.5, 4)]
    assert sharp.focus > blurred[0].focus > blurred[1].focus > blurred[2].focus
    assert (dim.focus, 2 * dim.brightness) == pytest.approx((sharp.focus, sharp.brightness), rel=0.05)
    assert (sharp.problem, blurred[2].problem in (ImageProblem.BLURRED, ImageProblem.BLANK)) == (None, True)


def test_glare_counts_wherever_it_is():
    (frame,) = good_frames(1, height=480)
    frame[:120] = 255
    assert (measure(frame).clipped, measure(frame).problem) == (pytest.approx(0.25, abs=0.02), ImageProblem.CLIPPED)


@pytest.mark.parametrize(
    ("level", "problem"), [(0, ImageProblem.DARK), (128, ImageProblem.BLANK), (255, ImageProblem.CLIPPED)]
)
def test_an_even_frame_has_no_focus(level, problem):
    picture = measure(np.full((64, 64), level, np.uint8))
    assert (picture.focus, picture.brightness, picture.problem) == (0, level, problem)


def compressed(frame):
    return cv2.imdecode(cv2.imencode(".jpg", frame, [cv2.IMWRITE_JPEG_QUALITY, 85])[1], cv2.IMREAD_GRAYSCALE)


@pytest.mark.parametrize("camera", [np.copy, compressed])
def test_fine_cloth_is_cloth_until_it_is_out_of_focus(camera):
    (frame,) = fine_frames(1)
    assert measure(camera(frame)).problem is None
    assert measure(camera(noisy(cv2.GaussianBlur(frame, (0, 0), 4), 3))).problem == ImageProblem.BLANK


def test_felt_has_no_threads_and_is_cloth():
    fibres = np.random.default_rng(1).normal(0, 15, (8, 240, 320))
    frames = [noisy(120 + cv2.GaussianBlur(each, (0, 0), 0.7), 1.5) for each in fibres]
    assert measure(frames[0]).problem is None
    assert calibrate(frames).limits.hole


@pytest.mark.parametrize("camera", [np.copy, compressed])
@pytest.mark.parametrize(("grey", "levels"), [(20, 1.5), (40, 3), (120, 0.5), (120, 2), (120, 8)])
@pytest.mark.parametrize("size", [{"width": 64, "height": 64}, {}, {"width": 960, "height": 600}])
def test_noise_is_not_cloth(camera, grey, levels, size):
    unfocused = cv2.GaussianBlur(good_frames(1, **size)[0] * (grey / 125), (0, 0), 6)
    frames = [camera(noisy(unfocused, levels, seed)) for seed in range(10)]
    assert all(measure(frame).problem for frame in frames)
    with pytest.raises(InspectError, match="focus"):
        calibrate(frames)


def test_an_edge_and_a_lamp_do_not_make_two_pictures_one():
    frames = fine_frames(8)
    for frame in frames:
        frame[:, :300] //= 8
    assert Sample.of(frames).views == 8


def test_fine_cloth_that_stands_is_one_picture():
    faint = 125 + (good_frames(1)[0] - 125.0) / 12
    with pytest.raises(InspectError, match="too little cloth"):
        calibrate(noisy(faint, 3, seed) for seed in range(20))
