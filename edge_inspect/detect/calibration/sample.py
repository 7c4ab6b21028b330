"""A bounded sample of frames that each show new cloth."""

import random
from collections.abc import Iterable, Sequence
from typing import NamedTuple, Self

import cv2
import numpy as np

from edge_inspect import frames, phase_correlation
from edge_inspect.detect.calibration.design_contrast import DesignMeter
from edge_inspect.detect.calibration.exclusion import placed
from edge_inspect.detect.calibration.gathering import Gathering
from edge_inspect.detect.result import Box
from edge_inspect.errors import InspectError
from edge_inspect.frames import MIN_SIDE_PX, Floats, Pixels
from edge_inspect.phase_correlation import correlation, fit_in_place

MIN_FRAMES, MIN_PRINT_FRAMES = 8, 5  # a print needs whole frames only to plant faults in
MAX_FRAMES = 64
MAX_BYTES, PRINT_BYTES = 160 << 20, 32 << 20
ENOUGH_VIEWS = 16
SMALLEST_MOVE = 1 / 16  # of the view
SAME_CLOTH = 0.25  # phase correlation: about 0.05 for other cloth, and above 0.5 for the same
CHANCE_SPREADS = 8  # a tiny thumbnail correlates more by chance
SAME_PICTURE = 0.5
THUMBNAIL_PIXELS = 40_000
FLAT_FIELD_CELLS = 5
USUAL_PERCENTILE = 75  # of the detail; an edge or a label may fill the rest


class Kept(NamedTuple):
    number: int
    name: str
    pixels: Pixels
    phases: Floats


class Sample:
    """Frames for calibration. Repeats count once, and every distinct frame has the same chance to stay.

    `exclude` lists regions, as (x, y, width, height), that are never inspected. They are scaled from frames that are
    `drawn_on` (width, height), if that is given.
    """

    def __init__(self, exclude: Iterable[Sequence[int]] = (), drawn_on: tuple[int, int] | None = None) -> None:
        self.excluded, self._drawn_on = [Box(*box) for box in exclude], drawn_on
        self.meter = DesignMeter()
        self.seen = 0
        self.distinct = 0
        self.views = 0.0
        """How much cloth has passed, in lengths of the camera's view."""
        self.design = Gathering(self.meter)
        """A print needs all of its design, not a sample."""
        self._kept: list[Kept] = []
        self._last: Kept | None = None
        self._random = random.Random(0)

    @classmethod
    def of(cls, frames: Iterable[Pixels], exclude: Iterable[Sequence[int]] = ()) -> Self:
        sample = cls(exclude)
        for frame in frames:
            sample.add(frame)
        return sample

    @property
    def frames(self) -> list[Kept]:
        return sorted(self._kept, key=lambda kept: kept.number)

    @property
    def progress(self) -> float:
        """1 once a live calibration can end."""
        return min(max(self.views, self.design.length) / ENOUGH_VIEWS, 1) * self.design.progress

    def add(self, frame: Pixels, name: str = "") -> None:
        """Offer a frame, which is copied if it is kept."""
        name = name or f"frame {self.seen}"
        try:
            frame = self._checked(frame)
        except InspectError as error:
            raise InspectError(f"{name}: {error}") from error
        if not self.seen:
            self.excluded = placed(self.excluded, frame.shape[1], frame.shape[0], self._drawn_on)
        self.seen += 1
        self._keep_if_new(frame, name)
        self.design.add(frame, self.excluded, name, self.seen)

    def _keep_if_new(self, frame: Pixels, name: str) -> None:
        phases = _phases(frame)
        moved = _moved(self._last.phases, phases) if self._last else 1
        if moved < SMALLEST_MOVE or any(fit_in_place(kept.phases, phases) > SAME_PICTURE for kept in self._kept):
            return
        self._last = Kept(self.seen, name, frame.copy(), phases)
        self.distinct += 1
        self.views += moved
        self.meter.add(frame, self.excluded)
        room_bytes, least = (PRINT_BYTES, MIN_PRINT_FRAMES) if self.meter.typical.bold else (MAX_BYTES, MIN_FRAMES)
        room = max(min(MAX_FRAMES, room_bytes // frame.nbytes), least)
        del self._kept[room:]
        if len(self._kept) < room:
            self._kept.append(self._last)
        elif (place := self._random.randrange(self.distinct)) < room:
            self._kept[place] = self._last

    def clear(self) -> None:
        """Free the frames, once they have been learnt."""
        self._kept, self._last, self.design = [], None, Gathering(self.meter)

    def _checked(self, frame: Pixels) -> Pixels:
        frame = frames.checked(frame)
        height, width = frame.shape[:2]
        frames.check_not_too_large(width, height)
        if min(width, height) < MIN_SIDE_PX:
            raise InspectError(f"the frame is only {width}x{height}. Use at least {MIN_SIDE_PX} px a side.")
        if self._last and self._last.pixels.shape[:2] != (height, width):
            raise InspectError(
                f"the frame is {width}x{height}, but {self._last.name} is {self._last.pixels.shape[1]}x"
                f"{self._last.pixels.shape[0]}. Calibrate on frames of one size."
            )
        return frame


def _thumbnail(frame: Pixels) -> Floats:
    """The cloth's own unevenness, small. The lamp's falloff is taken out, and an edge is faded out."""
    small = cv2.pyrDown(frames.grey(frame)).astype(np.float32)  # whole grey levels would drown fine cloth
    while small.size > THUMBNAIL_PIXELS and min(small.shape) >= MIN_SIDE_PX:
        small = np.asarray(cv2.pyrDown(small), np.float32)
    # A smooth thumbnail's finest detail is sensor noise.
    shape = [min(cv2.getOptimalDFTSize(side // 2 * 5 // 4), side) for side in small.shape]
    thumbnail = cv2.resize(small, shape[::-1], interpolation=cv2.INTER_AREA)
    detail = thumbnail - cv2.blur(thumbnail, (FLAT_FIELD_CELLS, FLAT_FIELD_CELLS))
    strength = cv2.blur(np.abs(detail), (FLAT_FIELD_CELLS, FLAT_FIELD_CELLS))
    usual = np.percentile(strength[::2, ::2], USUAL_PERCENTILE) + 1e-3
    return np.asarray(detail * (usual / np.maximum(strength, usual)) ** 2, np.float32)


def _phases(frame: Pixels) -> Floats:
    thumbnail = _thumbnail(frame)
    thumbnail = (thumbnail - thumbnail.mean()) * cv2.createHanningWindow(thumbnail.shape[::-1], cv2.CV_32F)
    for axis in 0, 1:  # streaks along x or y are the same in other cloth
        thumbnail -= thumbnail.mean(axis, keepdims=True)
    return phase_correlation.phases(thumbnail)


def _moved(before: Floats, after: Floats) -> float:
    """How far the cloth moved, as a share of the view; 1 if the two have no cloth in common."""
    _, peak, _, place = cv2.minMaxLoc(correlation(before, after))
    if peak < max(SAME_CLOTH, CHANCE_SPREADS / np.sqrt(before.size)):
        return 1
    return float(max(min(shift, size - shift) / size for shift, size in zip(place, before.shape[::-1], strict=True)))
