"""The detector: which operators, zones and distances make up each feature family."""

from collections.abc import Mapping
from typing import NamedTuple

import numpy as np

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
    "tone 4": ChannelSettings(1.6, 600),
    "tone 16": ChannelSettings(1.8, 600),
    "tone 8": ChannelSettings(1.8, 600),
    "tone 4 wide": ChannelSettings(1.7, 300),
    "tone 4 weft": ChannelSettings(1.7, 400),
    "spot": ChannelSettings(1.7, 1200),
    "patch": ChannelSettings(1.8, 900),
    "warp": ChannelSettings(2.3, 500),
    "weft": ChannelSettings(3.1, 500),
    "weave": ChannelSettings(2.8, 500),
    "weave spot": ChannelSettings(2.3, 1400),
    "weave patch": ChannelSettings(3.0, 1000),
    "weave wide": ChannelSettings(4.2, 500),
    "hue": ChannelSettings(2.5, 1600),
    "hue wide": ChannelSettings(2.5, 1600),
}
_HUE_CHANNELS = 2
HUE_SPREAD = 4.5  # 0.6%: compression and dim light shift a hue by 1 or 2%


class Feature(NamedTuple):
    """Channels whose distance to the nearest class mean is taken: a window's operators, or the layers."""

    source: Plane
    down: int = 1
    across: int = 1
    least_spread: float = 3  # of a channel, in counts


