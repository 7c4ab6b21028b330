"""Draws the pictures of docs/detection.md, from simulated cloth."""

from pathlib import Path
from typing import Any

import cv2
import numpy as np

from edge_inspect import Inspector, Model, calibrate
from edge_inspect.detect.calibration.run import CalibrationRun
from edge_inspect.detect.overlay import label, overlay
from edge_inspect.frames import Pixels
from edge_inspect.simulation.camera import Simulated
from edge_inspect.simulation.cloth import Fabric, Flaw, FlawKind

WIDTH, HEIGHT = 320, 240
IMAGES = Path(__file__).parents[1] / "docs/images"


def learnt(kind: FlawKind, machine_px: int = 0, **fabric: Any) -> tuple[Model, Pixels]:
    """A model, and a frame with one flaw."""
    camera = Simulated(Fabric(WIDTH, flaws=[Flaw.at(kind, 190, 120)], **fabric), HEIGHT, ())
    frames = [camera.picture(view * 247) for view in range(25)]
    for frame in frames:
        frame[:, :machine_px] = 200
    return calibrate(frames[1:]), frames[0]


def panel(cells: np.ndarray, caption: str) -> Pixels:
    if cells.dtype != np.uint8:
        cells = cv2.normalize(cells.copy(), None, 0, 255, cv2.NORM_MINMAX, cv2.CV_8U)
    picture = cv2.resize(cells, (WIDTH, HEIGHT), interpolation=cv2.INTER_NEAREST)
    picture = picture if picture.ndim == 3 else cv2.cvtColor(picture, cv2.COLOR_GRAY2BGR)
    label(picture, caption, 0, 0, (255, 255, 255))
    return np.pad(picture, ((2, 2), (2, 2), (0, 0)), constant_values=255)


def family(kind: FlawKind, feature: str, caption: str) -> Pixels:
    model, frame = learnt(kind, colour=kind == "dye")
    run = CalibrationRun(model)
    executable = next(run.run([frame]))
    source, distances = (
        executable.cells(run.bank.features[feature].source)[0],
        executable.cells(run.bank.maps[feature])[0],
    )
    return np.vstack([panel(frame, kind), panel(source, caption), panel(distances, "distance")])


def case(caption: str, kind: FlawKind, **options: Any) -> Pixels:
    model, frame = learnt(kind, **options)
    inspector = Inspector(model)
    return panel(overlay(frame, inspector.inspect(frame), inspector.heat()), caption)


if __name__ == "__main__":
    pictures = {
        "families": [
            family("hole", "tone 4", "log tone"),
            family("broken end", "warp", "slits"),
            family("thin place", "weave", "weave contrast"),
            family("dye", "hue", "blue over green"),
        ],
        "cloths": [
            case("checks", "stain", pattern="checks"),
            case("stripes", "broken end", pattern="stripes"),
            case("dots", "hole", pattern="dots"),
            case("selvedge", "hole", machine_px=60),
        ],
    }
    for name, panels in pictures.items():
        cv2.imwrite(str(IMAGES / f"{name}.jpg"), np.hstack(panels), [cv2.IMWRITE_JPEG_QUALITY, 75])
