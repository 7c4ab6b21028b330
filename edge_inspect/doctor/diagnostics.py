"""What a second or so of frames shows: the picture, the lamp's flicker and the frame rate."""

import itertools
import time
from collections.abc import Iterable, Iterator, Mapping
from dataclasses import dataclass

import cv2
import numpy as np

from edge_inspect import frames
from edge_inspect.detect.picture import ImageProblem, measure
from edge_inspect.doctor.check import Check, Level
from edge_inspect.errors import InspectError
from edge_inspect.frames import Floats, Pixels
from edge_inspect.outputs.viewfinder import Viewfinder
from edge_inspect.sources.source import Frame, Source

FRAMES, MIN_FOR_FLICKER = 30, 8
POLL_S = 0.005
STRIPS = 64
PATCH_PX = 128
STANDING_LIKENESS = 0.5
MAX_FLICKER, MAX_BANDS = 0.02, 0.03
NOTABLE_CLIPPED_SHARE, DIM_GREY = 0.01, 50
STEADY_LIGHT = (
    "Use a DC lamp without a dimmer, and shade the view from the hall's lamps. Or, for slow cloth, set the "
    "exposure to a multiple of 10 ms (50 Hz mains) or 8.3 ms (60 Hz)."
)
ON_PAPER = "To tell, stop the machine, lay plain paper on the cloth, and check again."


@dataclass(frozen=True)
class ImageDiagnostics:
    """Plain data, so that a running station can send it."""

    name: str
    size: tuple[int, int]
    rate: float | None
    exposure_ms: float | None
    focus: float
    brightness: float
    clipped: float
    problem: str | None
    """The name of an ImageProblem."""
    flicker: float | None
    """How far the light of a row swings from frame to frame, as a share of its mean."""
    bands: float
    """How deep the bands are that lie along the rows in every frame."""
    standing: bool


def diagnose(shown: Iterable[Frame], camera: Mapping[str, float], *, live: bool) -> ImageDiagnostics:
    """Takes up to FRAMES. They need not follow each other, but must be of one size."""
    some = itertools.islice(shown, FRAMES)
    if (first := next(some, None)) is None:
        raise InspectError("no frames came. Check the cable and the camera.")
    last, profiles, patch, standing = first, [_profile(first.pixels)], _patch(first.pixels), True
    for last in itertools.takewhile(lambda frame: frame.pixels.shape == first.pixels.shape, some):
        profiles.append(_profile(last.pixels))
        standing &= bool(np.vdot(patch, _patch(last.pixels)) > STANDING_LIKENESS)
    elapsed_s = last.arrived_s - first.arrived_s if live else (last.time_s or 0) - (first.time_s or 0)
    picture = measure(last.pixels)
    swing = float(np.sqrt(2 * np.var(profiles, axis=0).mean()))
    return ImageDiagnostics(
        first.source,
        (first.pixels.shape[1], first.pixels.shape[0]),
        (last.index - first.index) / elapsed_s if elapsed_s > 0 else None,
        camera["exposure"] / 10 if camera.get("exposure") else None,
        picture.focus,
        picture.brightness,
        picture.clipped,
        picture.problem.name if picture.problem else None,
        swing if len(profiles) >= MIN_FOR_FLICKER and elapsed_s > 0 else None,
        _bands(np.mean(profiles, axis=0)),
        standing or picture.problem == ImageProblem.BLANK,
    )


def diagnose_running(viewfinder: Viewfinder, source: Source) -> ImageDiagnostics:
    """Over a running loop's shoulder, from another thread."""
    return diagnose(_shown(viewfinder), source.settings, live=source.live)


def _shown(viewfinder: Viewfinder) -> Iterator[Frame]:
    last = None
    while snapshot := viewfinder.look():
        if snapshot is not last:
            yield snapshot.frame
        last = snapshot
        time.sleep(POLL_S)


