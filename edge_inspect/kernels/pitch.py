"""The pitch of the threads across the view, which tells weaves apart at any light and line speed.

A frame's *pitch* says, for steps of 2 to 17 cells along a row, how often the tone slopes the same way at both
ends of the step: first in the frame, then in its halving.
"""

from edge_inspect.kernels.channel import SCORE, THRESHOLD
from edge_inspect.kernels.jit import LANES, inlined, kernel
from edge_inspect.kernels.lanes import Lanes, lane_numbers, load, registers, repeated, store, total, view, where
from edge_inspect.kernels.planes import Cells, clamp
from edge_inspect.kernels.quantiles import sampled_place

STEPS = 16
FIRST_STEP = 2  # neighbouring slopes share a cell, so they tell more of the focus than of the weave
PITCH_SIZE = 2 * STEPS
STRETCHES = 192
STRETCH_CELLS = 32
SPAN_PX = 2 * (STRETCH_CELLS + FIRST_STEP + STEPS)
ALWAYS = 256
PITCHLESS = ALWAYS * ALWAYS // 10  # a squared length that chance gives cloth whose threads are too fine to show


@inlined
def _slopes(plane: Cells, y: int, x: int) -> Lanes:
    return clamp(load(plane, y, x + 1) - load(plane, y, x), 1)


@kernel
def _on_cloth(y: int, x: int, rectangles: Cells) -> bool:
    for i in range(rectangles.shape[0]):
        if rectangles[i, 0] < x + SPAN_PX and x < rectangles[i, 2] and rectangles[i, 1] <= y < rectangles[i, 3]:
            return False
    return True


@kernel
def _agreements(plane: Cells, halvings: int, height: int, width: int, rectangles: Cells, pitch: Cells) -> None:
    sums, count = view(registers(), (0, STEPS, LANES, LANES)), 0
    for step in range(STEPS):
        store(sums, step, 0, repeated(0))
    for i in range(STRETCHES if width >= SPAN_PX else 0):
        y, left = sampled_place(i, height, width - SPAN_PX)
        if _on_cloth(y, left, rectangles):
            count += STRETCH_CELLS
            for along in range(0, STRETCH_CELLS, LANES):
                row, x = y >> halvings, (left >> halvings) + along
                first = where(lane_numbers() < STRETCH_CELLS - along, _slopes(plane, row, x), 0)
                for step in range(STEPS):
                    store(sums, step, 0, load(sums, step, 0) + first * _slopes(plane, row, x + FIRST_STEP + step))
    for step in range(STEPS):
        pitch[halvings * STEPS + step] = total(load(sums, step, 0)) * ALWAYS // max(count, 1)


@kernel
def measure_pitch(frame: Cells, half: Cells, rectangles: Cells, pitch: Cells) -> None:
    """Within ±ALWAYS, from those of STRETCHES pieces of rows that touch no rectangle."""
    _agreements(frame, 0, frame.shape[0], frame.shape[1], rectangles, pitch)
    _agreements(half, 1, frame.shape[0], frame.shape[1], rectangles, pitch)


@kernel
def _mismatch_q8(pitch: Cells, means: Cells) -> int:
    """The squared distance to the nearest class mean, over both squared lengths: 0 if alike, 256 if unrelated."""
    least = 512
    for mean in means:
        distance, lengths = 0, PITCHLESS
        for j in range(PITCH_SIZE):
            distance += (pitch[j] - mean[j]) * (pitch[j] - mean[j])
            lengths += pitch[j] * pitch[j] + mean[j] * mean[j]
        least = min(least, 256 * distance // lengths)
    return least


@kernel
def is_another_weave(pitch: Cells, means: Cells, limit_q8: int, weave_reading: Cells) -> bool:
    """Not if the weave differs from place to place: that is a defect, however much of the frame it covers."""
    return bool(weave_reading[SCORE] < THRESHOLD and _mismatch_q8(pitch, means) > limit_q8)
