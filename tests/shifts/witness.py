"""What really happened in a shift, and the six promises that the station is held to."""

from collections import Counter, defaultdict, deque
from dataclasses import astuple, dataclass, field

import numpy as np

from edge_inspect import InspectError
from edge_inspect.core.events import Alarm, Gap, Revision, Roll
from edge_inspect.core.notices import Topic
from edge_inspect.core.status import EXPIRY_S, Status
from edge_inspect.core.units import apart, union
from edge_inspect.roll.grading import Grading
from edge_inspect.roll.reader import RollReader
from edge_inspect.roll.summary import summarise
from edge_inspect.station.announcer import MAX_HELD_S
from shifts.machine import FLAW_PX, LENGTH, LINT, MM_PER_PX, STRONG, TICK_S, VIEW, WEAK

LENIENT = Grading(limit=1e9)  # so that only unseen cloth keeps a roll from passing
REACTION_S = 1.2  # the camera's timeout, the wait for the disk, and a tick or two
RECOVERY_TICKS = 100
SETTLED_S = 6  # by then the log has every revision


@dataclass
class TrueRoll:
    low: float = np.inf
    high: float = -np.inf
    unseen_px: int | None = None
    """Set when it ends."""
    true_scale: bool = True
    recorded_mm: tuple = (0, 0)
    """The cloth that the station knows, with that of earlier rolls."""
    doubtful_mm: tuple = (np.inf, np.inf)
    """The same, when the place was last lost."""

    def reach(self, low, high):
        self.low, self.high = min(self.low, low), max(self.high, high)


@dataclass
class TrueFlaw:
    looks: int = 0
    """Judged frames in a row that showed it well, on moving cloth."""
    due: bool = False
    last_seen_s: float = -np.inf
    leaving_s: float = -np.inf
    """When the frame after its last one was judged."""
    allowed: int = 1
    """How often it may be graded: once more for each time that the cloth's place was lost."""
    losses: int = 0
    graded: set = field(default_factory=set)


