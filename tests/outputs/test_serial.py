import os
import time

import pytest
from hypothesis import given
from hypothesis import strategies as st
from running import Cable, checked_body, until
from support import ROOT

from edge_inspect import Box, Kind
from edge_inspect.core.commands import Commands, Reset
from edge_inspect.core.events import Alarm, Finding
from edge_inspect.core.notices import Notices
from edge_inspect.core.status import Cause, State, Status
from edge_inspect.outputs import protocol, serial_port
from edge_inspect.outputs.serial_port import SerialPort, SerialSettings

STOPPED = Status(State.INSPECTING, stop=Cause.STRONG)


def alarm(number):
    return Alarm(Finding(number, Kind.SPOT, 5000, 0, 0, 8, 8), 0, Box(0, 0, 8, 8))


@given(st.sampled_from(State), st.sampled_from(Cause), st.integers(-(2**40), 2**40), st.sets(st.text()), st.text())
def test_a_state_line_is_short_and_holds_no_users_text(state, cause, n, topics, text):
    notices = dict.fromkeys([*topics, "DEFECT"], text)
    status = Status(state, text, n, n, n, True, cause, True, notices, f"DEFECT{text}", n)
    line = protocol.encode(status, abs(n))
    assert len(line) <= protocol.LONGEST_LINE
    assert "DEFECT" not in checked_body(line[:-2])


def test_the_documented_resets_work_and_damaged_ones_do_not():
    resets = [line.encode() for line in (ROOT / "docs/serial.md").read_text().splitlines() if "RESET" in line]
    assert list(map(protocol.is_reset, resets)) == [True, True]
    assert not any(map(protocol.is_reset, [b"xRESET", b"$0 RESET*0000", b"RESET RESET", b""]))


@pytest.fixture
def wired(tmp_path):
    cable, link, commands, notices = Cable(), tmp_path / "port", Commands(), Notices()
    link.symlink_to(cable.name)
    port = SerialPort(SerialSettings(str(link), quiet_s=0), commands, notices)
    yield port, cable, link, commands, notices
    port.close(time.monotonic() + 1)


def test_a_reset_may_arrive_in_pieces(wired):
    _, cable, _, commands, _ = wired
    for piece in b"\xff" * 999, b"\rRES", b"ET\r":
        os.write(cable.end, piece)
    assert [command for command, _ in until(lambda: list(commands.drain()))] == [Reset()]


def test_an_unread_port_is_reported_and_loses_no_alarm(wired):
    port, cable, _, _, notices = wired
    for number in range(2000):
        port.send(alarm(number))
        port.send(Status(State.INSPECTING))
    until(lambda: "nothing reads" in notices.get("serial", ""))
    port.send(STOPPED)
    until(lambda: "id=1999 " in "".join(cable.lines()[-3:]) and not notices)
    assert sum("DEFECT" in line for line in cable.lines()) == 2000
    assert "stop=1" in [line for line in cable.lines() if "STATE" in line][-1]


def test_an_unplugged_port_gets_the_whole_state_when_it_is_back(wired):
    port, cable, link, _, notices = wired
    link.unlink()
    cable.unplug()
    until(lambda: "serial" in notices)
    for event in Status(State.INSPECTING), alarm(1), STOPPED:
        port.send(event)
    link.symlink_to((cable := Cable()).name)
    until(lambda: len(cable.lines()) == 2 and not notices)
    assert ("stop=1" in cable.lines()[0], "DEFECT id=1" in cable.lines()[1]) == (True, True)


def test_each_opening_is_silent_for_a_bootloader_and_what_happens_meanwhile_follows(tmp_path):
    cable, link, notices, opened_s = Cable(), tmp_path / "port", Notices(), time.monotonic()
    link.symlink_to(cable.name)
    port = SerialPort(SerialSettings(str(link)), Commands(), notices)
    for _ in range(2):
        for event in Status(State.INSPECTING), alarm(1), STOPPED:
            port.send(event)
        until(cable.lines)
        assert time.monotonic() - opened_s >= 2
        until(lambda: "DEFECT id=1" in "".join(cable.lines()) and "stop=1" in "".join(cable.lines()))
        link.unlink()
        cable.unplug()
        until(lambda: "serial" in notices)
        opened_s = time.monotonic()
        link.symlink_to((cable := Cable()).name)
    port.close(time.monotonic() + 1)


def test_a_last_state_does_not_wait_for_the_silence(monkeypatch):
    monkeypatch.setattr(serial_port, "BOOTLOADER_S", 3600)
    port = SerialPort(SerialSettings((cable := Cable()).name), Commands(), Notices())
    port.send(STOPPED)
    port.close(time.monotonic() + 60)
    assert ["stop=1" in line for line in cable.lines()] == [True]


@pytest.mark.parametrize(
    ("device", "quiet_s"), [("ttyAMA0", 0), ("ttyS0", 0), ("ttyACM0", 2), ("ttyUSB0", 2), ("ttySC0", 2)]
)
def test_only_a_built_in_port_needs_no_silence(tmp_path, device, quiet_s):
    (tmp_path / "serial0").symlink_to(tmp_path / device)
    assert serial_port.usual_quiet_s(tmp_path / "serial0") == quiet_s
