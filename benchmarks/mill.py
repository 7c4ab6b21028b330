"""A mill's stations on one Mosquitto: `python benchmarks/mill.py`. It needs mosquitto and mosquitto_sub."""

import contextlib
import json
import multiprocessing
import random
import resource
import shutil
import socket
import subprocess
import tempfile
import time
from collections.abc import Iterator
from multiprocessing.synchronize import Barrier
from pathlib import Path

import click
import numpy as np
from paho.mqtt.client import CallbackAPIVersion, Client

from edge_inspect import Box, Kind
from edge_inspect.core.events import Alarm, Event, Finding, Roll
from edge_inspect.core.notices import Notices
from edge_inspect.core.status import State, Status
from edge_inspect.outputs.mqtt.publisher import Mqtt
from edge_inspect.outputs.mqtt.settings import MqttSettings
from edge_inspect.roll.grading import Grading
from edge_inspect.roll.log import Log
from edge_inspect.roll.log_file import LogFile
from edge_inspect.station.station import HEARTBEAT_S

STATIONS_PER_PROCESS = 50  # paho cannot use more than 1,024 files
CONNECTING_S = 3


class Station:
    """The real log and output. Only the loop's events are made up."""

    def __init__(self, name: str, port: int, folder: Path) -> None:
        self.name, self.defects = name, 0
        self._log = Log(LogFile(folder / f"{name}.db"), Notices())
        self._mqtt = Mqtt(MqttSettings(f"mqtt://127.0.0.1:{port}", name), self._log, Notices(), Grading())
        self.send(Roll(name, "benchmark", "denim", 0.5))

    def send(self, event: Event) -> None:
        self._log.send(event)
        self._mqtt.send(event)

    def find(self) -> str:
        self.defects += 1
        self.send(Alarm(Finding(self.defects, Kind.SPOT, 1500, 900 * self.defects, 300, 9, 9), 0, Box(0, 0, 9, 9)))
        return f"{self.name}-{self.defects}"

    def close(self) -> None:
        self.send(Status(State.ENDED))
        self._mqtt.close(time.monotonic())


def hall(names: list[str], port: int, folder: Path, seconds: int, rate: float, together: Barrier) -> None:
    """Writes when each defect was found. A bare paho client sends a message beside each, as the peer."""
    chance, found = random.Random(names[0]), {}
    stations = [Station(name, port, folder) for name in names]
    bare = Client(CallbackAPIVersion.VERSION2)
    bare.connect("127.0.0.1", port)
    bare.socket().setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, True)
    bare.loop_start()
    plan = [(chance.uniform(0, seconds), "defect", it) for it in stations for _ in range(round(seconds * rate))]
    plan += [
        (t + chance.uniform(0, HEARTBEAT_S), "beat", it) for it in stations for t in np.arange(0, seconds, HEARTBEAT_S)
    ]
    plan += [(chance.uniform(0, seconds), "bare", stations[0]) for _ in range(2 * seconds)]
    together.wait()
    start_s = time.monotonic() + CONNECTING_S
    for i, (due_s, what, station) in enumerate(sorted(plan, key=lambda step: step[0])):
        time.sleep(max(start_s + due_s - time.monotonic(), 0))
        now_s = time.time()
        if what == "defect":
            found[station.find()] = now_s
        elif what == "bare":
            found[name := f"bare-{names[0]}-{i}"] = now_s
            bare.publish("edge-inspect/bare/defect", json.dumps({"id": name}), qos=1)
        else:
            station.send(Status(State.INSPECTING, frames=i, defects=station.defects, may_run=True))
    together.wait()
    for station in stations:
        station.close()
    (folder / f"{names[0]}.found").write_text(json.dumps(found))


@contextlib.contextmanager
def broker_and_reader(folder: Path) -> Iterator[int]:
    with socket.create_server(("127.0.0.1", 0)) as probe:
        port = probe.getsockname()[1]
    config = folder / "mosquitto.conf"
    config.write_text(
        f"listener {port} 127.0.0.1\nallow_anonymous true\nmax_queued_messages 100000\nset_tcp_nodelay true\n"
    )
    broker = [shutil.which("mosquitto") or "/usr/sbin/mosquitto", "-c", str(config)]
    reader = f"mosquitto_sub -h 127.0.0.1 -p {port} -q 1 --nodelay -t edge-inspect/+/defect -F".split()
    with contextlib.ExitStack() as stack:
        heard = stack.enter_context((folder / "heard").open("w"))
        for command in broker, [*reader, "%U %p"]:
            stack.callback(
                stack.enter_context(subprocess.Popen(command, stdout=heard, stderr=subprocess.DEVNULL)).terminate
            )
            time.sleep(1)
        yield port
        time.sleep(1)


@click.command(context_settings={"show_default": True})
@click.option("--stations", default=200)
@click.option("--seconds", default=20)
@click.option("--rate", default=0.5, help="Defects a second at each station.")
def main(stations: int, seconds: int, rate: float) -> None:
    """The delay from a station's alarm to mosquitto_sub. Exits with 1 if a defect is lost or out of order."""
    names = [f"loom{i}" for i in range(stations)]
    groups = [names[i : i + STATIONS_PER_PROCESS] for i in range(0, stations, STATIONS_PER_PROCESS)]
    with tempfile.TemporaryDirectory() as name:
        folder, together = Path(name), multiprocessing.Barrier(len(groups), timeout=seconds + 120)
        with broker_and_reader(folder) as port:
            halls = [
                multiprocessing.Process(target=hall, args=(it, port, folder, seconds, rate, together)) for it in groups
            ]
            for process in halls:
                process.start()
            for process in halls:
                process.join()
        if any(process.exitcode for process in halls):
            raise click.ClickException("a group of stations failed.")
        found = {key: at for path in folder.glob("*.found") for key, at in json.loads(path.read_text()).items()}
        lines = [line.split(" ", 1) for line in (folder / "heard").read_text().splitlines()]

    heard: dict[str, float] = {}
    for at, payload in lines:
        heard.setdefault(json.loads(payload)["id"], float(at))
    orders = [[int(key.split("-")[1]) for key in heard if key.startswith(f"{name}-")] for name in names]
    sent = stations * round(seconds * rate)
    lost, disordered = sent - sum(map(len, orders)), sum(order != sorted(order) for order in orders)
    repeated = len(lines) - len(heard)
    click.echo(f"{stations} stations, {sent} defects: {lost} lost, {repeated} repeated, {disordered} out of order")
    for label, bare in ("alarm to reader", False), ("bare paho to reader", True):
        delays_ms = [1000 * (at - found[key]) for key, at in heard.items() if key.startswith("bare") == bare]
        click.echo(
            "{}: median {:.1f} ms, 99% {:.1f} ms, most {:.1f} ms".format(
                label, *np.percentile(delays_ms, [50, 99, 100])
            )
        )
    used = resource.getrusage(resource.RUSAGE_CHILDREN)
    click.echo(f"CPU of stations, broker and reader: {used.ru_utime + used.ru_stime:.1f} s")
    raise SystemExit(bool(lost or disordered))


if __name__ == "__main__":
    main()
