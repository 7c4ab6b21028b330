import numpy as np
import pytest
from support import flawed_frame, good_frames

from edge_inspect import Inspector, calibrate


@pytest.mark.parametrize("threads", [2, 3])
@pytest.mark.parametrize("fabric", [{}, {"pattern": "checks", "colour": True}])
def test_threads_give_the_same_integers(threads, fabric):
    fabric = fabric | {"width": 1283, "height": 721}
    frames = [*good_frames(9, **fabric), flawed_frame("stain", **fabric)]
    for frame in frames:
        frame[:, :100] = 10  # a selvedge adds steps that rewrite planes
    model = calibrate(frames[:8], exclude=[(900, 0, 50, 50)])
    alone, together = Inspector(model), Inspector(model, threads)
    for frame in [*frames[6:], frames[0] // 9] * 6:
        assert together.inspect(frame) == alone.inspect(frame)
        np.testing.assert_array_equal(together.heat(), alone.heat())
