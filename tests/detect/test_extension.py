import contextlib

import cv2
import numpy as np
import pytest
from support import ROOT, camera, flawed_frame, good_frames

from edge_inspect import Box, InspectError, Inspector, Model, extend
from edge_inspect.detect.calibration import extend_mark
from edge_inspect.detect.limits import at_sensitivity
from edge_inspect.simulation.cloth import Flaw

MARK = Box(84, 144, 12, 12)


def spotted(depth, seed=5, frame=None, at=(90, 150), radius=5):
    frame = good_frames(1, seed=seed)[0] if frame is None else frame
    return np.clip(frame * (1 - depth * cv2.circle(np.zeros(frame.shape), at, radius, 1, -1)), 0, 255).astype(np.uint8)


def verdict(model, frame, sensitivity=1):
    return Inspector(model, sensitivity=sensitivity).inspect(frame).verdict


def test_extending_passes_like_cloth_and_still_finds_defects(model):
    assert verdict(model, spotted(-0.25)) == "defect"
    extended = extend(model, [spotted(-0.25, seed) for seed in (5, 6, 7)])
    passes = [verdict(extended, spotted(-0.25, seed)) == "good" for seed in range(5, 18)]
    assert all(passes[:3])
    assert sum(passes[3:]) >= 8
    for kind in "hole", "stain", "broken end", "thin place":
        assert verdict(extended, flawed_frame(kind)) == "defect"


def test_extending_refuses_what_would_hide_defects(model):
    torn = camera(Flaw("hole", 150, 120, 90, 60)).picture(0)
    for frame, cause in (torn, "hide real defects"), (torn // 9, "light"), (torn[:99], "frame 0: the frame is 320x99"):
        with pytest.raises(InspectError, match=cause):
            extend(model, [frame])


@pytest.mark.parametrize("teach", [lambda m, frame: extend(m, [frame]), lambda m, frame: extend_mark(m, frame, MARK)])
@pytest.mark.parametrize("old", [False, True])
def test_small_steps_do_not_add_up_to_a_hole(model, teach, old):
    taught = first = Model.load(ROOT / "tests/data/plain-1.model") if old else model
    size, learnt = {"width": first.width, "height": first.height}, 0
    for step, depth in enumerate(np.linspace(0.15, 0.75, 15)):
        with contextlib.suppress(InspectError):
            frame = spotted(depth, frame=good_frames(1, seed=20 + step, **size)[0])
            taught = Model.from_bytes(teach(taught, frame).to_bytes())
            learnt += 1
    assert 2 <= learnt <= 6
    assert (taught.format, taught.original.to_bytes()) == (first.format, first.to_bytes())
    assert verdict(taught, flawed_frame(x=100, **size)) == "defect"
    assert verdict(taught, spotted(0.55, frame=good_frames(1, seed=3, **size)[0])) == "defect"


@pytest.mark.parametrize(("depth", "sensitivity"), [(0.2, 1), (0.16, 1.5), (0.25, 0.7), (0.12, 1.8)])
def test_a_mark_passes_and_the_rest_of_its_frame_is_not_learnt(model, depth, sensitivity):
    marked = spotted(depth)
    both = spotted(-0.35, frame=marked, at=(250, 60))
    assert verdict(model, marked, sensitivity) == "defect"
    extended = extend_mark(model, both, MARK, sensitivity)
    assert verdict(extended, marked, sensitivity) == "good"
    (other,) = Inspector(extended, sensitivity=sensitivity).inspect(both).defects
    assert (other.x + other.width / 2, other.y + other.height / 2) == pytest.approx((250, 60), abs=12)


@pytest.mark.parametrize(
    ("frame", "box", "cause"),
    [
        (flawed_frame(x=90, y=150), MARK, "hide real defects"),
        (spotted(0.2), Box(400, 0, 9, 9), "not in the 320x240 frame"),
        (spotted(0.2) // 9, MARK, "light"),
    ],
)
def test_a_mark_that_cannot_be_learnt(model, frame, box, cause):
    with pytest.raises(InspectError, match=cause):
        extend_mark(model, frame, box)


def test_the_limits_follow_what_was_learnt(model):
    extended = extend(model, [spotted(0.27, seed, radius=3) for seed in (5, 6, 7)])
    assert at_sensitivity(extended.limits.dark_spot) > 1.1 * at_sensitivity(model.limits.dark_spot)
    assert at_sensitivity(extended.limits.patch) >= at_sensitivity(model.limits.patch)
