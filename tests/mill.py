"""A real broker on loopback, its stock reader, and events to publish."""

import contextlib
import getpass
import json
import os
import shutil
import socket
import subprocess
import threading

import pytest
from running import until

from edge_inspect import Box, Kind
from edge_inspect.core.events import Alarm, Finding, Roll
from edge_inspect.core.status import State, Status

ROLL = Roll("r", "A 17", "denim", 0.5, 0, 50_000, 500)
INSPECTING = Status(State.INSPECTING, frames=1, may_run=True, mm_per_px=0.5)


def alarm(number):
    return Alarm(Finding(number, Kind.WEFT, 1500, 500 * number, 150, 5, 40, mm_per_px=0.5), 0, Box(0, 0, 8, 8))


def program(name):
    if not (path := shutil.which(name, path=f"{os.environ['PATH']}:/usr/sbin")):
        (pytest.fail if os.environ.get("CI") else pytest.skip)(f"needs {name}: see .ci/packages/mill.txt")
    return path


def free_port():
    with socket.create_server(("127.0.0.1", 0)) as probe:
        return probe.getsockname()[1]


class Mosquitto(contextlib.ExitStack):
    def __init__(self, folder):
        super().__init__()
        self.folder, self.port = folder, free_port()
        self.url = f"mqtt://127.0.0.1:{self.port}"

    def start(self, *lines):
        config, log = self.folder / "mosquitto.conf", self.folder / "mosquitto.log"
        own = f"user {getpass.getuser()}", f"listener {self.port} 127.0.0.1", "log_type all"
        config.write_text("\n".join([*own, *(lines or ["allow_anonymous true"]), ""]))
        with log.open("w") as file:
            self.process = self._spawn([program("mosquitto"), "-c", config], stderr=file)
        self.log = log.read_text
        until(lambda: " running" in self.log() or self.process.poll() is not None)
        assert self.process.poll() is None, self.log()
        return self

    def kill(self):
        self.process.kill()
        self.process.wait()

    def reader(self, *options, topic="edge-inspect/#"):
        """Gives a function that lists what has come so far on one kind of topic."""
        lines, before = [], self.log().count("Sending SUBACK to reader")
        address = "-h", "127.0.0.1", "-p", self.port, "-i", f"reader{before}"
        command = [program("mosquitto_sub"), *address, "-q", 1, "-v", "-t", topic, *options]
        process = self._spawn(command, stdout=subprocess.PIPE, text=True)
        threading.Thread(target=lambda: [lines.append(line) for line in process.stdout], daemon=True).start()
        until(lambda: self.log().count("Sending SUBACK to reader") > before)

        def heard(ending):
            pairs = [line.split(" ", 1) for line in list(lines)]
            return [json.loads(payload) for topic, payload in pairs if topic.endswith(ending)]

        return heard

    def _spawn(self, command, **options):
        process = subprocess.Popen(list(map(str, command)), **options)
        self.callback(process.wait)
        self.callback(process.kill)
        return process
