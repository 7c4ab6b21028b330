"""A `run` in the background, and the far end of a serial cable."""

import binascii
import contextlib
import json
import os
import pty
import queue
import re
import select
import subprocess
import threading
import time
import tty

from support import COMMAND

PATIENCE_S = 120
LINE = re.compile(rb"\$(([0-9]+) [ -#%-)+-~]+)\*([0-9A-F]{4})")


def checked_body(line):
    body, _, checksum = LINE.fullmatch(line).groups()
    assert binascii.crc_hqx(body, 0xFFFF) == int(checksum, 16)
    return body.decode()


def until(condition):
    end_s = time.monotonic() + PATIENCE_S
    while not (value := condition()):
        assert time.monotonic() < end_s
        time.sleep(0.01)
    return value


class Cable:
    def __init__(self):
        self.end, self._port = pty.openpty()
        tty.setraw(self._port)
        self.name, self._received = os.ttyname(self._port), b""

    def lines(self):
        while select.select([self.end], [], [], 0)[0]:
            self._received += os.read(self.end, 65536)
        return [checked_body(line) for line in self._received.split(b"\r\n")[:-1]]

    def unplug(self):
        os.close(self.end)
        os.close(self._port)


@contextlib.contextmanager
def running(*arguments, **options):
    """Gives the process. Its `expect` waits for the next JSON event with these values, or that passes these tests."""
    command, events = [COMMAND, "run", "--json", *map(str, arguments)], queue.SimpleQueue()

    def read():
        for line in process.stdout:
            events.put(json.loads(line))
        events.put(None)

    def expect(**wanted):
        end_s = time.monotonic() + PATIENCE_S
        while event := events.get(timeout=max(end_s - time.monotonic(), 0)):
            if all(k in event and (v(event[k]) if callable(v) else event[k] == v) for k, v in wanted.items()):
                return event
        raise AssertionError(f"it ended before {wanted}")

    with subprocess.Popen(command, stdout=subprocess.PIPE, text=True, **options) as process:
        reader = threading.Thread(target=read)
        reader.start()
        process.expect = expect
        try:
            yield process
        finally:
            process.kill()
            reader.join()
