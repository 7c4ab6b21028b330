"""The pins of a GPIO chip. It needs gpiod 2."""

import threading
import time
from datetime import timedelta
from pathlib import Path
from typing import TYPE_CHECKING, Any

from edge_inspect.core.commands import Commands
from edge_inspect.core.events import Event
from edge_inspect.core.notices import Notices, Topic
from edge_inspect.core.status import Status
from edge_inspect.errors import InspectError
from edge_inspect.outputs.gpio.settings import INPUTS, GpioSettings
from edge_inspect.outputs.gpio.signals import Edge, InputEdges, OutputLevels

if TYPE_CHECKING:
    import gpiod

POLL_S, RETRY_S = 0.05, 1
BATCH_S = 0.002  # a fast encoder is read in batches
BUTTON_DEBOUNCE, SENSOR_DEBOUNCE = timedelta(milliseconds=30), timedelta(milliseconds=1)
EDGES_KEPT = 1024  # the kernel's most
# The header's chip has another number on each Pi and kernel, but always one of these labels.
PI_CHIP_LABELS = ("pinctrl-rp1", "pinctrl-bcm2711", "pinctrl-bcm2835")


class Gpio:
    """Takes its pins at their safe levels, and returns them there if the loop falls silent.

    Unless it is `retrying`, a chip that is not there at the start is an error.
    """

    def __init__(self, settings: GpioSettings, commands: Commands, notices: Notices, *, retrying: bool = False) -> None:
        try:
            import gpiod
        except ImportError as error:
            raise InspectError("GPIO needs gpiod 2. Install edge-inspect with the extra `gpio`.") from error
        self.edges = InputEdges(settings, commands, notices)
        self._gpiod, self._settings, self._notices, self._levels = gpiod, settings, notices, OutputLevels(settings)
        self._pins, self._roles = settings.pins, {pin: role for role, pin in settings.pins.items()}
        self._lock = threading.Lock()
        self._outputs: gpiod.LineRequest | None = None
        self._inputs: gpiod.LineRequest | None = None
        self._closing = threading.Event()
        try:
            self._take_pins()
        except InspectError as error:
            if not retrying:
                raise
            notices.post(Topic.GPIO, str(error))
        self._thread = threading.Thread(target=self._work, name="gpio", daemon=True)
        self._thread.start()

    def send(self, event: Event) -> None:
        if isinstance(event, Status):
            self._levels.hear(event)
            self._drive()

    def close(self, deadline_s: float) -> None:
        time.sleep(max(min(self._levels.warn_until_s, deadline_s) - time.monotonic(), 0))
        self._closing.set()
        self._thread.join()
        self._levels.end()
        self._drive()
        self._release()

    def _drive(self) -> None:
        with self._lock:
            values: dict[Any, Any] = {
                self._pins[role]: self._gpiod.line.Value(int(on)) for role, on in self._levels.active.items()
            }
            try:
                if self._outputs:
                    self._outputs.set_values(values)
            except OSError as error:
                self._notices.post(Topic.GPIO, f"GPIO: the pins were lost ({error}).")

    def _work(self) -> None:
        while not self._closing.is_set():
            try:
                if Topic.GPIO in self._notices:
                    self._release()
                    self._take_pins()
                    self._notices.clear(Topic.GPIO)
                self._read_edges()
            except (InspectError, OSError) as error:
                self._notices.post(Topic.GPIO, str(error))
                self._closing.wait(RETRY_S)
            if self._levels.latest.hung:
                self._drive()
            self.edges.tick(time.monotonic())

    def _read_edges(self) -> None:
        if not self._inputs:
            self._closing.wait(POLL_S)
        elif self._inputs.wait_edge_events(POLL_S):
            self.edges.hear(map(self._edge, self._inputs.read_edge_events(EDGES_KEPT)))
            self._closing.wait(BATCH_S)

    def _edge(self, event: "gpiod.EdgeEvent") -> Edge:
        rising = event.event_type == event.Type.RISING_EDGE
        return Edge(self._roles[event.line_offset], rising, event.line_seqno, event.timestamp_ns / 1e9)

    def _take_pins(self) -> None:
        chip, safe = self._settings.chip, OutputLevels(self._settings).active
        outputs: dict[Any, Any] = {self._pins[role]: self._output(role, level) for role, level in safe.items()}
        inputs: dict[Any, Any] = {self._pins[role]: self._input(role) for role in INPUTS if role in self._pins}
        try:
            chip = chip or header_chip()
            with self._lock:
                self._outputs = self._gpiod.request_lines(chip, outputs, "edge-inspect") if outputs else None
            if inputs:
                self._inputs = self._gpiod.request_lines(chip, inputs, "edge-inspect", EDGES_KEPT)
                self.edges.begin(self._roles[pin] for pin in inputs if self._inputs.get_value(pin).value)
        except (OSError, ValueError) as error:
            self._release()
            raise InspectError(
                f"{chip or 'GPIO'}: cannot take pins {', '.join(map(str, self._pins.values()))} ({error}). "
                "Check the numbers, that nothing else uses them, and that you are in the group `gpio`."
            ) from error

    def _output(self, role: str, level: bool) -> "gpiod.LineSettings":
        line, low = self._gpiod.line, role in self._settings.active_low
        return self._gpiod.LineSettings(line.Direction.OUTPUT, active_low=low, output_value=line.Value(int(level)))

    def _input(self, role: str) -> "gpiod.LineSettings":
        line, low = self._gpiod.line, role in self._settings.active_low
        quadrature = role.startswith("encoder") and "encoder_b" in self._pins
        return self._gpiod.LineSettings(
            line.Direction.INPUT,
            line.Edge.BOTH if quadrature else line.Edge.RISING,
            line.Bias.PULL_UP if low else line.Bias.PULL_DOWN,
            active_low=low,
            debounce_period={"reset": BUTTON_DEBOUNCE, "revolution": SENSOR_DEBOUNCE}.get(role, timedelta()),
        )

    def _release(self) -> None:
        with self._lock:
            for request in filter(None, (self._outputs, self._inputs)):
                request.release()
            self._outputs = self._inputs = None


def header_chip() -> str:
    import gpiod

    for path in sorted(Path("/dev").glob("gpiochip*")):
        with gpiod.Chip(str(path)) as chip:
            if chip.get_info().label in PI_CHIP_LABELS:
                return str(path)
    raise InspectError("GPIO: found no Raspberry Pi header. Name the chip with --gpio-chip, or `chip` in [gpio].")
