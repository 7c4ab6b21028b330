"""Lamps, the stop relay and the heartbeat on GPIO pins, and the pins that are read. It needs gpiod 2."""

import threading
import time
from collections import deque
from datetime import timedelta
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

import msgspec

from edge_inspect.core.commands import Commands, Reset
from edge_inspect.core.events import EXPIRY_S, Event, Notices, State, Status
from edge_inspect.core.section import Section
from edge_inspect.errors import InspectError

if TYPE_CHECKING:
    import gpiod

OUTPUTS = ("warn", "stop", "heartbeat", "fault")
INPUTS = ("reset", "encoder", "encoder_b", "revolution")
BEAT_S = 0.2
POLL_S = 0.05
BUTTON_DEBOUNCE, SENSOR_DEBOUNCE = timedelta(milliseconds=30), timedelta(milliseconds=1)
EDGES_KEPT = 1024  # the kernel's most
# The header's chip has another number on each Pi and kernel, but always one of these labels.
PI_CHIP_LABELS = ("pinctrl-rp1", "pinctrl-bcm2711", "pinctrl-bcm2835")

Pin = Annotated[int, msgspec.Meta(ge=0, le=65535)]


class GpioSettings(Section):
    chip: str | None = None
    warn: Pin | None = None
    stop: Pin | None = None
    heartbeat: Pin | None = None
    fault: Pin | None = None
    reset: Pin | None = None
    encoder: Pin | None = None
    encoder_b: Pin | None = None
    revolution: Pin | None = None
    active_low: frozenset[str] = frozenset()
    energise_to_stop: bool = False

    def __post_init__(self) -> None:
        if not self.pins:
            raise ValueError("name at least one pin, such as `warn = 17`")
        if len(set(self.pins.values())) < len(self.pins):
            raise ValueError("two roles share one pin")
        if unknown := sorted(self.active_low - self.pins.keys()):
            raise ValueError(f"`active_low` names `{unknown[0]}`, which is none of {', '.join(self.pins)}")
        if self.encoder_b is not None and self.encoder is None:
            raise ValueError("`encoder_b` needs `encoder`")

    @property
    def pins(self) -> dict[str, int]:
        return {role: pin for role in OUTPUTS + INPUTS if (pin := getattr(self, role)) is not None}

    def levels(self, status: Status, beat: bool = False) -> dict[str, bool]:
        """Which outputs are active in a state."""
        stop = status.may_run != self.energise_to_stop
        levels = {"warn": status.warn, "stop": stop, "heartbeat": beat, "fault": status.fault}
        return {role: level for role, level in levels.items() if role in self.pins}


SAFE = Status(State.ENDED)


