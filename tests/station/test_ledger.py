"""Unseen cloth never passes, and what has passed is never changed. The detector and the log are the real ones."""

import itertools
import json

import av
import cv2
import numpy as np
import pytest
from machines import drive
from station.bench import Bench, raises
from support import HEIGHT, WIDTH, camera, command, good_frames

import edge_inspect
from edge_inspect import InspectError
from edge_inspect.core.choices import Choices
from edge_inspect.core.commands import Calibrate, ChangeFabric, CorrectScale, NewRoll, Reset, Scale
from edge_inspect.core.events import Alarm
from edge_inspect.core.status import Cause, State
from edge_inspect.inspection.rules import StopLimits
from edge_inspect.motion.settings import TravelSettings
from edge_inspect.simulation.cloth import Flaw

ENCODER = TravelSettings("encoder", mm_per_pulse=0.5)
LOST = raises(InspectError("lost"))


@pytest.fixture
def log(tmp_path):
    return tmp_path / "rolls.db"


def verdicts(bench):
    return [report.grade and report.grade.verdict for report in bench.reports()]


@pytest.mark.parametrize("travel", [TravelSettings(), ENCODER], ids=["pictures", "encoder"])
@pytest.mark.parametrize(("speed", "verdict"), [(0, "pass"), (10, "incomplete")])
def test_a_roll_that_begins_in_an_outage_passes_only_if_the_cloth_stood(model, log, travel, speed, verdict):
    bench = Bench(model, log=log, travel=travel)
    bench.run(1)
    bench.run(0.5, 0)
    bench.spoil = LOST
    bench.run(0.1)
    bench.ask(NewRoll())
    bench.run(2, speed)
    bench.spoil = np.copy
    bench.run(2, 10)
    assert verdicts(bench) == ["incomplete", verdict]


def test_an_encoder_measures_the_gap_of_an_outage(model, log):
    bench = Bench(model, log=log, travel=ENCODER)
    bench.run(1)
    bench.spoil = LOST
    bench.run(1)
    bench.spoil = np.copy
    bench.run(6)
    (report,) = bench.reports()
    assert [(gap.end - gap.start, gap.length_known) for gap in report.gaps] == [(35, True)]
    assert report.grade.verdict == "pass"


def test_a_jump_between_two_punctual_frames_is_a_gap(model, log):
    bench = Bench(model, log=log)
    bench.run(3)
    bench.position += 3000
    bench.run(3)
    (report,) = bench.reports()
    assert (report.grade.verdict, report.length_known) == ("incomplete", False)


