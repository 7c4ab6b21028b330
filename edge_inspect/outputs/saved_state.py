"""What a station remembers across a restart: a stop, and what the operator chose."""

from pathlib import Path

import msgspec

from edge_inspect.core.choices import Choices
from edge_inspect.core.events import Event
from edge_inspect.core.notices import Notices, Topic
from edge_inspect.core.queued import Interest, Queued
from edge_inspect.core.status import Cause, Status
from edge_inspect.errors import InspectError
from edge_inspect.files import sync_folder, write_atomically

RETRY_S = 1


class _Stored(msgspec.Struct):
    configured: Choices
    chosen: Choices


def recall_stop(log: Path) -> Cause | None:
    try:
        return Cause(_beside(log, "stop").read_text())
    except (FileNotFoundError, NotADirectoryError):
        return None
    except (OSError, ValueError):
        return Cause.UNKNOWN


def recall_choices(log: Path, configured: Choices) -> tuple[Choices, str]:
    """With any trouble. A choice holds until the settings file gives another value than it did at the time."""
    trouble = ""
    for path in _choices_paths(log):
        try:
            stored = msgspec.json.decode(path.read_bytes(), type=_Stored)
        except (FileNotFoundError, NotADirectoryError):
            break
        except (OSError, ValueError, msgspec.DecodeError):
            trouble = trouble or f"{path} is damaged."
            continue
        return _merged(configured, stored), trouble and f"{trouble} Its spare copy was used."
    advice = "The fabric, sensitivity and scale are now those of the settings. Check them."
    return configured, trouble and f"{trouble} {advice}"


class SavedState(Queued):
    """Small files beside the roll log. Without `configured` choices, only the stop is kept."""

    def __init__(
        self, log: Path, notices: Notices, configured: Choices | None = None, *, threaded: bool = True
    ) -> None:
        self._log, self._configured = log, configured
        self.stop = self._saved_stop = recall_stop(log)
        self.choices, self._trouble = recall_choices(log, configured) if configured else (Choices(), "")
        self._saved = None if self._trouble else self.choices
        self._roll: str | None = None
        if self._trouble:
            notices.post(Topic.CHOICES, self._trouble)
        super().__init__(Topic.SAVED_STATE, notices, RETRY_S, threaded=threaded)

    @property
    def losses(self) -> list[str]:
        """After `close`: what could not be saved."""
        return [self._notices[self._topic]] if self._topic in self._notices else []

    def interest(self, event: Event) -> Interest:
        before = self.stop, self.choices
        if isinstance(event, Status):
            if self._trouble and self._roll not in (None, event.roll):  # there has been a whole roll to read it in
                self._notices.clear(Topic.CHOICES)
            self.stop, self._roll = event.stop, event.roll
        elif isinstance(event, Choices) and self._configured:
            self.choices = event
        return Interest.NONE if (self.stop, self.choices) == before else Interest.URGENT

    def handle(self, events: list[Event], closing: bool) -> None:
        try:
            self._save_stop(self.stop)
            if self._configured and (choices := self.choices) != self._saved:
                for path in _choices_paths(self._log):
                    write_atomically(path, msgspec.json.encode(_Stored(self._configured, choices)))
                self._saved = choices
            self._notices.clear(self._topic)
        except (InspectError, OSError) as error:
            self._notices.post(self._topic, f"A restart may forget the state: {error}")

    def _save_stop(self, stop: Cause | None) -> None:
        if stop == self._saved_stop:
            return
        path = _beside(self._log, "stop")
        if stop:
            self._saved_stop = Cause.UNKNOWN
            path.touch()  # an empty file is a stop too, and fits on a full disk
            sync_folder(path.parent)
            write_atomically(path, stop.encode())
        else:
            path.unlink(missing_ok=True)
            sync_folder(path.parent)
        self._saved_stop = stop


def _merged(configured: Choices, stored: _Stored) -> Choices:
    then, chosen = stored.configured, stored.chosen
    scaled = chosen if configured.mm_per_px == then.mm_per_px else configured
    return Choices(
        (chosen if configured.fabric == then.fabric else configured).fabric,
        (chosen if configured.sensitivity == then.sensitivity else configured).sensitivity,
        scaled.mm_per_px,
        scaled.scales,
    )


def _choices_paths(log: Path) -> list[Path]:
    return [_beside(log, "choices"), _beside(log, "choices.spare")]


def _beside(log: Path, suffix: str) -> Path:
    return log.with_name(f"{log.name}.{suffix}")
