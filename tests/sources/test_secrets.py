import pytest
from hypothesis import given
from hypothesis import strategies as st

from edge_inspect.sources.stream import without_secrets


@pytest.mark.parametrize(
    ("url", "shown"),
    [
        ("rtsp://me:p@ss@camera:554/main?key=1", "rtsp://camera:554"),
        ("rtsp://192.0.2.7:554/user=admin&password=p@ss&channel=1", "rtsp://192.0.2.7:554"),
        ("http://camera/video?password=p@ss", "http://camera"),
        ("rtsp://me:12/34@camera/main", "rtsp://..."),
        ("/dev/v4l/by-id/usb@1", "/dev/v4l/by-id/usb@1"),
    ],
)
def test_only_a_streams_scheme_host_and_port_are_shown(url, shown):
    assert without_secrets(url) == shown


@given(st.text("Z9@/:?#&=", min_size=1), st.sampled_from(["me:{}@cam/main", "cam:554/pass={}", "me:x@cam?pass={}"]))
def test_no_part_of_a_password_is_shown(password, form):
    assert not {"Z", "9"} & set(without_secrets("rtsp://" + form.format(password)))
