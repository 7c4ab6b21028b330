"""Pictures of what the inspector saw."""

from collections.abc import Iterable
from pathlib import Path

import cv2
import numpy as np
from numpy.typing import NDArray

from edge_inspect.detect.result import Box, Result, Verdict
from edge_inspect.files import write_atomically
from edge_inspect.frames import Pixels
from edge_inspect.kernels.channel import THRESHOLD

WARM_SCORE, HOT_SCORE = 600, 3000
OPACITY = 0.35
_BGR = {Verdict.GOOD: (90, 220, 90), Verdict.DEFECT: (60, 60, 255), Verdict.BLIND: (0, 200, 255)}
_MARK_BGR = (255, 200, 0)


def overlay(frame: Pixels, result: Result, heat: NDArray[np.int16], excluded: Iterable[Box] = ()) -> Pixels:
    """The frame in BGR with its heat map, boxes and verdict. What was not inspected is dimmed."""
    picture = _bgr(frame)
    size = picture.shape[1::-1]
    if result.verdict != Verdict.BLIND:
        hotness = np.clip((heat - WARM_SCORE) / (max(result.score, HOT_SCORE) - WARM_SCORE), 0, 1)
        colours = cv2.applyColorMap((255 - 255 * hotness).astype(np.uint8), cv2.COLORMAP_AUTUMN)
        weight = (
            OPACITY * np.clip((heat - WARM_SCORE) / (max(result.score / 4, THRESHOLD) - WARM_SCORE), 0, 1)
        ).astype(np.float32)
        weights = cv2.resize(weight, size)
        picture = np.asarray(cv2.blendLinear(cv2.resize(colours, size), picture, weights, 1 - weights))
    unseen = np.ones(picture.shape[:2], np.uint8)
    for (x, y, width, height), value in [(result.cloth, 0), *((box, 1) for box in (*excluded, *result.unseen))]:
        unseen[y : y + height, x : x + width] = value
    cv2.copyTo(picture // 3, unseen, picture)
    for defect in result.defects:
        box = Box(defect.x, defect.y, defect.width, defect.height)
        _label_box(picture, box, f"{defect.kind} {defect.score}", _BGR[Verdict.DEFECT])
    caption = f"blind: {result.reason}" if result.reason else f"{result.verdict} {result.score}"
    label(picture, caption, 0, picture.shape[0], _BGR[result.verdict])
    return picture


def with_marks(frame: Pixels, marks: Iterable[Box], text: str = "fixed") -> Pixels:
    """The frame in BGR, with places that calibration noted boxed."""
    picture = _bgr(frame)
    for mark in marks:
        _label_box(picture, mark, text, _MARK_BGR)
    return picture


def save_picture(path: Path, picture: Pixels) -> None:
    write_atomically(
        path, cv2.imencode(".jpg" if path.suffix.lower() in (".jpg", ".jpeg") else ".png", picture)[1].tobytes()
    )


def _bgr(frame: Pixels) -> Pixels:
    return frame.copy() if frame.ndim == 3 else np.asarray(cv2.cvtColor(frame, cv2.COLOR_GRAY2BGR))


def _label_box(picture: Pixels, box: Box, text: str, colour: tuple[int, int, int]) -> None:
    cv2.rectangle(picture, (box.x - 3, box.y - 3), (box.x + box.width + 2, box.y + box.height + 2), colour, 2)
    label(picture, text, box.x - 4, box.y - 4 if box.y > 32 else min(box.y + box.height + 28, len(picture)), colour)


def label(picture: Pixels, text: str, left: int, bottom: int, colour: tuple[int, int, int]) -> None:
    font, scale = cv2.FONT_HERSHEY_SIMPLEX, max(picture.shape[0] / 1200, 0.5)
    (width, height), descent = cv2.getTextSize(text, font, scale, 1)
    left, bottom = max(min(left, picture.shape[1] - width - 8), 0), max(bottom, height + descent + 6)
    cv2.rectangle(picture, (left, bottom - height - descent - 6), (left + width + 8, bottom), (20, 20, 20), cv2.FILLED)
    cv2.putText(picture, text, (left + 4, bottom - descent - 2), font, scale, colour, 1, cv2.LINE_AA)
