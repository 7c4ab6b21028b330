"""USB cameras, against the kernel's V4L2 drivers."""

import itertools
import os
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest
from footage import lose_a_packet
from guest.devices import Vivid, encoded, shell, wait_until
from support import HEIGHT, WIDTH, command, good_frames

from edge_inspect import InspectError, Model
from edge_inspect.frames import grey
from edge_inspect.sources.camera import Camera
from edge_inspect.sources.controls import Mode
from edge_inspect.sources.opening import attached_cameras, open_source
from edge_inspect.sources.source import Range

SETTINGS = {"exposure": 20, "gain": 9, "focus": 35, "white_balance": 5000, "brightness": -1}
AUTOMATICS = "auto_exposure", "exposure_dynamic_framerate", "white_balance_automatic", "focus_automatic_continuous"
MANUAL = [1, 0, 0, 0]


def first_frame(address, **options):
    with open_source(address, **options) as source:
        frame = next(iter(source))
    assert not isinstance(frame, InspectError), frame
    return frame.pixels


def first_error(source):
    return next(item for item in source if isinstance(item, InspectError))


def test_calibration_locks_and_records_what_the_camera_chose(webcam, tmp_path):
    webcam.play(good_frames(12))
    webcam.set(gain=7)
    done = command("calibrate", 20, "--seconds", 8, "-o", tmp_path / "model")
    assert done.returncode == 0, done.stderr
    chosen = {"exposure": 250, "gain": 7, "focus": 0, "white_balance": 4000, "brightness": -1}
    assert Model.load(tmp_path / "model").camera == chosen
    assert [webcam.get(name) for name in AUTOMATICS] == MANUAL


def test_a_second_calibration_lets_the_camera_choose_again(webcam):
    webcam.play(good_frames(1))
    first_frame(webcam.path, camera=SETTINGS)
    with ThreadPoolExecutor() as opener:
        opening = opener.submit(first_frame, webcam.path)
        wait_until(lambda: webcam.get("auto_exposure") != MANUAL[0])
        opening.result()
    assert [webcam.get(name) for name in AUTOMATICS] == MANUAL


def test_settings_are_restored(webcam):
    webcam.play(good_frames(1))
    first_frame(webcam.path, camera=SETTINGS)
    controls = "exposure_time_absolute", "gain", "focus_absolute", "white_balance_temperature", "brightness"
    assert [webcam.get(name) for name in controls] == list(SETTINGS.values())
    assert [webcam.get(name) for name in AUTOMATICS] == MANUAL


def test_what_another_camera_was_set_to_is_refused(webcam):
    webcam.play(good_frames(1))
    for settings, cause in ({"exposure": 5000}, "3 to 2047"), ({"focus": 33}, "takes 35"), ({"zoom": 1}, "no such"):
        with pytest.raises(InspectError, match=f"{cause}.*calibrate again"):
            open_source(webcam.path, camera=settings)
    with pytest.raises(InspectError, match="gives 320x240, not 640x480"):
        open_source(webcam.path, size=(640, 480))


def test_another_thread_adjusts_a_running_camera(webcam):
    webcam.play(good_frames(1))
    with open_source(webcam.path, camera=SETTINGS) as source, ThreadPoolExecutor() as page:
        assert source.ranges["focus"] == Range(0, 250, 5)
        page.submit(source.adjust, exposure=40, focus=101).result()
        with pytest.raises(InspectError, match="gain to 300"):
            source.adjust(exposure=50, gain=300)
        assert source.settings == SETTINGS | {"exposure": 40, "focus": 100}
        assert (webcam.get("exposure_time_absolute"), webcam.get("focus_absolute")) == (40, 100)
        assert next(iter(source)).pixels.shape[:2] == (HEIGHT, WIDTH)


@pytest.mark.parametrize("fourcc", ["YUYV", "MJPG"])
def test_luma_has_the_levels_of_the_colour_picture(webcam, fourcc):
    (cloth,) = good_frames(1, colour=True)
    cloth[:8, :256] = np.arange(256)[:, None]
    webcam.play([cloth], fourcc)
    colour, luma = (first_frame(webcam.path, camera=SETTINGS, grey=wanted) for wanted in (False, True))
    assert np.abs(colour.astype(int) - cloth).mean() < 3
    assert np.abs(luma.astype(int) - grey(colour))[16:].max() <= 1
    assert np.abs(luma[:4, :240].astype(int) - np.arange(240)).max() <= 3


@pytest.mark.parametrize("wanted", [False, True])
def test_damaged_jpegs_are_never_given_as_frames(webcam, wanted):
    dark, light = (np.full((HEIGHT, WIDTH), level, np.uint8) for level in (50, 200))
    webcam.play([dark], "MJPG")
    cloth = encoded(good_frames(1)[0], "MJPG")
    cut = cloth[:9000]
    with Camera(webcam.path, None, SETTINGS, grey=wanted) as camera:
        webcam.send([cut, lose_a_packet(cloth), b"no picture" * 50, encoded(light, "MJPG")])
        frames = list(itertools.islice(camera, 8))
        assert all(np.ptp(frame.pixels) == 0 for frame in frames)
        assert frames[-1].pixels.max() == 200
        assert frames[-1].index == 7 + camera.damaged > 8
        webcam.send([cut])
        assert "damaged" in str(first_error(camera))


def test_a_hung_camera_is_given_up_and_opens_again(webcam):
    webcam.play(frames := good_frames(1))
    with open_source(webcam.path, camera=SETTINGS) as source:
        webcam.hang()
        assert "stopped sending" in str(first_error(source))  # sooner than the reader's own 10 s of silence
    with pytest.raises(InspectError, match="sends no frames"):
        open_source(webcam.path, camera=SETTINGS)
    webcam.play(frames)
    assert (grey(first_frame(webcam.path, camera=SETTINGS)) == frames[0]).all()


def test_a_size_is_set_and_a_busy_camera_is_named(vivid):
    with open_source(vivid.path, size=(320, 180), grey=True) as source:
        assert next(iter(source)).pixels.shape == (180, 320)
        assert vivid.get("gain_automatic") == 0
        with pytest.raises(InspectError, match="not in use"):
            open_source(vivid.path)


def test_an_unplugged_camera_is_found_again_under_another_number(vivid):
    first_name, options = os.path.realpath(vivid.path), {"size": (320, 180), "camera": {"brightness": 99}}
    with open_source(first_name, **options) as source:
        vivid.unplug()
        assert "stopped sending" in str(first_error(source))
    with pytest.raises(InspectError, match="plugged in"):
        open_source(first_name, **options)
    shell("modprobe", "v4l2loopback", f"video_nr={first_name.removeprefix('/dev/video')}")
    vivid.plug_in()
    assert os.path.realpath(vivid.path) != first_name
    assert first_frame(first_name, **options).shape == (180, 320, 3)
    assert vivid.get("brightness") == 99
    shell("rmmod", "v4l2loopback")


def test_cameras_are_listed_with_their_modes(vivid, webcam):
    webcam.play(good_frames(1), "MJPG")
    found = {camera.address: camera for camera in attached_cameras()}
    assert found.keys() == {Vivid.path, webcam.path}
    assert (found[webcam.path].name, found[webcam.path].modes) == ("Cloth", (Mode(WIDTH, HEIGHT, "MJPG", 30),))
    assert Mode(640, 360, "YUYV", 40) in found[Vivid.path].modes
