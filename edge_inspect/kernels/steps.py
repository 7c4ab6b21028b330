"""The one way into the detector's kernels: a list of steps, each a kernel and the planes it works on."""

from enum import IntEnum, auto

import numpy as np

from edge_inspect.kernels.blindness import ANOTHER_CLOTH, SEEING, blindness
from edge_inspect.kernels.channel import locate, read_channel
from edge_inspect.kernels.cloth import STAIRS, add_tone_distance, blank, continue_stripes, find_edge
from edge_inspect.kernels.distance import line_distances, square_distances, stack_distances
from edge_inspect.kernels.hue import hues
from edge_inspect.kernels.jit import entry, kernel
from edge_inspect.kernels.lanes import view
from edge_inspect.kernels.levelling import (
    damp_border,
    destripe_across,
    destripe_down,
    follow_skew,
    subtract_field,
    untilt,
)
from edge_inspect.kernels.logarithm import log_tone
from edge_inspect.kernels.pitch import is_another_weave, measure_pitch
from edge_inspect.kernels.planes import Cells, Record, extent
from edge_inspect.kernels.pyramid import halve
from edge_inspect.kernels.quantiles import HIGH_Q8, centre, quantile, sample
from edge_inspect.kernels.rows import calm_rows, damp_rows, row_distances, row_roughness
from edge_inspect.kernels.slants import deal_columns, slants_across, slants_down
from edge_inspect.kernels.surround import stand_out
from edge_inspect.kernels.weave import weave_contrasts
from edge_inspect.kernels.zones import add_layers, cap, slits_across, slits_down, zone_sums


class Op(IntEnum):
    HALVE_FRAME = auto()
    HUES = auto()
    HALVE = auto()
    WEAVE = auto()
    SLITS_DOWN = auto()
    SLITS_ACROSS = auto()
    DEAL_COLUMNS = auto()
    SLANTS_DOWN = auto()
    SLANTS_ACROSS = auto()
    ZONE_SUMS = auto()
    CAP = auto()
    ADD_LAYERS = auto()
    STAND_OUT = auto()
    LOG_TONE = auto()
    SUBTRACT_FIELD = auto()
    DESTRIPE_DOWN = auto()
    DESTRIPE_ACROSS = auto()
    ROW_ROUGHNESS = auto()
    CALM_ROWS = auto()
    ROW_DISTANCES = auto()
    DAMP_ROWS = auto()
    SQUARE_DISTANCES = auto()
    LINE_DISTANCES = auto()
    STACK_DISTANCES = auto()
    # The rest work on a whole plane at once.
    UNTILT = auto()
    FOLLOW_SKEW = auto()
    DAMP_BORDER = auto()
    CENTRE = auto()
    BRIGHTNESS = auto()
    EXCLUDE = auto()
    ADD_TONE_DISTANCE = auto()
    FIND_EDGE = auto()
    BLANK = auto()
    CONTINUE_STRIPES = auto()
    READ_CHANNEL = auto()
    LOCATE = auto()
    BLINDNESS = auto()
    MEASURE_PITCH = auto()
    MATCH_PITCH = auto()


FIRST_WHOLE_OP = Op.UNTILT

# `source`, `other` and `target` number planes of the workspace, `table` one of the constants.
STEP = np.dtype(
    [(name, np.int16) for name in ("op", "source", "other", "target", "table", "value", "rows")], align=True
)

SCRATCH, REPORT = 0, 1  # the first two planes of every workspace
SCRATCH_ROWS = 4
REASON, SCORE, PEAK_X, PEAK_Y = range(4)  # the report's cells


