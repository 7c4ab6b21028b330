"""Learn a fabric from good frames, then find defects in moving cloth.

>>> model = edge_inspect.calibrate(good_frames)
>>> result = edge_inspect.Inspector(model).inspect(frame)
"""

import importlib
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from edge_inspect.detect.calibration import calibrate, extend
    from edge_inspect.detect.inspector import Inspector
    from edge_inspect.detect.model import Model
    from edge_inspect.detect.result import Box, Defect, Kind, Reason, Result, Verdict
    from edge_inspect.errors import InspectError
    from edge_inspect.sources.images import read_image

__all__ = [
    "Box", "Defect", "InspectError", "Inspector", "Kind", "Model", "Reason", "Result", "Verdict",
    "calibrate", "extend", "read_image",
]  # fmt: skip

# Imported on first use, so that `edge-inspect --help` does not wait for numba.
_HOMES = {
    "calibrate": "detect.calibration",
    "extend": "detect.calibration",
    "Inspector": "detect.inspector",
    "Model": "detect.model",
    "InspectError": "errors",
    "read_image": "sources.images",
}


def __getattr__(name: str) -> Any:
    if name not in __all__:
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
    return getattr(importlib.import_module(f"{__name__}.{_HOMES.get(name, 'detect.result')}"), name)


def __dir__() -> list[str]:
    return __all__
