"""Whether a frame shows the calibrated cloth at all.

Every other feature is relative to the frame, and would pass a black one. A frame's *look* is its
brightness, then the levels of its six weave contrasts, then those of its two hues if it has any.
"""

from edge_inspect.kernels.gauge import PEAK, ROUGHNESS_Q4
from edge_inspect.kernels.jit import kernel
from edge_inspect.kernels.logarithm import BLACK, OCTAVE
from edge_inspect.kernels.planes import BLANK, Cells
from edge_inspect.kernels.weave import CONTRAST_OCTAVE

SEEING, DARK, GLARE, OUT_OF_FOCUS, NO_CLOTH, ANOTHER_CLOTH = range(6)
BRIGHTNESS, FINE_WEAVE, COARSE_WEAVE, HUE = 0, 1, 4, 7  # where each part of a look starts
FINE_TONE, COARSE_TONE = 0, 1  # the first two gauges

DARKEST = -OCTAVE * 4 // 3  # 0.4 times the calibrated brightness
BRIGHTEST = OCTAVE * 9 // 8  # 2.2 times
NEARLY_WHITE = BLACK + 7 * OCTAVE - OCTAVE // 10
FARTHEST_LOOK = 2 * CONTRAST_OCTAVE
SOFTER = -CONTRAST_OCTAVE // 2
ROUGHEST_Q4, ROUGHER_Q4, FEATURELESS_Q4 = 64, 24, 2


@kernel
def _nearest_look(look: Cells, looks: Cells) -> tuple[int, int]:
    nearest, least = 0, 1 << 40
    for i in range(looks.shape[0]):
        distance = 0
        for j in range(FINE_WEAVE, look.size):
            difference = int(look[j]) - looks[i, j]
            distance += difference * difference * (1 if j < HUE else 4)
        if distance < least:
            nearest, least = i, distance
    return nearest, least


@kernel
def blindness(look: Cells, looks: Cells, readings: Cells) -> int:
    """SEEING, or the reason why not. `looks` are the class means that calibration saw."""
    if look[BRIGHTNESS] == BLANK or readings[FINE_TONE, PEAK] == BLANK:
        return NO_CLOTH
    darkest = brightest = looks[0, BRIGHTNESS]
    for i in range(looks.shape[0]):
        darkest, brightest = min(darkest, looks[i, BRIGHTNESS]), max(brightest, looks[i, BRIGHTNESS])
    if look[BRIGHTNESS] < darkest + DARKEST:
        return DARK
    if look[BRIGHTNESS] > brightest + BRIGHTEST:
        return GLARE
    nearest, distance = _nearest_look(look, looks)
    if distance <= FARTHEST_LOOK * FARTHEST_LOOK and readings[FINE_TONE, ROUGHNESS_Q4] <= ROUGHEST_Q4:
        return SEEING
    if look[BRIGHTNESS] >= NEARLY_WHITE:
        return GLARE
    softening = 0
    for j in range(FINE_WEAVE, COARSE_WEAVE):
        softening += int(look[j]) - looks[nearest, j]
    if softening > 3 * SOFTER or readings[COARSE_TONE, ROUGHNESS_Q4] > ROUGHER_Q4:
        return ANOTHER_CLOTH
    # Blur spares the cloth's coarse unevenness; an empty view has none.
    return NO_CLOTH if readings[COARSE_TONE, ROUGHNESS_Q4] < FEATURELESS_Q4 else OUT_OF_FOCUS
