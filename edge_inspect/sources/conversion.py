"""From FFmpeg's decoded frames to pixels."""

import functools
from typing import cast

import av
import cv2
import numpy as np
from av.video.plane import VideoPlane
from av.video.reformatter import Interpolation, VideoReformatter

from edge_inspect.frames import Pixels

_WITH_LUMA_PLANE = {"gray", *(f"yuv{full}{sampling}p" for full in ("", "j") for sampling in (420, 422, 444))}
_WEIGHTED_AS_GREY = {2, 5, 6}  # FFmpeg's colour spaces whose luma is BT.601's, as in BGR to grey
_NO_COLOUR, _FAINT_COLOUR = 128, 4  # other weights then change the grey by about one level


class Converter:
    """With `grey`, it takes the luma plane wherever that gives the levels of the colour picture turned grey."""

    def __init__(self, *, grey: bool) -> None:
        self._grey, self._reformatter = grey, VideoReformatter()

    def pixels(self, frame: av.VideoFrame) -> Pixels:
        if self._grey and _luma_is_grey(frame):
            levels = _grey_levels(frame.format.name, frame.color_range, frame.colorspace)
            return np.asarray(cv2.LUT(_array(frame.planes[0]), levels))
        return _bgr(frame, self._reformatter)


def _bgr(frame: av.VideoFrame, reformatter: VideoReformatter) -> Pixels:
    converted = reformatter.reformat(frame, format="bgr24", interpolation=Interpolation.BICUBIC)
    pixels = np.asarray(converted.to_ndarray(), np.uint8)
    return pixels.copy() if converted is frame else pixels  # the decoder may build the next frame on this one


def _luma_is_grey(frame: av.VideoFrame) -> bool:
    if frame.format.name not in _WITH_LUMA_PLANE:
        return False
    return frame.colorspace in _WEIGHTED_AS_GREY or all(
        abs(_array(plane)[::16, ::16].mean() - _NO_COLOUR) <= _FAINT_COLOUR for plane in frame.planes[1:]
    )


@functools.cache
def _grey_levels(pixel_format: str, colour_range: int, colour_space: int) -> Pixels:
    """The grey of each luma level, from a converted ramp. So the range and the rounding are the colour picture's."""
    ramp = av.VideoFrame(256, 16, pixel_format)
    ramp.color_range, ramp.colorspace = colour_range, colour_space
    for number, plane in enumerate(ramp.planes):
        _array(plane)[:] = _NO_COLOUR if number else np.arange(256)
    return np.asarray(cv2.cvtColor(_bgr(ramp, VideoReformatter()), cv2.COLOR_BGR2GRAY)[0])


def _array(plane: VideoPlane) -> Pixels:
    levels = np.frombuffer(cast(memoryview, plane), np.uint8)
    return levels.reshape(plane.height, plane.line_size)[:, : plane.width]
