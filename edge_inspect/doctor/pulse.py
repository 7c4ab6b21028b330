"""Working each output in turn, to test the wiring."""

import contextlib
import time
from collections.abc import Callable
from dataclasses import replace

from edge_inspect.core.commands import Commands
from edge_inspect.core.events import Output
from edge_inspect.core.notices import Notices
from edge_inspect.core.status import State, Status
from edge_inspect.errors import InspectError
from edge_inspect.outputs.gpio.chip import Gpio
from edge_inspect.outputs.gpio.signals import SAFE
from edge_inspect.outputs.serial_port import SerialPort
from edge_inspect.settings import Settings

PULSE_S, REST_S, REFRESH_S = 2, 2, 0.05  # an Arduino takes 2 s to start after its port is opened
_STEPS = {
    "warn": (replace(SAFE, warn=True), "the warning is on"),
    "fault": (Status(State.INSPECTING), "the fault signal, which is on at rest, is off"),
    "heartbeat": (Status(State.INSPECTING, frames=1), "the heartbeat blinks, with the fault signal off"),
    "stop": (replace(SAFE, may_run=True), "the stop relay lets the machine run"),
}


def pulse(settings: Settings, say: Callable[[str], None]) -> None:
    """Through the station's own outputs, so that polarity is tested too. They are left safe."""
    commands, outputs, pins = Commands(), list[Output](), settings.gpio.pins if settings.gpio else {}
    notices = Notices()

    def hold(status: Status, seconds: float) -> None:
        for tick in range(round(seconds / REFRESH_S)):
            for output in outputs:
                output.send(replace(status, frames=status.frames * tick))
            time.sleep(REFRESH_S)
        if list(commands.drain()):
            say("A reset came in.")

    def rest(output: Output) -> None:
        output.send(SAFE)
        output.close(time.monotonic() + 1)

    with contextlib.ExitStack() as stack:
        if settings.gpio:
            outputs.append(Gpio(settings.gpio, commands, notices))
            stack.callback(rest, outputs[-1])
        if settings.serial:
            outputs.append(port := SerialPort(settings.serial, commands, notices))
            stack.callback(rest, port)
            port.wait_until_ready()
        for role, (status, meaning) in _STEPS.items():
            places = [f"GPIO {pins[role]}"] if role in pins else []
            places += [settings.serial.port] if settings.serial and role != "heartbeat" else []
            if places:
                hold(SAFE, REST_S)
                say(f"{role} ({', '.join(places)}): {meaning}.")
                hold(status, PULSE_S)
    if notices:
        raise InspectError(" ".join(notices.values()))
