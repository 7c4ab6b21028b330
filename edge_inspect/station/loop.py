"""The loop that gives the station its inputs, and passes on what follows."""

import threading
import time
import uuid
from collections.abc import Callable
from dataclasses import replace
from typing import Protocol

from edge_inspect.core.clock import time_as_name
from edge_inspect.core.events import Roll
from edge_inspect.core.status import Status
from edge_inspect.errors import InspectError
from edge_inspect.fabrics.manager import FabricManager
from edge_inspect.inspection.line_settings import LineSettings
from edge_inspect.outputs.links import Links
from edge_inspect.sources.source import Frame, Source
from edge_inspect.station.announcer import Announcer
from edge_inspect.station.damage import DamageCheck
from edge_inspect.station.station import Start, Station, UnsuitedFrameError

DRAIN_S = 2
MAX_ERRORS = 100


class Sensors(Protocol):
    def encoder_count(self) -> int: ...

    def turns(self) -> list[float]:
        """When the revolution sensor fired since the last call, on the monotonic clock."""


def new_roll(name: str = "") -> Roll:
    return Roll(uuid.uuid4().hex, name or time_as_name())


class Loop:
    """Inspects a source until it ends or `stopping` is set.

    In every state it sends a Status four times a second, from its own thread: an output can feed a watchdog with that.
    A `retrying` loop shows a camera's frames that do not suit the model as a fault; another one ends.
    """

    def __init__(
        self,
        fabrics: FabricManager,
        source: Source,
        announcer: Announcer,
        start: Start,
        settings: LineSettings | None = None,
        links: Links | None = None,
        *,
        sensors: Sensors | None = None,
        retrying: bool = False,
        clock: Callable[[], float] = time.monotonic,
    ) -> None:
        self.stopping = threading.Event()
        self.errors: list[str] = []
        """What could not be inspected and will not come again."""
        self.fabrics, self.source, self.links = fabrics, source, links or Links()
        self._announcer, self._sensors, self._retrying, self._clock = announcer, sensors, retrying, clock
        settings = settings or LineSettings()
        self._station = Station(fabrics, source, settings, start, new_roll, clock())
        self._damage = DamageCheck(source, self.links.notices, settings.timeout_s)

    @property
    def status(self) -> Status:
        return self._station.status

    def run(self) -> None:
        try:
            self._announce()
            while not self.stopping.is_set() and self.step():
                pass
        finally:
            self.end()

    def step(self) -> bool:
        """Obey what is waiting, and judge one frame. False at the source's end."""
        for command, reply in self.links.commands.drain():
            self._station.obey(command, reply, self._clock())
            self._announce()
        try:
            if (frame := self._read()) is None:
                return False
            self._show(frame)
        except TimeoutError:
            pass
        except InspectError as error:
            self._fail(error)
        self._announce()
        return True

    def end(self) -> None:
        try:
            self._station.end(self._clock())
            self._announce()
        finally:
            self._announcer.close(time.monotonic() + DRAIN_S)

    def _read(self) -> Frame | None:
        frame = None
        try:
            return (frame := self.source.read())
        finally:
            if fault := self._damage.note(frame):
                self._station.fail(fault, self._clock())
                self._announce()

    def _show(self, frame: Frame) -> None:
        turns_s, result, active = [], None, self.fabrics.active
        if self._sensors:
            frame, turns_s = replace(frame, encoder_count=self._sensors.encoder_count()), self._sensors.turns()
        try:
            result = self._station.see(frame, self._clock(), turns_s)
        except UnsuitedFrameError as error:
            if (frame.time_s is not None or self.source.live) and not (self._retrying and self.source.live):
                self.stopping.set()  # the next frame will be no different
            self._fail(error)
        self.links.viewfinder.show(frame, result, active.model, active.sensitivity)

    def _fail(self, error: InspectError) -> None:
        self._station.fail(error, self._clock())
        final = not self.source.live or (isinstance(error, UnsuitedFrameError) and not self._retrying)
        if final:
            self._keep([str(error)])

    def _keep(self, errors: list[str]) -> None:
        self.errors += errors[: MAX_ERRORS - len(self.errors)]

    def _announce(self) -> None:
        now_s = self._clock()
        events, answers = self._station.news(now_s, self.links.notices.current)
        self._keep(self._damage.losses(events, self.status))
        self._announcer.announce(events, answers, now_s)
