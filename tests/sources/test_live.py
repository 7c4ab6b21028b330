import http.server
import threading

import cv2
import numpy as np
import pytest
from support import good_frames

from edge_inspect import InspectError
from edge_inspect.sources.latest_frame import LatestFrame
from edge_inspect.sources.opening import open_source
from edge_inspect.sources.source import Frame, Source
from edge_inspect.sources.stream import Stream


class Burst(Source):
    """Five frames at once, and then it hangs."""

    name, live = "burst", True

    def __init__(self):
        self.numbers, self.hanging, self.released = iter(range(5)), threading.Event(), threading.Event()

    def read(self):
        for number in self.numbers:
            return Frame(np.zeros((1, 1), np.uint8), self.name, number)
        self.hanging.set()
        self.released.wait()
        return None


def test_the_newest_frame_is_given_and_the_rest_are_counted():
    with LatestFrame(burst := Burst()) as source:
        burst.hanging.wait()
        assert (source.read().index, source.dropped) == (4, 4)
        with pytest.raises(TimeoutError):
            source.read()
        burst.released.set()


def test_a_real_mjpeg_stream_is_read_until_it_breaks():
    class Camera(http.server.BaseHTTPRequestHandler):
        def do_GET(self):
            self.send_response(200)
            self.send_header("Content-Type", "multipart/x-mixed-replace; boundary=frame")
            self.end_headers()
            for frame in good_frames(30):
                jpeg = cv2.imencode(".jpg", frame)[1].tobytes()
                self.wfile.write(
                    b"--frame\r\nContent-Type: image/jpeg\r\nContent-Length: %d\r\n\r\n%b\r\n" % (len(jpeg), jpeg)
                )

    with http.server.HTTPServer(("127.0.0.1", 0), Camera) as server:
        threading.Thread(target=server.handle_request, daemon=True).start()
        with open_source(f"http://127.0.0.1:{server.server_port}/video") as source:
            *frames, end = source
    assert len(frames) + source.dropped == 30
    assert frames[-1].pixels.shape[:2] == (240, 320)
    assert isinstance(end, InspectError)


def test_a_streams_change_of_size_shows():
    class Camera(http.server.BaseHTTPRequestHandler):
        def do_GET(self):
            self.send_response(200)
            self.send_header("Content-Type", "multipart/x-mixed-replace; boundary=frame")
            self.end_headers()
            for width in [320] * 60 + [400] * 5:
                jpeg = cv2.imencode(".jpg", np.full((240, width), 99, np.uint8))[1].tobytes()
                self.wfile.write(b"--frame\r\nContent-Type: image/jpeg\r\nContent-Length: %d\r\n\r\n" % len(jpeg))
                self.wfile.write(jpeg + b"\r\n")

    with http.server.HTTPServer(("127.0.0.1", 0), Camera) as server:
        threading.Thread(target=server.handle_request).start()
        with Stream(f"http://127.0.0.1:{server.server_port}/password=secret") as stream:
            frames = [stream.read().pixels for _ in range(63)]
            with pytest.raises(InspectError, match=f"{server.server_port}: it stopped"):
                [stream.read() for _ in range(9)]
    assert [(frame.shape, frame[9, 9, 0]) for frame in frames[59:61]] == [((240, 320, 3), 99), ((240, 400, 3), 99)]
