import binascii
import os
import pty
import re
import select
import subprocess
from pathlib import Path
from typing import NamedTuple

import pytest
from firmware.toolchain import EXAMPLES, WARNINGS, need, output_of
from hypothesis import given
from hypothesis import strategies as st
from support import COMMAND, ROOT, camera, write_video

from edge_inspect.core.status import Cause, State, Status
from edge_inspect.outputs import protocol
from edge_inspect.simulation.cloth import Flaw

HERE, RECEIVER = Path(__file__).parent, EXAMPLES / "receiver"
RUNNING = protocol.encode(Status(State.INSPECTING, may_run=True), 1)
STOPPED = protocol.encode(Status(State.INSPECTING, stop=Cause.STRONG), 2)
FLAGS = b"run=1 stop=0 warn=0 fault=0"


class Outputs(NamedTuple):
    relay: bool
    lamp: bool
    fault: bool


RUN, STOP = Outputs(True, False, False), Outputs(False, True, False)


def is_safe(outputs):
    return not outputs.relay and outputs.fault


def framed(body):
    return b"$%b*%04X\r\n" % (body, binascii.crc_hqx(body, 0xFFFF))


def spaced_hex(content):
    return "".join(f" {byte:02x}" for byte in content)


def flags_of(line):
    return {key.decode(): value == b"1" for key, value in re.findall(rb" (run|stop|warn|fault)=(\d)", line)}


@pytest.fixture(scope="module")
def receive(tmp_path_factory):
    """Takes pairs of a time in ms and bytes, and gives the outputs after each."""
    program = tmp_path_factory.mktemp("receiver") / "drive"
    flags = "-std=c99", *WARNINGS, "-fsanitize=address,undefined,bounds-strict", "-fno-sanitize-recover=all"
    output_of("gcc", *flags, "-I", RECEIVER, RECEIVER / "alarm.c", HERE / "drive_receiver.c", "-o", program)

    def receive(*moments):
        script = "".join(f"{now_ms % 2**32}{spaced_hex(content)}\n" for now_ms, content in moments)
        printed = output_of(program, input=script, env={"ASAN_OPTIONS": "detect_leaks=0"}).splitlines()
        assert len(printed) == len(moments)
        return [Outputs(*(word == "1" for word in line.split())) for line in printed]

    return receive


@pytest.fixture(scope="module")
def real_lines(model_path, tmp_path_factory):
    """What `run` sends while good cloth passes, and then a hole."""
    view = camera(Flaw.at("hole", 100, 900))
    video = write_video(tmp_path_factory.mktemp("roll") / "roll.avi", [view.picture(24 * i) for i in range(60)])
    listener, port = pty.openpty()
    received = b""
    with subprocess.Popen([COMMAND, "run", model_path, video, "--serial", os.ttyname(port)]) as run:
        while run.poll() is None or select.select([listener], [], [], 0)[0]:
            if select.select([listener], [], [], 0.1)[0]:
                received += os.read(listener, 4096)
    os.close(listener)
    os.close(port)
    assert run.returncode == 0
    return received.splitlines(keepends=True)


def test_it_follows_what_run_really_sends(receive, real_lines):
    seen = receive(*((10 * i, line) for i, line in enumerate(real_lines)))
    for line, outputs, before in zip(real_lines, seen, [None, *seen], strict=False):
        if b" STATE " in line:
            flags = flags_of(line)
            assert (outputs.relay, outputs.fault) == (flags["run"], flags["fault"])
            assert outputs.fault or outputs.lamp == (flags["warn"] or flags["stop"])
        else:
            assert outputs.relay == before.relay
    assert any(b" DEFECT " in line for line in real_lines)
    assert seen.index(RUN) < seen.index(STOP)
    assert is_safe(seen[-1])


def test_it_follows_the_documented_lines(receive):
    lines = re.findall(rb"^\$\d+ (?:STATE|DEFECT).*", (ROOT / "docs/serial.md").read_bytes(), re.M)
    assert receive(*((0, line + b"\r\n") for line in lines))[:3] == [RUN, RUN, STOP]


@given(state=st.sampled_from(State), stop=st.none() | st.sampled_from(Cause), warn=st.booleans(), run=st.booleans())
def test_it_follows_every_state_in_its_longest_form(receive, state, stop, warn, run):
    notices, most = dict.fromkeys(["a" * 20, "b" * 20, "c" * 20], ""), 2**31 - 1
    counts = {"frames": most, "dropped": most, "defects": most, "along_mm": -most}
    status = Status(state, warn=warn, stop=stop, may_run=run, notices=notices, **counts)
    lit, dark = receive((0, protocol.encode(status, 65535)), (250, b""))
    assert lit == (run, status.fault or warn or bool(stop), status.fault)
    assert dark == (run, lit.lamp and not status.fault, status.fault)


def test_it_starts_safe_with_the_lamp_blinking(receive):
    seen = receive(*((now_ms, b"") for now_ms in range(0, 1000, 250)))
    assert all(map(is_safe, seen))
    assert [outputs.lamp for outputs in seen] == [True, False, True, False]


@pytest.mark.parametrize("start_ms", [0, 2**16 - 500, 2**32 - 500])
def test_a_second_of_silence_is_safe_until_the_next_heartbeat(receive, start_ms):
    moments = (0, RUNNING), (999, b""), (1000, b""), (2**32 + 1, b""), (2**32 + 2, RUNNING)
    heard, waiting, silent, wrapped, back = receive(*((start_ms + ms, content) for ms, content in moments))
    assert heard == waiting == back == RUN
    assert is_safe(silent)
    assert is_safe(wrapped)


