"""Writing down a list of steps, with the memory that it needs."""

from dataclasses import dataclass

import numpy as np
from numpy.typing import ArrayLike

from edge_inspect.kernels import channel, distance, slants, steps
from edge_inspect.kernels.jit import LANES
from edge_inspect.kernels.levelling import BORDER_CELLS
from edge_inspect.kernels.pitch import PITCH_SIZE
from edge_inspect.kernels.planes import PLANE, Cells, Plane, Record
from edge_inspect.kernels.quantiles import SAMPLES
from edge_inspect.kernels.steps import STEP, Op

_OVERRUN = 18 * LANES + 32  # how far past a row's end a kernel may reach
NO_COLOUR = np.zeros((1, 1), np.uint8)


@dataclass(frozen=True)
class Executable:
    """A program with its workspace: the arguments of `steps.run`."""

    steps: Record
    planes: Record
    constants: Cells
    work: Cells

    def run(self, luma: Cells, colour: Cells = NO_COLOUR) -> None:
        """Both must be C-contiguous, writable uint8, of the size that the program was written for."""
        steps.run(luma, colour, self.steps, self.planes, self.constants, self.work)

    def cells(self, plane: Plane) -> Cells:
        """A view by layer, row and column, which the next run overwrites."""
        size = plane.layers * plane.rows * plane.stride
        return self.work[plane.start : plane.start + size].reshape(plane.layers, plane.rows, -1)[..., : plane.cols]


