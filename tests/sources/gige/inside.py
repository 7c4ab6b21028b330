"""Tests against Aravis's simulator. test_aravis.py runs them, in a network namespace of their own."""

import contextlib
import json
import socket
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import numpy as np
import pytest
from running import running
from support import HEIGHT, WIDTH, command, json_lines

from edge_inspect import InspectError, Model
from edge_inspect.frames import grey
from edge_inspect.sources import aravis
from edge_inspect.sources.opening import open_source

assert [name for _, name in socket.if_nameindex()] == ["lo"], "Aravis could broadcast on a real network"

ADDRESS = "aravis:127.0.0.1"
LAST_BEFORE_WRAP = 135  # the simulator's first frame has the id 65401


class Simulator:
    def __init__(self, **options):
        arguments = [sys.executable, Path(__file__).with_name("simulator.py"), json.dumps(options)]
        self._process = subprocess.Popen(arguments, stdin=subprocess.PIPE, stdout=subprocess.PIPE, text=True)
        self("get")

    def __call__(self, method, **arguments):
        print(json.dumps([method, arguments]), file=self._process.stdin, flush=True)
        return json.loads(self._process.stdout.readline())

    def __enter__(self):
        return self

    def __exit__(self, *exception):
        self.unplug()

    def unplug(self):
        with self._process:
            self._process.kill()


def opened(settings=None, size=None, *, grey=False):
    return aravis.AravisCamera(ADDRESS, size, settings or {}, grey=grey)


def refusal(*arguments, **options):
    with pytest.raises(InspectError) as caught:
        opened(*arguments, **options)
    return caught.value


def first_frame(**options):
    with opened(**options) as camera:
        return next(iter(camera)).pixels


def test_every_frame_keeps_its_place_through_lost_packets_and_the_ids_wrap():
    with Simulator(numbered=True) as simulator:
        # Frames that never come, incomplete ones, both in a row, and a loss that spans the wrap.
        losses = [(60, 3, 1), (80, 4, 0.4), (100, 2, 0.4), (102, 2, 1), (104, 2, 0.4), (LAST_BEFORE_WRAP - 1, 4, 1)]
        for first, frames, share in losses:
            simulator("lose", after=first - 1, frames=frames, share=share)
        places = {}
        with opened() as camera:
            for frame in camera:
                places[number := int.from_bytes(frame.pixels[0, :4].tobytes())] = frame.index
                if number > LAST_BEFORE_WRAP + 10:
                    break
    spoilt = {first + later for first, frames, _ in losses for later in range(frames)}
    assert min(places) < min(spoilt) and not spoilt & places.keys()
    assert len({number - index for number, index in places.items()}) == 1
    assert camera.damaged == frame.index + 1 - len(places) >= len(spoilt)


def test_each_pixel_format_gives_the_same_cloth():
    with Simulator(step_px=0) as simulator:
        cloth = first_frame()
        assert (cloth.shape, cloth.flags.writeable, cloth.std() > 10) == ((HEIGHT, WIDTH), True, True)
        for name in "Mono10", "Mono12", "Mono16", "Mono12Packed":
            simulator("set", format=name)
            assert np.abs(first_frame().astype(int) - cloth).mean() < 2.5, name
        assert simulator("get")["format"] == "Mono8"
        for name in "BayerGR8", "BayerRG8", "BayerGB10", "BayerBG12", "BayerRG16", "RGB8", "YUV422Packed":
            simulator("set", format=name)
            colour = first_frame()
            assert colour.mean(axis=(0, 1)) / cloth.mean() == pytest.approx([0.6, 1, 1.2], abs=0.02), name
        assert np.abs(first_frame(grey=True).astype(int) - grey(colour)).mean() < 2


