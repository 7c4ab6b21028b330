"""Alarms on GPIO pins, through gpiod 2."""

import time
from collections.abc import Mapping
from pathlib import Path

from edge_inspect.errors import InspectError
from edge_inspect.line.events import Alarm, Event, State, Status

ROLES = ("warn", "heartbeat")
WARN_PULSE_S = 1
# The header's chip has another number on each Pi and kernel, but always one of these labels.
PI_CHIP_LABELS = ("pinctrl-rp1", "pinctrl-bcm2711", "pinctrl-bcm2835")


class Gpio:
    """`warn` is high for WARN_PULSE_S after a defect. `heartbeat` toggles while frames are inspected."""

    def __init__(self, pins: Mapping[str, int], chip: str | None = None) -> None:
        try:
            import gpiod
        except ImportError as error:
            raise InspectError("GPIO needs gpiod 2. Install edge-inspect with the extra `gpio`.") from error
        self._value, self._pins = gpiod.line.Value, pins
        self._warn_until_s, self._beat = 0.0, False
        try:
            chip = chip or _header_chip()
            low = gpiod.LineSettings(direction=gpiod.line.Direction.OUTPUT, output_value=gpiod.line.Value.INACTIVE)
            self._lines = gpiod.request_lines(chip, {tuple(pins.values()): low}, "edge-inspect")
        except (OSError, ValueError) as error:
            raise InspectError(
                f"{chip or 'GPIO'}: cannot take pins {', '.join(map(str, pins.values()))} ({error}). "
                "Check the numbers, that nothing else uses them, and that you are in the group `gpio`."
            ) from error

    def send(self, event: Event) -> None:
        if isinstance(event, Alarm):
            self._warn_until_s = time.monotonic() + WARN_PULSE_S
        elif isinstance(event, Status) and event.state == State.INSPECTING:
            self._beat = not self._beat
        self._set(warn=time.monotonic() < self._warn_until_s, heartbeat=self._beat)

    def close(self, deadline_s: float) -> None:
        time.sleep(max(min(self._warn_until_s, deadline_s) - time.monotonic(), 0))
        self._set(warn=False, heartbeat=False)
        self._lines.release()

    def _set(self, **levels: bool) -> None:
        self._lines.set_values({pin: self._value(int(levels[role])) for role, pin in self._pins.items()})


def _header_chip() -> str:
    import gpiod

    for path in sorted(Path("/dev").glob("gpiochip*")):
        with gpiod.Chip(str(path)) as chip:
            if chip.get_info().label in PI_CHIP_LABELS:
                return str(path)
    raise InspectError("GPIO: found no Raspberry Pi header. Name the chip with --gpio-chip.")
