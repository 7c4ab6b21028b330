"""The detector: which operators, zones and distances make up each feature family."""

from enum import Enum, auto
from typing import NamedTuple

import numpy as np

from edge_inspect.detect.weave.tables import Channel, LogPlane, Tables
from edge_inspect.kernels import blindness
from edge_inspect.kernels.channel import MAX_DULLING, READING_SIZE, SPAN_Q6
from edge_inspect.kernels.cloth import LEFT, SIDE, STAIRS
from edge_inspect.kernels.planes import BLANK, INT16_MAX, Cells, Plane
from edge_inspect.kernels.program import Program

TONE_FLOOR = 16  # two grey levels
SLIT_SEGMENTS = 6  # of 16 px
LONG_SLIT_PX = 256
SPECK_DISTANCE = 1024  # about where the finest channel alarms. Held to it, one speck cannot fill a wide zone.
SPEED_BAND_PX = 26  # more than the slits' window and a bar together


class Rows(Enum):
    """What a line-scan camera's change of speed does to a map's rows."""

    STEADY = auto()
    RAISED = auto()
    RAISED_IN_PATCHES = auto()
    """The threads' contrast beats against the cells wherever the weft is not square."""
    RAISED_IN_BANDS = auto()
    """A weft bar raises whole rows here too, but fewer."""


class ChannelSettings(NamedTuple):
    """How a channel's threshold is set."""

    margin: float
    """A multiple of what good cloth reaches. Small windows see the threads' own randomness, which calibration
    samples well. Slits and the weave also see the loom's and the line's speed, which change from roll to roll."""
    min_limit: int
    """About what randomness would reach if the cloth were as uneven as its feature's `min_spread`. Without it,
    very even cloth would alarm on rounding and compression."""
    rows: Rows = Rows.STEADY
    max_dulling: int = MAX_DULLING
    """How many times its calibrated level a map's base may be."""
    slubs: float = 1
    """Thick places in good yarn show as lines. Calibration leaves out only those this many times over its limit."""
    since: int = 1
    """The first model format that has the channel."""


CHANNELS = {
    Channel.TONE_4: ChannelSettings(1.6, 600, Rows.RAISED),
    Channel.TONE_16: ChannelSettings(1.8, 600),
    Channel.TONE_8: ChannelSettings(1.8, 600, Rows.RAISED),
    Channel.TONE_4_WIDE: ChannelSettings(1.7, 300, Rows.RAISED),
    Channel.TONE_4_WEFT: ChannelSettings(1.7, 400, Rows.RAISED),
    Channel.SPOT: ChannelSettings(1.7, 1200),
    Channel.PATCH: ChannelSettings(1.8, 900),
    # One stain fills so much of this small map that its median tells nothing of the cloth.
    Channel.SHADE: ChannelSettings(2.3, 2000, max_dulling=1, since=2),
    Channel.WARP: ChannelSettings(2.3, 500),
    Channel.WEFT: ChannelSettings(3.1, 500, Rows.RAISED_IN_BANDS),
    Channel.WARP_LONG: ChannelSettings(3.8, 500, slubs=2, since=2),
    Channel.STREAK: ChannelSettings(2.3, 900, slubs=2, since=2),
    Channel.SLANT_DOWN: ChannelSettings(2.6, 900, Rows.RAISED, slubs=2, since=2),
    Channel.SLANT_ACROSS: ChannelSettings(2.6, 900, Rows.RAISED, slubs=2, since=2),
    Channel.WEAVE: ChannelSettings(2.8, 500, Rows.RAISED_IN_PATCHES),
    Channel.WEAVE_SPOT: ChannelSettings(2.3, 1400),
    Channel.WEAVE_PATCH: ChannelSettings(3.0, 1000),
    Channel.WEAVE_WIDE: ChannelSettings(4.2, 500, Rows.RAISED_IN_PATCHES),
    Channel.HUE: ChannelSettings(2.5, 1600),
    Channel.HUE_WIDE: ChannelSettings(2.5, 1600),
}
_NO_ROWS = np.zeros((0, 4), np.int16)
SHADE_SPREAD = 10  # 1.4%: on even cloth, finer channels see a stain first, and this one would see only shadows
HUE_SPREAD = 4.5  # 0.6%: compression and dim light shift a hue by 1 or 2%


class Feature(NamedTuple):
    """Components whose distance to the nearest class mean is taken: a window's operators, or the layers."""

    source: Plane
    down: int = 1
    across: int = 1
    min_spread: float = 3  # of a component, in counts


