"""The regions of a frame that are never inspected."""

import math
from collections.abc import Sequence

from edge_inspect.detect.result import Box
from edge_inspect.errors import InspectError

MAX_EXCLUDED = 32


def placed(boxes: Sequence[Box], width: int, height: int, drawn_on: tuple[int, int] | None) -> list[Box]:
    """Scaled from the frames that they were drawn on, and cut off at the border of these."""
    if len(boxes) > MAX_EXCLUDED:
        raise InspectError(f"{len(boxes)} regions are excluded. Merge them into at most {MAX_EXCLUDED}.")
    if drawn_on:
        boxes = [_resized(box, width / drawn_on[0], height / drawn_on[1]) for box in boxes]
    for x, y, box_width, box_height in boxes:
        if not (0 <= x < width and 0 <= y < height and box_width > 0 and box_height > 0):
            raise InspectError(
                f"the excluded region {x},{y},{box_width},{box_height} is not in the {width}x{height} frame. "
                "Give x, y, width and height in pixels."
            )
    return [Box(box.x, box.y, min(box.width, width - box.x), min(box.height, height - box.y)) for box in boxes]


def _resized(box: Box, across: float, down: float) -> Box:
    x, y = int(box.x * across), int(box.y * down)
    return Box(x, y, math.ceil((box.x + box.width) * across) - x, math.ceil((box.y + box.height) * down) - y)
