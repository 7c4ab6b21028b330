"""What a station remembers across a restart: a stop, and what the operator chose."""

import contextlib
from pathlib import Path

import msgspec

from edge_inspect.core.events import Cause, Event, Notices, Status
from edge_inspect.core.queued import Queued
from edge_inspect.errors import InspectError
from edge_inspect.files import write_atomically

RETRY_S = 1


class Choices(msgspec.Struct, frozen=True):
    fabric: str = ""
    sensitivity: float = 1
    mm_per_px: float | None = None


class _Stored(msgspec.Struct):
    configured: Choices
    chosen: Choices


class SavedState(Queued):
    """Two files beside the roll log. Without `configured` choices, only the stop is kept.

    A choice holds until the settings file gives another value than it did when the choice was made.
    """

    def __init__(self, log: Path, notices: Notices, configured: Choices | None = None) -> None:
        self._stop_path, self._path = log.with_name(f"{log.name}.stop"), log.with_name(f"{log.name}.choices")
        self._configured = configured
        self.stop = self._saved_stop = self._recall_stop()
        self.choices = self._saved = self._recall(configured) if configured else Choices()
        super().__init__("memory", notices, RETRY_S)

    def wants(self, event: Event) -> bool:
        if not isinstance(event, Status):
            return False
        before = self.stop, self.choices
        self.stop, self.choices = event.stop, Choices(event.fabric, event.sensitivity, event.mm_per_px)
        return (self.stop, self.choices) != before

    def handle(self, events: list[Event], closing: bool) -> None:
        stop, choices = self.stop, self.choices
        try:
            if stop and stop != self._saved_stop:
                self._saved_stop = Cause.UNKNOWN
                self._stop_path.touch()  # an empty file is a stop too, and fits on a full disk
                write_atomically(self._stop_path, stop.encode())
            elif self._saved_stop and not stop:
                self._stop_path.unlink(missing_ok=True)
            self._saved_stop = stop
            if self._configured and choices != self._saved:
                write_atomically(self._path, msgspec.json.encode(_Stored(self._configured, choices)))
                self._saved = choices
            self._notices.pop(self._topic, None)
        except (InspectError, OSError) as error:
            self._notices[self._topic] = f"A restart may forget the state: {error}"

    def _recall_stop(self) -> Cause | None:
        try:
            return Cause(self._stop_path.read_text())
        except (FileNotFoundError, NotADirectoryError):
            return None
        except (OSError, ValueError):
            return Cause.UNKNOWN

    def _recall(self, configured: Choices) -> Choices:
        with contextlib.suppress(OSError, msgspec.DecodeError):
            stored = msgspec.json.decode(self._path.read_bytes(), type=_Stored)
            values = zip(*map(msgspec.structs.astuple, (configured, stored.configured, stored.chosen)), strict=True)
            return Choices(*(chosen if now == then else now for now, then, chosen in values))
        return configured