class FeatureBank:
    """The program for one model. Calibration builds it with some tables missing, and reads its planes."""

    def __init__(
        self,
        width: int,
        height: int,
        tables: Tables,
        *,
        colour: bool,
        striped: bool,
        model_format: int,
        sensitivity: float = 1,
    ) -> None:
        self.model_format = model_format
        self.program = program = Program(width, height, colour=colour)
        self.missing: list[str] = []
        self.levelled: dict[LogPlane, Plane] = {}
        self.features: dict[Channel, Feature] = {}
        self.distances: dict[Channel, Plane] = {}
        self.maps: dict[Channel, Plane] = {}
        absent = {
            Channel.HUE: not colour,
            Channel.HUE_WIDE: not colour,
            Channel.WARP_LONG: striped or height < LONG_SLIT_PX,
        }
        self.channels = [name for name in CHANNELS if CHANNELS[name].since <= model_format and not absent.get(name)]
        self.readings = program.new(Plane(len(self.channels), READING_SIZE))
        self.statistics = program.new(Plane(1, blindness.HUE + 2 * colour))
        self._tables, self._striped, self._sensitivity = tables, striped, sensitivity
        self._fixed, self._edges = (_NO_ROWS if rows is None else rows for rows in (tables.excluded, tables.edges))

        half = program.halve(program.frame)
        self.contrasts = program.weave_contrasts(half)
        self.fine_tone = program.halve(half)
        program.log_tone(self.fine_tone, TONE_FLOOR)
        self.rectangles = self._find_cloth()
        self.pitch = program.measure_pitch(half, self.rectangles) if model_format > 1 else None
        self.tone_4 = self._tone(self.fine_tone)
        self._slits(half, LogPlane.WARP, Channel.WARP, down=True)
        self._slits(half, LogPlane.WEFT, Channel.WEFT, down=False)
        self._weave()
        if colour:
            self._hue()
        self._verdict()

    def blank_all_but_plain_cloth(self, plane: Plane) -> None:
        """For calibration: wherever any channel keeps off."""
        margins = list(self._tables.selvedge_margins.values())
        self._blank(plane, np.max(margins, axis=0) if margins else None)

    def _blank(self, plane: Plane, margins: Cells | None) -> None:
        """What is off the cloth, and for each edge that many pixels more."""
        self.program.blank(plane, self.rectangles, BLANK)
        if self.rectangles and margins is not None:
            for i, px in zip(range(len(self._edges)), margins.ravel().tolist(), strict=True):
                stairs = self.rectangles.part(len(self._fixed) + STAIRS * i)._replace(rows=STAIRS)
                self.program.blank(plane.reaching(px), stairs if px > 0 else None, BLANK)

    def _verdict(self) -> None:
        program, tables = self.program, self._tables
        if (means := self._needed(tables.statistics_means, "frame statistics")) is not None and not self.missing:
            program.locate(self.maps[self.channels[blindness.FINE_TONE]], self.readings)
            program.blindness(self.statistics, means, self.readings)
        if self.pitch:
            means, limit = self._needed(tables.pitch_means, "pitch"), self._needed(tables.pitch_limit, "pitch limit")
            if means is not None and limit is not None:
                program.match_pitch(self.pitch, means, limit, self._reading(Channel.WEAVE_PATCH))

    def _find_cloth(self) -> Plane | None:
        """The rectangles that are not inspected: fixed ones first, then those that follow each edge."""
        program, fixed, edges = self.program, self._fixed, self._edges
        if not len(fixed) + len(edges):
            return None
        rectangles = program.new(Plane(len(fixed) + STAIRS * len(edges), 4))
        if len(fixed):
            program.exclude(rectangles, fixed)
        if len(edges) and (whitening := self._needed(self._tables.cloth_whitening, "cloth whitening")) is not None:
            foreignness = program.distances(self.contrasts, 1, 1, whitening)
            if (gain := self._needed_since_2(self._tables.cloth_tone_gain, "cloth tone")) is not None:
                program.add_tone_distance(foreignness, program.halve(self.fine_tone), gain)
            for i, edge in enumerate(edges):
                program.find_edge(foreignness, edge, rectangles, len(fixed) + STAIRS * i)
        return rectangles

    def _tone(self, fine: Plane) -> Plane:
        """Holes, knots and stains: the log tone in cells of 4, 8 and 16 px. Returns the finest, as it is judged."""
        program = self.program
        self._level(LogPlane.TONE, fine)
        if not self._striped:
            self._calm(fine)
        elif self.rectangles and len(self._fixed):
            program.continue_stripes(fine, self.rectangles._replace(rows=len(self._fixed)))
        middle = program.halve(fine)
        coarse = program.halve(middle)
        if not self._striped:
            coarse = program.untilt(coarse)
            tone_4, tone_8, tone_16 = fine, middle, coarse
        elif self.model_format == 1:
            tone_4, tone_8, tone_16 = map(self._destriped, (fine, middle, coarse))
        else:  # only the finest cells follow a stripe for so short a way that its skew does not matter
            self._calm(tone_4 := self._destriped(fine))
            tone_8 = program.halve(tone_4)
            tone_16, coarse = program.halve(tone_8), program.untilt(coarse)
        distances = self._distances(Channel.TONE_4, Feature(tone_4, 4, 4))
        self._channel(Channel.TONE_4, distances, 2, 2)
        if distances and self.model_format > 1 and Channel.TONE_4 in self.maps:  # a draft's are read whole
            program.cap(distances, SPECK_DISTANCE)
        strips = distances and program.means_across(distances)
        self._channel(Channel.TONE_4_WIDE, strips, 16, 2)
        self._channel(Channel.TONE_4_WEFT, strips, 2, 4)
        self._judge(Channel.TONE_8, Feature(tone_8, 4, 4), 2, 2)
        self._judge(Channel.TONE_16, Feature(tone_16, 4, 4), 2, 2)
        spots = program.stand_out(tone_4, (0, 2), (1, 5))
        self._judge(Channel.SPOT, Feature(spots))
        self._judge(Channel.PATCH, Feature(program.stand_out(tone_16, (1, 7))))
        if self.model_format > 1:
            self._shade(coarse)
            self._slants(spots.layer(0))
            self._streaks(tone_8)
        program.blank(middle, self.rectangles, BLANK)
        program.brightness(middle, self.statistics.part(0, blindness.BRIGHTNESS))
        return tone_4

    def _shade(self, coarse: Plane) -> None:
        """Stains on coarse weaves and on checks: cells of 32 px are wider than the threads, and than most stripes."""
        zones = self.program.stand_out(self.program.halve(coarse), (0, 3), (1, 5))
        self._judge(Channel.SHADE, Feature(zones, min_spread=SHADE_SPREAD))

    def _slants(self, detail: Plane) -> None:
        """Hairs and creases: how far the finest cells stand out along lines of 64 px, at any slant."""
        self.detail = detail
        for name, down in (Channel.SLANT_DOWN, True), (Channel.SLANT_ACROSS, False):
            if (gains := self._needed(self._tables.slant_gains.get(name), f"{name} gain")) is not None:
                self._judge(name, Feature(self.program.slants(detail, gains, down=down), min_spread=1.5))

    def _streaks(self, tone_8: Plane) -> None:
        """A missing end in fine cloth: how far cells of 8 px stand out along 256 px of the warp."""
        segments = self.program.slits(self.program.stand_out(tone_8, (0, 2)), down=True)
        self._judge(Channel.STREAK, Feature(self.program.zone_sums(segments, 4, 1), min_spread=4))

    def _calm(self, tone: Plane) -> None:
        if (table := self._needed_since_2(self._tables.row_roughness, "row roughness")) is not None:
            self.program.calm_rows(tone, table)

    def _destriped(self, tone: Plane) -> Plane:
        """Along the cloth's edges first. Then the background can be cleared, before it would smear across the cloth."""
        down = not (self._edges[:, SIDE] < LEFT).any()
        once = self.program.destripe(tone, down=down, skewed=self.model_format > 1)
        if self.rectangles and len(self._edges):
            self.program.blank(once, self.rectangles.part(len(self._fixed))._replace(rows=STAIRS * len(self._edges)), 0)
        return self.program.destripe(once, down=not down, skewed=self.model_format > 1)

    def _slits(self, half: Plane, plane: LogPlane, name: Channel, *, down: bool) -> None:
        """Broken ends and bars: the log tone along slits of 2 by 96 px, compared with their neighbours."""
        segments = self.program.slits(half, down=down)
        self.program.log_tone(segments, 8 * TONE_FLOOR)
        self._level(plane, segments)
        along, across = ((SLIT_SEGMENTS, 1), (1, 8)) if down else ((1, SLIT_SEGMENTS), (8, 1))
        self._judge(name, Feature(self.program.zone_sums(segments, *along), *across))
        if down and Channel.WARP_LONG in self.channels:
            long_slits = self.program.zone_sums(self.program.means_down(segments), 2, 1)
            self._judge(Channel.WARP_LONG, Feature(long_slits, 1, 8))

    def _weave(self) -> None:
        """The same tone with another texture: six contrasts over zones of about 30, 50 and 70 px."""
        program = self.program
        weave = program.halve(self.contrasts)
        self._level(LogPlane.WEAVE, weave)
        self._centre(LogPlane.WEAVE, weave, blindness.FINE_WEAVE)
        self._judge(Channel.WEAVE, Feature(weave))
        level = program.add_layers(weave)
        for name, reaches in (Channel.WEAVE_SPOT, (1, 3)), (Channel.WEAVE_PATCH, (1, 7)):
            self._judge(name, Feature(program.stand_out(level, reaches), min_spread=1.5))
        self._judge(Channel.WEAVE_WIDE, Feature(program.zone_sums(weave, 4, 4)))

    def _hue(self) -> None:
        """The same tone in another colour: two opponent channels over zones of about 15 and 35 px."""
        hue = self.program.halve(self.program.hues())
        self._level(LogPlane.HUE, hue)
        self._centre(LogPlane.HUE, hue, blindness.HUE)
        for name, zones in (Channel.HUE, hue), (Channel.HUE_WIDE, self.program.zone_sums(hue, 4, 4)):
            self._judge(name, Feature(zones, min_spread=HUE_SPREAD))

    def _level(self, name: LogPlane, plane: Plane) -> None:
        self.levelled[name] = plane
        if (field := self._needed(self._tables.flat_fields.get(name), f"{name} flat field")) is not None:
            self.program.subtract_field(plane, field)

    def _centre(self, name: LogPlane, plane: Plane, place_in_statistics: int) -> None:
        if (expected := self._needed(self._tables.centres.get(name), f"{name} centre")) is not None:
            self.program.blank(plane, self.rectangles, BLANK)
            self.program.centre(plane, expected, self.statistics.part(0, place_in_statistics))

    def _judge(self, name: Channel, feature: Feature, down: int = 1, across: int = 1) -> None:
        self._channel(name, self._distances(name, feature), down, across)

    def _distances(self, name: Channel, feature: Feature) -> Plane | None:
        self.features[name] = feature
        if (whitening := self._needed(self._tables.whitenings.get(name), f"{name} whitening")) is None:
            return None
        self.distances[name] = distances = self.program.distances(
            feature.source, feature.down, feature.across, whitening
        )
        if (gains := self._needed(self._tables.border_gains.get(name), f"{name} border gain")) is not None:
            self.program.damp_border(distances, gains)
        return distances

    def _channel(self, name: Channel, distances: Plane | None, down: int = 1, across: int = 1) -> None:
        settings = self._needed(self._tables.thresholds.get(name), f"{name} threshold")
        if distances is None or settings is None:
            return
        self.maps[name] = distances = (
            self.program.zone_sums(distances, down, across) if down * across > 1 else distances
        )
        settings = settings.copy()
        settings[:, SPAN_Q6:] = np.minimum(np.rint(settings[:, SPAN_Q6:] / self._sensitivity), INT16_MAX)
        margins = self._tables.selvedge_margins.get(name)
        self._blank(distances, self._needed_since_2(margins, f"{name} margin") if len(self._edges) else None)
        if (rows := CHANNELS[name].rows) != Rows.STEADY:
            table = self._needed_since_2(self._tables.row_distances.get(name), f"{name} rows")
            if table is not None:
                band = SPEED_BAND_PX // distances.step_y if rows == Rows.RAISED_IN_BANDS else 0
                self.program.damp_rows(distances, table, patchy=rows == Rows.RAISED_IN_PATCHES, band=band)
        self.program.read_channel(distances, settings, self._reading(name), CHANNELS[name].max_dulling)

    def _reading(self, name: Channel) -> Plane:
        return self.readings.part(self.channels.index(name))

    def _needed_since_2(self, table: Cells | None, name: str) -> Cells | None:
        return self._needed(table, name) if self.model_format > 1 else None

    def _needed(self, table: Cells | None, name: str) -> Cells | None:
        if table is None:
            self.missing.append(name)
        return table
