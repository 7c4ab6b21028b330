"""Whether a frame shows the calibrated cloth at all.

Every other feature is relative to the frame, and would pass a black one. A frame's *look* is its
brightness, then the levels of its six weave contrasts, then those of its two hues if it has any.
"""

from edge_inspect.kernels.channel import PEAK, ROUGHNESS_Q4
from edge_inspect.kernels.jit import kernel
from edge_inspect.kernels.logarithm import BLACK, OCTAVE
from edge_inspect.kernels.planes import BLANK, Cells
from edge_inspect.kernels.weave import CONTRAST_OCTAVE

SEEING, DARK, GLARE, OUT_OF_FOCUS, NO_CLOTH, ANOTHER_CLOTH = range(6)
BRIGHTNESS, FINE_WEAVE, COARSE_WEAVE, HUE = 0, 1, 4, 7  # where each part of a look starts
FINE_TONE, COARSE_TONE = 0, 1  # the first two channels

DARKEST = -OCTAVE * 4 // 3  # 0.4 times the calibrated brightness
BRIGHTEST = OCTAVE * 9 // 8  # 2.2 times
NEARLY_WHITE = BLACK + 7 * OCTAVE - OCTAVE // 10
MAX_STATISTICS_DISTANCE = CONTRAST_OCTAVE * 15 // 8
HUE_WEIGHT = 4  # a primary that changes by 40% is another cloth
SOFTER = -CONTRAST_OCTAVE // 3
THREADLESS = -CONTRAST_OCTAVE * 9 // 4  # a contrast under 2.6%
ROUGHEST_Q4, ROUGHER_Q4, BLURRED_Q4, FEATURELESS_Q4 = 64, 16, 5, 2


@kernel
def _weave_change(statistics: Cells, mean: Cells, first: int) -> tuple[int, int]:
    """Over three contrasts, the sum of the changes and a squared distance.

    Another speed or angle trades contrast between directions, so that counts a quarter as much.
    """
    total = squares = 0
    for j in range(first, first + 3):
        total += statistics[j] - mean[j]
        squares += (statistics[j] - mean[j]) * (statistics[j] - mean[j])
    return total, squares + total * total >> 2


@kernel
def _nearest_statistics(statistics: Cells, statistics_means: Cells) -> tuple[int, int]:
    """The least squared distance to a class mean, and the summed change of fine contrast from it."""
    least, sharpening = 1 << 40, 0
    for mean in statistics_means:
        change, distance = _weave_change(statistics, mean, FINE_WEAVE)
        distance += _weave_change(statistics, mean, COARSE_WEAVE)[1]
        for j in range(HUE, statistics.size):
            distance += HUE_WEIGHT * (statistics[j] - mean[j]) * (statistics[j] - mean[j])
        if distance < least:
            least, sharpening = distance, change
    return least, sharpening


@kernel
def blindness(statistics: Cells, statistics_means: Cells, readings: Cells) -> int:
    """SEEING, or the reason why not. `statistics_means` are the class means that calibration saw."""
    if statistics[BRIGHTNESS] == BLANK or readings[FINE_TONE, PEAK] == BLANK:
        return NO_CLOTH
    darkest = brightest = statistics_means[0, BRIGHTNESS]
    for i in range(statistics_means.shape[0]):
        darkest, brightest = (
            min(darkest, statistics_means[i, BRIGHTNESS]),
            max(brightest, statistics_means[i, BRIGHTNESS]),
        )
    if statistics[BRIGHTNESS] < darkest + DARKEST:
        return DARK
    if statistics[BRIGHTNESS] > brightest + BRIGHTEST:
        return GLARE
    distance, sharpening = _nearest_statistics(statistics, statistics_means)
    fine, coarse = readings[FINE_TONE, ROUGHNESS_Q4], readings[COARSE_TONE, ROUGHNESS_Q4]
    another_pattern = fine > ROUGHEST_Q4 or (fine > ROUGHER_Q4 and coarse > 2 * ROUGHEST_Q4)
    if distance <= MAX_STATISTICS_DISTANCE * MAX_STATISTICS_DISTANCE and not another_pattern:
        return SEEING
    if statistics[BRIGHTNESS] >= NEARLY_WHITE:
        return GLARE
    if sharpening > 3 * SOFTER or coarse > ROUGHER_Q4 or fine > BLURRED_Q4:
        return ANOTHER_CLOTH
    if coarse >= FEATURELESS_Q4:  # blur spares the cloth's coarse unevenness; an empty view has none
        return OUT_OF_FOCUS
    return NO_CLOTH if statistics[COARSE_WEAVE] < THREADLESS else ANOTHER_CLOTH