class Witness:
    def __init__(self, machine, log, blind_s, clock):
        self.tally, self.calm, self.true_scale = Counter(), True, True
        self.may_lose = False
        """The disk has failed, so a loss is allowed if it is reported."""
        self.loss_reported, self.reset_s, self._stopped_s = False, -np.inf, -np.inf
        self._machine, self._log, self._blind_s, self._clock = machine, log, blind_s, clock
        self._seen = np.zeros(LENGTH, bool)
        self._rolls, self._roll_id, self._announced_roll = defaultdict(TrueRoll), None, None
        self._passed_from, self._judged_s, self._learning_s = None, -np.inf, -np.inf
        self._position = self._judged_at = self._previous_frame = machine.position
        self._recent, self._unseen_s = deque(maxlen=RECOVERY_TICKS), 0
        self._flaws, self._losses, self._unmeasured = defaultdict(TrueFlaw), 0, False
        self._noted_losses, self._place_mm, self._began_in_lapse = 0, 0, False
        self._resting = deque([machine.position], maxlen=10)
        self._judged_places, self._judged_size = deque(maxlen=10), None
        self._ended_s = -np.inf
        self._flaw_of = {}
        """By each finding's first score. After a lost place, it can take on that of another flaw."""
        self._alarms, self._dismissed, self._stop, self._records = {}, set(), None, {}

    # As a recorder, it hears events at once.

    def send_together(self, events):
        for event in events:
            if isinstance(event, Roll):
                self._follow_roll(event)
            elif isinstance(event, Gap):
                assert not self.calm, f"a gap on a calm shift: {event}"
                self._losses += not event.length_known and event.reason != "the inspector was off"
        return 0

    def close(self, deadline_s):
        pass

    def announced(self, event):
        match event:
            case Roll():
                self._announced_roll = event.id
            case Status():
                assert not (self.calm and event.stop == "blind"), "a blind stop on a calm shift"
                reset = self.reset_s >= self._stopped_s - MAX_HELD_S - TICK_S
                assert event.stop or not self._stop or reset, f"3: the stop ({self._stop}) ended by itself"
                self.tally[f"stop: {event.stop}"] += bool(event.stop and not self._stop)
                self._stopped_s = self._stopped_s if self._stop else self._clock()
                self._stop = event.stop
                self.loss_reported |= Topic.LOSS in event.notices
            case Alarm(finding) | Revision(finding):
                key = self._announced_roll, finding.number
                assert isinstance(event, Revision) or key not in self._alarms, f"3: defect number {key} was used again"
                assert not (finding.graded and key in self._dismissed), f"5: {finding} is graded again"
                self._alarms[key] = finding
                if finding.dismissed and "full disk" not in self._machine.faults:  # or it is a loss, under promise 3
                    self._dismissed.add(key)
                if finding.score == LINT:
                    doubtful = self._clock() - self._ended_s < REACTION_S  # a roll's end leaves no second look
                    assert doubtful or not (self.calm and finding.graded), f"6: lint is graded: {finding}"
                    self.tally["lint: graded"] += finding.graded
                    self.tally["lint: withdrawn"] += finding.withdrawn
                    return
                graded = self._flaws[self._flaw_of.setdefault(key, _flaw_number(finding))].graded
                graded.add(key) if finding.graded or finding.dismissed else graded.discard(key)

    # The truth.

    def start(self):
        self._passed_from = None

    def interrupt(self):
        """The program is killed. What it had only just seen was never announced."""
        for flaw in self._flaws.values():
            flaw.due &= self._clock() - flaw.last_seen_s > REACTION_S
            flaw.looks = 0

    def forget_records(self):
        """A power cut may take back what was not urgent."""
        self._records = {key: record for key, record in self._records.items() if record[1].ended}

    def tick(self, run):
        now_s, before, position = self._clock(), self._position, self._machine.position
        camera, self._position = run and run.camera, position
        self._unmeasured |= self._machine.by != "encoder" or "dead encoder" in self._machine.faults
        self._losses += (
            self._machine.by != "pictures" and not self.true_scale
        )  # travel then disagrees with the pictures
        judged = camera and camera.judged is not None
        if camera and camera.fresh and run.loop.fabrics.calibrating:
            self._learning_s = now_s
        if self._passed_from is None and camera and camera.fresh:
            self._passed_from = position
            # It moved after its place was stored, or had not been seen to rest.
            self._losses += self.may_lose or {*self._resting, *self._judged_places} != {position}
            self._resting.append(position)
        self._previous_frame = self._resting[-1]
        if camera and camera.fresh:
            self._resting.append(position)
            self._judged_places.append(camera.judged)
        if judged:
            if self._began_in_lapse:  # if the frames overlap, the roll began at the earlier one
                near = [at for at in (self._judged_at, self._previous_frame) if abs(position - at) < VIEW]
                self._passed_from = near[0] if near else self._passed_from
            self._began_in_lapse = False
            # Pictures of two sizes cannot be matched.
            self._losses += self._unmeasured and position != self._judged_at and self._judged_size != camera.judged_size
            self._judged_size = camera.judged_size
            self._see(position, now_s, run.loop.status.along_mm)
            self._count_passed(position)
        pins = run.pins.active if run else {"stop": False, "fault": True}
        assert pins["fault"] or now_s - self._judged_s < EXPIRY_S + REACTION_S, "2: healthy while nothing is inspected"
        left = self._seen[before:position] if position > before else self._seen[position + VIEW : before + VIEW]
        escaped = len(left) > 0 and left.mean() < 0.9 and now_s - self._learning_s > REACTION_S
        self._check_blind_time(pins["stop"], escaped)
        if camera:
            camera.fresh, camera.judged = False, None

    def _see(self, position, now_s, along_mm):
        moving = position != self._judged_at and now_s - self._judged_s < 1.5 * TICK_S
        self._losses += self._unmeasured and abs(position - self._judged_at) > VIEW / 2
        self._unmeasured = False
        true = self._rolls[self._roll_id]
        if self._losses != self._noted_losses:
            self._noted_losses, true.doubtful_mm = self._losses, true.recorded_mm
        # Once the place is lost, a remembered defect can lie by chance where the station takes this cloth to be.
        on_old_cloth = apart((along_mm - VIEW * MM_PER_PX, along_mm + VIEW * MM_PER_PX), true.doubtful_mm) < 0
        for flaw in self._machine.in_view(self._judged_at):
            self._flaws[flaw.number].leaving_s = now_s
        self._seen[position : position + VIEW], self._judged_s, self._judged_at = True, now_s, position
        for flaw in self._machine.in_view(position):
            it, well = self._flaws[flaw.number], 16 <= flaw.place - position <= VIEW - 16 - FLAW_PX
            it.allowed += it.last_seen_s > -np.inf and it.losses != self._losses
            it.looks, it.losses, it.last_seen_s = it.looks + 1 if moving and well else 0, self._losses, now_s
            fast = abs(self._machine.speed) >= VIEW
            it.due |= not on_old_cloth and (it.looks >= 3 or (it.looks > 0 and fast and flaw.strong))

    def _follow_roll(self, roll):
        true, last = self._rolls[roll.id], self._rolls[self._roll_id]
        if roll.follows and roll.id != self._roll_id and true.recorded_mm == (0, 0):
            # It may run the other way.
            far_mm = [max(abs(mm - self._place_mm) for mm in span) for span in (last.recorded_mm, last.doubtful_mm)]
            true.recorded_mm = -far_mm[0], far_mm[0]
            true.doubtful_mm = (-far_mm[1], far_mm[1]) if far_mm[1] < np.inf else true.doubtful_mm
        self._roll_id, self._place_mm = roll.id, roll.position_mm
        true.recorded_mm = union(true.recorded_mm, (roll.start_mm, roll.end_mm))
        if roll.ended:
            self.end_roll()
            true.unseen_px = self._unseen_px(true)

    def end_roll(self):
        """Also when the program ends. What has only just passed belongs to the next roll."""
        self._ended_s = self._clock()
        if self._passed_from is not None:
            unplaced = "other size" in self._machine.faults  # such a frame tells nothing of the travel
            self._began_in_lapse = unplaced or self._clock() - self._judged_s > REACTION_S
            self._count_passed(self._position if self._began_in_lapse else self._resting[-1])

    def _count_passed(self, position):
        """Cloth that went out and came back between two frames has not passed."""
        true, ends = self._rolls[self._roll_id], (self._passed_from, position)
        true.reach(min(ends), max(ends) + VIEW)
        true.true_scale &= self.true_scale
        self._passed_from = position

    def _unseen_px(self, true):
        return int((~self._seen[true.low : true.high]).sum()) if true.high > true.low else 0

    # The promises.

    def _check_blind_time(self, may_run, escaped):
        self._recent.append(escaped)
        self._unseen_s += (
            TICK_S * escaped * ("hung loop" not in self._machine.faults)
        )  # the pins wait EXPIRY_S for that
        if not may_run or sum(self._recent) <= 0.06 * RECOVERY_TICKS:
            self._unseen_s = 0
        assert self._unseen_s <= self._blind_s + REACTION_S, (
            f"2: the machine ran {self._unseen_s:.1f} s on unseen cloth"
        )

    def check_log(self, *, final=False):
        """Read it as `report` would."""
        try:
            reader = RollReader(self._log)
        except InspectError:
            assert self.may_lose
            return
        with reader:
            stored = set()
            for logged in reader.rolls():
                summary = summarise(reader, logged, LENIENT)
                findings = {defect.finding.number: defect.finding for defect in reader.defects(logged)}
                stored |= {(summary.id, number) for number in findings}
                self._check_coverage(summary, final)
                self._check_unchanged(logged.roll, summary, findings)
                lacking = [key for key in self._alarms if key[0] == summary.id and key not in stored]
                assert not (lacking and _passes(summary)), f"3: the roll passes without its defects {lacking}"
        lost = self._alarms.keys() - stored
        assert not lost or self.may_lose, f"3: announced defects {lost} are not in the log"
        assert not (lost and final) or self.loss_reported, f"3: the loss of {lost} was not reported"

    def _check_coverage(self, summary, final):
        true = self._rolls[summary.id]
        unseen_px, length_px = self._unseen_px(true) if true.unseen_px is None else true.unseen_px, true.high - true.low
        misled = self._machine.by != "pictures" and not true.true_scale  # it was told of a longer view than it has
        if not (summary.ended or final) or length_px <= 0 or not summary.length or misled:
            return
        self.tally[f"roll: {summary.grade and summary.grade.verdict}"] += final
        assert summary.gaps or unseen_px <= 8, f"1: {unseen_px} px were not seen, and roll {summary.number} has no gap"
        if _passes(summary):
            assert unseen_px <= 0.05 * length_px + 8, (
                f"1: roll {summary.number} passes, {unseen_px} of {length_px} px unseen"
            )
            off_px = abs(summary.length / MM_PER_PX - length_px)
            assert not true.true_scale or off_px <= 0.05 * length_px + VIEW / 2, (
                f"1: roll {summary.number} passes as {summary.length} mm, and was {length_px * MM_PER_PX}"
            )

    def _check_unchanged(self, roll, summary, findings):
        before = self._records.get(roll.id)
        self._records[roll.id] = self._clock(), roll, summary, findings
        if not before:
            return
        then_s, old_roll, old_summary, old_findings = before
        if old_summary.ended:
            assert summary == old_summary, f"5: roll {summary.number} changed after its end"
        if len(summary.corrections) != len(old_summary.corrections) or summary.number != old_summary.number:
            return
        for number, old in old_findings.items():
            flaw = self._flaws[_flaw_number(old)]
            if old.score != LINT and flaw.last_seen_s < flaw.leaving_s < then_s - SETTLED_S and not self.may_lose:
                assert number in findings and _rounded(findings[number]) == _rounded(old), (
                    f"5: {old} became {findings.get(number)}"
                )
        for old in [] if self.may_lose else old_roll.stretches[1:-1]:
            assert old in roll.stretches, f"5: {old} has changed"

    def check_defects(self):
        for number, flaw in self._flaws.items():
            self.tally.update({"defects": bool(flaw.graded), "defects that had to be graded": flaw.due})
            assert len(flaw.graded) <= flaw.allowed, f"4: flaw {number} is graded {len(flaw.graded)} times"
            assert flaw.graded or not flaw.due, f"4: flaw {number} was seen, and is in no roll"


def _flaw_number(finding):
    return finding.score - (STRONG if finding.score >= STRONG else WEAK)


def _rounded(finding):
    return [round(value, 3) if isinstance(value, float) else value for value in astuple(finding)]


def _passes(summary):
    return summary.grade and summary.grade.verdict == "pass"
