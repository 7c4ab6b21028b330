"""What the pins mean. tests/guest/test_line.py tries the same on the kernel's driver."""

from collections import Counter

import pytest

from edge_inspect.core.commands import Commands, Reset
from edge_inspect.core.notices import Notices
from edge_inspect.core.status import EXPIRY_S, Cause, State, Status
from edge_inspect.outputs.gpio.settings import GpioSettings
from edge_inspect.outputs.gpio.signals import Edge, InputEdges, OutputLevels

PINS = {"warn": 17, "stop": 22, "heartbeat": 27, "fault": 4}
RUNNING = Status(State.INSPECTING, may_run=True)


def active(levels):
    return {role for role, level in levels.active.items() if level}


@pytest.mark.parametrize("energise_to_stop", [False, True])
def test_the_relay_is_safe_at_first_in_a_stop_in_a_hang_and_at_the_end(energise_to_stop):
    now = [0]
    levels = OutputLevels(GpioSettings(**PINS, energise_to_stop=energise_to_stop), lambda: now[0])
    running, stopped = ({"stop"}, set())[:: -1 if energise_to_stop else 1]
    assert active(levels) == stopped | {"fault"}
    levels.hear(RUNNING)
    assert active(levels) == running
    levels.hear(Status(State.INSPECTING, warn=True, stop=Cause.STRONG))
    assert active(levels) == stopped | {"warn"}
    levels.hear(Status(State.INSPECTING, warn=True, may_run=True))
    now[0] += EXPIRY_S + 0.01
    assert active(levels) == stopped | {"fault"}
    levels.hear(RUNNING)
    levels.end()
    assert active(levels) == stopped | {"fault"}


def test_the_heartbeat_needs_new_frames_that_are_inspected():
    now = [0]
    levels = OutputLevels(GpioSettings(**PINS), lambda: now[0])

    def beats(state, frames, after_s=0.25):
        before, now[0] = levels.active["heartbeat"], now[0] + after_s
        levels.hear(Status(state, frames=frames, may_run=True))
        return levels.active["heartbeat"] != before

    steps = (State.INSPECTING, 1), (State.INSPECTING, 2), (State.INSPECTING, 3, 0.01), (State.INSPECTING, 3)
    assert [beats(*step) for step in (*steps, (State.BLIND, 4))] == [True, True, False, False, False]


class Wires:
    def __init__(self, **pins):
        self.commands, self.notices, self.numbers = Commands(), Notices(), Counter()
        self.edges = InputEdges(GpioSettings(**pins), self.commands, self.notices)
        self.edges.begin()

    def drive(self, *levels, time_s=0, order=list):
        edges = []
        for i, (role, level) in enumerate(levels):
            self.numbers[role] += 1
            edges.append(Edge(role, bool(level), self.numbers[role], time_s + i / 1e6))
        self.edges.hear(order(edges))


def test_a_quadrature_encoder_counts_both_ways_and_not_shaking():
    wires, a, b = Wires(encoder=5, encoder_b=6), "encoder", "encoder_b"
    wires.drive(*[(a, 1), (b, 1), (a, 0), (b, 0)] * 50, *[(a, 1), (a, 0)] * 9, *[(b, 1), (a, 1), (b, 0), (a, 0)] * 20)
    assert (wires.edges.encoder_count(), wires.notices) == (30, {})


def test_glitches_and_reordered_edges_change_no_count():
    wires, a, b = Wires(encoder=5, encoder_b=6), "encoder", "encoder_b"
    wires.drive(*[(a, 0)] * 100, (a, 1), *[(a, 1)] * 100, (a, 0))
    wires.drive(*[(a, 1), (b, 1), (a, 0), (b, 0)] * 50, order=lambda edges: sorted(edges, key=lambda edge: edge.role))
    assert (wires.edges.encoder_count(), wires.notices) == (50, {})


def test_lost_pulses_are_a_notice_for_a_while():
    wires = Wires(encoder=5)
    wires.numbers["encoder"] += 1
    wires.drive(("encoder", 1), ("encoder", 1), time_s=100)
    wires.edges.tick(105)
    assert (wires.edges.encoder_count(), list(wires.notices)) == (2, ["encoder"])
    wires.edges.tick(111)
    assert not wires.notices


def test_the_button_and_the_revolution_sensor_act_on_an_edge():
    wires = Wires(reset=23, revolution=13)
    assert list(wires.commands.drain()) == []
    wires.drive(("revolution", 1), ("reset", 1), time_s=7)
    assert [command for command, _ in wires.commands.drain()] == [Reset()]
    assert (wires.edges.turns(), wires.edges.turns()) == ([7], [])


def test_a_reset_does_not_lie_in_wait_for_a_hung_loop():
    now = [0]
    commands = Commands(lambda: now[0])
    reply, now[0] = commands.submit(Reset()), EXPIRY_S + 1
    assert (list(commands.drain()), "Reset again" in str(reply.exception(0))) == ([], True)
