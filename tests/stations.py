"""A station with its page, on a simulated machine."""

import base64
import contextlib
import http.client
import json
import socket
import threading
from types import SimpleNamespace

from running import PATIENCE_S, until
from support import HEIGHT, WIDTH

from edge_inspect.settings import load_settings
from edge_inspect.simulation.cloth import Flaw
from edge_inspect.simulation.simulator import Simulator
from edge_inspect.station import assembly

PASSWORD = "wärp & weft"


def free_port():
    with socket.create_server(("127.0.0.1", 0)) as probe:
        return probe.getsockname()[1]


class Client:
    def __init__(self, port, password=None):
        self.port, self.url = port, f"http://127.0.0.1:{port}/"
        self._headers = {"X-Edge-Inspect": "1"}
        if password:
            self._headers["Authorization"] = "Basic " + base64.b64encode(f":{password}".encode()).decode()

    def fetch(self, path, body=None, **headers):
        """A header that is None is left out."""
        headers = self._headers | {name.replace("_", "-"): value for name, value in headers.items()}
        with contextlib.closing(http.client.HTTPConnection("127.0.0.1", self.port, timeout=PATIENCE_S)) as connection:
            connection.request("GET" if body is None else "POST", path, body, {k: v for k, v in headers.items() if v})
            response = connection.getresponse()
            return SimpleNamespace(status=response.status, headers=response.headers, body=response.read())

    def get(self, path):
        return json.loads(self.fetch(path).body)

    def ask(self, kind, **fields):
        answer = json.loads(self.fetch("/api/commands", json.dumps({"type": kind, **fields})).body)
        if ticket := answer.get("ticket"):
            answer = until(lambda: "ticket" not in (later := self.get(f"/api/commands/{ticket}")) and later)
        return answer

    def wait_for(self, **wanted):
        return until(lambda: wanted.items() <= (state := self.get("/api/state")).items() and state)


class Machine(Simulator):
    def __init__(self):
        self._flaws = []
        super().__init__((WIDTH, HEIGHT), lambda first, last: self._flaws, speed_px=24)

    def weave_in(self, kind):
        """Far enough ahead that its cloth has not been made yet."""
        self._flaws.append(Flaw.at(kind, WIDTH // 2, round(self.position_px) + 4 * HEIGHT))


@contextlib.contextmanager
def station(folder, web="", port=None):
    port, machine = port or free_port(), Machine()
    (config := folder / "mill.toml").write_text(
        f'[camera]\ntimeout_s = 60\n[stop]\nblind_s = inf\n[web]\nlisten = "127.0.0.1:{port}"\n{web}'
    )
    with assembly.station(load_settings(config), open_camera=machine.open_camera) as loop:
        thread = threading.Thread(target=loop.run)
        thread.start()

        def stop():
            loop.stopping.set()
            thread.join()

        try:
            yield SimpleNamespace(port=port, machine=machine, loop=loop, stop=stop)
        finally:
            stop()
