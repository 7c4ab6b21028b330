"""From a video's or a stream's packets to pictures, with the damaged ones marked."""

import contextlib
import itertools
import re
from collections import deque
from collections.abc import Iterable, Iterator
from typing import NamedTuple, TypeAlias

import av
from av.video.reformatter import ColorRange

from edge_inspect.frames import Compression, Pixels, check_not_too_large
from edge_inspect.sources.conversion import Converter
from edge_inspect.sources.jpeg import JpegDecoder, jpeg_size

MAX_REORDERING = 16  # frames, in H.264 and H.265
USUAL_B_FRAMES = 3  # in a row
_HOLE = re.compile(bytes(128) + rb"[^\0\1]")  # H.264 and H.265 allow zeros only before a start code, yet decode these
_WITHOUT_SIZES = {"mpegts", "mpeg", "mpegvideo", "h264", "hevc"}  # only the decoder sees that a packet is cut
# The H.265 decoder marks no damage, and only that of H.264 tells its quantiser.
_OPTIONS = {"hevc": {"err_detect": "explode"}, "h264": {"export_side_data": "venc_params"}}
_FINEST_STEP, _DOUBLING_QP = 0.625, 6  # H.264's
QUANTISER_EVERY = 7  # frames: no usual pattern of B-frames has this period

Packet: TypeAlias = "av.Packet[av.VideoStream]"


class Picture(NamedTuple):
    pixels: Pixels | None
    """None if it is damaged."""
    time_s: float | None = None
    """On the container's clock."""
    rotation: int = 0
    """Degrees anticlockwise that turn it upright."""
    compression: Compression | None = None


def pictures(stream: av.VideoStream, packets: Iterable[Packet], *, grey: bool, threads: int = 1) -> Iterator[Picture]:
    """One for each frame, in the order of showing.

    Raises InspectError for a frame that is too large, and EOFError if the last packet turns out to be cut.
    """
    codec, packets = stream.codec_context, (packet for packet in packets if packet.size)
    check_not_too_large(codec.width, codec.height)
    if codec.name == "mjpeg":
        codec.thread_count, codec.options = 1, {"err_detect": "explode"}
        return _from_jpegs(packets, grey)
    # FFmpeg's mark on a concealed frame is lost with threads on slices, and at times with threads on B-frames.
    threads = 1 if codec.has_b_frames else threads
    codec.thread_count, codec.thread_type = threads, "FRAME"
    codec.options = {**_OPTIONS.get(codec.name, {})}
    return _Sequence(stream, Converter(grey=grey), threads).pictures(packets)


def _from_jpegs(packets: Iterable[Packet], grey: bool) -> Iterator[Picture]:
    """libjpeg is quicker than FFmpeg, and finds more damage. But it knows no limited range, and no pairs of fields."""
    decoder, converter = JpegDecoder(grey=grey, smooth_colour=False), Converter(grey=grey)
    plain, rotation = False, 0
    for packet in packets:
        data = bytes(packet)
        pixels = decoder.decode(data)
        if pixels is not None and not plain:
            with contextlib.suppress(av.FFmpegError):
                for frame in packet.decode():
                    plain = frame.color_range != ColorRange.MPEG and jpeg_size(data) == (frame.width, frame.height)
                    pixels, rotation = pixels if plain else converter.pixels(frame), frame.rotation
        if not packet.is_discard:
            yield Picture(pixels, _seconds(packet.pts, packet.stream), rotation)


