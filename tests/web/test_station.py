import contextlib
import dataclasses
import json
import re
import socket
import subprocess

import cv2
import numpy as np
import pytest
from running import until
from stations import Client, station
from support import COMMAND, HEIGHT, WIDTH, flawed_frame

from edge_inspect import Inspector, Model
from edge_inspect.outputs import viewfinder
from edge_inspect.sources.source import Frame
from edge_inspect.web.live import Live
from edge_inspect.web.server import THREADS


@pytest.fixture
def mill(tmp_path):
    with station(tmp_path) as mill:
        mill.client = Client(mill.port)
        mill.client.wait_for(state="uncalibrated")
        yield mill


def test_an_adjusted_camera_is_not_trusted_until_it_is_calibrated(mill, tmp_path):
    client = mill.client
    client.ask("Calibrate", name="plain")
    client.wait_for(state="inspecting")
    assert "from 1 to 200" in client.ask("Adjust", control="exposure", value=500)["error"]
    assert "no control" in client.ask("Adjust", control="self", value=1)["error"]
    assert not mill.loop.fabrics.active.adjusted

    client.ask("Adjust", control="exposure", value=21)
    client.ask("Sensitivity", value=1.1)
    client.wait_for(state="uncalibrated", sensitivity=1.1)
    client.ask("Adjust", control="exposure", value=20)
    client.wait_for(state="inspecting")

    client.ask("Adjust", control="exposure", value=15)
    lost = mill.loop.source._source
    lost.close()
    until(lambda: mill.loop.source._source not in (None, lost))
    assert client.wait_for(state="uncalibrated")["camera"]["exposure"]["value"] == 15
    client.ask("Calibrate", name="dim")
    client.wait_for(state="inspecting", fabric="dim")
    assert Model.load(tmp_path / "mill-data/fabrics/dim.model").camera["exposure"] == 15

    client.ask("ChangeFabric", name="plain")
    until(lambda: client.wait_for(state="inspecting")["camera"]["exposure"]["value"] == 20)


def test_the_camera_chooses_afresh_for_a_first_calibration(mill):
    mill.loop.source.settings["exposure"] = 3  # as it chose at the start, perhaps before the lamp was on
    mill.client.ask("Calibrate", name="plain")
    assert mill.loop.fabrics.active.model.camera["exposure"] == 20


def test_a_restored_model_replaces_nothing(mill, model, tmp_path):
    def restore(name, content):
        return json.loads(mill.client.fetch(f"/api/fabrics?file={name}", content).body)

    names = [restore(name, model.to_bytes())["name"] for name in ("a.model", "a.model.bin", "A")]
    assert names == ["a", "a (2)", "A (3)"]
    assert "cut short" in restore("b.model", model.to_bytes()[:-1])["error"]
    assert "cannot name" in restore("../b.model", model.to_bytes())["error"]
    assert sorted(path.stem for path in tmp_path.rglob("*.model")) == sorted(names)
    assert mill.client.fetch("/api/fabrics/a").body == model.to_bytes()


def test_a_long_print_is_restored_and_downloaded(mill, print_model):
    design = dataclasses.replace(print_model.design, views=print_model.design.views * 40)
    content = dataclasses.replace(print_model, design=design).to_bytes()
    assert json.loads(mill.client.fetch("/api/fabrics?file=roses.model", content).body)["name"] == "roses"
    assert mill.client.fetch("/api/fabrics/roses").body == content
    mill.client.ask("ChangeFabric", name="roses")
    assert "nine in ten" in mill.client.wait_for(fabric="roses")["limits"][0]


def test_bad_requests_are_told_why(mill):
    client = mill.client
    for body in b"", b"\xff", b'{"type": "Open"}', b'{"type": "Scale", "mm_per_px": "1"}', b"[" * 4000:
        assert client.fetch("/api/commands", body).status == 400
    assert client.fetch("/api/commands", b" " * 5000).status == 413
    assert client.fetch("/api/commands?roll=earlier", '{"type": "GoodCloth", "number": 1}').status == 409
    assert "from 0.25 to 4" in client.ask("Sensitivity", value=9)["error"]
    for path in "fabrics/none", "rolls/none", "rolls/none/report.csv", "rolls/1/defects/1.jpg", "commands/1":
        assert client.get(f"/api/{path}")["error"]
    assert client.fetch(f"/api/rolls?before={10**30}").status < 500


def test_stalled_viewers_hold_up_nothing(mill):
    with contextlib.ExitStack() as stack:
        for i in range(4 * THREADS):
            viewer = stack.enter_context(socket.create_connection(("127.0.0.1", mill.port)))
            request = b"GET /api/live/plain.jpg HTTP/1.1\r\nHost: localhost\r\n\r\n"
            viewer.sendall(request if i % 2 else request[:-2])
        along_px = mill.client.get("/api/state")["along_px"]
        until(lambda: mill.client.get("/api/state")["along_px"] > along_px)
        assert mill.client.ask("Reset") == {"text": "There was no stop."}


def test_a_silent_loop_is_shown_as_a_fault_without_a_picture(mill, monkeypatch):
    monkeypatch.setattr("edge_inspect.core.status.EXPIRY_S", -1)
    monkeypatch.setattr(viewfinder, "EXPIRY_S", -1)
    assert mill.client.get("/api/state")["state"] == "fault"
    assert mill.client.fetch("/api/live/heat.jpg").status == 204


def test_the_heat_and_the_box_lie_on_the_defect(model, monkeypatch):
    monkeypatch.setattr(viewfinder, "EXPIRY_S", 1e6)
    finder, inspector, pixels = viewfinder.Viewfinder(), Inspector(model), flawed_frame(x=200, y=100)
    finder.show(Frame(pixels, "", 0), inspector.inspect(pixels), model)
    shown = Live(finder).show("heat")
    box = shown.facts["boxes"][0]
    assert box["x"] < 200 < box["x"] + box["width"] and box["y"] < 100 < box["y"] + box["height"]
    picture = cv2.imdecode(np.frombuffer(shown.jpeg, np.uint8), cv2.IMREAD_COLOR).astype(int)
    warmth = picture[..., 2] - picture[..., 0]
    assert warmth.shape == (HEIGHT, WIDTH) and warmth[100, 200] > 50 > 10 > warmth[30, 30]


def test_the_demo_goes_on_until_it_is_stopped(tmp_path):
    arguments = [COMMAND, "demo", "--web", "0"]
    with subprocess.Popen(arguments, stdout=subprocess.DEVNULL, stderr=subprocess.PIPE, cwd=tmp_path) as process:
        try:
            client = Client(int(re.search(rb"http://127.0.0.1:(\d+)/", process.stderr.readline())[1]))
            client.wait_for(state="inspecting", fabric="woven")
            until(lambda: client.get("/api/state")["defects"])
        finally:
            process.terminate()
    assert process.returncode == 0
