"""The detector: which operators, zones and distances make up each feature family."""

from typing import NamedTuple

import numpy as np

from edge_inspect.detect.weave.tables import Channel, LogPlane, Tables
from edge_inspect.kernels import blindness
from edge_inspect.kernels.channel import READING_SIZE, SPAN_Q6
from edge_inspect.kernels.cloth import LEFT, SIDE, STAIRS
from edge_inspect.kernels.planes import BLANK, INT16_MAX, Cells, Plane
from edge_inspect.kernels.program import Program

TONE_FLOOR = 16  # two grey levels
SLIT_SEGMENTS = 6  # of 16 px


class ChannelSettings(NamedTuple):
    """How a channel's threshold is set."""

    margin: float
    """A multiple of what good cloth reaches. Small windows see the threads' own randomness, which calibration
    samples well. Slits and the weave also see the loom's and the line's speed, which change from roll to roll."""
    least_limit: int
    """About what randomness would reach if the cloth were as uneven as its feature's `least_spread`. Without it,
    very even cloth would alarm on rounding and compression."""


CHANNELS = {
    Channel.TONE_4: ChannelSettings(1.6, 600),
    Channel.TONE_16: ChannelSettings(1.8, 600),
    Channel.TONE_8: ChannelSettings(1.8, 600),
    Channel.TONE_4_WIDE: ChannelSettings(1.7, 300),
    Channel.TONE_4_WEFT: ChannelSettings(1.7, 400),
    Channel.SPOT: ChannelSettings(1.7, 1200),
    Channel.PATCH: ChannelSettings(1.8, 900),
    Channel.WARP: ChannelSettings(2.3, 500),
    Channel.WEFT: ChannelSettings(3.1, 500),
    Channel.WEAVE: ChannelSettings(2.8, 500),
    Channel.WEAVE_SPOT: ChannelSettings(2.3, 1400),
    Channel.WEAVE_PATCH: ChannelSettings(3.0, 1000),
    Channel.WEAVE_WIDE: ChannelSettings(4.2, 500),
    Channel.HUE: ChannelSettings(2.5, 1600),
    Channel.HUE_WIDE: ChannelSettings(2.5, 1600),
}
_HUE_CHANNELS = 2
_NO_ROWS = np.zeros((0, 4), np.int16)
HUE_SPREAD = 4.5  # 0.6%: compression and dim light shift a hue by 1 or 2%


