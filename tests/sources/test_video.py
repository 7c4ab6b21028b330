import struct

import av
import cv2
import numpy as np
import pytest
from footage import lose_a_packet, record
from support import HEIGHT, WIDTH, camera, noisy

from edge_inspect import InspectError
from edge_inspect.frames import grey
from edge_inspect.sources.opening import open_source
from edge_inspect.sources.packets import pictures

CLOTH = [noisy(camera().picture(7 * i), 2, i) for i in range(30)]
INDEX_FIRST = {"movflags": "faststart"}
KINDS = {
    "a.mp4": {"muxer": INDEX_FIRST},
    "fragments.mp4": {"muxer": {"movflags": "frag_keyframe+empty_moov"}},
    "a.3gp": {"muxer": INDEX_FIRST},
    "a.mkv": {},
    "live.mkv": {"muxer": {"live": "1"}},
    "a.ts": {},
    "a.m2ts": {},
    "a.flv": {},
    "a.avi": {},
    "a.wmv": {"codec": "msmpeg4"},
    "jpeg.avi": {"codec": "mjpeg"},
    "jpeg.mkv": {"codec": "mjpeg"},
    **{f"sound.{suffix}": {"sound_s": 4} for suffix in ("mkv", "flv", "ts")},
}


def read(path, **options):
    """The frames, the errors, and how many frames were damaged."""
    with open_source(str(path), **options) as source:
        items = list(source)
    errors = [str(item) for item in items if isinstance(item, InspectError)]
    return [item for item in items if not isinstance(item, InspectError)], errors, source.damaged


@pytest.mark.parametrize("name", KINDS)
def test_a_whole_video_is_read_and_a_cut_one_is_an_error(tmp_path, name):
    path = record(tmp_path / name, CLOTH, **KINDS[name])
    frames, errors, damaged = read(path, grey=True)
    assert ([frame.index for frame in frames], errors, damaged) == (list(range(30)), [], 0)
    assert [frame.time_s for frame in frames] == pytest.approx(np.arange(30) / 30, abs=0.002)
    assert max(np.abs(frame.pixels.astype(int) - CLOTH[frame.index]).mean() for frame in frames) < 5
    content = path.read_bytes()
    for share in 0.6, 0.92, 0.97:
        path.write_bytes(content[: int(share * len(content)) | 1])
        assert "breaks off" in read(path)[1][0]


def test_a_transport_stream_that_is_cut_between_two_packets_is_an_error(tmp_path):
    path = record(tmp_path / "a.ts", CLOTH[:21])  # it ends in a key frame
    path.write_bytes(path.read_bytes()[: -5 * 188])
    assert "breaks off" in read(path)[1][0]


