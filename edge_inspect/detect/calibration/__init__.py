"""Learning a fabric from good frames. Unlike inspection, this may use floats and libraries."""

from edge_inspect.detect.calibration.extension import extend, extend_mark
from edge_inspect.detect.calibration.learning import calibrate, learn
from edge_inspect.detect.calibration.report import Calibration
from edge_inspect.detect.calibration.sample import Sample

__all__ = ["Calibration", "Sample", "calibrate", "extend", "extend_mark", "learn"]
