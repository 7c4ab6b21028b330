"""The page as one of the loop's outputs.

waitress buffers each request and each answer whole, so a slow viewer holds no thread, let alone the loop.
"""

import logging
import socket
import sys
import threading
import time
from typing import Any

from waitress import wasyncore
from waitress.server import create_server

from edge_inspect.core.events import Event
from edge_inspect.core.notices import Topic
from edge_inspect.errors import InspectError
from edge_inspect.web.app import make_app
from edge_inspect.web.guard import Guard
from edge_inspect.web.settings import WebSettings
from edge_inspect.web.station_link import StationLink
from edge_inspect.web.uploads import guarded_channel

RETRY_S = 2
THREADS = 8
IDLE_S = 30
LARGEST_UPLOAD_BYTES = 64 << 20  # the model of a long print has about half as much


class Page:
    """A `retrying` page that cannot listen yet shows a notice and tries again; another one is an error."""

    def __init__(self, settings: WebSettings, station: StationLink, *, retrying: bool = False) -> None:
        settings.check()
        self._settings, self._station = settings, station
        self._guard = Guard(settings)
        self._app = make_app(station, self._guard)
        self._closing = threading.Event()
        self._channels: dict[int, Any] = {}
        self._server: Any = None
        self.url = ""
        logging.getLogger("waitress").setLevel(logging.ERROR)  # it warns of every busy moment
        try:
            self._listen()
        except InspectError:
            if not retrying:
                raise
        self._thread = threading.Thread(target=self._serve, name="page", daemon=True)
        self._thread.start()

    def send(self, event: Event) -> None:
        self._station.hear(event)

    def close(self, deadline_s: float) -> None:
        self._closing.set()
        if self._server:
            self._server.trigger.pull_trigger(lambda: wasyncore.close_all(self._channels))
        self._thread.join(max(deadline_s - time.monotonic(), 0.05))

    def _listen(self) -> None:
        host, port = self._settings.address
        try:
            family = socket.AF_INET6 if ":" in host else socket.AF_INET
            listening = socket.create_server((host, port), family=family, dualstack_ipv6=host == "::")
        except (OSError, ValueError, TypeError) as error:
            raise InspectError(
                f"the page cannot listen on {self._settings.listen} ({error}). Choose another."
            ) from error
        self._server = create_server(
            self._app,
            map=self._channels,
            sockets=[listening],
            threads=THREADS,
            ident="edge-inspect",
            channel_timeout=IDLE_S,
            cleanup_interval=IDLE_S // 3,
            max_request_body_size=LARGEST_UPLOAD_BYTES,
            asyncore_use_poll=True,
        )
        self._server.channel_class = guarded_channel(self._app, self._guard)
        shown = socket.gethostname() if host in ("0.0.0.0", "::") else f"[{host}]" if ":" in host else host
        self.url = f"http://{shown}:{listening.getsockname()[1]}/"
        print(f"The page is at {self.url}", file=sys.stderr, flush=True)

    def _serve(self) -> None:
        notices = self._station.links.notices
        while not self._server:
            try:
                self._listen()
            except InspectError as error:
                notices.post(Topic.PAGE, str(error))
                if self._closing.wait(RETRY_S):
                    return
        notices.clear(Topic.PAGE)
        self._server.run()
        self._server.task_dispatcher.shutdown(timeout=0.5)
