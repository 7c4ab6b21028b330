"""Videos and JPEGs, whole and damaged."""

import re
from fractions import Fraction

import av
import cv2
import numpy as np

H264 = {"preset": "veryfast", "crf": "16", "x264-params": "keyint=10:min-keyint=10:scenecut=0:b-adapt=0"}
USB_PACKET_BYTES = 3060


def record(path, frames, codec="libx264", *, ticks=None, sound_s=0, spoil=None, muxer=None, options=H264, **properties):
    """`ticks` are times in thirtieths of a second. `spoil` changes packets, by their number in the file."""
    with av.open(f"file:{path}", "w", options=muxer or {}) as file:
        stream = file.add_stream(codec, 30, options=options if codec == "libx264" else {"qmax": "3"})
        encoder = stream.codec_context
        encoder.height, encoder.width = frames[0].shape[:2]
        encoder.pix_fmt, encoder.thread_count = "yuvj420p" if codec == "mjpeg" else "yuv420p", 1
        for name, value in ({"max_b_frames": 2 if codec == "libx264" else 0} | properties).items():
            setattr(encoder, name, value)
        sound = file.add_stream("aac", 8000, layout="mono") if sound_s else None
        packets = []
        for tick, pixels in zip(ticks or range(len(frames)), frames, strict=True):
            frame = av.VideoFrame.from_ndarray(pixels, "gray" if pixels.ndim == 2 else "bgr24")
            frame.pts, frame.time_base = tick, Fraction(1, 30)
            packets += stream.encode(frame)
        for number, packet in enumerate([*packets, *stream.encode()]):
            file.mux(_refilled(packet, spoil[number](bytes(packet))) if number in (spoil or {}) else packet)
        if sound:
            silence = av.AudioFrame.from_ndarray(np.zeros((1, 8000 * sound_s), np.float32), "fltp", "mono")
            silence.sample_rate, silence.pts = 8000, 0
            file.mux([*sound.encode(silence), *sound.encode()])
    return path


def _refilled(packet, data):
    new = av.Packet(data)
    for name in "stream", "time_base", "pts", "dts", "duration", "is_keyframe":
        setattr(new, name, getattr(packet, name))
    return new


def lose_a_packet(data, share=0.5, size=USB_PACKET_BYTES):
    size = min(size, len(data) // 3)
    place = int(share * (len(data) - size))
    return data[:place] + data[place + size :]


def jpeg(pixels, quality=85, restart_blocks=0):
    options = [cv2.IMWRITE_JPEG_QUALITY, quality, cv2.IMWRITE_JPEG_RST_INTERVAL, restart_blocks]
    return cv2.imencode(".jpg", pixels, options)[1].tobytes()


def _without_tables(data):
    while (start := data.find(b"\xff\xc4")) > 0:
        data = data[:start] + data[start + 2 + int.from_bytes(data[start + 2 : start + 4]) :]
    return data


def _padded_restarts(data):
    header, marker, scan = data.partition(b"\xff\xda")
    return header + marker + re.sub(rb"(?=\xff[\xd0-\xd7])", b"\x55" * 3, scan)


# What webcams do to every frame, with no harm to the picture.
HABITS = {
    "none": lambda data: data,
    "zeros after the end": lambda data: data + bytes(5000),
    "zeros before the end": lambda data: data[:-2] + bytes(5000) + data[-2:],
    "bytes before the end": lambda data: data[:-2] + b"\x55" * 90 + data[-2:],
    "bytes before each restart": _padded_restarts,
    "bytes in the header": lambda data: data.replace(b"\xff\xdb", b"\0\0\xff\xdb", 1),
    "an unknown version": lambda data: data.replace(b"JFIF\0\1", b"JFIF\0\2", 1),
    "no end marker": lambda data: data[:-2],
    "no Huffman tables": _without_tables,
}
