import cv2
import numpy as np
import pytest
from support import HEIGHT, WIDTH, good_frames, write_video

from edge_inspect.frames import grey
from edge_inspect.sources.decoding import jpeg_decoder, yuyv_decoder
from edge_inspect.sources.opening import open_source


def read_all(path, **options):
    with open_source(str(path), **options) as source:
        return list(source)


def test_every_level_of_yuyv_is_that_of_the_colour_picture():
    data = np.full((1, 256, 2), 128, np.uint8)
    data[0, :, 0] = np.arange(256)
    luma, colour = (yuyv_decoder((256, 1), grey=wanted)(data) for wanted in (True, False))
    assert np.abs(luma.astype(int) - grey(colour)).max() <= 1
    assert luma[0, [0, 16, 235, 255]].tolist() == [0, 0, 255, 255]


@pytest.mark.parametrize("share", [0, 0.01, 0.5, 0.95])
def test_a_frame_cut_short_is_no_frame(share):
    (frame,) = good_frames(1, colour=True)
    jpeg, yuyv = cv2.imencode(".jpg", frame)[1], cv2.cvtColor(frame, cv2.COLOR_BGR2YUV_YUYV).ravel()
    for decoder, data in (jpeg_decoder, jpeg), (yuyv_decoder, yuyv):
        decode = decoder((WIDTH, HEIGHT), grey=True)
        assert decode(data).shape == (HEIGHT, WIDTH)
        assert decode(data[: int(share * data.size)]) is None


@pytest.mark.parametrize("name", ["cloth.avi", "cloth.mkv", "cloth.mov"])
def test_an_mjpeg_video_gives_the_same_levels_and_times_in_grey(tmp_path, name):
    path = write_video(tmp_path / name, good_frames(5, colour=True))
    in_grey, in_colour = read_all(path, grey=True), read_all(path)
    assert len(in_grey) == 5
    for luma, colour in zip(in_grey, in_colour, strict=True):
        assert (luma.index, luma.time_s, luma.pixels.ndim) == (colour.index, colour.time_s, 2)
        assert np.abs(luma.pixels.astype(int) - grey(colour.pixels)).max() <= 2


def test_limited_range_mjpeg_keeps_its_levels(tmp_path):
    path = write_video(tmp_path / "cloth.avi", good_frames(3))
    content = path.read_bytes()
    comment = content[content.index(b"\xff\xfe") :]
    comment = comment[: 2 + int.from_bytes(comment[2:4])]
    assert len(comment) >= 14
    # FFmpeg reads this comment as limited range. The marker is padded to the old one's length.
    path.write_bytes(content.replace(comment, b"\xff\xfe\0\x0cCS=ITU601\0".rjust(len(comment), b"\xff")))
    for luma, colour in zip(read_all(path, grey=True), read_all(path), strict=True):
        assert np.abs(grey(luma.pixels).astype(int) - grey(colour.pixels)).max() <= 2