def test_a_video_that_ends_in_zeros_is_an_error(tmp_path):
    content = (path := record(tmp_path / "a.mkv", CLOTH * 3)).read_bytes()
    path.write_bytes(content[: len(content) // 3].ljust(len(content), b"\0"))
    assert "breaks off" in read(path)[1][0]


def test_a_trimmed_mp4_is_whole_and_begins_at_its_trim(tmp_path):
    frames, errors, damaged = read(record(tmp_path / "a.mp4", CLOTH, ticks=range(-4, 26)), grey=True)
    assert (len(frames), errors, damaged, frames[0].time_s) == (26, [], 0, 0)
    assert np.abs(frames[0].pixels.astype(int) - CLOTH[4]).mean() < 5


@pytest.mark.parametrize(("name", "codec"), [("a.mp4", "libx264"), ("a.mkv", "libx264"), ("a.avi", "mjpeg")])
def test_a_variable_frame_rate_keeps_its_times(tmp_path, name, codec):
    ticks = [0, 1, 2, 5, 6, 20, 21, 90, 91, 92]
    frames, errors, _ = read(record(tmp_path / name, CLOTH[:10], codec, ticks=ticks))
    assert ([round(30 * frame.time_s) for frame in frames], errors) == (ticks, [])


def test_joined_recordings_show_their_change_of_size_and_time_goes_on(tmp_path):
    parts = record(tmp_path / "a.ts", CLOTH * 2), record(tmp_path / "b.ts", [frame[:, :256].copy() for frame in CLOTH])
    (tmp_path / "both.ts").write_bytes(b"".join(part.read_bytes() for part in parts))
    frames = read(tmp_path / "both.ts", grey=True)[0]
    assert (frames[0].pixels.shape, frames[-1].pixels.shape) == ((HEIGHT, WIDTH), (HEIGHT, 256))
    assert (frames[-1].index, frames[-1].time_s) == (89, pytest.approx(89 / 30))


@pytest.mark.parametrize("codec", ["libx264", "mjpeg"])
@pytest.mark.parametrize(("turns", "cosine", "sine"), [(1, 0, 1), (2, -1, 0), (3, 0, -1)])
def test_a_video_is_turned_upright(tmp_path, codec, turns, cosine, sine):
    def matrix(cosine, sine):
        return struct.pack(">9i", *(value << 16 for value in (cosine, sine, 0, -sine, cosine, 0, 0, 0, 1 << 14)))

    path = record(tmp_path / "a.mov", CLOTH[:3], codec)
    level = read(path, grey=True)[0]
    before, _, after = path.read_bytes().rpartition(matrix(1, 0))
    path.write_bytes(before + matrix(cosine, sine) + after)
    for turned, frame in zip(read(path, grey=True)[0], level, strict=True):
        assert np.array_equal(turned.pixels, np.rot90(frame.pixels, -turns))


@pytest.mark.parametrize("colour", [False, True])
@pytest.mark.parametrize(
    ("codec", "properties"),
    [
        ("libx264", {}),
        ("libx264", {"pix_fmt": "yuvj420p"}),
        ("libx264", {"pix_fmt": "yuv422p"}),
        ("mjpeg", {}),
        ("mjpeg", {"pix_fmt": "yuvj422p"}),
        ("ffv1", {"pix_fmt": "gray"}),
    ],
)
def test_the_levels_are_those_of_opencv_which_stored_models_were_made_with(tmp_path, codec, properties, colour):
    cloth = camera(colour=colour).picture(0)
    if not colour:
        cloth[:32, :256] = np.arange(256)
    path = record(tmp_path / "a.mkv", [cloth] * 2, codec, **properties)
    released = cv2.VideoCapture(str(path)).read()[1]
    luma, bgr = (read(path, grey=wanted)[0][1].pixels.astype(int) for wanted in (True, False))
    assert np.abs(luma - grey(released)).max() <= 2
    assert np.abs(luma - grey(released)).mean() <= (1.1 if colour or codec == "mjpeg" else 0)
    assert np.abs(bgr - released).mean() <= (2 if codec == "mjpeg" else 0)


def test_luma_with_other_weights_is_not_taken_for_grey(tmp_path):
    red = np.full((HEIGHT, WIDTH, 3), (40, 50, 200), np.uint8)
    path = record(tmp_path / "a.mp4", [red, np.full_like(red, 99)], colorspace=1)
    frames, in_colour = read(path, grey=True)[0], read(path)[0]
    assert [frame.pixels.ndim for frame in frames] == [3, 2]
    assert all(cv2.absdiff(grey(a.pixels), grey(b.pixels)).max() <= 1 for a, b in zip(frames, in_colour, strict=True))


@pytest.mark.parametrize("name", ["rôle:1.AVI", "r\udcf4le.avi", "100%d.avi"])
def test_any_name_works(tmp_path, monkeypatch, name):
    monkeypatch.chdir(tmp_path)
    frames, errors, _ = read(record(tmp_path / "a.avi", CLOTH[:2]).rename(name))
    assert (len(frames), errors, frames[0].name.isprintable()) == (2, [], True)


@pytest.mark.parametrize("wanted", [False, True])
@pytest.mark.parametrize("name", ["a.avi", "a.mjpeg"])
def test_a_damaged_jpeg_is_passed_over_and_keeps_its_place(tmp_path, name, wanted):
    spoil = dict.fromkeys([0, 4, 5], lose_a_packet)
    whole = read(record(tmp_path / name, CLOTH[:8], "mjpeg"))[0]
    with open_source(str(record(tmp_path / name, CLOTH[:8], "mjpeg", spoil=spoil)), grey=wanted) as source:
        seen = [(frame.index, frame.time_s, source.damaged) for frame in source]
    assert seen == [(i, whole[i].time_s, damaged) for i, damaged in {1: 1, 2: 1, 3: 1, 6: 3, 7: 3}.items()]


def test_a_video_with_no_whole_frame_is_an_error(tmp_path):
    path = record(tmp_path / "a.avi", CLOTH[:3], "mjpeg", spoil=dict.fromkeys(range(3), lose_a_packet))
    assert "all of its frames are damaged" in read(path)[1][0]


@pytest.mark.parametrize("b_frames", [0, 2])
@pytest.mark.parametrize("name", ["a.ts", "a.mp4"])
def test_no_h264_frame_that_builds_on_a_damaged_one_is_given(tmp_path, name, b_frames):
    whole = read(record(tmp_path / name, CLOTH, max_b_frames=b_frames), grey=True)[0]
    for number in 0, 10, 11, 12, 14, 17:
        path = record(
            tmp_path / name, CLOTH, max_b_frames=b_frames, spoil={number: lambda data: data[: -len(data) // 3]}
        )
        frames, errors, damaged = read(path, grey=True)
        assert (errors, len(frames) + damaged, 0 < damaged <= 20) == ([], 30, True)
        for frame in frames:
            assert np.array_equal(frame.pixels, whole[frame.index].pixels)
            assert frame.time_s == pytest.approx(whole[frame.index].time_s)


def test_reordered_frames_come_at_the_pace_of_their_packets(tmp_path):
    with av.open(record(tmp_path / "a.ts", CLOTH)) as file:
        stream, taken = file.streams.video[0], []
        packets = (taken.append(packet) or packet for packet in file.demux(stream))
        arrivals = [len(taken) for _ in pictures(stream, packets, grey=True)]
    assert (len(arrivals), min(np.diff(arrivals[:24]))) == (30, 1)


def test_a_title_that_is_no_utf_8_does_no_harm(tmp_path):
    path = record(tmp_path / "a.avi", CLOTH[:2], "mjpeg")
    path.write_bytes(path.read_bytes().replace(b"Lavf", b"R\xf4le", 1))
    assert len(read(path)[0]) == 2
