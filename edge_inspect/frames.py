"""What a frame is, and how large one may be."""

from typing import TypeAlias

import cv2
import numpy as np
from numpy.typing import NDArray

from edge_inspect.errors import InspectError

Pixels: TypeAlias = NDArray[np.uint8]  # grey (height, width) or BGR (height, width, 3)

MIN_SIDE_PX = 64
MAX_SIDE_PX = 16384
MAX_PIXELS = 64_000_000


def check_not_too_large(width: int, height: int) -> None:
    if width * height >= MAX_PIXELS or max(width, height) > MAX_SIDE_PX:
        raise InspectError(
            f"the frame is {width}x{height}; it must be under {MAX_PIXELS // 10**6} megapixels "
            f"and at most {MAX_SIDE_PX} px a side. Use a lower resolution."
        )


def checked(frame: object) -> Pixels:
    """The frame as the kernels need it: contiguous uint8, grey or BGR. Alpha is dropped."""
    if not isinstance(frame, np.ndarray) or frame.dtype != np.uint8:
        kind = f"an array of {frame.dtype}" if isinstance(frame, np.ndarray) else type(frame).__name__
        raise InspectError(f"a frame must be a uint8 NumPy array, not {kind}.")
    if frame.ndim == 3 and frame.shape[2] in (1, 3, 4):
        frame = frame[..., 0] if frame.shape[2] == 1 else frame[..., :3]
    elif frame.ndim != 2:
        raise InspectError(f"a frame must be grey (height, width) or BGR (height, width, 3), not {frame.shape}.")
    # numba would compile everything again for a read-only array.
    return frame if frame.flags.carray else frame.copy()


def grey(frame: Pixels) -> Pixels:
    return frame if frame.ndim == 2 else np.asarray(cv2.cvtColor(frame, cv2.COLOR_BGR2GRAY))
