"""One line of the doctor's answer."""

from dataclasses import dataclass
from enum import StrEnum


class Level(StrEnum):
    OK = "ok"
    NOTE = "note"
    """Worth knowing, or not known."""
    PROBLEM = "problem"


@dataclass(frozen=True)
class Check:
    topic: str
    level: Level
    found: str
    remedy: str = ""
