import cv2
import numpy as np
import pytest
from support import fine_frames, good_frames

from edge_inspect import Inspector, Model, calibrate
from edge_inspect.detect.limits import SENSITIVITIES, DetectionLimits, at_sensitivity

FINER = 8  # shapes are drawn this much larger, and shrunk
FAULTS = {  # from a strength to a rectangle's sides and its change of tone
    "hole": lambda px: (0.886 * px, 0.886 * px, -0.8),
    "dark_spot": lambda px: (0.886 * px, 0.886 * px, -0.4),
    "bright_spot": lambda px: (0.886 * px, 0.886 * px, 0.4),
    "line": lambda share: (96, 2, -share),
    "patch": lambda share: (43, 43, -share),
}


def share_found(inspector, frames, length, width, change):
    """Rectangles, where calibration plants round shapes. A square has the area of the stated disc."""
    rng, found = np.random.default_rng(3), []
    for frame in frames * (30 // len(frames)):
        middle = (50 * FINER, 50 * FINER)
        corners = cv2.boxPoints((middle, (length * FINER - 1, width * FINER - 1), rng.uniform(0, 180)))
        shape = cv2.fillConvexPoly(np.zeros((100 * FINER,) * 2, np.float32), corners.round().astype(int), 1)
        y, x = rng.integers(np.array(frame.shape[:2]) - 100)
        gains = np.ones(frame.shape[:2])
        gains[y : y + 100, x : x + 100] += change * cv2.resize(shape, (100, 100), interpolation=cv2.INTER_AREA)
        planted = np.clip(np.rint(frame.T * gains.T).T, 0, 255).astype(np.uint8)
        found.append(inspector.inspect(planted).verdict == "defect")
    return np.mean(found)


@pytest.mark.parametrize("sensitivity", [0.6, 1, 1.2])
@pytest.mark.parametrize("fabric", [{}, {"pattern": "checks", "colour": True}])
def test_stated_limits_are_true_and_not_idle(fabric, sensitivity):
    model = calibrate(good_frames(16, **fabric))
    inspector, others = Inspector(model, sensitivity=sensitivity), good_frames(10, seed=4, **fabric)
    for name, fault in FAULTS.items():
        limit = at_sensitivity(getattr(model.limits, name), sensitivity)
        assert share_found(inspector, others, *fault(1.25 * limit)) >= 0.9, name
        assert share_found(inspector, others, *fault(limit / 4)) < 0.5, name


def test_even_cloth_shows_fainter_faults(model):
    assert at_sensitivity(calibrate(fine_frames(8)).limits.patch) < at_sensitivity(model.limits.patch) / 2


def test_limits_are_stored(model):
    assert Model.from_bytes(model.to_bytes()).limits == model.limits


def test_the_words():
    falling, never = tuple(6.1 / each for each in SENSITIVITIES), (None,) * len(SENSITIVITIES)
    limits = DetectionLimits(falling, falling, never, never, (None,) * 4 + (0.081,) * 5)
    assert limits.describe(0.25) == [
        "At sensitivity 1, the model finds nine in ten of these faults:",
        "Holes, 80% darker: from 1.6 mm across.",
        "Dark spots, 40% darker: from 1.6 mm across.",
        "Bright spots, 40% brighter: not found, even at 16 mm.",
        "Thin lines, 0.5 mm by 24 mm: not found, however dark.",
        "Faint patches, 12 mm across: from 9% darker.",
    ]
    assert "from 7 px across" in limits.describe(None, 0.9)[1]
    assert "not found" in limits.describe(None, 0.9)[5]
    assert "from 2 px across" in limits.describe(None, 4)[1]