class Gpio:
    """Takes its pins at their safe levels, and returns them there if the loop falls silent for EXPIRY_S.

    Unless it is `retrying`, a chip that is not there at the start is an error.
    """

    def __init__(self, settings: GpioSettings, commands: Commands, notices: Notices, *, retrying: bool = False) -> None:
        try:
            import gpiod
        except ImportError as error:
            raise InspectError("GPIO needs gpiod 2. Install edge-inspect with the extra `gpio`.") from error
        self._gpiod, self._settings, self._commands, self._notices = gpiod, settings, commands, notices
        self._pins, self._roles = settings.pins, {pin: role for role, pin in settings.pins.items()}
        self._lock = threading.Lock()
        self._outputs: gpiod.LineRequest | None = None
        self._inputs: gpiod.LineRequest | None = None
        self._status, self._status_s = SAFE, time.monotonic()
        self._beat, self._beat_s, self._warn_s = False, 0.0, 0.0
        self._count, self._last_edge, self._lost_s, self._b_active = 0, 0, 0.0, False
        self._turns: deque[float] = deque(maxlen=16)
        self._closing = threading.Event()
        try:
            self._take_pins()
        except InspectError as error:
            if not retrying:
                raise
            notices["gpio"] = str(error)
        self._thread = threading.Thread(target=self._work, name="gpio", daemon=True)
        self._thread.start()

    def pulses(self) -> int:
        """The encoder's count."""
        return self._count

    def turns(self) -> list[float]:
        """When the revolution sensor fired since the last call, on the monotonic clock."""
        return [self._turns.popleft() for _ in range(len(self._turns))]

    def send(self, event: Event) -> None:
        if isinstance(event, Status):
            now_s = time.monotonic()
            if not event.fault and event.frames != self._status.frames and now_s >= self._beat_s:
                self._beat, self._beat_s = not self._beat, now_s + BEAT_S
            if event.warn and (not self._status.warn or event.defects != self._status.defects):
                self._warn_s = now_s
            self._status, self._status_s = event, now_s
            self._drive()

    def close(self, deadline_s: float) -> None:
        if self._status.warn:  # so that a recording's last defect still shows
            time.sleep(max(min(self._warn_s + 1, deadline_s) - time.monotonic(), 0))
        self._closing.set()
        self._thread.join()
        self._status, self._beat = SAFE, False
        self._drive()
        self._release()

    def _drive(self) -> None:
        with self._lock:
            status = self._status if time.monotonic() - self._status_s < EXPIRY_S else SAFE
            levels = self._settings.levels(status, self._beat)
            try:
                if self._outputs:
                    self._outputs.set_values({self._pins[r]: self._gpiod.line.Value(int(v)) for r, v in levels.items()})
            except OSError as error:
                self._notices["gpio"] = f"GPIO: the pins were lost ({error})."

    def _work(self) -> None:
        while not self._closing.is_set():
            try:
                if "gpio" in self._notices:
                    self._release()
                    self._take_pins()
                    del self._notices["gpio"]
                if not self._inputs:
                    self._closing.wait(POLL_S)
                elif self._inputs.wait_edge_events(POLL_S):
                    for edge in self._inputs.read_edge_events(EDGES_KEPT):
                        self._hear(edge)
                    self._closing.wait(0.002)  # a fast encoder is read in batches
            except (InspectError, OSError) as error:
                self._notices["gpio"] = str(error)
                self._closing.wait(1)
            if time.monotonic() - self._status_s > EXPIRY_S:
                self._drive()
            if time.monotonic() - self._lost_s > 10:
                self._notices.pop("encoder", None)

    def _hear(self, edge: "gpiod.EdgeEvent") -> None:
        role, rising = self._roles[edge.line_offset], edge.event_type == edge.Type.RISING_EDGE
        if edge.global_seqno != self._last_edge + 1:
            self._notices["encoder"], self._lost_s = "Encoder pulses were lost. Use a coarser one.", time.monotonic()
        self._last_edge = edge.global_seqno
        if role == "reset":
            self._commands.submit(Reset())
        elif role == "revolution":
            self._turns.append(edge.timestamp_ns / 1e9)
        elif role == "encoder_b":
            self._b_active = rising
        elif "encoder_b" not in self._pins:
            self._count += 1
        elif not self._b_active:  # the same edge counts up one way and down the other, so that shaking adds nothing
            self._count += 1 if rising else -1

    def _take_pins(self) -> None:
        chip, safe = self._settings.chip, self._settings.levels(SAFE)
        outputs: dict[Any, Any] = {self._pins[role]: self._output(role, level) for role, level in safe.items()}
        inputs: dict[Any, Any] = {self._pins[role]: self._input(role) for role in INPUTS if role in self._pins}
        try:
            chip = chip or header_chip()
            with self._lock:
                self._outputs = self._gpiod.request_lines(chip, outputs, "edge-inspect") if outputs else None
            if inputs:
                self._inputs, self._last_edge = (
                    self._gpiod.request_lines(chip, inputs, "edge-inspect", EDGES_KEPT),
                    0,
                )
                self._b_active = "encoder_b" in self._pins and bool(
                    self._inputs.get_value(self._pins["encoder_b"]).value
                )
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
