"""The line's pins and its camera, against the kernel's drivers."""

import contextlib
import time

import pytest
from guest.devices import wait_until
from running import running
from support import HEIGHT, WIDTH, camera

from edge_inspect.core.commands import Commands, Reset
from edge_inspect.core.notices import Notices
from edge_inspect.core.status import Cause, State, Status
from edge_inspect.outputs.gpio.chip import Gpio
from edge_inspect.outputs.gpio.settings import OUTPUTS, GpioSettings
from edge_inspect.simulation.cloth import Flaw

PINS = {"warn": 17, "stop": 22, "heartbeat": 27, "fault": 4}
WARN, STOP, HEARTBEAT, FAULT = PINS.values()


@contextlib.contextmanager
def wired(**settings):
    commands, notices = Commands(), Notices()
    gpio = Gpio(GpioSettings(**settings), commands, notices)
    try:
        yield gpio, commands
    finally:
        gpio.close(0)
    assert not notices


@pytest.mark.parametrize("low", [False, True])
@pytest.mark.parametrize("energise_to_stop", [False, True])
def test_levels_are_safe_at_first_and_follow_the_state(chip, low, energise_to_stop):
    def active():
        return [bool(chip.level(pin)) != low for pin in (WARN, STOP, FAULT)]

    with wired(**PINS, active_low=frozenset(OUTPUTS if low else ()), energise_to_stop=energise_to_stop) as (gpio, _):
        assert active() == [False, energise_to_stop, True]
        gpio.send(Status(State.INSPECTING, may_run=True))
        assert active() == [False, not energise_to_stop, False]
        gpio.send(Status(State.INSPECTING, warn=True, stop=Cause.STRONG))
        assert active() == [True, energise_to_stop, False]


def test_the_heartbeat_needs_inspected_frames_and_silence_drops_the_relay(chip):
    def beats(state, frames):
        before = chip.level(HEARTBEAT)
        time.sleep(0.25)
        gpio.send(Status(state, frames=frames, may_run=True))
        return chip.level(HEARTBEAT) != before

    with wired(**PINS) as (gpio, _):
        steps = (State.INSPECTING, 1), (State.INSPECTING, 2), (State.INSPECTING, 2), (State.BLIND, 3)
        assert [beats(*step) for step in steps] == [True, True, False, False]
        assert chip.level(STOP)
        wait_until(lambda: not chip.level(STOP))


def test_the_button_the_encoder_and_the_revolution_sensor_are_read(chip):
    with wired(reset=23, encoder=5, encoder_b=6, revolution=13, active_low=frozenset({"reset"})) as (gpio, commands):
        forwards, backwards = [(5, 1), (6, 1), (5, 0), (6, 0)], [(6, 1), (5, 1), (6, 0), (5, 0)]
        shaking = [(5, 1), (5, 0)]
        for pin, level in forwards * 50 + shaking * 9 + backwards * 20:
            chip.drive(pin, level)
        before_s = time.monotonic()
        chip.drive(13, 1)
        (turned_s,) = wait_until(gpio.edges.turns)
        assert (before_s <= turned_s <= time.monotonic(), gpio.edges.encoder_count(), list(commands.drain())) == (
            True,
            30,
            [],
        )
        chip.drive(23, 0)
        assert [command for command, _ in wait_until(lambda: list(commands.drain()))] == [Reset()]


def test_a_hole_under_a_camera_drops_the_relay_until_the_button_is_pressed(chip, webcam, model_path, tmp_path):
    config, view = tmp_path / "s.toml", camera(Flaw.at("hole", 100, 400))
    config.write_text("camera.timeout_s = 5\n[gpio]\nstop = 22\nheartbeat = 27\nreset = 23\n")
    webcam.play([view.picture(0), view.picture(0)], rate=4)
    with running("--config", config, model_path, webcam.path) as run:
        wait_until(lambda: chip.level(STOP) and chip.level(HEARTBEAT), 200)
        webcam.play([view.picture(min(30 * i, 600)) for i in range(400)])
        run.expect(stop="strong")
        run.expect(warn=False)
        assert not chip.level(STOP)
        chip.drive(23, 1)
        wait_until(lambda: chip.level(STOP))
        webcam.hang()
        run.expect(state="fault")
        webcam.play([view.picture(600), view.picture(600)])
        run.expect(state="inspecting")


def test_run_recovers_from_an_unplugged_camera(vivid, tmp_path):
    config = tmp_path / "s.toml"
    config.write_text(f'[camera]\nsource = "{vivid.path}"\nsize = [{WIDTH}, {HEIGHT * 3 // 4}]\ntimeout_s = 5\n')
    with running("--config", config) as run:
        run.expect(state="uncalibrated")
        vivid.unplug()
        run.expect(state="fault", reason=lambda text: "vivid" in text)
        vivid.plug_in()
        run.expect(state="uncalibrated")
