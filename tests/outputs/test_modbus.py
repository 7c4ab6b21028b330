import contextlib
import os
import random
import re
import select
import socket
import struct
import subprocess
import threading
import time
from dataclasses import replace

import pytest
from hypothesis import given
from hypothesis import strategies as st
from mill import INSPECTING, ROLL, alarm, free_port, program
from running import Cable, running, until
from support import ROOT

from edge_inspect import InspectError, Kind
from edge_inspect.core.commands import Commands, NewRoll, Reset
from edge_inspect.core.events import Revision
from edge_inspect.core.notices import Notices
from edge_inspect.core.status import Cause, State, Status
from edge_inspect.outputs.modbus.registers import COUNT, Registers
from edge_inspect.outputs.modbus.server import Modbus
from edge_inspect.outputs.modbus.settings import ModbusSettings, Switch
from edge_inspect.outputs.modbus.switches import Switches
from edge_inspect.settings import load_settings

MANUAL = (ROOT / "docs/modbus.md").read_text()


class Plc:
    """mbpoll, which knows the map only from the manual."""

    def __init__(self, *link):
        self._link = link

    def ask(self, address, *options, write=()):
        command = [program("mbpoll"), "-0", "-1", "-o", 10, "-r", address, *options, *self._link, *write]
        done = subprocess.run(list(map(str, command)), capture_output=True, text=True, timeout=60)
        values = re.findall(r"^\[(\d+)\]:\s+(-?\d+)", done.stdout, re.M)
        return done.stderr.strip() or {int(at): int(value) for at, value in values}

    def write(self, address, *values):
        return self.ask(address, write=values) or ""

    def read(self, table=4):
        values = self.ask(0, "-c", 10, "-t", table) | self.ask(10, "-c", 9, "-t", f"{table}:int", "-B")
        return {name: values[int(at)] for at, name in re.findall(r"^\| (\d\d?)(?:, \d+)? \| `(\w+)`", MANUAL, re.M)}


@contextlib.contextmanager
def null_modem():
    ends, done = (Cable(), Cable()), threading.Event()

    def carry():
        other = {ends[0].end: ends[1].end, ends[1].end: ends[0].end}
        while not done.is_set():
            for end in select.select(list(other), [], [], 0.05)[0]:
                os.write(other[end], os.read(end, 4096))

    thread = threading.Thread(target=carry)
    thread.start()
    yield ends[0].name, ends[1].name
    done.set()
    thread.join()
    for end in ends:
        end.unplug()


@pytest.fixture
def serve(monkeypatch):
    monkeypatch.setattr("edge_inspect.core.status.EXPIRY_S", 1e6)
    with contextlib.ExitStack() as stack:

        def start(retrying=False, **keys):
            commands, notices = Commands(), Notices()
            modbus = Modbus(ModbusSettings(**keys), commands, notices, retrying=retrying)
            stack.callback(lambda: modbus.close(time.monotonic() + 60))
            modbus.send(INSPECTING)
            modbus.asked, modbus.notices = lambda: [command for command, _ in commands.drain()], notices
            return modbus

        yield start


@pytest.fixture(params=["tcp", "rtu"])
def link(request):
    if request.param == "tcp":
        port = free_port()
        yield {"host": "127.0.0.1", "port": port}, Plc("-p", port, "127.0.0.1")
    else:
        with null_modem() as (near, far):
            yield {"device": near, "parity": "none", "unit": 7}, Plc("-m", "rtu", "-P", "none", "-a", 7, far)


