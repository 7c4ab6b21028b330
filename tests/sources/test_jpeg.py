import numpy as np
import pytest
from footage import HABITS, jpeg, lose_a_packet
from support import good_frames, noisy

from edge_inspect import InspectError
from edge_inspect.sources.jpeg import JpegDecoder

CLOTH = noisy(good_frames(1, colour=True)[0], 2)


@pytest.mark.parametrize("grey", [True, False])
@pytest.mark.parametrize("restart_blocks", [0, 3, 20])
@pytest.mark.parametrize("habit", HABITS)
def test_a_lost_packet_is_caught_whatever_harmless_habit_the_camera_has(habit, restart_blocks, grey):
    whole, sent, random = jpeg(CLOTH, restart_blocks=restart_blocks), HABITS[habit], np.random.default_rng(0)
    picture, decoder = JpegDecoder(grey=grey).decode(whole), JpegDecoder(grey=grey)
    for share in 0, 1, *random.uniform(size=30):
        assert np.array_equal(decoder.decode(sent(whole)), picture)
        lost = lose_a_packet(sent(whole)[: len(whole) - 2], share, random.choice([1012, 3060]))
        damaged = lost + sent(whole)[len(whole) - 2 :]
        assert decoder.decode(damaged) is None, share
        assert JpegDecoder(grey=grey).decode(damaged + bytes(3060)) is None, share


@pytest.mark.parametrize("habit", ["none", "bytes before the end"])
def test_a_packet_that_was_replaced_by_zeros_is_caught(habit):
    whole, decoder = HABITS[habit](jpeg(CLOTH, 95)), JpegDecoder(grey=True)
    assert decoder.decode(whole) is not None
    for place in range(700, len(whole) - 1100, 997):
        assert decoder.decode(whole[:place] + bytes(1012) + whole[place + 1012 :]) is None


@pytest.mark.parametrize("habit", HABITS)
@pytest.mark.parametrize("level", [0, 128, 255])
def test_a_plain_picture_is_no_damage(habit, level):
    plain = np.full_like(CLOTH, level)
    assert np.array_equal(JpegDecoder(grey=False).decode(HABITS[habit](jpeg(plain, restart_blocks=20))), plain)


def test_a_camera_that_pads_only_some_frames_loses_none():
    whole, decoder = jpeg(CLOTH), JpegDecoder(grey=True)
    for padding in range(20):
        assert decoder.decode(whole[:-2] + b"\x55" * padding + whole[-2:]) is not None


def test_a_camera_that_takes_up_a_habit_goes_on_working():
    whole, decoder = jpeg(CLOTH), JpegDecoder(grey=True)
    frames = [decoder.decode(data) for data in [whole, *[HABITS["bytes before the end"](whole)] * 9]]
    assert np.array_equal(frames[-1], frames[0])


def test_a_huge_frame_is_refused_before_it_is_decoded():
    whole = jpeg(CLOTH)
    sides = whole.index(b"\xff\xc0") + 5
    with pytest.raises(InspectError, match="megapixels"):
        JpegDecoder(grey=True).decode(whole[:sides] + (9000).to_bytes(2) * 2 + whole[sides + 4 :])
