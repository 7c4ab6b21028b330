"""Test vectors: frames, each with the result that the inspector gives."""

import struct
from collections.abc import Iterator

import cv2
import numpy as np

from edge_inspect import frames
from edge_inspect.detect.inspector import Inspector
from edge_inspect.detect.model import Model
from edge_inspect.firmware.entries import REASONS, VERDICTS
from edge_inspect.frames import Pixels


def made_up_frames(model: Model) -> Iterator[Pixels]:
    """Black, white, the hardest contrast, and noise from harsh to faint. They need no cloth."""
    shape = (model.height, model.width, 3) if model.colour else (model.height, model.width)
    random = np.random.default_rng(0)
    yield np.zeros(shape, np.uint8)
    yield np.full(shape, 255, np.uint8)
    yield random.integers(0, 2, shape, np.uint8) * np.uint8(255)
    for blur_px in 0.3, 0.8, 2:  # the last ones leave the scores short of their ceiling
        yield np.asarray(cv2.GaussianBlur(random.integers(64, 192, shape, np.uint8), (0, 0), blur_px))
    yield random.integers(124, 132, shape, np.uint8)


def vector(inspector: Inspector, frame: Pixels) -> bytes:
    """An `edge_inspect_result`, then the frame as the C function takes it."""
    result, pixels = inspector.inspect(frame), frames.checked(frame)
    reason = REASONS[result.reason.name if result.reason else "SEEING"]
    expected = struct.pack("<5i", VERDICTS.index(result.verdict), reason, result.score, *result.peak)
    return expected + (pixels if inspector.model.colour else frames.grey(pixels)).tobytes()


def vectors_file(identity: int, vectors: list[bytes]) -> bytes:
    return b"".join([struct.pack("<2I", identity, len(vectors)), *vectors])