class FeatureBank:
    """The program for one model. Calibration builds it with some tables missing, and reads its planes."""

    def __init__(
        self,
        width: int,
        height: int,
        tables: Mapping[str, Cells],
        *,
        colour: bool,
        striped: bool,
        sensitivity: float = 1,
    ) -> None:
        self.program = program = Program(width, height, colour=colour)
        self.missing: list[str] = []
        self.levelled: dict[str, Plane] = {}
        self.features: dict[str, Feature] = {}
        self.distances: dict[str, Plane] = {}
        self.maps: dict[str, Plane] = {}
        self.channels = list(CHANNELS) if colour else list(CHANNELS)[:-_HUE_CHANNELS]
        self.readings = program.new(Plane(len(self.channels), READING_SIZE))
        self.statistics = program.new(Plane(1, blindness.HUE + 2 * colour))
        self._tables, self._striped, self._sensitivity = tables, striped, sensitivity
        self._fixed, self._edges = (tables.get(name, np.zeros((0, 4), np.int16)) for name in ("excluded", "edges"))

        half = program.halve(program.frame)
        self.contrasts = program.weave_contrasts(half)
        self.rectangles = self._find_cloth()
        self._tone(half)
        self._slits(half, "warp", down=True)
        self._slits(half, "weft", down=False)
        self._weave()
        if colour:
            self._hue()
        if (statistics_means := self._table("looks")) is not None and not self.missing:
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
        if len(edges) and (whitening := self._table("cloth metric")) is not None:
            foreignness = program.distances(self.contrasts, 1, 1, whitening)
            for i, edge in enumerate(edges):
                program.find_edge(foreignness, edge, rectangles, len(fixed) + STAIRS * i)
        return rectangles

    def _tone(self, half: Plane) -> None:
        """Holes, knots, stains and creases: the log tone in cells of 4, 8 and 16 px."""
        program = self.program
        fine = program.halve(half)
        program.log_tone(fine, TONE_FLOOR)
        self._level("tone", fine)
        if self._striped and self.rectangles and len(self._fixed):
            program.continue_stripes(fine, self.rectangles._replace(rows=len(self._fixed)))
        middle = program.halve(fine)
        if self._striped:
            levels = fine, middle, program.halve(middle)
            tone_4, tone_8, tone_16 = map(self._destriped, levels)
        else:
            tone_4, tone_8, tone_16 = fine, middle, program.untilt(program.halve(middle))
        distances = self._distances("tone 4", Feature(tone_4, 4, 4))
        self._channel("tone 4", distances, 2, 2)
        strips = distances and program.means_across(distances)
        self._channel("tone 4 wide", strips, 16, 2)
        self._channel("tone 4 weft", strips, 2, 4)
        self._channel("tone 8", self._distances("tone 8", Feature(tone_8, 4, 4)), 2, 2)
        self._channel("tone 16", self._distances("tone 16", Feature(tone_16, 4, 4)), 2, 2)
        self._channel("spot", self._distances("spot", Feature(program.stand_out(tone_4, (0, 2), (1, 5)))))
        self._channel("patch", self._distances("patch", Feature(program.stand_out(tone_16, (1, 7)))))
        program.blank(middle, self.rectangles, BLANK)
        program.brightness(middle, self.statistics.part(0, blindness.BRIGHTNESS))

    def _destriped(self, tone: Plane) -> Plane:
        """Along the cloth's edges first. Then the background can be cleared, before it would smear across the cloth."""
        down = not (self._edges[:, SIDE] < LEFT).any()
        once = self.program.destripe(tone, down=down)
        if self.rectangles and len(self._edges):
            self.program.blank(once, self.rectangles.part(len(self._fixed))._replace(rows=STAIRS * len(self._edges)), 0)
        return self.program.destripe(once, down=not down)

    def _slits(self, half: Plane, name: str, *, down: bool) -> None:
        """Broken ends and bars: the log tone along slits of 2 by 96 px, compared with their neighbours."""
        segments = self.program.slits(half, down=down)
        self.program.log_tone(segments, 8 * TONE_FLOOR)
        self._level(name, segments)
        along, across = ((SLIT_SEGMENTS, 1), (1, 8)) if down else ((1, SLIT_SEGMENTS), (8, 1))
        self._channel(name, self._distances(name, Feature(self.program.zone_sums(segments, *along), *across)))

    def _weave(self) -> None:
        """The same tone with another texture: six contrasts over zones of about 30, 50 and 70 px."""
        program = self.program
        weave = self._centred("weave", program.halve(self.contrasts), blindness.FINE_WEAVE)
        self._channel("weave", self._distances("weave", Feature(weave)))
        level = program.add_layers(weave)
        for name, reaches in ("weave spot", (1, 3)), ("weave patch", (1, 7)):
            self._channel(name, self._distances(name, Feature(program.stand_out(level, reaches), least_spread=1.5)))
        self._channel("weave wide", self._distances("weave wide", Feature(program.zone_sums(weave, 4, 4))))

    def _hue(self) -> None:
        """The same tone in another colour: two opponent channels over zones of about 15 and 35 px."""
        hue = self._centred("hue", self.program.halve(self.program.hues()), blindness.HUE)
        for name, zones in ("hue", hue), ("hue wide", self.program.zone_sums(hue, 4, 4)):
            self._channel(name, self._distances(name, Feature(zones, least_spread=HUE_SPREAD)))

    def _level(self, name: str, plane: Plane) -> None:
        self.levelled[name] = plane
        if (field := self._table(f"{name} field")) is not None:
            self.program.subtract_field(plane, field)

    def _centred(self, name: str, plane: Plane, place_in_statistics: int) -> Plane:
        self._level(name, plane)
        if (expected := self._table(f"{name} centre")) is not None:
            self.program.blank(plane, self.rectangles, BLANK)
            self.program.centre(plane, expected, self.statistics.part(0, place_in_statistics))
        return plane

    def _distances(self, name: str, feature: Feature) -> Plane | None:
        self.features[name] = feature
        if (whitening := self._table(f"{name} metric")) is None:
            return None
        self.distances[name] = distances = self.program.distances(
            feature.source, feature.down, feature.across, whitening
        )
        if (gains := self._table(f"{name} rim")) is not None:
            self.program.damp_border(distances, gains)
        return distances

    def _channel(self, name: str, distances: Plane | None, down: int = 1, across: int = 1) -> None:
        settings = self._table(f"{name} gauge")
        if distances is None or settings is None:
            return
        self.maps[name] = distances = (
            self.program.zone_sums(distances, down, across) if down * across > 1 else distances
        )
        settings = settings.copy()
        settings[:, SPAN_Q6:] = np.minimum(np.rint(settings[:, SPAN_Q6:] / self._sensitivity), INT16_MAX)
        self.program.blank(distances, self.rectangles, BLANK)
        self.program.read_channel(distances, settings, self.readings.part(self.channels.index(name)))

    def _table(self, name: str) -> Cells | None:
        if name not in self._tables:
            self.missing.append(name)
        return self._tables.get(name)
