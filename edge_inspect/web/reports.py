"""Reports are made in a process of their own: on a thread, a long one would keep Python from the loop."""

import os
import subprocess
import sys
import threading
from pathlib import Path

import msgspec

from edge_inspect.errors import InspectError
from edge_inspect.roll.grading import Grading
from edge_inspect.roll.reader import RollReader
from edge_inspect.roll.report import Format, render

LONGEST_S = 120

_one_at_a_time = threading.Lock()


def make_report(log: Path, roll_id: str, grading: Grading, form: Format) -> bytes:
    order = msgspec.msgpack.encode((os.fsencode(log), roll_id, grading, form))
    try:
        with _one_at_a_time:
            done = subprocess.run(
                [sys.executable, "-P", "-m", __name__], input=order, capture_output=True, timeout=LONGEST_S, check=False
            )
    except (OSError, subprocess.TimeoutExpired) as error:
        raise InspectError(f"cannot make the report ({error}). Use `edge-inspect report`.") from error
    if done.returncode:
        raise InspectError(done.stderr.decode(errors="replace").strip() or "the report was cut short. Try again.")
    return done.stdout


def _fill_order() -> None:
    os.nice(10)
    log, roll_id, grading, form = msgspec.msgpack.decode(
        sys.stdin.buffer.read(), type=tuple[bytes, str, Grading, Format]
    )
    try:
        with RollReader(Path(os.fsdecode(log))) as reader:
            reader.hold_still()
            sys.stdout.buffer.write(render(reader, reader.find(roll_id), grading, form))
    except InspectError as error:
        sys.exit(str(error))


if __name__ == "__main__":
    _fill_order()