class _Sequence:
    """Frames that build on each other. Damage spoils all that is decoded after it, up to the next key frame.

    A frame can be shown before one that it builds on, so it waits until all that were decoded before it are known.
    Packets are numbered in the order of decoding, and each frame comes out with its packet's number as its `pts`.
    """

    def __init__(self, stream: av.VideoStream, converter: Converter, threads: int) -> None:
        self._stream, self._converter, self._threads = stream, converter, threads
        self._in_decoder: dict[int, int | None] = {}
        """Each packet's own `pts`."""
        self._waiting: deque[tuple[int, av.VideoFrame, int | None]] = deque()
        self._damaged: set[int] = set()
        self._key_number: int | None = None
        self._predicts = False
        self._has_show_times = stream.container.format.name != "avi"
        self._forbids_zeros = stream.codec_context.name in ("h264", "hevc")

    def pictures(self, packets: Iterable[Packet]) -> Iterator[Picture]:
        number, ready = 0, deque[Picture]()
        for number, packet in enumerate(packets):
            if packet.is_keyframe and self._key_number is None:
                self._key_number = number  # a stream can be joined between two key frames, and that is no damage
            if not packet.is_discard:  # trimmed away, but needed by later frames
                self._in_decoder[number] = packet.pts
            if packet.is_corrupt or (self._forbids_zeros and _HOLE.search(bytes(packet))):
                self._mark([number])
            packet.pts = number
            self._decode(packet, number)
            ready += self._settled(number - MAX_REORDERING - self._threads)
            # Those that waited come together. One for each packet keeps a live stream's pace.
            held = USUAL_B_FRAMES if self._stream.codec_context.has_b_frames else 0
            for _ in range(max(len(ready) - held, bool(ready))):
                yield ready.popleft()
        self._decode(None, number)
        yield from ready
        yield from self._settled(number + 1)
        if number in self._damaged and self._stream.container.format.name in _WITHOUT_SIZES:
            raise EOFError

    def _decode(self, packet: "Packet | None", number: int) -> None:
        try:
            frames = self._stream.codec_context.decode(packet)
        except av.FFmpegError:  # with threads, it may be that of an earlier packet
            self._mark(range(number + 1 - self._threads, number + 1))
            return
        for frame in frames:
            check_not_too_large(frame.width, frame.height)
            origin = number if frame.pts is None else frame.pts
            if origin < number - 1 - MAX_REORDERING - self._threads:
                continue  # it has been counted as lost
            if frame.is_corrupt:
                self._damaged.add(origin)
            pts = self._in_decoder.pop(origin, None)
            self._waiting.append((origin, frame, pts if self._has_show_times else frame.dts))

    def _mark(self, numbers: Iterable[int]) -> None:
        if self._key_number is not None:
            self._damaged.update(number for number in numbers if number >= self._key_number)

    def _settled(self, overdue: int) -> Iterator[Picture]:
        """Packets before `overdue` will give no frame. Without an error that is normal, as for a second field."""
        lost = list(itertools.takewhile(lambda number: number < overdue, self._in_decoder))
        for number in lost:
            yield from self._shown()
            del self._in_decoder[number]
            if self._damaged:
                yield Picture(None)
        yield from self._shown()

    def _shown(self) -> Iterator[Picture]:
        while self._waiting and not self._must_wait(*self._waiting[0][::2]):
            number, frame, timestamp = self._waiting.popleft()
            if frame.key_frame:
                self._key_number = number
                self._damaged = {other for other in self._damaged if other >= number}
            pixels = None if self._is_spoilt(number) else self._converter.pixels(frame)
            yield Picture(pixels, _seconds(timestamp, self._stream), frame.rotation, self._compression(frame, number))

    def _compression(self, frame: av.VideoFrame, number: int) -> Compression | None:
        self._predicts |= not frame.key_frame and self._stream.codec_context.codec.lossy
        if not self._predicts:
            return None
        due = number < QUANTISER_EVERY or number % QUANTISER_EVERY == 0
        quantisers = frame.side_data.get("VIDEO_ENC_PARAMS") if due else None
        return Compression(_FINEST_STEP * 2 ** (float(quantisers.qp_map().mean()) / _DOUBLING_QP) if quantisers else 0)

    def _must_wait(self, number: int, timestamp: int | None) -> bool:
        """For a packet that is decoded before it, or that should have been shown before it."""
        return any(
            other < number or (self._has_show_times and pts is not None and pts < (timestamp or 0))
            for other, pts in self._in_decoder.items()
        )

    def _is_spoilt(self, number: int) -> bool:
        return any(other <= number for other in self._damaged)


def _seconds(timestamp: int | None, stream: av.VideoStream | None) -> float | None:
    return float(timestamp * stream.time_base) if timestamp is not None and stream and stream.time_base else None
