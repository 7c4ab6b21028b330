"""The one answer to the question "is the cloth being inspected?".

Cloth is unseen until a judged frame covers it. The state, the run permit, the gaps and so the grade come from here.
"""

from dataclasses import replace

from edge_inspect.core.events import Gap, Reinspected
from edge_inspect.core.status import State
from edge_inspect.core.units import apart, size
from edge_inspect.detect.result import Reason
from edge_inspect.inspection.coverage import Coverage
from edge_inspect.inspection.lapse import NO_FRAMES, Hindrance, Lapse, Window
from edge_inspect.inspection.unseen_time import TOLERATED_SHARE, UnseenTime
from edge_inspect.motion.observation import BRIEF_S, Link

STALL_S = 3
OPENING_S = 6  # a camera may take this long over its first frame, before the roll begins
# Cloth that escapes between frames is a fault once it has done so for ESCAPING_S, as a camera is after its timeout.
ESCAPING_S, CALMING_RATE = 0.5, 0.25

OUTRUN, NOT_JOINED = "the cloth outran the camera", "the frames do not join"
ESCAPING = "the frames do not overlap, so cloth passes unseen. Slow it down. Very even cloth needs an encoder."


class Ledger:
    """It outlasts each roll, since a lapse can. Times are on the frames' clock."""

    def __init__(self, coverage: Coverage, timeout_s: float, time_s: float, *, live: bool = True) -> None:
        self.coverage, self._live = coverage, live
        self._timeout_s, self._unseen = timeout_s, UnseenTime()
        self._now_s = self._frame_s = self._judged_s = self._counted_s = time_s
        self._judged: Window | None = None
        self._lapse: Lapse | None = Lapse(Hindrance(State.STARTING, "", NO_FRAMES), opening=True, after_end=True)
        self._escaping_s, self._escaping, self._losing = 0.0, False, False

    @property
    def state(self) -> tuple[State, str]:
        if self._lapse:
            return self._lapse.hindrance.state, self._lapse.hindrance.reason
        return (State.FAULT, ESCAPING) if self._escaping else (State.INSPECTING, "")

    @property
    def judging(self) -> bool:
        return self._lapse is None

    @property
    def unseen_s(self) -> float:
        """For how long cloth may have passed unseen, other than in a calibration that was receiving frames."""
        return self._unseen.total_s + (self._now_s - self._counted_s if self._lapse else 0)

    @property
    def outage(self) -> bool:
        return bool(self._lapse and self._lapse.outage)

    @property
    def open_reason(self) -> str:
        """Why cloth may be passing unseen, that is in no gap yet. A brief lapse is left out."""
        if not (lapse := self._lapse):
            return NOT_JOINED if self._judged and self._judged.link == Link.IN_DOUBT else ""
        lasting = lapse.outage or self._now_s - self._judged_s > BRIEF_S
        return lapse.hindrance.gap_reason if lasting and not lapse.is_cloth_end else ""

    def begins_roll(self, time_s: float, *, cloth_ends: bool) -> bool:
        """Whether none of this roll's cloth can have passed before a judged frame."""
        lapse = self._lapse
        comes_in = lapse is not None and lapse.is_cloth_end and (cloth_ends or lapse.coming_in)
        return not self.coverage.stretches and (comes_in or self._opened(time_s))

    def forgive(self) -> None:
        """The machine is let run afresh."""
        self._unseen, self._counted_s = UnseenTime(), self._now_s

    def wait(self, time_s: float, reason: str) -> None:
        """No new frame has come. `reason` is shown once that has lasted too long, unless an error says more."""
        self._now_s = max(time_s, self._now_s)
        explained = self._lapse and self._lapse.outage and not self._lapse.followed
        if self._now_s - self._frame_s > self._timeout_s and not explained:
            self._lapse = self._lapse or Lapse(Hindrance.no_frames(reason))
            self._lapse.wait(Hindrance.no_frames(reason))

    def miss(self, time_s: float, hindrance: Hindrance, window: Window | None = None) -> None:
        """A frame was not judged, or without a `window`, did not come."""
        self._arrive(time_s)
        self._lapse = self._lapse or Lapse(hindrance, after_end=bool(self._judged and self._judged.cloth_ends))
        self._lapse.add(hindrance, window, self._now_s - self._frame_s)
        if window:
            self._frame_s = self._now_s
            if hindrance.state == State.CALIBRATING:
                self._count(seen=self._now_s - self._counted_s <= self._timeout_s)

    def see(self, time_s: float, window: Window) -> list[Gap | Reinspected]:
        """A frame was judged."""
        if self.begins_roll(time_s, cloth_ends=window.cloth_ends) or self._opened(time_s):
            self._lapse, self._judged, window = None, None, window._replace(link=Link.MEASURED)
        else:
            self._arrive(time_s)
        self._now_s, lapse = max(time_s, self._now_s), self._lapse
        if lapse and self._is_adrift(lapse, window):
            window = window._replace(link=Link.LOST)
        elif not lapse and window.link == Link.LOST and window.cloth_ends and self._judged and self._judged.cloth_ends:
            window = window._replace(link=Link.ESTIMATED)  # too little cloth to match, but both show its end
        events = self._cover(window, lapse)
        escaped = window.link == Link.LOST or _skipped_share(window, self._judged) > TOLERATED_SHARE
        self._judge_escape(self._now_s - self._judged_s, escaped=escaped and not lapse)
        self._count(seen=not escaped and self._was_brief(window))
        self._judged, self._lapse, self._judged_s, self._frame_s = window, None, self._now_s, self._now_s
        return events

    def end_roll(self) -> list[Gap]:
        """What has passed unseen since the last judged frame."""
        lapse, end_mm, reason = self._lapse, self.coverage.span[1], self.open_reason
        gaps = []
        if lapse and lapse.window and not lapse.is_cloth_end:
            gaps = self.coverage.pass_over(lapse.window.along, lapse.window.conditions, lapse.hindrance.gap_reason)
            if lapse.followed and lapse.window.link == Link.MEASURED and (self._judged or not lapse.outage):
                return gaps
            reason = lapse.hindrance.gap_reason
        return _of_unknown_length(gaps, end_mm, reason) if reason else gaps

    def begin_roll(self, origin_mm: float) -> None:
        """The next roll begins at this place of the last one. What the last judged frame showed of it is seen."""
        lapse, self.coverage, self._losing = self._lapse, Coverage(), False
        self._judged = judged = self._judged and self._judged.shifted(-origin_mm)
        if lapse:
            lapse.window = lapse.window and lapse.window.shifted(-origin_mm)
            latest = lapse.window or judged
            lapse.roll_start = latest if lapse.followed or not latest else latest._replace(link=Link.LOST)
        if lapse and lapse.is_cloth_end:
            lapse.cloth_s = 0
        elif judged and judged.along[0] <= 0 < judged.along[1]:
            self.coverage.see((0, judged.along[1]), judged.width_mm, judged.conditions, "")

    def relocate(self, window: Window) -> None:
        """A correction has given the latest frame another place."""
        if self._lapse:
            self._lapse.roll_start = self._lapse.roll_start and self._lapse.roll_start._replace(along=(0, 0))
            self._lapse.window = self._lapse.window and window._replace(link=self._lapse.window.link)
            self._judged = self._judged and window._replace(along=(window.along[0],) * 2, link=self._judged.link)
        else:
            self._judged = window

    def _arrive(self, time_s: float) -> None:
        """A recording's frames cannot be late."""
        if self._live:
            self.wait(time_s, "")
        self._now_s = max(time_s, self._now_s)

    def _was_brief(self, window: Window) -> bool:
        """A stall is excused if the cloth moved on a little. With the same cloth, the picture may be frozen."""
        waited_s, before = self._now_s - self._counted_s, self._judged
        if not self._lapse or waited_s <= self._timeout_s:
            return True
        moved = before is not None and abs(window.along[0] - before.along[0]) >= (window.conditions.mm_per_px or 1)
        return waited_s <= STALL_S and moved and window.link == Link.MEASURED

    def _opened(self, time_s: float) -> bool:
        return bool(self._lapse and self._lapse.opening and time_s - self._judged_s <= OPENING_S)

    def _is_adrift(self, lapse: Lapse, window: Window) -> bool:
        """Travel counts from the last judged frame, which says nothing of where in an outage a roll began."""
        if not self._judged:
            return lapse.outage
        unmarked = lapse.roll_start is not None and lapse.roll_start.link == Link.LOST
        return unmarked and apart(window.along, self._judged.along) >= 0

    def _cover(self, window: Window, lapse: Lapse | None) -> list[Gap | Reinspected]:
        before, lost = self._judged, window.link == Link.LOST
        reason = lapse.hindrance.gap_reason if lapse else NOT_JOINED if lost else OUTRUN
        if before and window.link != Link.MEASURED:
            self.coverage.estimated_mm += abs(window.along[0] - max(before.along[0], self.coverage.span[0]))
        events: list[Gap | Reinspected] = []
        for part in window.seen:
            follows_unseen = part[0] > window.along[0] or (reason == OUTRUN and bool(before and before.unseen))
            why = Reason.UNKNOWN_PART.value if follows_unseen else reason
            events += self.coverage.see(part, window.width_mm, window.conditions, why)
        if lapse and lapse.roll_start and not lost:
            events += self.coverage.pass_over(lapse.roll_start.along, window.conditions, reason)
        goes_on, self._losing = self._losing and not lapse, lost
        if not lost or goes_on:  # a run of frames that do not join is one gap
            return events
        gaps = [event for event in events if isinstance(event, Gap)]
        return [*_of_unknown_length(gaps, window.along[0], reason), *(it for it in events if not isinstance(it, Gap))]

    def _judge_escape(self, elapsed_s: float, *, escaped: bool) -> None:
        change_s = elapsed_s if escaped else -CALMING_RATE * elapsed_s
        self._escaping_s = min(max(self._escaping_s + change_s, 0), ESCAPING_S)
        self._escaping = self._escaping_s == ESCAPING_S or (self._escaping and self._escaping_s > 0)

    def _count(self, *, seen: bool) -> None:
        elapsed_s, self._counted_s = self._now_s - self._counted_s, self._now_s
        self._unseen.add(elapsed_s, seen=seen)


def _skipped_share(window: Window, before: Window | None) -> float:
    """How much of the step between two frames neither of them shows."""
    skipped_mm = max(apart(window.along, before.along), 0) if before else 0
    return skipped_mm / (skipped_mm + size(window.along))


def _of_unknown_length(gaps: list[Gap], place_mm: float, reason: str) -> list[Gap]:
    return [replace(gap, length_known=False) for gap in gaps or [Gap(place_mm, place_mm, reason)]]