def test_mbpoll_reads_the_documented_registers(link, serve):
    keys, plc = link
    modbus = serve(**keys)
    status = replace(INSPECTING, frames=70_000, defects=200, along_mm=-150, warn=True, notices={"lens": "dirty"})
    grown = Revision(replace(alarm(200).finding, length_mm=30))
    for event in ROLL, alarm(199), alarm(200), grown, Revision(alarm(199).finding):
        modbus.send(event)
    modbus.send(replace(status, stop=Cause.RUNNING, may_run=False))
    wanted = {"state": 1, "healthy": 1, "heartbeat": 2, "may_run": 0, "stop": 4, "warn": 1, "notices": 1, "rolls": 1}
    wanted |= {"millimetres": 1, "roll_defects": 200, "run_defects": 2, "frames": 70_000, "position": -150}
    wanted |= {"kind": 3, "score": 1500, "along": 100_000, "across": 150, "length": 30, "width": 40}
    assert plc.read(3) == plc.read(4) == wanted
    assert "Illegal data address" in plc.ask(COUNT)


def test_every_write_is_refused_by_default(link, serve):
    keys, plc = link
    modbus = serve(**keys)
    for address, *values in (0, 1), (1, 1, 1), (100, 1), (101, 1), (100, 1, 1), (5000, 1):
        assert "Illegal data address" in plc.write(address, *values)
    assert "Illegal function" in plc.ask(100, "-t", 0, write=[1])
    assert modbus.asked() == []


def test_an_allowed_write_acts_once_as_it_rises(link, serve, monkeypatch):
    keys, plc = link
    modbus = serve(**keys, allow=("reset",))
    assert "Illegal data address" in plc.write(100, 1, 1)
    assert "Illegal data value" in plc.write(100, 2)
    assert modbus.asked() == []
    assert [plc.write(100, level) for level in (1, 1, 1)] == [""] * 3
    assert (modbus.asked(), plc.ask(100, "-c", 2)) == ([Reset()], {100: 1, 101: 0})
    assert [plc.write(100, level) for level in (0, 1, 0)] == [""] * 3
    assert modbus.asked() == [Reset()]
    monkeypatch.setattr("edge_inspect.core.status.EXPIRY_S", 0)
    assert "busy" in plc.write(100, 1)
    assert (modbus.asked(), plc.read()["healthy"]) == ([], 0)


def test_a_loop_that_hangs_is_not_healthy():
    now = [0]
    view = Registers(lambda: now[0])
    assert view.read()[:4] == [0, 0, 0, 0]
    view.send(INSPECTING)
    assert view.read()[:4] == [1, 1, 1, 1]
    now[0] = 2.1
    assert view.read()[:4] == [0, 0, 1, 0]
    view.send(INSPECTING)  # no new frame
    view.send(Status(State.BLIND, frames=9))
    assert view.read()[:3] == [5, 0, 1]


@given(st.sampled_from(State), st.sampled_from(Cause), st.sampled_from(Kind), st.integers(-(2**50), 2**50))
def test_any_status_fits_the_registers(state, cause, kind, number):
    view = Registers(lambda: 0)
    view.send(replace(alarm(1), finding=replace(alarm(number).finding, kind=kind, score=abs(number))))
    view.send(Status(state, frames=abs(number), stop=cause, along_mm=number))
    words = view.read()
    assert words[1] == (state == State.INSPECTING)
    assert struct.unpack(">i", struct.pack(">2H", *words[26:]))[0] == min(max(number, -(2**31)), 2**31 - 1)
    assert all(f"{code} {name}" in MANUAL for code, name in ((words[0], state), (words[4], cause), (words[9], kind)))


def test_only_the_named_address_is_bound(serve):
    port = free_port()
    serve(host="127.0.0.1", port=port)
    socket.create_server(("127.0.0.2", port)).close()
    with pytest.raises(InspectError, match=f"127.0.0.1 port {port}.*in use"):
        serve(host="127.0.0.1", port=port)


def framed(*body):
    crc = 0xFFFF
    for byte in body:
        crc ^= byte
        for _ in range(8):
            crc = crc >> 1 ^ 0xA001 * (crc & 1)
    return bytes(body) + crc.to_bytes(2, "little")


def reply_to(cable, request, size=7):
    os.write(cable.end, request)
    reply = b""
    while len(reply) < size and select.select([cable.end], [], [], 60)[0]:
        reply += os.read(cable.end, 4096)
    return reply


