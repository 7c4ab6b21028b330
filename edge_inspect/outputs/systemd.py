"""Telling systemd that the loop runs, as sd_notify(3) describes. When the loop hangs, the watchdog starves."""

import contextlib
import socket
import time

from edge_inspect.core.events import Event
from edge_inspect.core.status import State, Status
from edge_inspect.outputs.console import describe

FEED_S = 1
LONGEST_STATUS = 300


class Systemd:
    """`address` is the value of NOTIFY_SOCKET. A fault feeds the watchdog too: a restart plugs no camera in."""

    def __init__(self, address: str) -> None:
        self._address = f"\0{address[1:]}" if address.startswith("@") else address
        self._socket = socket.socket(socket.AF_UNIX, socket.SOCK_DGRAM)
        self._socket.setblocking(False)
        self._due_s, self._ready = 0.0, False

    def send(self, event: Event) -> None:
        if not isinstance(event, Status) or (time.monotonic() < self._due_s and event.state != State.ENDED):
            return
        text = " ".join(f"{f'STOP ({event.stop}), ' if event.stop else ''}{describe(event)}".split())
        lines = ["STOPPING=1" if event.state == State.ENDED else "WATCHDOG=1", f"STATUS={text[:LONGEST_STATUS]}"]
        with contextlib.suppress(OSError):  # the next status tries again
            message = "\n".join(lines if self._ready else ["READY=1", *lines])
            self._socket.sendto(message.encode(errors="replace"), self._address)
            self._due_s, self._ready = time.monotonic() + FEED_S, True

    def close(self, deadline_s: float) -> None:
        self._socket.close()
