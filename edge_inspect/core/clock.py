"""Whether the time of day can be trusted. A Pi starts with the time at which it was last on."""

import contextlib
import ctypes
import sys
import time
from pathlib import Path

RTC = Path("/sys/class/rtc/rtc0/since_epoch")
RTC_SLACK_S = 60
_UNSYNCHRONISED, _TIMEX_BYTES = 5, 512


class Clock:
    """Once it was set it stays so, though the kernel begins to doubt it after some hours without a time server."""

    def __init__(self) -> None:
        self._set = sys.platform != "linux"

    def is_set(self) -> bool:
        self._set = self._set or _synchronised() or _agrees_with_battery_clock()
        return self._set


def _synchronised() -> bool:
    return bool(0 <= ctypes.CDLL(None).adjtimex(ctypes.create_string_buffer(_TIMEX_BYTES)) < _UNSYNCHRONISED)


def _agrees_with_battery_clock() -> bool:
    """Without its battery, a Pi 5's starts at 1970, while the system moves its own time forwards."""
    with contextlib.suppress(OSError, ValueError):
        return abs(int(RTC.read_text()) - time.time()) < RTC_SLACK_S
    return False


def time_as_name() -> str:
    return time.strftime("%Y-%m-%d %H:%M:%S") + ("" if Clock().is_set() else " (clock not set)")
