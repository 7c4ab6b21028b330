"""What damaged frames mean for a run: nothing while they are few, and other frames cover their cloth."""

from collections.abc import Iterable

from edge_inspect.core.events import Event, Gap, Roll
from edge_inspect.core.notices import Notices, Topic
from edge_inspect.core.status import Status
from edge_inspect.errors import InspectError
from edge_inspect.sources.source import Frame, Source

REMEMBERED_FRAMES = 100
BAD_SHARE, GOOD_SHARE = 0.1, 0.02


class DamageCheck:
    """Follows a source's count of damaged frames. `timeout_s` is how long frames may fail before that is a fault."""

    def __init__(self, source: Source, notices: Notices, timeout_s: float) -> None:
        self._source, self._notices, self._timeout_s = source, notices, timeout_s
        self._damaged = self._dropped = 0
        self._share = 0.0
        self._last_s: float | None = None
        self._unsettled: range | None = None
        """A recording's damaged frames, until it is known that their cloth was seen."""
        self._next_index, self._in_doubt = 0, False

    def note(self, frame: Frame | None) -> InspectError | None:
        """After each read. Gives the fault that a recording had in place of its damaged frames, if they were one."""
        source = self._source
        damaged, dropped = source.damaged - self._damaged, source.dropped - self._dropped
        self._damaged, self._dropped = self._damaged + damaged, self._dropped + dropped
        self._rate_cable(damaged, dropped + (frame is not None))
        if source.live:
            return None
        first, last_s = self._next_index, self._last_s
        if frame:
            self._next_index, self._last_s = frame.index + 1, frame.time_s
        if not damaged:
            return None
        self._unsettled = range(self._unsettled.start if self._unsettled else first, first + damaged)
        if frame is None or last_s is None or (frame.time_s or 0) - last_s > self._timeout_s:
            return InspectError(f"{source.name}: {_named(range(first, first + damaged))} damaged.")
        return None

    def losses(self, events: Iterable[Event], status: Status) -> list[str]:
        """An error for each gap that a recording's damaged frames have left."""
        errors = []
        for event in events:
            if isinstance(event, Gap) and self._unsettled:
                errors.append(
                    f"{self._source.name}: {_named(self._unsettled)} damaged, so cloth passed unseen. "
                    "Check the camera's cable, and copy or record the video again."
                )
                self._unsettled = None
            elif isinstance(event, Roll):
                self._in_doubt = bool(event.lapse)
        if not (status.fault or self._in_doubt):
            self._unsettled = None
        return errors

    def _rate_cable(self, damaged: int, whole: int) -> None:
        kept = 1 - 1 / REMEMBERED_FRAMES
        self._share = (1 - (1 - self._share) * kept**damaged) * kept**whole
        if self._share > BAD_SHARE:
            self._notices.post(Topic.CABLE, f"{self._source.name}: many frames are damaged. Check the camera's cable.")
        elif self._share < GOOD_SHARE and Topic.CABLE in self._notices:
            self._notices.clear(Topic.CABLE)


def _named(frames: range) -> str:
    return f"frame {frames[0]} is" if len(frames) == 1 else f"frames {frames[0]} to {frames[-1]} are"
