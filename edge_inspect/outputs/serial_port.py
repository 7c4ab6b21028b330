"""Alarms over a serial port."""

import contextlib
import itertools
import logging
import queue
import threading
import time

import serial

from edge_inspect.errors import InspectError
from edge_inspect.line.events import Alarm, Event, Status
from edge_inspect.outputs import protocol

QUEUED_LINES = 4096
WRITE_TIMEOUT_S = 1


class SerialPort:
    """Writes on its own thread. A line that cannot be sent leaves a gap in the sequence numbers."""

    def __init__(self, port: str, baud: int = 115200) -> None:
        try:
            self._port = serial.Serial(port, baud, write_timeout=WRITE_TIMEOUT_S)
        except (serial.SerialException, ValueError) as error:
            raise InspectError(
                f"{port}: cannot open the serial port. Check the name, the cable, and that you are in the group "
                f"`dialout`. ({error})"
            ) from error
        self._sequence = itertools.count()
        self._lines: queue.Queue[bytes | None] = queue.Queue(QUEUED_LINES)
        self._thread = threading.Thread(target=self._write, name="serial", daemon=True)
        self._thread.start()

    def send(self, event: Event) -> None:
        if not isinstance(event, Status | Alarm):
            return
        with contextlib.suppress(queue.Full):
            self._lines.put_nowait(protocol.encode(event, next(self._sequence)))

    def close(self, deadline_s: float) -> None:
        with contextlib.suppress(queue.Full):
            self._lines.put(None, timeout=max(deadline_s - time.monotonic(), 0))
        self._thread.join(max(deadline_s - time.monotonic(), 0))

    def _write(self) -> None:
        failing = False
        with self._port:
            while line := self._lines.get():
                try:
                    self._port.write(line)
                    failing = False
                except serial.SerialException as error:
                    if not failing:
                        logging.getLogger(__name__).warning("%s: alarms are being lost (%s)", self._port.name, error)
                    failing = True