class Program:
    """Each method adds steps and returns the plane that they make; those that return nothing work in place.

    A table of the wrong shape raises ValueError, since the kernels would read past it.
    """

    def __init__(self, width: int, height: int, *, colour: bool = False) -> None:
        self.frame = Plane(height, width)
        self._steps: list[tuple[int, ...]] = []
        self._numbers: dict[tuple[bool, Plane], int] = {}
        self._tables: list[Cells] = []
        self._work_size = self._constants_size = 0
        longest_row = max(width * (3 if colour else 1), SAMPLES)
        self._number(self.new(Plane(steps.SCRATCH_ROWS, longest_row + _OVERRUN)))
        self.report = self.new(Plane(1, 4))
        self._number(self.report)

    def new(self, shape: Plane) -> Plane:
        plane = shape._replace(start=self._work_size, stride=-(-shape.cols // LANES) * LANES)
        self._work_size += plane.layers * plane.rows * plane.stride
        return plane

    def executable(self) -> Executable:
        spare = np.zeros(self._work_size + _OVERRUN + 32, np.int16)
        aligned = spare[-spare.ctypes.data % 64 // 2 :][: self._work_size + _OVERRUN]
        planes = np.array([plane for _, plane in self._numbers], PLANE)
        constants = np.concatenate([*self._tables, np.zeros(LANES, np.int16)])
        return Executable(np.array(self._steps, STEP), planes, constants, aligned)

    def halve(self, source: Plane) -> Plane:
        target = self.new(source.padded(2).windows(5, 5, 2, 2))
        self._per_layer(Op.HALVE_FRAME if source is self.frame else Op.HALVE, source, target)
        return target

    def weave_contrasts(self, half: Plane) -> Plane:
        """Six layers: three from the frame, and three from the frame halved."""
        target = self.new(half.windows(5, 5, 4, 4)._replace(layers=6))
        self._add(Op.WEAVE, target, half)
        return target

    def hues(self) -> Plane:
        target = self.new(self.frame.windows(4, 4, 4, 4)._replace(layers=2))
        self._add(Op.HUES, target)
        return target

    def slits(self, source: Plane, *, down: bool) -> Plane:
        target = self.new(source.windows(8, 1, 8, 1) if down else source.windows(1, 8, 1, 8))
        self._add(Op.SLITS_DOWN if down else Op.SLITS_ACROSS, target, source)
        return target

    def means_across(self, source: Plane) -> Plane:
        """Of each eight columns."""
        target = self.new(source.windows(1, 8, 1, 8))
        self._add(Op.SLITS_ACROSS, target, source, value=3)
        return target

    def means_down(self, source: Plane) -> Plane:
        """Of each eight rows."""
        target = self.new(source.windows(8, 1, 8, 1))
        self._add(Op.SLITS_DOWN, target, source, value=3)
        return target

    def slants(self, source: Plane, gains_q16: Cells, *, down: bool) -> Plane:
        """The strongest line near the y axis, or near the x axis."""
        table = _check_shape(gains_q16, 1, slants.SLANTS)
        if down:
            shape = source.windows(slants.LENGTH, slants.BREADTH, slants.PHASES, 1)
        else:
            shape = source.windows(slants.BREADTH, slants.LENGTH, 1, slants.PHASES)
            dealt = self.new(Plane(source.rows, source.cols // slants.PHASES, layers=slants.PHASES))
            self._add(Op.DEAL_COLUMNS, dealt, source)
            source = dealt
        target = self.new(shape)
        self._add(Op.SLANTS_DOWN if down else Op.SLANTS_ACROSS, target, source, table=table)
        return target

    def zone_sums(self, source: Plane, down: int, across: int) -> Plane:
        """A zone larger than the plane is cut down to it."""
        target = self.new(source.windows(min(down, source.rows), min(across, source.cols)))
        self._per_layer(Op.ZONE_SUMS, source, target)
        return target

    def cap(self, plane: Plane, highest: int) -> None:
        self._add(Op.CAP, plane, value=highest)

    def add_layers(self, source: Plane) -> Plane:
        target = self.new(source._replace(layers=1))
        self._add(Op.ADD_LAYERS, target, source)
        return target

    def stand_out(self, source: Plane, *reaches: tuple[int, int]) -> Plane:
        """A layer for each pair of an inner and an outer reach."""
        widest = max(outer for _, outer in reaches)
        target = self.new(source.padded(widest).windows(2 * widest + 1, 2 * widest + 1)._replace(layers=len(reaches)))
        for layer, reach in zip(target.each_layer(), reaches, strict=True):
            self._add(Op.STAND_OUT, layer, source, table=reach)
        return target

    def log_tone(self, plane: Plane, floor: int) -> None:
        self._add(Op.LOG_TONE, plane, value=floor)

    def subtract_field(self, plane: Plane, field: Cells) -> None:
        _check_shape(field, plane.layers * plane.rows, plane.cols)
        for layer, table in zip(plane.each_layer(), np.split(field, plane.layers), strict=True):
            if table.any():
                self._add(Op.SUBTRACT_FIELD, layer, table=table)

    def untilt(self, source: Plane) -> Plane:
        target = self.new(source)
        self._add(Op.UNTILT, target, source)
        return target

    def row_roughness(self, tone: Plane) -> Plane:
        levels = self.new(Plane(tone.rows, 1))
        self._add(Op.ROW_ROUGHNESS, levels, tone)
        return levels

    def calm_rows(self, tone: Plane, table: Cells) -> None:
        if _quietens(table):
            self._add(Op.CALM_ROWS, tone, self.row_roughness(tone), table=table)

    def row_distances(self, distances: Plane, *, patchy: bool) -> Plane:
        levels = self.new(Plane(distances.rows, 1))
        self._add(Op.ROW_DISTANCES, levels, distances, value=patchy)
        return levels

    def damp_rows(self, distances: Plane, table: Cells, *, patchy: bool, band: int = 0) -> None:
        if _quietens(table):
            self._add(Op.DAMP_ROWS, distances, self.row_distances(distances, patchy=patchy), table=table, value=band)

    def damp_border(self, plane: Plane, gains_q8: Cells) -> None:
        self._add(Op.DAMP_BORDER, plane, table=_check_shape(gains_q8, 4, BORDER_CELLS))

    def destripe(self, source: Plane, *, down: bool, skewed: bool = False) -> Plane:
        target = self.new(source)
        self._add(Op.DESTRIPE_DOWN if down else Op.DESTRIPE_ACROSS, target, source)
        if skewed:
            self._add(Op.FOLLOW_SKEW, target, source, value=down)
        return target

    def continue_stripes(self, plane: Plane, rectangles: Plane) -> None:
        self._add(Op.CONTINUE_STRIPES, plane, rectangles)

    def centre(self, plane: Plane, expected: Cells, levels: Plane) -> None:
        _check_shape(expected, plane.layers, 2)
        for i, layer in enumerate(plane.each_layer()):
            self._add(Op.CENTRE, layer, other=levels.part(0, i), table=expected[i])

    def brightness(self, plane: Plane, target: Plane) -> None:
        self._add(Op.BRIGHTNESS, target, plane)

    def distances(self, source: Plane, down: int, across: int, whitening: Cells) -> Plane:
        """Over the operators of a 4x4, 8x1 or 1x8 window; or, for 1x1, over the layers."""
        op, components = {
            16: (Op.SQUARE_DISTANCES, 15),
            8: (Op.LINE_DISTANCES, 7),
            1: (Op.STACK_DISTANCES, source.layers),
        }[down * across]
        _check_shape(whitening, max(len(whitening), distance.WEIGHTS + components + 1), components)
        target = self.new(source.windows(down, across)._replace(layers=1))
        self._add(op, target, source, table=whitening)
        return target

    def exclude(self, rectangles: Plane, fixed: Cells) -> None:
        """Fill the first rows of `rectangles`."""
        self._add(Op.EXCLUDE, rectangles, table=_check_shape(fixed, min(len(fixed), rectangles.rows), 4))

    def add_tone_distance(self, distances: Plane, tone: Plane, gain: Cells) -> None:
        if _check_shape(gain, 1, 1).item() < 1:
            raise ValueError("the tone's gain must be positive")
        self._add(Op.ADD_TONE_DISTANCE, distances, tone, value=gain.item())

    def find_edge(self, distances: Plane, edge: Cells, rectangles: Plane, first_row: int) -> None:
        self._add(Op.FIND_EDGE, rectangles, distances, table=_check_shape(edge[None], 1, 4), value=first_row)

    def blank(self, plane: Plane, rectangles: Plane | None, value: int) -> None:
        if rectangles is not None:
            for layer in plane.each_layer():
                self._add(Op.BLANK, layer, rectangles, value=value)

    def read_channel(
        self, distances: Plane, settings: Cells, reading: Plane, most_dulling: int = channel.MAX_DULLING
    ) -> None:
        if _check_shape(settings, 1, 2)[0, channel.FLOOR] < 1:
            raise ValueError("a gauge's floor must be positive")
        self._add(Op.READ_CHANNEL, reading, distances, table=settings, value=most_dulling)

    def locate(self, finest: Plane, readings: Plane) -> None:
        self._add(Op.LOCATE, self.report, finest, readings)

    def blindness(self, statistics: Plane, statistics_means: Cells, readings: Plane) -> None:
        self._add(
            Op.BLINDNESS,
            self.report,
            statistics,
            readings,
            _check_shape(statistics_means, max(len(statistics_means), 1), statistics.cols),
        )

    def measure_pitch(self, half: Plane, rectangles: Plane | None) -> Plane:
        target = self.new(Plane(1, PITCH_SIZE))
        self._add(Op.MEASURE_PITCH, target, half, rectangles, value=rectangles.rows if rectangles else 0)
        return target

    def match_pitch(self, pitch: Plane, means: Cells, limit_q8: Cells, weave_reading: Plane) -> None:
        """After `blindness`, whose reason it may replace."""
        table = _check_shape(means, max(len(means), 1), PITCH_SIZE)
        self._add(Op.MATCH_PITCH, self.report, pitch, weave_reading, table, _check_shape(limit_q8, 1, 1).item())

    def _per_layer(self, op: Op, source: Plane, target: Plane) -> None:
        for source_layer, target_layer in zip(source.each_layer(), target.each_layer(), strict=True):
            self._add(op, target_layer, None if source is self.frame else source_layer)

    def _add(
        self,
        op: Op,
        target: Plane,
        source: Plane | None = None,
        other: Plane | None = None,
        table: ArrayLike | None = None,
        value: int = 0,
    ) -> None:
        planes = (self._number(plane) if plane else steps.SCRATCH for plane in (source, other, target))
        self._steps.append((op, *planes, steps.SCRATCH if table is None else self._constant(table), value, target.rows))

    def _constant(self, table: ArrayLike) -> int:
        cells = np.atleast_2d(np.asarray(table, np.int16))
        plane = Plane(len(cells), cells.shape[1], start=self._constants_size, stride=cells.shape[1])
        self._tables.append(cells.ravel())
        self._constants_size += cells.size
        return self._number(plane, constant=True)

    def _number(self, plane: Plane, *, constant: bool = False) -> int:
        return self._numbers.setdefault((constant, plane), len(self._numbers))


def _check_shape(table: Cells, rows: int, cols: int) -> Cells:
    if table.shape != (rows, cols):
        raise ValueError(f"a table is {table.shape} where {rows, cols} is needed")
    return table


def _quietens(row_table: Cells) -> bool:
    usual, high, highest = _check_shape(row_table, 1, 3)[0].tolist()
    return bool(0 < usual <= high < highest)