def test_other_words_are_no_heartbeat_and_no_corruption(receive):
    others = b"".join(framed(b"7 %b run=0 stop=1 warn=0 fault=0" % word) for word in (b"DEFECT", b"STATES", b"NEW"))
    seen = receive((0, RUNNING), (900, others), (1000, others))
    assert seen[1] == RUN
    assert is_safe(seen[2])


def test_fields_may_be_unknown_and_in_any_order(receive):
    assert receive((0, framed(b"3 STATE overrun=0 fault=0 warn=0 next=run=0 stop=0 run=1"))) == [RUN]


def test_the_third_corrupt_line_in_a_row_is_safe_at_once(receive):
    bad = RUNNING.replace(b"run=1", b"run=0")
    seen = receive(*((0, line) for line in (RUNNING, bad, bad, RUNNING, bad, bad, bad, bad * 300, RUNNING)))
    assert seen[:6] == [RUN] * 6
    assert all(map(is_safe, seen[6:8]))
    assert seen[8] == RUN


def never_obeyed(receive, spoilt_lines):
    """During a stop, none of these ends it, and the next whole line is understood."""
    seen = receive(*((0, content) for line in spoilt_lines for content in (STOPPED, line, STOPPED)))
    return not any(outputs.relay for outputs in seen) and set(seen[::3] + seen[2::3]) == {STOP}


def test_no_cut_line_is_obeyed(receive, real_lines):
    line = next(line for line in real_lines if b"run=1" in line)
    places = range(len(line))
    assert not never_obeyed(receive, [line])
    assert never_obeyed(receive, [line[:i] for i in places] + [line[i + 1 :] for i in places])
    assert never_obeyed(receive, [line[:i] + line[i + 1 :] for i in places])


def test_no_line_with_a_flipped_bit_is_obeyed(receive, real_lines):
    line = next(line for line in real_lines if b"run=1" in line)
    flipped = [line[:i] + bytes([line[i] ^ 1 << bit]) + line[i + 1 :] for i in range(len(line)) for bit in range(8)]
    assert never_obeyed(receive, flipped)


def test_a_true_checksum_does_not_save_a_malformed_line(receive):
    bodies = [
        *(b"1 STATE " + FLAGS.replace(b"run=1", run) for run in (b"run=10", b"run=2", b"run=", b"run=1 run=0")),
        *(b"1 STATE " + FLAGS.replace(field, b"") for field in FLAGS.split()),
        *(start + b"STATE " + FLAGS for start in (b"", b" ", b"x ", b"1")),
        *(b"1 STATE " + FLAGS + b" x=" + byte for byte in (b"\0", b"\xff", b"*", b"\r")),
        b"",
    ]
    assert never_obeyed(receive, list(map(framed, bodies)))


def test_the_longest_line_is_taken_and_no_longer_one(receive):
    def padded(length):
        return framed((b"1 STATE " + FLAGS + b" pad=").ljust(length - len(framed(b"")), b"x"))

    longest = protocol.LONGEST_LINE
    assert receive((0, padded(longest))) == [RUN]
    assert never_obeyed(receive, [padded(length) for length in (*range(longest + 1, longest + 300), 70_000)])
    assert never_obeyed(receive, [padded(longest)[:-1] + b"more\n"])


@given(st.lists(st.binary(max_size=300) | st.sampled_from([b"$", b"*", b"\r\n", RUNNING[1:20], RUNNING[20:]])))
def test_noise_starts_nothing_and_hides_no_later_line(receive, pieces):
    noise = b"".join(pieces)
    assert RUNNING in noise or never_obeyed(receive, [noise])


def test_the_sketch_drives_a_simulated_uno(real_lines, tmp_path):
    need("arduino-builder", "avr-gcc")
    output_of(
        *("arduino-builder", "-fqbn", "arduino:avr:uno", "-tools", "/usr/bin", "-build-path", tmp_path),
        *("-hardware", "/usr/share/arduino/hardware", "-hardware", "/usr/share/arduino-builder"),
        *("-prefs", "compiler.cpp.extra_flags=-DDECIMAL_DIG=9"),  # Debian's core needs it, and its compiler lacks it
        RECEIVER / "receiver.ino",
    )
    output_of("gcc", HERE / "drive_uno.c", "-lsimavr", "-o", tmp_path / "uno")

    def play(*moments):
        script = "".join(f"{wait_ms} {pressed:d}{spaced_hex(content)}\n" for wait_ms, pressed, content in moments)
        printed = output_of(tmp_path / "uno", tmp_path / "receiver.ino.elf", input=script)
        answers = re.findall(r"^>(\d) (\d) (\w*)$", printed, re.M)
        return [(relay == "1", lamp == "1", bytes.fromhex(sent)) for relay, lamp, sent in answers]

    states = [line for line in real_lines if b" STATE " in line]
    boot = (10, False, b"")
    relays = [relay for relay, _, _ in play(boot, *((10, False, line) for line in states))]
    assert relays == [False, *(flags_of(line)["run"] for line in states)]

    _, burst, stopped, _, waiting, silent = play(
        boot, (20, False, STOPPED * 5 + RUNNING), (10, False, STOPPED), (10, False, RUNNING),
        (950, False, b""), (60, False, b""),
    )  # fmt: skip
    assert burst[:2] == waiting[:2] == (True, False)
    assert stopped[:2] == (False, True)
    assert not silent[0]

    *short, (_, _, sent) = play(boot, (20, True, b""), (20, False, b""), (300, True, b""))
    assert not any(sent for _, _, sent in short)
    assert sent.count(b"\n") == 1
    assert protocol.is_reset(sent)
