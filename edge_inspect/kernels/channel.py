"""Reading a map of distances: its peak, as a score that is 1000 at the threshold."""

from edge_inspect.kernels.jit import LANES, inlined, kernel
from edge_inspect.kernels.lanes import lane_numbers, largest, load, repeated, where
from edge_inspect.kernels.planes import BLANK, INT16_MAX, Cells, Record
from edge_inspect.kernels.quantiles import LOW_Q8, MEDIAN_Q8, quantile, sample

THRESHOLD = 1000
FLOOR, SPAN_Q6 = range(2)  # a channel's settings
# A channel's reading. BASE is the map's ordinary level, and LIMIT the distance that scores THRESHOLD.
SCORE, X, Y, WIDTH, HEIGHT, PEAK, MEDIAN, BASE, LIMIT, ROUGHNESS_Q4 = range(10)
READING_SIZE = 10
MAX_DULLING = 4
DECISIVE_SHARE_Q8 = 192
FARTHEST_PX = 48


@inlined
def _pixel(plane: Record, y: int, x: int) -> tuple[int, int]:
    return (
        plane["left"] + x * plane["step_x"] + plane["width"] // 2,
        plane["top"] + y * plane["step_y"] + plane["height"] // 2,
    )


@kernel
def find_peak(distances: Cells) -> tuple[int, int, int]:
    """The highest cell, its row and its column: the first, among equals."""
    peak, peak_y, peak_x = BLANK, 0, 0
    for y in range(distances.shape[0]):
        highest = repeated(BLANK)
        for x in range(0, distances.shape[1], LANES):
            highest = max(highest, where(lane_numbers() < distances.shape[1] - x, load(distances, y, x), BLANK))
        if largest(highest) > peak:
            peak, peak_y = int(largest(highest)), y
    while distances[peak_y, peak_x] != peak:
        peak_x += 1
    return peak, peak_y, peak_x


@kernel
def read_channel(
    distances: Cells, plane: Record, channel: Cells, most_dulling: int, reading: Cells, scratch: Cells
) -> None:
    """Score the peak by how far it rises above the base, against `base * span`.

    The base is this frame's median, so that rougher cloth raises no alarm. It is held between the
    calibrated floor and `most_dulling` times that, so that a fault over most of the frame cannot hide.
    """
    count = sample(distances, scratch)
    floor, median = int(channel[FLOOR]), quantile(scratch, count, MEDIAN_Q8)
    base = min(max(median, floor), most_dulling * floor, INT16_MAX - 1)
    limit = min(base + max(base * channel[SPAN_Q6] >> 6, 1), INT16_MAX)
    peak, y, x = find_peak(distances)
    reading[SCORE] = min(max(peak - base, 0) * THRESHOLD // (limit - base), INT16_MAX)
    reading[X], reading[Y] = _pixel(plane, y, x)
    reading[WIDTH], reading[HEIGHT] = plane["width"], plane["height"]
    reading[PEAK], reading[MEDIAN], reading[BASE], reading[LIMIT] = peak, median, base, limit
    reading[ROUGHNESS_Q4] = min(max(quantile(scratch, count, LOW_Q8), 0) * 16 // floor, INT16_MAX)


@kernel
def locate(finest: Cells, plane: Record, readings: Cells) -> tuple[int, int, int]:
    """The highest score, and its x and y.

    A coarse channel knows only a wide window. Where the finest map, that of channel 0, nearly alarms
    inside that window, it tells the place.
    """
    best = 0
    for channel in range(readings.shape[0]):
        if readings[channel, SCORE] > readings[best, SCORE]:
            best = channel
    x, y = int(readings[best, X]), int(readings[best, Y])
    reach_x, reach_y = min(readings[best, WIDTH] // 2, FARTHEST_PX), min(readings[best, HEIGHT] // 2, FARTHEST_PX)
    origin_x, origin_y = _pixel(plane, 0, 0)
    left = max((x - origin_x - reach_x) // plane["step_x"], 0)
    top = max((y - origin_y - reach_y) // plane["step_y"], 0)
    right = min((x - origin_x + reach_x) // plane["step_x"] + 1, finest.shape[1])
    bottom = min((y - origin_y + reach_y) // plane["step_y"] + 1, finest.shape[0])
    if left < right and top < bottom:
        peak, row, column = find_peak(finest[top:bottom, left:right])
        if peak - readings[0, BASE] > (readings[0, LIMIT] - readings[0, BASE]) * DECISIVE_SHARE_Q8 >> 8:
            x, y = _pixel(plane, top + row, left + column)
    return int(readings[best, SCORE]), x, y
