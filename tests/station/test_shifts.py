"""Whole shifts. tests/shifts has the simulation and its six promises."""

from collections import Counter
from dataclasses import replace

import pytest
from shifts.shift import CAMERA_FAULTS, ENDINGS, run_shift

from edge_inspect.inspection import admission, freezes
from edge_inspect.inspection.ledger import Ledger
from edge_inspect.inspection.register import DefectRegister
from edge_inspect.inspection.roll_inspection import RollInspection
from edge_inspect.inspection.unseen_time import UnseenTime
from edge_inspect.motion.odometers import Encoder, Step
from edge_inspect.outputs.modbus.switches import Switches
from edge_inspect.roll import resuming
from edge_inspect.station.announcer import Announcer

SHIFTS = 200


@pytest.mark.parametrize("half", [0, 1])
def test_no_promise_is_broken(half):
    tally = sum(map(run_shift, range(half, SHIFTS, 2)), Counter())
    happened = [*CAMERA_FAULTS, *ENDINGS, "full disk", "roll: pass", "roll: incomplete", "stop: blind", "stop: strong"]
    happened += ["lint", "lint: withdrawn"]
    assert min(tally[name] for name in happened) >= 5


RARE_MEETINGS = {
    "an encoder counts against the pictures": 4181,
    "a new roll comes between a restart and its first frame": 4241,
    "a scale comes between a fabric and its first frame": 5676,
    "lint lands where a mark warned before a restart": 5682,
    "an encoder dies and comes back within a calibration": 6226,
}


@pytest.mark.parametrize("seed", RARE_MEETINGS.values(), ids=RARE_MEETINGS)
def test_no_promise_is_broken_when(seed):
    assert run_shift(seed)["defects"]


def a_new_roll_forgets_the_outage(monkeypatch):
    begin = Ledger.begin_roll

    def forgetting(ledger, origin_mm):
        begin(ledger, origin_mm)
        if ledger._lapse:
            ledger.coverage.stretches, ledger._lapse.opening, ledger._judged_s = [], True, float("inf")

    monkeypatch.setattr(Ledger, "begin_roll", forgetting)


def a_running_clock_hides_a_frozen_picture(monkeypatch):
    monkeypatch.setattr(freezes.FreezeCheck, "is_frozen", lambda *_: False)


def a_silent_encoder_is_believed(monkeypatch):
    monkeypatch.setattr(Encoder, "_silent", lambda *_: Step(0))


def one_good_frame_clears_the_unseen_time(monkeypatch):
    monkeypatch.setattr(UnseenTime, "add", lambda *_, seen: None)


def a_stop_is_announced_before_it_is_stored(monkeypatch):
    monkeypatch.setattr(Announcer, "_stored", lambda *_: True)


def a_held_reset_acts_again_after_a_restart(monkeypatch):
    write = Switches.write
    monkeypatch.setattr(Switches, "_save", lambda _: None)
    monkeypatch.setattr(Switches, "write", lambda switches, at, levels, old_stop: write(switches, at, levels))


def a_scale_silently_changes_the_whole_roll(monkeypatch):
    set_scale = RollInspection.set_scale

    def silently(inspection, mm_per_px, whole_roll, frame_size):
        return set_scale(inspection, mm_per_px, whole_roll=True, frame_size=frame_size)

    monkeypatch.setattr(RollInspection, "set_scale", silently)
    monkeypatch.setattr("edge_inspect.roll.reader.RollReader.corrections", lambda *_: [])


def a_defect_in_view_is_graded_in_both_rolls(monkeypatch):
    monkeypatch.setattr(DefectRegister, "next_roll", lambda register, _: DefectRegister(register._settings))


def good_cloth_is_forgotten_at_a_restart(monkeypatch):
    latest = resuming._latest
    monkeypatch.setattr(resuming, "_latest", lambda *roll: [replace(it, dismissed=False) for it in latest(*roll)])


def a_mark_is_graded_at_first_sight(monkeypatch):
    monkeypatch.setattr(admission, "gets_no_second_look", lambda track, view, step: view.moving)


@pytest.mark.parametrize(
    ("put_back", "promise"),
    [
        (a_new_roll_forgets_the_outage, "1"),
        (a_running_clock_hides_a_frozen_picture, "2"),
        (a_silent_encoder_is_believed, "[124]"),
        (one_good_frame_clears_the_unseen_time, "2"),
        (a_stop_is_announced_before_it_is_stored, "3"),
        (a_held_reset_acts_again_after_a_restart, "3"),
        (a_defect_in_view_is_graded_in_both_rolls, "4"),
        (a_scale_silently_changes_the_whole_roll, "5"),
        (good_cloth_is_forgotten_at_a_restart, "5"),
        (a_mark_is_graded_at_first_sight, "6"),
    ],
)
def test_a_fault_that_is_put_back_is_found(put_back, promise, monkeypatch):
    put_back(monkeypatch)
    with pytest.raises(AssertionError, match=f"^{promise}:"):
        for seed in range(SHIFTS):
            run_shift(seed)
