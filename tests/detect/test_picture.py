import cv2
import numpy as np
import pytest
from support import good_frames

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