def test_on_a_shared_line_it_answers_only_its_own_requests(serve):
    cable, noise = Cable(), random.Random(0)
    modbus = serve(device=cable.name, parity="none", allow=("reset", "new-roll"))
    others = [framed(2, 3, 0, 0, 0, 1), framed(2, 3, 2, 0, 1), framed(2, 16, 0, 1, 0, 2), framed(2, 0x83, 2)]
    others += [framed(2, 6, 0, 100, 0, 1), framed(0, 6, 0, 100, 0, 1), b"\x01\x10\x00\x00\x00\x7b\xf6"]
    for traffic in others + [noise.randbytes(noise.randrange(600)) for _ in range(100)]:
        assert reply_to(cable, traffic + framed(1, 3, 0, 1, 0, 1)) == framed(1, 3, 2, 0, 1)
    assert modbus.asked() == []
    assert reply_to(cable, framed(1, 16, 0, 100, 0, 2, 4, 0, 1, 0, 1), 8) == framed(1, 16, 0, 100, 0, 2)
    assert modbus.asked() == [Reset(), NewRoll()]


def test_a_device_may_come_late_and_be_unplugged(serve, tmp_path):
    device = tmp_path / "by-id"
    with pytest.raises(InspectError, match=r"by-id.*No such file"):
        serve(device=str(device))
    modbus = serve(retrying=True, device=str(device), parity="none")
    for _ in range(2):
        until(lambda: "rtu" in modbus.notices)
        cable = Cable()
        device.symlink_to(cable.name)
        until(lambda: not modbus.notices)
        assert reply_to(cable, framed(1, 4, 0, 1, 0, 1)) == framed(1, 4, 2, 0, 1)
        device.unlink()
        cable.unplug()


def test_a_plc_sees_a_stop_and_begins_a_roll(model_path, tmp_path):
    port, config = free_port(), tmp_path / "s.toml"
    config.write_text(f'[modbus]\nhost = "127.0.0.1"\nport = {port}\nallow = ["reset", "new-roll"]\n')
    plc = Plc("-p", port, "127.0.0.1")
    with running(model_path, "simulated:woven?defects=1", "--config", config) as run:
        run.expect(stop="strong")
        first = until(lambda: (read := plc.read())["stop"] == 1 and read)
        assert (first["may_run"], first["roll_defects"] > 0, first["kind"] > 0) == (0, True, True)
        until(lambda: not plc.write(100, 1, 1))
        run.expect(event="state", stop=None)
        until(lambda: (read := plc.read())["rolls"] == 2 and read["heartbeat"] > first["heartbeat"])


@pytest.mark.parametrize(
    ("keys", "message"),
    [
        ("port = 502", "give `host`"),
        ("host = ''", "IP address"),
        ("host = '127.0.0.1:502'", "with no port"),
        ("device = '/dev/a'\nallow = ['new_roll']", "new-roll, reset|reset, new-roll"),
        ("device = '/dev/a'\nparity = 'E'", "even"),
        ("device = '/dev/a'\n[serial]\nport = '/dev/a'", "of their own"),
    ],
)
def test_a_mistake_is_named(keys, message, tmp_path):
    (tmp_path / "s.toml").write_text(f"[modbus]\n{keys}")
    with pytest.raises(InspectError, match=message):
        load_settings(tmp_path / "s.toml")


def test_a_level_that_is_held_through_a_restart_is_no_edge(tmp_path):
    def asked(*writes, old_stop=False):
        commands = Commands()
        switches = Switches(list(Switch), commands, tmp_path / "rolls.db")
        for levels in writes:
            switches.write(100, levels, old_stop=old_stop)
        return [command for command, _ in commands.drain()]

    assert asked([1, 1]) == [Reset(), NewRoll()]
    assert asked([1, 1], [1, 1], [0, 0]) == []
    assert asked([1, 0], [1, 0], [0, 0], old_stop=True) == []
    assert asked([0, 0], [1, 0], old_stop=True) == [Reset()]
