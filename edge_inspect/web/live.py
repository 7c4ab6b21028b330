"""The live picture. All its work is done on the viewer's thread, and only when a viewer asks."""

import dataclasses
import threading
import time
from typing import Any, Literal, NamedTuple

import cv2
import numpy as np

from edge_inspect.detect.inspector import Inspector
from edge_inspect.detect.overlay import overlay
from edge_inspect.detect.picture import measure
from edge_inspect.detect.result import Box
from edge_inspect.frames import Pixels
from edge_inspect.outputs.viewfinder import Snapshot, Viewfinder

Rendering = Literal["heat", "plain", "close"]

WIDTH_PX = 960
CLOSE_SHARE = 4
JPEG_QUALITY = 70
FRESH_S = 0.1
METER_S = 0.25
MAX_BOXES = 20


class Shown(NamedTuple):
    jpeg: bytes
    facts: dict[str, Any]


class Live:
    """However many watch, each view is made at most once in FRESH_S, and only one at a time."""

    def __init__(self, viewfinder: Viewfinder) -> None:
        self._viewfinder, self._working = viewfinder, threading.Lock()
        self._shown: dict[Rendering, tuple[float, Shown]] = {}
        self._meter: tuple[float, dict[str, Any]] | None = None
        self._twin: Inspector | None = None

    def show(self, view: Rendering) -> Shown | None:
        """None while no frames come."""
        with self._working:
            if not (snapshot := self._viewfinder.look()):
                return None
            if view not in self._shown or time.monotonic() - self._shown[view][0] > FRESH_S:
                self._shown[view] = time.monotonic(), self._make(snapshot, view)
            return self._shown[view][1]

    def _make(self, snapshot: Snapshot, view: Rendering) -> Shown:
        pixels, result = snapshot.frame.pixels, snapshot.result
        height, width = pixels.shape[:2]
        picture = _middle(pixels) if view == "close" else _shrunk(pixels)
        boxes = []
        if view == "heat" and result:
            picture = self._with_heat(picture, snapshot)
            boxes = [dataclasses.asdict(defect) for defect in result.defects[:MAX_BOXES]]
        jpeg = cv2.imencode(".jpg", picture, [cv2.IMWRITE_JPEG_QUALITY, JPEG_QUALITY])[1].tobytes()
        return Shown(jpeg, {"width": width, "height": height, "boxes": boxes, "meter": self._measured(pixels)})

    def _with_heat(self, picture: Pixels, snapshot: Snapshot) -> Pixels:
        """A twin of the loop's inspector gives the same integers, so the loop need not stop to draw its heat."""
        model, sensitivity = snapshot.model, snapshot.sensitivity
        assert model
        if not self._twin or (self._twin.model, self._twin.sensitivity) != (model, sensitivity):
            self._twin = Inspector(model, sensitivity=sensitivity)
        result, scale = self._twin.inspect(snapshot.frame.pixels), picture.shape[1] / model.width
        cloth, *excluded = (
            Box(*(round(px * scale) for px in box)) for box in (result.cloth, *model.excluded, *result.unseen)
        )
        # The page draws the boxes itself, large enough to read on a phone.
        return overlay(
            picture, dataclasses.replace(result, defects=(), cloth=cloth, unseen=()), self._twin.heat(), excluded
        )

    def _measured(self, pixels: Pixels) -> dict[str, Any]:
        if not self._meter or time.monotonic() - self._meter[0] > METER_S:
            seen = measure(pixels)
            self._meter = (
                time.monotonic(),
                dataclasses.asdict(seen) | {"problem": seen.problem and seen.problem.name.lower()},
            )
        return self._meter[1]


def _shrunk(pixels: Pixels) -> Pixels:
    """Halving with a blur keeps the threads from turning into moiré."""
    while max(pixels.shape[:2]) > 1.4 * WIDTH_PX:
        pixels = np.asarray(cv2.pyrDown(pixels))
    return pixels


def _middle(pixels: Pixels) -> Pixels:
    height, width = pixels.shape[:2]
    rows, columns = (max(side // CLOSE_SHARE, 1) for side in (height, width))
    return pixels[(height - rows) // 2 :][:rows, (width - columns) // 2 :][:, :columns]