def check_diagnostics(diagnostics: ImageDiagnostics) -> Iterator[Check]:
    problem = ImageProblem[diagnostics.problem] if diagnostics.problem else None
    light = f"mean grey {diagnostics.brightness:.0f} of 255, {diagnostics.clipped:.1%} clipped"
    if problem in (ImageProblem.DARK, ImageProblem.CLIPPED, ImageProblem.NOISY):
        remedy = "Add light or lengthen the exposure." if problem == ImageProblem.DARK else problem.value[1]
        yield Check("exposure", Level.PROBLEM, f"{problem.value[0]}: {light}.", remedy)
        for topic in "focus", "flicker":
            yield Check(topic, Level.NOTE, "not known.", "Fix the exposure first.")
        return
    if diagnostics.clipped > NOTABLE_CLIPPED_SHARE:
        remedy = "A fault cannot show where cloth is clipped. Angle the lamp away from glare, or shorten the exposure."
        yield Check("exposure", Level.NOTE, f"{light}.", remedy)
    elif diagnostics.brightness < DIM_GREY:
        yield Check("exposure", Level.NOTE, f"dim: {light}.", "More light shows fainter faults.")
    else:
        yield Check("exposure", Level.OK, f"{light}.")
    detail = f"fine detail is {diagnostics.focus:.1%} of the tone."
    if problem:
        yield Check("focus", Level.PROBLEM, f"{problem.value[0]}: {detail}", problem.value[1])
    else:
        yield Check("focus", Level.OK, f"sharp enough: {detail}")
    yield _check_flicker(diagnostics)


def _check_flicker(diagnostics: ImageDiagnostics) -> Check:
    if diagnostics.flicker is None:
        return Check("flicker", Level.NOTE, "not known.", f"It takes a camera, or {MIN_FOR_FLICKER} frames of video.")
    swing = f"the light swings by {diagnostics.flicker:.1%}"
    if diagnostics.flicker > MAX_FLICKER and diagnostics.standing:
        return Check("flicker", Level.PROBLEM, f"{swing}, which looks like weft bars.", STEADY_LIGHT)
    if diagnostics.flicker > MAX_FLICKER:
        return Check("flicker", Level.NOTE, f"{swing}: the lamp, or the moving cloth's own pattern.", ON_PAPER)
    if diagnostics.bands > MAX_BANDS:
        found = (
            f"bands of {diagnostics.bands:.1%} stand still: a lamp in step with the camera, or the cloth's own stripes."
        )
        return Check("flicker", Level.NOTE, found, f"{ON_PAPER} If they stay: {STEADY_LIGHT}")
    return Check("flicker", Level.OK, f"steady: {swing}.")


def _profile(pixels: Pixels) -> Floats:
    """The log of the light, from top to bottom. A rolling shutter takes each row at another moment."""
    rows = cv2.reduce(frames.grey(np.ascontiguousarray(pixels)), 1, cv2.REDUCE_AVG, dtype=cv2.CV_32F)
    return np.asarray(np.log1p(cv2.resize(rows, (1, STRIPS), interpolation=cv2.INTER_AREA)[:, 0]), np.float32)


def _bands(profile: Floats) -> float:
    """A frame is read out in 2 to 6 swings of a mains lamp. Slower change is the lens and the lamp's place."""
    rows = np.linspace(-1, 1, STRIPS)
    ripple = profile - np.polyval(np.polyfit(rows, profile, 2), rows)
    waves = np.exp(1j * np.pi * np.outer(np.arange(2, 6.1, 0.25), rows))
    return float(2 * np.abs(waves @ ripple).max() / STRIPS)


def _patch(pixels: Pixels) -> Floats:
    """The detail along the rows in the frame's middle, which bands do not change. Its length is 1."""
    top, left = (max((side - PATCH_PX) // 2, 0) for side in pixels.shape[:2])
    middle = frames.grey(pixels[top : top + PATCH_PX, left : left + PATCH_PX]).astype(np.float32)
    detail = cv2.blur(middle, (3, 3)) - cv2.blur(middle, (15, 3))
    return np.asarray(detail / (np.linalg.norm(detail) + 1e-6), np.float32)
