"""The fastest cloth that a set-up covers without gaps or blur."""

import statistics
import time
from dataclasses import dataclass

import cv2
import numpy as np

from edge_inspect.detect.calibration import calibrate
from edge_inspect.detect.calibration.sample import MIN_FRAMES
from edge_inspect.detect.inspector import Inspector
from edge_inspect.detect.model import Model
from edge_inspect.doctor.check import Check, Level
from edge_inspect.doctor.diagnostics import ImageDiagnostics
from edge_inspect.motion.settings import TravelSettings
from edge_inspect.simulation.camera import open_simulated

MAX_BLUR_PX = 1
# How much of the view may be new in each frame. Travel from the pictures needs the overlap.
NEW_SHARES = {"pictures": 0.5, "encoder": 0.9, "speed": 0.9, "frames": 1}
TIMED_FRAMES = 9


def trial_inspector(size: tuple[int, int], threads: int = 1) -> Inspector:
    """For simulated plain cloth."""
    camera = open_simulated("simulated:woven", size)
    return Inspector(calibrate(camera.picture(view * size[1]) for view in range(MIN_FRAMES)), threads)


def inspection_rate(size: tuple[int, int], model: Model | None, threads: int) -> float:
    """Frames a second on this machine, with the model if it is of that size."""
    suits = model and (model.width, model.height) == size
    inspector = Inspector(model, threads) if model and suits else trial_inspector(size, threads)
    if design := inspector.model.design:
        frame = np.asarray(cv2.resize(design.views[0].picture(), size), np.uint8)
    else:
        frame = open_simulated(f"simulated:woven?colour={inspector.model.colour:d}", size).picture(0)
    times_s = []
    for _ in range(TIMED_FRAMES):
        start_s = time.perf_counter()
        inspector.inspect(frame)
        times_s.append(time.perf_counter() - start_s)
    return 1 / statistics.median(times_s)


@dataclass(frozen=True)
class Line:
    travel: TravelSettings
    mm_per_px: float | None = None
    m_per_min: float | None = None
    """How fast the cloth must be able to run."""

    def text(self, px_per_s: float) -> str:
        return f"{self.converted(px_per_s):.1f} m/min" if self.mm_per_px else f"{px_per_s:.0f} px/s"

    def converted(self, px_per_s: float) -> float:
        return px_per_s * (self.mm_per_px or 0) * 60 / 1000


def check_speed(diagnostics: ImageDiagnostics, inspected_rate: float, line: Line) -> Check:
    if not diagnostics.rate:
        return Check("speed", Level.NOTE, "not known: these frames have no times.", "Give a camera or a video.")
    direction, rate = line.travel.direction, min(diagnostics.rate, inspected_rate)
    view_px = diagnostics.size[not direction.along_x] if direction else min(diagnostics.size)
    gapless = NEW_SHARES[line.travel.by] * view_px * rate
    slowest = "camera" if diagnostics.rate <= inspected_rate else "processor"
    limits = [f"{line.text(gapless)} without gaps (the {slowest} gives {rate:.0f} frames a second)"]
    remedy = "For more, widen the view, or use a smaller size" + (
        " or a faster camera." if slowest == "camera" else " or more `threads`."
    )
    fastest, unknown = gapless, []
    if diagnostics.exposure_ms:
        sharp = MAX_BLUR_PX * 1000 / diagnostics.exposure_ms
        limits.append(f"{line.text(sharp)} without blur (the exposure is {diagnostics.exposure_ms:g} ms)")
        if sharp < gapless:
            fastest, remedy = sharp, "For more, add light, shorten the exposure, and calibrate again."
    else:
        limits.append("perhaps less without blur")
        unknown.append(f"The camera does not tell its exposure: cloth should move {MAX_BLUR_PX} px at most in it.")
    if not line.mm_per_px:
        unknown.append("For metres a minute, set the scale or give --mm-per-px.")
    found = f"up to {line.text(fastest)}: {', and '.join(limits)}."
    if line.mm_per_px and line.m_per_min and line.m_per_min > line.converted(fastest):
        return Check("speed", Level.PROBLEM, f"{line.m_per_min:g} m/min is too fast. It covers {found}", remedy)
    return Check("speed", Level.NOTE if unknown else Level.OK, found, " ".join([remedy, *unknown]))