class Feature(NamedTuple):
    """Components whose distance to the nearest class mean is taken: a window's operators, or the layers."""

    source: Plane
    down: int = 1
    across: int = 1
    least_spread: float = 3  # of a component, in counts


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
        self.channels = list(CHANNELS) if colour else list(CHANNELS)[:-_HUE_CHANNELS]
        self.readings = program.new(Plane(len(self.channels), READING_SIZE))
        self.statistics = program.new(Plane(1, blindness.HUE + 2 * colour))
        self._tables, self._striped, self._sensitivity = tables, striped, sensitivity
        self._fixed, self._edges = (_NO_ROWS if rows is None else rows for rows in (tables.excluded, tables.edges))

        half = program.halve(program.frame)
        self.contrasts = program.weave_contrasts(half)
        self.rectangles = self._find_cloth()
        self._tone(half)
        self._slits(half, LogPlane.WARP, Channel.WARP, down=True)
        self._slits(half, LogPlane.WEFT, Channel.WEFT, down=False)
        self._weave()
        if colour:
            self._hue()
        if (
            statistics_means := self._needed(tables.statistics_means, "frame statistics")
        ) is not None and not self.missing:
            program.locate(self.maps[self.channels[blindness.FINE_TONE]], self.readings)
            program.blindness(self.statistics, statistics_means, self.readings)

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
            for i, edge in enumerate(edges):
                program.find_edge(foreignness, edge, rectangles, len(fixed) + STAIRS * i)
        return rectangles

    def _tone(self, half: Plane) -> None:
        """Holes, knots, stains and creases: the log tone in cells of 4, 8 and 16 px."""
        program = self.program
        fine = program.halve(half)
        program.log_tone(fine, TONE_FLOOR)
        self._level(LogPlane.TONE, fine)
        if self._striped and self.rectangles and len(self._fixed):
            program.continue_stripes(fine, self.rectangles._replace(rows=len(self._fixed)))
        middle = program.halve(fine)
        if self._striped:
            levels = fine, middle, program.halve(middle)
            tone_4, tone_8, tone_16 = map(self._destriped, levels)
        else:
            tone_4, tone_8, tone_16 = fine, middle, program.untilt(program.halve(middle))
        distances = self._distances(Channel.TONE_4, Feature(tone_4, 4, 4))
        self._channel(Channel.TONE_4, distances, 2, 2)
        strips = distances and program.means_across(distances)
        self._channel(Channel.TONE_4_WIDE, strips, 16, 2)
        self._channel(Channel.TONE_4_WEFT, strips, 2, 4)
        self._channel(Channel.TONE_8, self._distances(Channel.TONE_8, Feature(tone_8, 4, 4)), 2, 2)
        self._channel(Channel.TONE_16, self._distances(Channel.TONE_16, Feature(tone_16, 4, 4)), 2, 2)
        self._channel(Channel.SPOT, self._distances(Channel.SPOT, Feature(program.stand_out(tone_4, (0, 2), (1, 5)))))
        self._channel(Channel.PATCH, self._distances(Channel.PATCH, Feature(program.stand_out(tone_16, (1, 7)))))
        program.blank(middle, self.rectangles, BLANK)
        program.brightness(middle, self.statistics.part(0, blindness.BRIGHTNESS))

    def _destriped(self, tone: Plane) -> Plane:
        """Along the cloth's edges first. Then the background can be cleared, before it would smear across the cloth."""
        down = not (self._edges[:, SIDE] < LEFT).any()
        once = self.program.destripe(tone, down=down)
        if self.rectangles and len(self._edges):
            self.program.blank(once, self.rectangles.part(len(self._fixed))._replace(rows=STAIRS * len(self._edges)), 0)
        return self.program.destripe(once, down=not down)

    def _slits(self, half: Plane, plane: LogPlane, name: Channel, *, down: bool) -> None:
        """Broken ends and bars: the log tone along slits of 2 by 96 px, compared with their neighbours."""
        segments = self.program.slits(half, down=down)
        self.program.log_tone(segments, 8 * TONE_FLOOR)
        self._level(plane, segments)
        along, across = ((SLIT_SEGMENTS, 1), (1, 8)) if down else ((1, SLIT_SEGMENTS), (8, 1))
        self._channel(name, self._distances(name, Feature(self.program.zone_sums(segments, *along), *across)))

    def _weave(self) -> None:
        """The same tone with another texture: six contrasts over zones of about 30, 50 and 70 px."""
        program = self.program
        weave = self._centred(LogPlane.WEAVE, program.halve(self.contrasts), blindness.FINE_WEAVE)
        self._channel(Channel.WEAVE, self._distances(Channel.WEAVE, Feature(weave)))
        level = program.add_layers(weave)
        for name, reaches in (Channel.WEAVE_SPOT, (1, 3)), (Channel.WEAVE_PATCH, (1, 7)):
            self._channel(name, self._distances(name, Feature(program.stand_out(level, reaches), least_spread=1.5)))
        self._channel(Channel.WEAVE_WIDE, self._distances(Channel.WEAVE_WIDE, Feature(program.zone_sums(weave, 4, 4))))

    def _hue(self) -> None:
        """The same tone in another colour: two opponent channels over zones of about 15 and 35 px."""
        hue = self._centred(LogPlane.HUE, self.program.halve(self.program.hues()), blindness.HUE)
        for name, zones in (Channel.HUE, hue), (Channel.HUE_WIDE, self.program.zone_sums(hue, 4, 4)):
            self._channel(name, self._distances(name, Feature(zones, least_spread=HUE_SPREAD)))

    def _level(self, name: LogPlane, plane: Plane) -> None:
        self.levelled[name] = plane
        if (field := self._needed(self._tables.flat_fields.get(name), f"{name} flat field")) is not None:
            self.program.subtract_field(plane, field)

    def _centred(self, name: LogPlane, plane: Plane, place_in_statistics: int) -> Plane:
        self._level(name, plane)
        if (expected := self._needed(self._tables.centres.get(name), f"{name} centre")) is not None:
            self.program.blank(plane, self.rectangles, BLANK)
            self.program.centre(plane, expected, self.statistics.part(0, place_in_statistics))
        return plane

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
        self.program.blank(distances, self.rectangles, BLANK)
        self.program.read_channel(distances, settings, self.readings.part(self.channels.index(name)))

    def _needed(self, table: Cells | None, name: str) -> Cells | None:
        if table is None:
            self.missing.append(name)
        return table