def test_settings_are_checked_and_a_refusal_lets_go_of_the_camera():
    with Simulator(formats=["Mono8", "Mono12"], trigger=1) as simulator:
        errors = {  # they are kept, as a station keeps one
            "cannot set its gain to 11: it goes from 0 to 10": refusal({"gain": 11}),
            "cannot set its gain to 2.5: it takes 2": refusal({"gain": 2.5}),
            "cannot set its focus to 3: it has no such control": refusal({"focus": 3}),
            "lacks the pixel format BayerRG8": refusal({"pixel_format": 0x01080009}),
            "whole view is 320x240, and was 160x240": refusal({"sensor_width": 160}),
            "it gives 320x240, not 640x480": refusal(size=(640, 480)),
        }
        assert [str(error) for words, error in errors.items() if words not in str(error)] == []
        with open_source(ADDRESS, size=(202, 100), camera={"exposure": 20.29, "red_gain": 1.5}) as source:
            source.adjust(gain=3, blue_gain=1.26)
            assert next(iter(source)).pixels.shape == (100, 202)
            wanted = {"exposure": 20.29, "red_gain": 1.5, "gain": 3, "blue_gain": 1.25}
            assert wanted.items() <= source.settings.items()
            wanted = {"exposure": 2029, "red": 96, "gain": 3, "blue": 80, "x": 58, "y": 70, "trigger": 0}
            assert wanted.items() <= simulator("get").items()


def test_errors_name_their_cause(monkeypatch):
    with Simulator(formats=["Mono12Packed", "YUV422Packed"], format="YUV422Packed") as simulator:
        assert "formats are not supported (Mono12Packed, YUV422Packed)" in str(refusal())
        simulator("set", line_scan=1)
        assert "it is a line-scan camera" in str(refusal())
    assert "it was not found" in str(refusal())
    with Simulator() as simulator:
        monkeypatch.setattr(aravis, "HANG_S", 1)
        simulator("lose", share=0.3)
        assert "packets keep getting lost" in str(refusal())


def test_a_station_calibrates_books_lost_frames_and_outlives_a_restart(tmp_path):
    path, config = tmp_path / "woven.model", tmp_path / "mill.toml"
    config.write_text(f'[camera]\nsource = "{ADDRESS}"\n[detector]\nmodel = "woven.model"\n[stop]\nblind_s = 2\n')
    with contextlib.ExitStack() as stack:
        simulator = stack.enter_context(Simulator(automatic=True, exposure=900, gain=1, red=80, format="Mono12"))
        done = command("calibrate", ADDRESS, "-o", path)
        assert done.returncode == 0, done.stderr
        settings = Model.load(path).camera
        assert (settings["exposure"], settings["gain"], settings["red_gain"]) == (40, 1, 1.25)
        simulator("move", step_px=6)  # so slowly that a busy machine leaves no gap of its own
        checks = json_lines(command("doctor", "--config", config, "--json").stdout)
        assert [check for check in checks if check["level"] == "problem"] == []
        assert {f"{ADDRESS} (Aravis Fake)", f"{ADDRESS}, 320x240"} <= {c["found"].split("\n")[0] for c in checks}

        run = stack.enter_context(running("--config", config))
        run.expect(state="inspecting")
        with ThreadPoolExecutor() as meanwhile:  # the simulator takes 5 s to refuse
            second_program = meanwhile.submit(refusal)
            for share in 1, 0.3:  # frames that never come, and incomplete ones
                simulator("lose", share=share, after=40, frames=16, step_px=HEIGHT // 8)
                run.expect(event="gap")
        assert "in use by another program" in str(second_program.result())

        simulator("lose", share=0.3)
        run.expect(state="fault", stop="blind", may_run=False, damaged=lambda count: count > 32)

        simulator.unplug()
        simulator = stack.enter_context(Simulator(automatic=True, exposure=900, exposure_auto=1, gain_auto=2))
        run.expect(event="gap", length_known=False)
        run.expect(state="inspecting", stop="blind", defects=0)
        restored = {"exposure": 4000, "gain": 1, "red": 80, "format": "Mono12", "exposure_auto": 0, "gain_auto": 1}
        assert restored.items() <= simulator("get").items()
