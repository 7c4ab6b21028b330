import contextlib
import http.server
import itertools
import os
import threading
import time

import pytest
from footage import jpeg, lose_a_packet, record
from running import running
from support import camera, command, json_lines

from edge_inspect import Model


def film(path, step_px, damaged, frames=40, codec="mjpeg"):
    view = camera()
    pictures = [view.picture(step_px * i) for i in range(frames)]
    return record(path, pictures, codec, spoil=dict.fromkeys(damaged, lose_a_packet))


def test_a_damaged_frame_is_no_error_while_others_cover_its_cloth(model_path, tmp_path):
    video = film(tmp_path / "roll.avi", 20, [9, 20, 21])
    done = command("run", model_path, video, "--json", "--log", tmp_path / "rolls.db")
    end = json_lines(done.stdout)[-1]
    assert (done.returncode, end["frames"], end["damaged"], end["defects"], end["stop"]) == (0, 37, 3, 0, None)
    assert "100.0% inspected" in command("report", tmp_path / "rolls.db", "--list").stdout
    assert "37 frames, 0 dropped, 3 damaged" in command("run", model_path, video).stdout


@pytest.mark.parametrize(
    ("damaged", "named"),
    [([0], "frame 0 is"), ([38, 39], "frames 38 to 39 are"), (range(9, 17), "9 to 16"), (range(5, 35), "5 to 34")],
)
def test_cloth_that_no_other_frame_covers_is_an_error(model_path, tmp_path, damaged, named):
    done = command("run", model_path, film(tmp_path / "roll.avi", 40, damaged), "--log", tmp_path / "rolls.db")
    assert (done.returncode, named in done.stderr, "passed unseen" in done.stderr) == (2, True, True)
    assert ("gap:" in done.stdout, "DEFECT" in done.stdout) == (True, False)


def test_a_cut_video_is_an_error_and_its_roll_has_a_gap(model_path, tmp_path):
    video = film(tmp_path / "roll.mkv", 20, [], codec="libx264")
    video.write_bytes(video.read_bytes()[: int(0.92 * video.stat().st_size)])
    done = command("run", model_path, video)
    assert (done.returncode, "breaks off" in done.stderr, "gap:" in done.stdout) == (2, True, True)


def test_inspect_names_each_damaged_frame(model_path, tmp_path):
    done = command("inspect", model_path, film(tmp_path / "roll.avi", 20, [2, 3, 5], frames=6))
    assert (done.returncode, done.stdout.splitlines()[-1]) == (2, "3 good, 3 not inspected")
    assert [f"frame {number} is damaged" in done.stderr for number in (2, 3, 5)] == [True] * 3


def test_calibration_leaves_damaged_frames_out(tmp_path):
    done = command("calibrate", film(tmp_path / "good.avi", 250, [3, 11], frames=12), "-o", tmp_path / "model")
    assert (done.returncode, Model.load(tmp_path / "model").width) == (0, 320)
    assert "10 frames" in done.stdout


def test_a_stream_that_is_mostly_damaged_names_the_cable_until_that_is_fixed(model_path, tmp_path):
    view, fixed = camera(), threading.Event()

    class Camera(http.server.BaseHTTPRequestHandler):
        def do_GET(self):
            self.send_response(200)
            self.send_header("Content-Type", "multipart/x-mixed-replace; boundary=frame")
            self.end_headers()
            with contextlib.suppress(OSError):
                for i in itertools.count():
                    data = jpeg(view.picture(4 * i), 95)
                    data = lose_a_packet(data) if i % 3 and not fixed.is_set() else data
                    part = b"--frame\r\nContent-Type: image/jpeg\r\nContent-Length: %d\r\n\r\n%b\r\n"
                    self.wfile.write(part % (len(data), data))
                    time.sleep(0.01)

    environment = os.environ | {"XDG_RUNTIME_DIR": str(tmp_path)}
    with http.server.ThreadingHTTPServer(("127.0.0.1", 0), Camera) as server:
        threading.Thread(target=server.serve_forever, daemon=True).start()
        with running(model_path, f"http://127.0.0.1:{server.server_port}/", env=environment) as run:
            run.expect(notices=lambda notices: "cable" in notices.get("cable", ""), damaged=lambda count: count > 9)
            shown = command("control", "status", env=environment).stdout
            assert (" damaged\n" in shown, " 0 damaged" in shown, "cable" in shown) == (True, False, True)
            fixed.set()
            run.expect(state="inspecting", notices=lambda notices: "cable" not in notices, defects=0)
        server.shutdown()
