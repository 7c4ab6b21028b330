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
FARTHEST_LOOK = CONTRAST_OCTAVE * 15 // 8
HUE_WEIGHT = 4  # a primary that changes by 40% is another cloth
SOFTER = -CONTRAST_OCTAVE // 3
THREADLESS = -CONTRAST_OCTAVE * 9 // 4  # a contrast under 2.6%
ROUGHEST_Q4, ROUGHER_Q4, BLURRED_Q4, FEATURELESS_Q4 = 64, 16, 5, 2


@kernel
def _weave_change(look: Cells, mean: Cells, first: int) -> tuple[int, int]:
    """Over three contrasts, the sum of the changes and a squared distance.

    Another speed or angle trades contrast between directions, so that counts a quarter as much.
    """
    total = squares = 0
    for j in range(first, first + 3):
        total += look[j] - mean[j]
        squares += (look[j] - mean[j]) * (look[j] - mean[j])
    return total, squares + total * total >> 2


@kernel
def _nearest_look(look: Cells, looks: Cells) -> tuple[int, int]:
    """The least squared distance to a class mean, and the summed change of fine contrast from it."""
    least, sharpening = 1 << 40, 0
    for mean in looks:
        change, distance = _weave_change(look, mean, FINE_WEAVE)
        distance += _weave_change(look, mean, COARSE_WEAVE)[1]
        for j in range(HUE, look.size):
            distance += HUE_WEIGHT * (look[j] - mean[j]) * (look[j] - mean[j])
        if distance < least:
            least, sharpening = distance, change
    return least, sharpening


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
    distance, sharpening = _nearest_look(look, looks)
    fine, coarse = readings[FINE_TONE, ROUGHNESS_Q4], readings[COARSE_TONE, ROUGHNESS_Q4]
    another_pattern = fine > ROUGHEST_Q4 or (fine > ROUGHER_Q4 and coarse > 2 * ROUGHEST_Q4)
    if distance <= FARTHEST_LOOK * FARTHEST_LOOK and not another_pattern:
        return SEEING
    if look[BRIGHTNESS] >= NEARLY_WHITE:
        return GLARE
    if sharpening > 3 * SOFTER or coarse > ROUGHER_Q4 or fine > BLURRED_Q4:
        return ANOTHER_CLOTH
    if coarse >= FEATURELESS_Q4:  # blur spares the cloth's coarse unevenness; an empty view has none
        return OUT_OF_FOCUS
    return NO_CLOTH if look[COARSE_WEAVE] < THREADLESS else ANOTHER_CLOTH
