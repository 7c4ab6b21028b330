"""What must be chosen before a Pi camera starts: its sensor's mode, and its tuning."""

import contextlib
from collections.abc import Mapping, Sequence
from typing import Any

from edge_inspect.sources.source import USUAL_RATE

SAME_VIEW = 0.98  # modes that show the whole sensor differ by a few rows
_WIDTH, _HEIGHT, _BITS, _FIXED_TUNING = "sensor_width", "sensor_height", "sensor_bits", "fixed_tuning"
# Adaptive contrast and adaptive lens shading go on even when exposure and white balance are locked.
_ADAPTATIONS = {"rpi.contrast": "ce_enable", "rpi.alsc": "n_iter"}
_MONO = 5  # libcamera's ColorFilterArrangement


def open_sensor(
    picamera2: Any, number: int, size: tuple[int, int], settings: Mapping[str, float]
) -> tuple[Any, dict[str, float]]:
    """The camera, and what a model records of its sensor. `settings` that lack that get picamera2's own choices."""
    recorded = {name: settings[name] for name in (_WIDTH, _HEIGHT, _BITS, _FIXED_TUNING) if name in settings}
    if settings and not recorded.get(_FIXED_TUNING):
        return picamera2(number), recorded
    # libcamera reads the tuning as it starts, and it starts anew only after a camera has been closed.
    with picamera2(number) as camera:
        about = camera.camera_properties
        tuning_name = f"{about['Model']}{'_mono' if about.get('ColorFilterArrangement') == _MONO else ''}.json"
        if not recorded:
            mode = _widest_view(camera.sensor_modes, size)
            recorded = {_WIDTH: mode["size"][0], _HEIGHT: mode["size"][1], _BITS: mode["bit_depth"], _FIXED_TUNING: 1}
    tuning = picamera2.load_tuning_file(tuning_name)
    for algorithm, switch in _ADAPTATIONS.items():
        with contextlib.suppress(StopIteration, KeyError):  # this sensor's tuning lacks it
            picamera2.find_tuning_algo(tuning, algorithm)[switch] = 0
    return picamera2(number, tuning=tuning), recorded


def sensor_mode(settings: Mapping[str, float]) -> dict[str, Any]:
    """As picamera2's configuration names it."""
    if not settings.keys() >= {_WIDTH, _HEIGHT, _BITS}:
        return {}
    return {"output_size": (int(settings[_WIDTH]), int(settings[_HEIGHT])), "bit_depth": int(settings[_BITS])}


def _widest_view(modes: Sequence[Mapping[str, Any]], size: tuple[int, int]) -> Mapping[str, Any]:
    """Of the modes that show the most: one with enough pixels, then one that keeps up, then the deepest."""

    def scale(sides: Sequence[int]) -> float:
        return min(sides[0] / size[0], sides[1] / size[1])

    if not (modes := [mode for mode in modes if "crop_limits" in mode]):
        raise RuntimeError("it is no Pi camera")
    widest = max(scale(mode["crop_limits"][2:]) for mode in modes)
    return max(
        (mode for mode in modes if scale(mode["crop_limits"][2:]) >= SAME_VIEW * widest),
        key=lambda mode: (min(scale(mode["size"]), 1), min(mode["fps"], USUAL_RATE), mode["bit_depth"], mode["fps"]),
    )