def test_one_dropped_frame_at_full_speed_is_a_small_gap(model, log):
    bench = Bench(model, log=log)
    bench.run(3, HEIGHT // 2)
    bench.now_s, bench.position = bench.now_s + 2 / 30, bench.position + HEIGHT
    bench.run(1)
    (report,) = bench.reports()
    assert (report.grade.verdict, [round(gap.end - gap.start, -1) for gap in report.gaps]) == ("pass", [60])


def table(pixels, seeds=itertools.count()):  # noqa: B008
    return np.random.default_rng(next(seeds)).normal(125, 0.7, pixels.shape).astype(np.uint8)


def test_the_ends_of_the_cloth_are_no_gaps(model, log):
    def pieces(pixels):
        on_cloth = (bench.position + np.arange(HEIGHT)[:, None]) % 1800 > 700
        return np.where(on_cloth, pixels, table(pixels))

    bench = Bench(model, log=log)
    bench.spoil = pieces
    for seconds in 6.6, 6:
        assert bench.run(seconds).reason == "no cloth"
        bench.ask(NewRoll())
    assert [(r.length, r.gaps) for r in bench.reports()[:2]] == [(pytest.approx(550 + HEIGHT, abs=60), [])] * 2


def test_a_covered_lens_is_not_the_end_of_the_cloth(model, log):
    bench = Bench(model, log=log)
    bench.run(1)
    bench.spoil = table
    assert bench.run(1).reason == "no cloth"
    bench.ask(NewRoll())
    bench.run(1)
    bench.spoil = np.copy
    bench.run(1)
    assert verdicts(bench) == ["incomplete", "incomplete"]


def test_stalls_across_which_the_frames_overlap_stop_nothing(model, log):
    bench = Bench(model, log=log, stop=StopLimits(blind_s=2))
    for _ in range(5):
        bench.spoil = np.copy
        bench.run(0.5, 3)
        bench.spoil = raises(TimeoutError())
        assert bench.run(0.9).fault
    bench.spoil = np.copy
    assert (bench.run(0.5).may_run, verdicts(bench)) == (True, ["pass"])


def test_cloth_that_outruns_a_fixed_speed_does_not_pass(model, log):
    bench = Bench(model, log=log, travel=TravelSettings("speed", m_per_min=9), stop=StopLimits(blind_s=2))
    bench.run(2)
    assert (bench.run(3, 4 * HEIGHT).stop, verdicts(bench)) == (Cause.BLIND, ["incomplete"])


def test_a_frozen_picture_with_a_running_clock_is_a_fault(log):
    bench = Bench(edge_inspect.calibrate(good_frames(24), exclude=[(0, 0, 60, 16)]), log=log)
    bench.run(1)
    frozen = bench.view.picture(bench.position)

    def with_clock(_):
        stamped = cv2.putText(frozen.copy(), f"{bench.now_s:.2f}", (0, 12), cv2.FONT_HERSHEY_PLAIN, 1, 255)
        return cv2.imdecode(cv2.imencode(".jpg", stamped)[1], cv2.IMREAD_GRAYSCALE)

    bench.spoil = with_clock
    assert "repeats" in bench.run(1).reason
    assert (bench.run(10).stop, verdicts(bench)) == (Cause.BLIND, ["incomplete"])


def test_an_encoder_that_dies_on_fast_cloth_loses_no_hole(model, log):
    holes = [Flaw.at("hole", 40 + 60 * (i % 5), 250 * (21 + 3 * i) + 120) for i in range(10)]
    bench = Bench(model, *holes, log=log, travel=ENCODER)
    bench.run(0.5, 250)
    bench.encoder_works = False
    status = bench.run(1.5)
    assert (status.stop, status.state, "encoder" in status.notices["travel"]) == (Cause.STRONG, State.FAULT, True)
    (report,) = bench.reports()
    assert ([defect.graded for defect in report.defects], report.grade.verdict) == ([True] * 10, "incomplete")


@pytest.mark.parametrize("travel", [TravelSettings(), ENCODER], ids=["pictures", "encoder"])
def test_cloth_that_outruns_the_camera_is_a_fault_and_then_a_stop(model, travel):
    bench = Bench(model, travel=travel, stop=StopLimits(blind_s=2))
    bench.run(1)
    assert [(s.fault, s.stop) for s in (bench.run(1, 4 * HEIGHT), bench.run(1.2))] == [
        (True, None),
        (True, Cause.BLIND),
    ]


def test_neither_a_stray_frame_nor_a_needless_reset_clears_the_unseen_time(model):
    bench = Bench(model)
    bench.run(1)
    for seconds, stop in (9, None), (1.2, Cause.BLIND):
        bench.spoil = raises(TimeoutError())
        assert bench.run(seconds).stop == stop
        bench.spoil = np.copy
        bench.ask(Reset())


def test_ten_good_seconds_do_clear_it(model):
    bench = Bench(model)
    for _ in range(2):
        bench.spoil = np.copy
        bench.run(10.5)
        bench.spoil = LOST
        assert bench.run(9).may_run


def test_a_calibration_excuses_only_while_frames_come(model):
    bench = Bench(model, stop=StopLimits(blind_s=2))
    bench.run(1, 0)
    bench.loop.links.commands.submit(Calibrate("new"))
    assert (bench.run(3).state, bench.loop.status.may_run) == (State.CALIBRATING, True)
    bench.spoil = LOST
    assert bench.run(2.1).stop == Cause.BLIND


def test_a_calibration_keeps_the_excluded_regions():
    bench = Bench(edge_inspect.calibrate(good_frames(24), exclude=[(0, 0, 60, 16)]))
    bench.speed = 100
    assert "Holes" in bench.ask(Calibrate("new"))
    assert (bench.fabrics.active.name, bench.fabrics.active.model.excluded) == ("new", ((0, 0, 60, 16),))


@pytest.mark.parametrize(("travel", "stretched"), [(TravelSettings(), 4), (ENCODER, 1)], ids=["pictures", "encoder"])
@pytest.mark.parametrize("command", [Scale, CorrectScale])
def test_only_a_correction_changes_cloth_that_has_passed(model, log, travel, stretched, command):
    bench = Bench(model, Flaw.at("hole", 100, 610), log=log, travel=travel)
    bench.run(20)
    bench.run(0.5, 0)
    bench.ask(command(2))
    (report,) = bench.reports()
    along, across = (stretched, 4) if command is CorrectScale else (1, 1)
    assert (report.defects[0].along, report.defects[0].across) == pytest.approx((300 * along, 50 * across), rel=0.03)
    assert report.length == pytest.approx(3115 * along, abs=400 if across > along else 10)
    assert [each.text for each in report.corrections] == (
        ["The scale was set to 2 mm a pixel from the roll's start. It was 0.5."] if across > 1 else []
    )


def test_a_roll_with_no_scale_takes_its_first_one_from_its_start(model, log):
    bench = Bench(model, log=log, mm_per_px=None)
    bench.run(1)
    assert "whole roll" in bench.ask(Scale(2))
    (report,) = bench.reports()
    assert (report.unit, report.width, report.length) == (
        "mm",
        2 * WIDTH,
        pytest.approx(2 * (bench.position - 10 + HEIGHT), abs=2),
    )


def test_another_frame_size_gets_another_scale(model, log):
    def smaller(pixels):
        return cv2.resize(pixels, None, fx=0.8, fy=0.8, interpolation=cv2.INTER_AREA)

    bench = Bench(model, log=log)
    bench.fabrics._jobs.store.save("small", edge_inspect.calibrate(map(smaller, good_frames(24))))
    bench.run(1)
    bench.spoil = smaller
    bench.ask(ChangeFabric("small"))
    for asked in NewRoll(), Scale(0.625), NewRoll():
        assert ("scale" in bench.run(0.1).notices) == (not bench.of(Choices)[-1].scales[1:])
        bench.ask(asked)
        bench.run(1.5)
    _, guessed, measured = bench.reports()
    assert (guessed.grade.verdict, measured.grade.verdict) == ("incomplete", "pass")
    assert (guessed.mm_per_px, measured.length) == (0.625, pytest.approx((460 + HEIGHT) / 2, abs=12))


def test_a_roll_is_labelled_with_the_fabric_that_inspected_it(model, log):
    bench = Bench(model, log=log)
    bench.fabrics._jobs.store.save("B", model)
    bench.run(3)
    bench.run(0.2, 2)
    bench.ask(ChangeFabric("B"))
    bench.ask(NewRoll())
    bench.run(1, 10)
    first, second = bench.reports()
    assert (first.fabric, second.fabric) == ("fabric", "B")
    assert "mm across" in first.stretches[0].limits[1]


def test_a_defect_in_view_stays_in_its_roll_also_after_a_restart(model, log):
    hole = Flaw.at("hole", 100, 500)
    bench = Bench(model, hole, log=log)
    bench.run(1.2)
    bench.run(0.5, 0)
    for asked in NewRoll(), Reset():
        bench.ask(asked)
    bench.loop.end()
    bench = Bench(model, hole, log=log, position=bench.position)
    bench.run(0.5, 0)
    assert bench.run(1, 10).may_run
    assert [len(report.defects) for report in bench.reports()] == [1, 0]


def test_a_running_defect_is_in_every_roll_that_it_runs_through(model, log):
    bench = Bench(model, Flaw("broken end", 150, 2300, 3, 4000), log=log)
    bench.run(4)
    for asked in NewRoll(), Reset():
        bench.ask(asked)
    assert bench.run(4).stop
    lengths = [[defect.length for defect in report.defects] for report in bench.reports()]
    assert lengths == [[pytest.approx(570, abs=40)], [pytest.approx(610, abs=40)]]


def test_a_fixed_speed_counts_nothing_while_the_machine_is_stopped(model, log):
    bench = Bench(model, Flaw.at("hole", 100, 500), log=log, travel=TravelSettings("speed", m_per_min=9))
    while not bench.run(2 / 30).stop:
        pass
    bench.run(5, 0)
    bench.ask(Reset())
    bench.run(2, 10)
    (report,) = bench.reports()
    assert report.length == pytest.approx((bench.position + HEIGHT) / 2, abs=15)
    assert (len(bench.of(Alarm)), report.grade.verdict) == (1, "pass")


def run_film(model, frames, folder, codec, rate=30):
    model.save(folder / "m")
    with av.open(str(folder / "film.mkv"), "w") as film:
        stream = film.add_stream(codec, rate, width=WIDTH, height=HEIGHT, bit_rate=4_000_000)
        for frame in [*frames, None]:
            film.mux(stream.encode(None if frame is None else av.VideoFrame.from_ndarray(frame, "gray")))
    command("run", folder / "m", folder / "film.mkv", "--log", folder / "l", "--mm-per-px", 0.5)
    return json.loads(command("report", folder / "l", "--json").stdout)


@pytest.mark.parametrize("codec", ["mpeg4", "libx264"])
@pytest.mark.parametrize("frozen", [True, False])
def test_a_compressed_recording_can_freeze_or_stand(tmp_path, codec, frozen):
    view, model = camera(), edge_inspect.calibrate(good_frames(24), exclude=[(0, 0, 60, 16)])
    frames = list(map(view.picture, drive((10, 30)) if frozen else drive((10, 30), (0, 100))))
    frames += [frames[-1].copy() for _ in range(100 * frozen)]
    for i, frame in enumerate(frames):
        cv2.putText(frame, str(i), (0, 12), cv2.FONT_HERSHEY_PLAIN, 1, 255)
    report = run_film(model, frames, tmp_path, codec)
    assert (report["length_known"], any(state["state"] == "fault" for state in report["states"])) == (
        not frozen,
        frozen,
    )


def test_a_slow_recordings_frames_are_not_late(model, tmp_path):
    report = run_film(model, map(camera().picture, range(0, 300, 15)), tmp_path, "ffv1", rate=1)
    assert (report["gaps"], [state for state in report["states"] if state["stop"]]) == ([], [])


def test_a_pi_cameras_wider_view_needs_its_own_scale(model):
    bench, notices = Bench(model), []
    for bench.settings in {}, {"sensor_width": 2304}, {}:
        notices.append("scale" in bench.run(0.2).notices)
    assert notices == [False, True, False]


@pytest.mark.parametrize("outage_s", [0.2, 1, 3])
@pytest.mark.parametrize("y", [40, 200])
def test_a_defect_in_the_first_frame_after_an_outage_is_graded_once(model, log, outage_s, y):
    bench = Bench(model, Flaw.at("hole", 100, round(300 + 300 * outage_s) + y), log=log)
    bench.run(1)
    bench.spoil = raises(TimeoutError)
    bench.run(outage_s)
    bench.spoil = np.copy
    bench.run(2)
    assert [defect.graded for defect in bench.reports()[0].defects] == [True]


def test_a_restart_remembers_the_last_rolls_defects_at_the_corrected_scale(model, log):
    bench = Bench(model, hole := Flaw.at("hole", 100, 500), log=log)
    bench.run(1.1)
    bench.run(1, 0)
    for asked in NewRoll(), CorrectScale(0.8):
        bench.ask(asked)
    bench.run(1)
    bench.loop.end()
    again = Bench(model, hole, log=log, mm_per_px=0.8, position=bench.position)
    again.run(0.2, 0)
    again.run(1, 10)
    assert [len(report.defects) for report in again.reports()] == [1, 0]


@pytest.mark.parametrize(("kind", "defects"), [("hole", 1), ("broken end", 2)])
def test_other_cloth_after_a_restart_does_not_change_a_passed_defect(model, log, kind, defects):
    bench = Bench(model, Flaw.at("hole", 100, 400), log=log)
    bench.run(2)
    bench.run(1, 0)
    (before,) = bench.reports()[0].defects
    # It moved on while the program was off. Going back, a defect lies where the hole seems to be.
    again = Bench(model, Flaw.at(kind, 100, 5410), log=log, position=bench.position + 5000)
    again.run(0.2, 0)
    again.run(1.5, -10)
    after = again.reports()[0].defects
    assert (len(after), before in after) == (defects, True)
