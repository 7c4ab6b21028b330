"""An operator's shift, on a phone, in a real browser."""

import functools
import http.server
import json
import os
import re
import shutil
import threading

import pytest
from playwright.sync_api import expect, sync_playwright
from running import PATIENCE_S, until
from stations import PASSWORD, Client, station
from support import WIDTH

from edge_inspect import Model

FABRIC, ROLL = "denim & 12 oz #2 é", "<img src=x onerror=alert(1)>"


@pytest.fixture
def page():
    if not (chromium := shutil.which("chromium")):
        (pytest.fail if os.environ.get("CI") else pytest.skip)("it needs chromium")
    expect.set_options(timeout=PATIENCE_S * 1000)
    with sync_playwright() as playwright:
        browser = playwright.chromium.launch(executable_path=chromium)
        page = browser.new_page(viewport={"width": 360, "height": 740}, is_mobile=True, has_touch=True)
        page.set_default_timeout(PATIENCE_S * 1000)
        errors, addresses = [], set()
        page.on("pageerror", lambda error: errors.append(error))
        page.on(
            "console",
            lambda line: "Content Security" in line.text and "frame-anc" not in line.text and errors.append(line.text),
        )
        page.on("request", lambda request: addresses.add(request.url.removeprefix("blob:")))
        yield page
        browser.close()
    assert not errors
    assert all(address.startswith(("http://127.0.0.1:", "data:")) for address in addresses)


def press(page, name, role="button"):
    page.get_by_role(role, name=name, exact=True).first.tap()


def calibrate(page, name):
    press(page, "Calibrate")
    page.get_by_label("The fabric's name").fill(name)
    press(page, "Start")
    expect(page.locator("#message")).to_contain_text(f"The fabric is now {name}.")
    press(page, "OK")
    expect(page.locator("#state")).to_have_text("Inspecting")


def download(page, name):
    with page.expect_download() as started:
        press(page, name, "link")
    return started.value


def test_calibrate_defect_reset_and_report(page, tmp_path):
    state = page.locator("#state")
    with station(tmp_path, f'password = "{PASSWORD}"') as mill:
        page.goto(Client(mill.port).url)
        for password in "wrong", PASSWORD:
            page.get_by_label("password").fill(password)
            press(page, "Log in")
            expect(page.get_by_text("not the password" if password == "wrong" else "Not calibrated")).to_be_visible()
        expect(page.locator("#no-picture")).to_be_hidden()
        calibrate(page, FABRIC)

        press(page, "Set-up", "link")
        press(page, "Measure")
        picture = page.locator("#picture").bounding_box()
        page.locator(".handle").last.hover()
        page.mouse.down()
        page.mouse.move(picture["x"] + 0.6 * picture["width"], picture["y"] + picture["height"] / 2)
        page.mouse.up()
        page.get_by_label("Between the marks").fill("80,0 mm")
        press(page, "Set the scale")
        assert until(lambda: mill.loop.status.mm_per_px) == pytest.approx(80 / (WIDTH / 2), rel=0.02)

        press(page, "Roll", "link")
        press(page, "New roll")
        page.get_by_label("The new roll's name").fill(ROLL)
        press(page, "Begin it")
        expect(page.locator("#roll-name")).to_have_text(ROLL)
        mill.machine.weave_in("hole")
        expect(state).to_have_text("Stopped")
        assert not mill.loop.status.may_run
        page.locator("#defects button").tap()
        expect(page.locator("#defect h2")).to_have_text("Defect 1: spot")
        expect(page.locator("#defect img")).not_to_have_js_property("naturalWidth", 0)
        press(page, "Close")
        press(page, "Reset")
        expect(state).to_have_text("Inspecting")
        assert mill.loop.status.may_run

        press(page, "Reports", "link")
        report = download(page, "Report").path().read_text()
        assert "Roll <bdi>&lt;img src=x" in report and "data:image/jpeg" in report
        roll = json.loads(download(page, "JSON").path().read_text())
        assert (roll["name"], roll["fabric"], [defect["kind"] for defect in roll["defects"]]) == (
            ROLL,
            FABRIC,
            ["spot"],
        )
        assert page.evaluate("document.documentElement.scrollWidth") == 360

    expect(state).to_have_text("No connection")
    with station(tmp_path, f'password = "{PASSWORD}"', mill.port):
        expect(state).to_have_text("Inspecting")  # with no new login


def test_the_camera_the_fabrics_and_good_cloth(page, tmp_path):
    state = page.locator("#state")
    with station(tmp_path) as mill:
        page.goto(Client(mill.port).url + "#set-up")
        page.get_by_role("slider", name="Focus").fill("100")
        expect(page.locator("#advice")).to_contain_text(re.compile("focus", re.IGNORECASE))
        page.get_by_role("slider", name="Focus").fill("51")
        expect(page.locator("#advice")).to_be_hidden()
        calibrate(page, FABRIC)

        press(page, "Set-up", "link")
        expect(exposure := page.get_by_role("slider", name="Exposure")).to_be_disabled()
        press(page, "Unlock")
        expect(exposure).to_be_enabled()
        exposure.press("End")
        expect(state).to_have_text("Not inspecting")
        expect(page.locator("#light-text")).to_have_text("Clipped")
        press(page, "Undo")
        expect(state).to_have_text("Inspecting")
        expect(page.locator("#controls output")).to_have_text(["2 ms", "51"])

        press(page, "Fabric", "link")
        saved = download(page, "Download")
        saved.save_as(copy := tmp_path / saved.suggested_filename)
        assert (copy.stem, Model.load(copy).camera) == (FABRIC, {"exposure": 20, "focus": 51})
        page.locator("#model-file").set_input_files(tmp_path / "mill.toml")
        expect(page.locator("#message")).to_contain_text("this is no edge-inspect model")
        press(page, "OK")
        page.locator("#model-file").set_input_files(copy)
        press(page, "Use")
        expect(page.locator("#fabrics li", has_text="In use")).to_contain_text(f"{FABRIC} (2)")
        press(page, "Less sensitive")
        until(lambda: mill.loop.status.sensitivity == 0.9)

        press(page, "Roll", "link")
        mill.machine.weave_in("thin place")
        page.locator("#defects button").first.tap()
        press(page, "This was good cloth")
        press(page, "Learn it")
        expect(page.locator("#defects .ungraded")).to_have_count(1)


def test_another_site_in_the_browser_gets_nowhere(page, tmp_path):
    attempts = """async (url) => {
        const body = '{"type": "NewRoll", "name": "forged"}';
        const outcome = (work) => work.then(() => "done", () => "failed");
        return Promise.all([
            fetch(`${url}api/state`),
            Object.assign(new Image(), { src: `${url}api/live/plain.jpg` }).decode(),
            fetch(`${url}api/commands`, { method: "POST", body, headers: { "X-Edge-Inspect": "1" } }),
            fetch(`${url}api/commands`, { method: "POST", body, mode: "no-cors" }),
        ].map(outcome));
    }"""
    files = functools.partial(http.server.SimpleHTTPRequestHandler, directory=tmp_path)
    with station(tmp_path) as mill, http.server.ThreadingHTTPServer(("127.0.0.1", 0), files) as other:
        threading.Thread(target=other.serve_forever, daemon=True).start()
        client = Client(mill.port)
        client.wait_for(state="uncalibrated")
        page.goto(f"http://127.0.0.1:{other.server_port}/")
        other.shutdown()
        assert page.evaluate(attempts, client.url) == ["failed"] * 4
        client.ask("Reset")  # it is obeyed after any command before it
        assert client.get("/api/state")["roll"] != "forged"
