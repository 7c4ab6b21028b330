"""Whether a video file is shorter than it says. FFmpeg reads what there is, and often ends without an error."""

from pathlib import Path
from typing import BinaryIO

_HEADER_BYTES = 24
_TS_SYNC = b"G"
_TS_PACKETS = (188, 0), (192, 4), (204, 0)  # each kind's size, and the place of its sync byte
_FLV_TAGS = 8, 9, 18  # sound, picture and notes
_ASF_PARTS = bytes.fromhex("3026b275"), bytes.fromhex("3626b275")  # header and data


def is_truncated(path: Path, container: str) -> bool:
    """`container` is FFmpeg's name for the format. False for one that states no sizes."""
    size = path.stat().st_size
    with path.open("rb") as file:
        if container == "mpegts":
            return not any(_ends_in_packets(file, size, *kind) for kind in _TS_PACKETS)
        part_size, place = _PART_SIZES.get(container.partition(",")[0]), 0
        while part_size and place < size:
            file.seek(place)
            if not (step := part_size(file.read(_HEADER_BYTES).ljust(_HEADER_BYTES, b"\0"))):
                return False
            place += step
        return place > size


def _ends_in_packets(file: BinaryIO, size: int, packet_bytes: int, sync_at: int) -> bool:
    file.seek(max(size - 3 * packet_bytes, 0))
    return file.read()[sync_at::packet_bytes] == 3 * _TS_SYNC


# Each gives the size of the part that begins with this header, or 0 if it does not say.


def _mp4_box(header: bytes) -> int:
    size, kind = int.from_bytes(header[:4]), header[4:8]
    if not (kind.isalpha() and kind.islower()):  # phones append data of their own
        return 0
    return int.from_bytes(header[8:16]) if size == 1 else size


def _avi_chunk(header: bytes) -> int:
    size = int.from_bytes(header[4:8], "little")
    return 8 + size if header.startswith(b"RIFF") and size != 0xFFFFFFFF else 0


def _asf_object(header: bytes) -> int:
    return int.from_bytes(header[16:24], "little") if header.startswith(_ASF_PARTS) else 0


def _flv_tag(header: bytes) -> int:
    if header.startswith(b"FLV"):
        return int.from_bytes(header[5:9]) + 4
    return 11 + int.from_bytes(header[1:4]) + 4 if header[0] in _FLV_TAGS else 0


def _matroska_element(header: bytes) -> int:
    """An ID and a size, each as many bytes long as the place of its first 1 bit. A size of all ones is open."""
    if (id_bytes := 9 - header[0].bit_length()) > 4 or not header[id_bytes]:
        return 0
    size_bytes = 9 - header[id_bytes].bit_length()
    open_size = (1 << 7 * size_bytes) - 1
    size = int.from_bytes(header[id_bytes : id_bytes + size_bytes]) & open_size
    return id_bytes + size_bytes + (0 if size == open_size else size)  # an open part is stepped into


_PART_SIZES = {"mov": _mp4_box, "avi": _avi_chunk, "asf": _asf_object, "flv": _flv_tag, "matroska": _matroska_element}
