"""Alarms over a serial port, and the reset that comes back."""

import contextlib
import itertools
import os
import re
import select
import threading
import time
from collections import deque
from pathlib import Path
from typing import Annotated

import msgspec
import serial

from edge_inspect.core.commands import Commands, Reset
from edge_inspect.core.events import Alarm, Event
from edge_inspect.core.notices import Notices, Topic
from edge_inspect.core.section import Section
from edge_inspect.core.status import Status
from edge_inspect.errors import InspectError
from edge_inspect.outputs import protocol

QUEUED_LINES = 4096
RETRY_S = 0.5
UNREAD_S = 0.5
BOOTLOADER_S = 2  # opening the port restarts an Arduino, and a Mega stays in its bootloader while bytes keep coming
_BUILT_IN_UART = re.compile(r"tty(AMA|S)\d+")


class SerialSettings(Section):
    port: Annotated[str, msgspec.Meta(min_length=1)]
    baud: Annotated[int, msgspec.Meta(ge=300, le=4_000_000)] = 115200
    quiet_s: Annotated[float, msgspec.Meta(ge=0, le=5)] | None = None
    """How long nothing is sent after the port is opened."""


def usual_quiet_s(port: Path) -> float:
    """Many Arduinos look like any USB adapter. Only the computer's own ports are sure to restart nothing."""
    return 0 if _BUILT_IN_UART.fullmatch(port.resolve().name) else BOOTLOADER_S


class SerialPort:
    """Works on its own thread. While the port is away or unread, alarms wait, and only the newest state is kept.

    Unless it is `retrying`, a port that is not there at the start is an error.
    Alarms also wait during the silence after each opening. Closing ends that, since last lines hold no bootloader.
    """

    def __init__(
        self, settings: SerialSettings, commands: Commands, notices: Notices, *, retrying: bool = False
    ) -> None:
        self._name, self._baud, self._commands, self._notices = settings.port, settings.baud, commands, notices
        self._lock = threading.Lock()
        self._waiting: deque[Status | Alarm] = deque(maxlen=QUEUED_LINES)
        self._status: Status | None = None
        self._sequence = itertools.count()
        self._quiet_s, self._quiet_until_s, self._behind = settings.quiet_s, 0.0, False
        self._closing, self._begun = threading.Event(), threading.Event()
        port = None if retrying else self._open()
        self._woken, self._wake = os.pipe()
        os.set_blocking(self._wake, False)
        self._thread = threading.Thread(target=self._work, args=(port,), name="serial", daemon=True)
        self._thread.start()

    def wait_until_ready(self) -> None:
        """Until the first silence is over, so that no stop has to wait for it. A missing port is not waited for."""
        self._begun.wait(max(self._quiet_s or 0, BOOTLOADER_S) + RETRY_S)

    def send(self, event: Event) -> None:
        if isinstance(event, Status | Alarm):
            with self._lock:
                if isinstance(event, Status):
                    self._status = event
                if isinstance(event, Alarm) or not self._behind:
                    self._waiting.append(event)
            self._nudge()

    def close(self, deadline_s: float) -> None:
        self._closing.set()
        self._nudge()
        self._thread.join(max(deadline_s - time.monotonic(), 0.05))
        if not self._thread.is_alive():
            os.close(self._wake)
            os.close(self._woken)

    def _nudge(self) -> None:
        with contextlib.suppress(BlockingIOError):
            os.write(self._wake, b"!")

    def _open(self) -> serial.Serial:
        try:
            port = serial.Serial(self._name, self._baud)
        except (OSError, ValueError) as error:
            raise InspectError(
                f"{self._name}: cannot open the serial port. Check the name, the cable, and that you are in the "
                f"group `dialout`. ({error})"
            ) from error
        quiet_s = usual_quiet_s(Path(self._name)) if self._quiet_s is None else self._quiet_s
        self._quiet_until_s = time.monotonic() + quiet_s
        # A USB adapter can come back under another number.
        links = Path("/dev/serial/by-id").glob("*")
        self._name = next((str(link) for link in links if link.resolve() == Path(self._name)), self._name)
        return port

    def _work(self, port: serial.Serial | None) -> None:
        while True:
            try:
                with port or self._open() as opened:
                    self._closing.wait(self._quiet_until_s - time.monotonic())
                    self._catch_up()
                    self._begun.set()
                    self._talk(opened.fileno())
                    return
            except InspectError as error:
                self._fall_behind(str(error))
            except OSError:
                self._fall_behind(f"{self._name}: the serial port was lost. Check the cable.")
            self._begun.set()
            if self._closing.is_set():
                return
            port = None
            time.sleep(RETRY_S)

    def _talk(self, port: int) -> None:
        """pyserial's own write cannot say how much of a line went out, and spins while the port is full."""
        unsent = heard = b""
        moved_s = time.monotonic()
        while True:
            closing = self._closing.is_set()
            if not unsent:
                unsent, moved_s = self._next_line(), time.monotonic()
            if closing and not unsent:
                return
            readable, writable, _ = select.select([port, self._woken], [port] if unsent else [], [], UNREAD_S)
            if self._woken in readable:
                os.read(self._woken, 4096)
            if port in readable:
                heard = self._hear(port, heard)
            with contextlib.suppress(BlockingIOError):
                if writable:
                    unsent, moved_s = unsent[os.write(port, unsent) :], time.monotonic()
                    self._catch_up()
            if unsent and time.monotonic() - moved_s > UNREAD_S:
                self._fall_behind(f"{self._name}: nothing reads the serial port. Check the receiver.")

    def _hear(self, port: int, heard: bytes) -> bytes:
        try:
            received = os.read(port, 4096)
        except BlockingIOError:
            return heard
        if not received:
            raise OSError
        *lines, rest = re.split(rb"[\r\n]", heard + received)
        if any(map(protocol.is_reset, lines)):
            self._commands.submit(Reset())
        return rest[: protocol.LONGEST_LINE]

    def _next_line(self) -> bytes:
        with self._lock:
            if len(self._waiting) > 8 and isinstance(self._waiting[0], Status):
                self._state_first()
            return protocol.encode(self._waiting.popleft(), next(self._sequence)) if self._waiting else b""

    def _state_first(self) -> None:
        """A stop must not wait behind a backlog, and no older state may follow it."""
        alarms = [event for event in self._waiting if isinstance(event, Alarm)][1 - QUEUED_LINES :]
        self._waiting = deque([*filter(None, [self._status]), *alarms], QUEUED_LINES)

    def _fall_behind(self, trouble: str) -> None:
        self._behind = True
        self._notices.post(Topic.SERIAL, trouble)

    def _catch_up(self) -> None:
        if self._behind:
            with self._lock:
                self._behind = False
                self._state_first()
            self._notices.clear(Topic.SERIAL)
