"""Poor footage is measured or declined."""

import cv2
import numpy as np
import pytest
from footage import record
from machines import drive, inspected
from support import HEIGHT, camera, command, json_lines

import edge_inspect
from edge_inspect.core.events import Gap
from edge_inspect.simulation.cloth import Flaw


@pytest.mark.parametrize(("crf", "measured"), [(14, True), (24, None), (28, None), (34, False)])
@pytest.mark.parametrize("speed", [0.5, 20.4])
def test_compressed_video_has_its_true_length_or_does_not_pass(model_path, tmp_path, crf, measured, speed):
    positions = drive((speed, 120))
    frames = list(map(camera(Flaw.at("hole", 150, round(positions[-1]) + 190)).picture, positions))
    video = record(tmp_path / "roll.mp4", frames, options={"preset": "veryfast", "crf": str(crf)})
    events = json_lines(command("run", model_path, video, "--json").stdout)
    whole = not any(event["event"] == "gap" for event in events)
    roll = [event for event in events if event["event"] == "roll"][-1]
    assert measured in (None, whole)
    if whole:
        assert roll["end_px"] - roll["start_px"] == pytest.approx(positions[-1] + HEIGHT, rel=0.03)
        assert any(event.get("graded") for event in events)
    else:
        assert any("too compressed" in event.get("reason", "") for event in events)


@pytest.mark.parametrize("speed", [8, 13.3, 40])
def test_lint_on_the_lens_does_not_make_a_regular_weave_stand(speed):
    random, (y, x) = np.random.default_rng(0), np.mgrid[:HEIGHT, :320]

    def picture(position):
        weave = 25 * np.cos(2 * np.pi * x / 7) * np.cos(2 * np.pi * (y + position) / 8)
        return np.uint8(125 + weave + random.normal(0, 1.5, x.shape))

    model = edge_inspect.calibrate([picture(251.3 * i) for i in range(24)])
    frames = (cv2.circle(picture(position), (100, 100), 7, 30, cv2.FILLED) for position in drive((speed, 60)))
    record = inspected(model, frames)
    assert "travel" in record.notices
    assert any(not gap.length_known for gap in record.of(Gap))
