"""The serial line protocol. docs/serial.md describes it byte by byte."""

import binascii

from edge_inspect.line.events import Alarm, Event


def encode(event: Event, sequence: int) -> bytes:
    if isinstance(event, Alarm):
        defect = event.defect
        words = (
            f"DEFECT kind={defect.kind} score={defect.score} frame={event.frame} "
            f"x={defect.x} y={defect.y} w={defect.width} h={defect.height}"
        )
    else:
        words = f"STATE state={event.state} frames={event.frames} dropped={event.dropped} found={event.defects}"
    body = f"{sequence % 65536} {words}".encode("ascii")
    return b"$%b*%04X\r\n" % (body, binascii.crc_hqx(body, 0xFFFF))
