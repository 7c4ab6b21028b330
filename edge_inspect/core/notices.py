"""Trouble that does not halt inspection."""

import logging
import threading
from collections.abc import Iterator, Mapping
from enum import StrEnum

_log = logging.getLogger(__name__)


class Topic(StrEnum):
    """Outputs show these names, so they never change."""

    CABLE = "cable"
    CHOICES = "choices"
    CONSOLE = "console"
    CONTROL = "control"
    ENCODER = "encoder"
    GPIO = "gpio"
    LENS = "lens"
    LOG = "log"
    LOSS = "loss"
    SAVED_STATE = "memory"
    MODBUS = "modbus"
    MQTT = "mqtt"
    PAGE = "page"
    RTU = "rtu"
    SCALE = "scale"
    SERIAL = "serial"
    TRAVEL = "travel"


class Notices(Mapping[Topic, str]):
    """One notice for each topic. Any thread may post, and the loop passes them on in each Status."""

    def __init__(self) -> None:
        self._lock = threading.Lock()
        self.current: Mapping[Topic, str] = {}
        """Replaced whole, so a reader needs no lock."""

    def post(self, topic: Topic, text: str, *, unexpected: BaseException | None = None) -> None:
        """An `unexpected` error is a fault of this program. It is logged once, with its traceback."""
        with self._lock:
            is_new, self.current = self.current.get(topic) != text, {**self.current, topic: text}
        if unexpected and is_new:
            _log.error("%s", text, exc_info=unexpected)

    def clear(self, topic: Topic) -> None:
        with self._lock:
            self.current = {other: text for other, text in self.current.items() if other != topic}

    def __getitem__(self, topic: Topic) -> str:
        return self.current[topic]

    def __iter__(self) -> Iterator[Topic]:
        return iter(self.current)

    def __len__(self) -> int:
        return len(self.current)
