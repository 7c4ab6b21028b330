"""The far side of the guest's virtual devices: what a wire or a lens would do."""

import fcntl
import itertools
import os
import struct
import subprocess
import threading
import time
from pathlib import Path

import cv2
import numpy as np

VIDIOC_S_FMT, VIDEO_OUTPUT, PROGRESSIVE = 0xC0D05605, 2, 1
SRGB = 8


def shell(*command):
    return subprocess.run(list(map(str, command)), check=True, stdout=subprocess.PIPE, text=True).stdout.strip()


def wait_until(condition, timeout_s=60):
    end_s = time.monotonic() + timeout_s
    while not (result := condition()):
        assert time.monotonic() < end_s, f"still false after {timeout_s} s"
        time.sleep(0.02)
    return result


class GpioChip:
    """A gpio-sim chip with the label and the lines of a Pi 4's header."""

    def __init__(self, label="pinctrl-bcm2711"):
        shell("modprobe", "gpio-sim")
        self._folder = Path("/sys/kernel/config/gpio-sim", label)
        self._bank = self._folder / "bank"
        self._bank.mkdir(parents=True)
        (self._bank / "label").write_text(label)
        (self._bank / "num_lines").write_text("28")
        (self._folder / "live").write_text("1")
        device, name = ((self._folder / file).read_text().strip() for file in ("dev_name", "bank/chip_name"))
        self.path, self._lines = f"/dev/{name}", Path("/sys/devices/platform", device, name)
        shell("udevadm", "settle")

    def level(self, line):
        """0 or 1, as a voltmeter on the pin would read."""
        return int((self._lines / f"sim_gpio{line}/value").read_text())

    def drive(self, line, level):
        """Pull an input high or low."""
        (self._lines / f"sim_gpio{line}/pull").write_text("pull-up" if level else "pull-down")

    def remove(self):
        (self._folder / "live").write_text("0")
        self._bank.rmdir()
        self._folder.rmdir()


class _Camera:
    path: str

    def get(self, control):
        return int(shell("v4l2-ctl", "-d", self.path, "-C", control).split()[1])

    def set(self, **controls):
        for control, value in controls.items():
            shell("v4l2-ctl", "-d", self.path, "-c", f"{control}={value}")


class Loopback(_Camera):
    """A fresh v4l2loopback device, with a webcam's controls. They do not change the picture."""

    path = "/dev/video20"

    def __init__(self):
        shell("modprobe", "v4l2loopback", "video_nr=20", "card_label=Cloth")
        self._file = self._thread = None
        self._buffers, self._stopping = iter(()), threading.Event()
        shell("udevadm", "settle")

    def play(self, frames, fourcc="GREY", rate=10):
        """Show the frames round and round, as GREY, YUYV or MJPG. A later call changes only the frames."""
        self.send([encoded(frame, fourcc) for frame in frames])
        if self._file is None:
            height, width = frames[0].shape[:2]
            stride = {"GREY": width, "YUYV": 2 * width, "MJPG": 0}[fourcc]
            pixels = width, height, fourcc.encode(), PROGRESSIVE, stride, stride * height, SRGB
            self._file = os.open(self.path, os.O_RDWR)
            fcntl.ioctl(self._file, VIDIOC_S_FMT, struct.pack("I4x2I4s4I172x", VIDEO_OUTPUT, *pixels))
            os.write(self._file, next(self._buffers))
            self._thread = threading.Thread(target=self._feed, args=(rate,), daemon=True)
            self._thread.start()

    def send(self, buffers):
        """Go on with these bytes for frames."""
        self._buffers = itertools.cycle(buffers)

    def hang(self):
        """Stay open and send nothing, until the next `play`."""
        self.send([])

    def remove(self):
        """Waits for every reader to let go."""
        self._stopping.set()
        if self._thread:
            self._thread.join()
            os.close(self._file)
        wait_until(lambda: subprocess.run(["rmmod", "v4l2loopback"], capture_output=True).returncode == 0)

    def _feed(self, rate):
        while not self._stopping.wait(1 / rate):
            if buffer := next(self._buffers, None):
                os.write(self._file, buffer)


def encoded(frame, fourcc):
    if fourcc == "GREY":
        return frame.tobytes()
    colour = frame if frame.ndim == 3 else np.dstack([frame] * 3)
    if fourcc == "YUYV":
        return cv2.cvtColor(colour, cv2.COLOR_BGR2YUV_YUYV).tobytes()
    return cv2.imencode(".jpg", colour)[1].tobytes()


class Vivid(_Camera):
    """The kernel's test webcam, which shows colour bars. `path` is a name that outlasts unplugging."""

    path = "/dev/v4l/by-id/vivid-video-index0"
    _DRIVER = Path("/sys/bus/platform/drivers/vivid")

    def __init__(self):
        rule = Path("/etc/udev/rules.d/60-vivid.rules")
        rule.write_text(f'SUBSYSTEM=="video4linux", DRIVERS=="vivid", SYMLINK+="{self.path.removeprefix("/dev/")}"\n')
        shell("udevadm", "control", "--reload")
        shell("modprobe", "vivid", "node_types=1", "num_inputs=1", "input_types=0")
        shell("udevadm", "settle")

    def unplug(self):
        """Open handles fail, and the device file goes away."""
        self.set(disconnect=1)
        (self._DRIVER / "unbind").write_text("vivid.0")
        shell("udevadm", "settle")

    def plug_in(self):
        """It comes back with its factory settings."""
        if not (self._DRIVER / "vivid.0").exists():
            (self._DRIVER / "bind").write_text("vivid.0")
            shell("udevadm", "settle")