@kernel
def run_step(
    luma: Cells, colour: Cells, step: Record, planes: Record, constants: Cells, work: Cells, rows: range, scratch: Cells
) -> None:
    """Make the given rows of one step's target."""
    op, value = step["op"], int(step["value"])
    source, target = view(work, extent(planes[step["source"]])), view(work, extent(planes[step["target"]]))
    other, table = view(work, extent(planes[step["other"]])), view(constants, extent(planes[step["table"]]))
    if op == Op.HALVE_FRAME:
        halve(luma, target, rows, scratch)
    elif op == Op.HUES:
        hues(colour, target, rows, scratch)
    elif op == Op.HALVE:
        halve(source, target, rows, scratch)
    elif op == Op.WEAVE:
        weave_contrasts(luma, source, target, rows, scratch)
    elif op == Op.SLITS_DOWN:
        slits_down(source, target, value, rows)
    elif op == Op.SLITS_ACROSS:
        slits_across(source, target, value, rows)
    elif op == Op.DEAL_COLUMNS:
        deal_columns(source, target, rows)
    elif op == Op.SLANTS_DOWN:
        slants_down(source, target, table, rows)
    elif op == Op.SLANTS_ACROSS:
        slants_across(source, target, table, rows)
    elif op == Op.ZONE_SUMS:
        zone_sums(source, target, rows, scratch)
    elif op == Op.CAP:
        cap(target, value, rows)
    elif op == Op.ADD_LAYERS:
        add_layers(source, target, rows)
    elif op == Op.STAND_OUT:
        stand_out(source, target, table[0, 0], table[0, 1], rows, scratch)
    elif op == Op.LOG_TONE:
        log_tone(target, value, rows)
    elif op == Op.SUBTRACT_FIELD:
        subtract_field(target, table, rows)
    elif op == Op.DESTRIPE_DOWN:
        destripe_down(source, target, rows)
    elif op == Op.DESTRIPE_ACROSS:
        destripe_across(source, target, rows, scratch)
    elif op == Op.ROW_ROUGHNESS:
        row_roughness(source, target, rows)
    elif op == Op.CALM_ROWS:
        calm_rows(target, source, table[0], rows, scratch)
    elif op == Op.ROW_DISTANCES:
        row_distances(source, target, value, rows)
    elif op == Op.DAMP_ROWS:
        damp_rows(target, source, table[0], value, rows, scratch)
    elif op == Op.SQUARE_DISTANCES:
        square_distances(source, target, table, rows)
    elif op == Op.LINE_DISTANCES:
        line_distances(source, target, table, rows)
    elif op == Op.STACK_DISTANCES:
        stack_distances(source, target, table, rows)
    elif op == Op.UNTILT:
        untilt(source, target, scratch)
    elif op == Op.FOLLOW_SKEW:
        follow_skew(source, target, value)
    elif op == Op.DAMP_BORDER:
        damp_border(target, table)
    elif op == Op.CENTRE:
        other[0, 0] = centre(target, table[0], scratch)
    elif op == Op.BRIGHTNESS:
        target[0, 0] = quantile(scratch, sample(source, scratch), HIGH_Q8)
    elif op == Op.EXCLUDE:
        for row in range(table.shape[0]):
            for column in range(4):
                target[row, column] = table[row, column]
    elif op == Op.ADD_TONE_DISTANCE:
        add_tone_distance(source, target, value, scratch)
    elif op == Op.FIND_EDGE:
        find_edge(source, table[0], target[value : value + STAIRS], scratch)
    elif op == Op.BLANK:
        blank(target, planes[step["target"]], source, value)
    elif op == Op.CONTINUE_STRIPES:
        continue_stripes(target, planes[step["target"]], source)
    elif op == Op.READ_CHANNEL:
        read_channel(source, planes[step["source"]], table[0], value, target[0], scratch)
    elif op == Op.LOCATE:
        score, x, y = locate(source, planes[step["source"]], other)
        target[0, SCORE] = score
        target[0, PEAK_X], target[0, PEAK_Y] = min(max(x, 0), luma.shape[1] - 1), min(max(y, 0), luma.shape[0] - 1)
    elif op == Op.BLINDNESS:
        target[0, REASON] = blindness(source[0], table, other)
    elif op == Op.MEASURE_PITCH:
        measure_pitch(luma, source, other[:value], target[0])
    elif op == Op.MATCH_PITCH and target[0, REASON] == SEEING and is_another_weave(source[0], table, value, other[0]):
        target[0, REASON] = ANOTHER_CLOTH


@entry
def run(luma: Cells, colour: Cells, steps: Record, planes: Record, constants: Cells, work: Cells) -> None:
    """From a frame to its report, with no allocation and no floating point.

    `luma` is uint8. `colour` has rows of uint8 B, G, R, B, ..., and only a colour model reads it.
    `program.Program` makes the other arguments.
    """
    scratch = view(work, extent(planes[SCRATCH]))
    for step in steps:
        run_step(luma, colour, step, planes, constants, work, range(step["rows"]), scratch)
