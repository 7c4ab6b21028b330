"""All the checks, in order. A running station keeps its camera, and lends its eyes."""

import contextlib
from collections.abc import Iterator
from dataclasses import replace
from pathlib import Path

import msgspec

from edge_inspect.core.choices import Choices
from edge_inspect.core.clock import Clock
from edge_inspect.core.status import State
from edge_inspect.detect.model import Model
from edge_inspect.doctor import devices
from edge_inspect.doctor.check import Check, Level
from edge_inspect.doctor.diagnostics import ImageDiagnostics, check_diagnostics, diagnose
from edge_inspect.doctor.industrial import check_industrial, usb3_vision_devices
from edge_inspect.doctor.speed import Line, check_speed, inspection_rate
from edge_inspect.errors import InspectError
from edge_inspect.fabrics.active import setup_for
from edge_inspect.fabrics.store import FabricStore
from edge_inspect.inspection.scales import Scales
from edge_inspect.outputs.control import Answer, Diagnose, ask
from edge_inspect.outputs.saved_state import recall_choices
from edge_inspect.settings import Settings
from edge_inspect.sources import aravis, picamera
from edge_inspect.sources.opening import attached_cameras, is_camera, open_source, same_camera
from edge_inspect.sources.source import Frame, Setup, Source

ANSWER_S, LOOK_S = 10, 120


def running_station(settings: Settings) -> Answer | None:
    with contextlib.suppress(InspectError):
        return ask(settings.socket, None, ANSWER_S) if settings.socket else None
    return None


def examine(
    settings: Settings,
    address: str | None = None,
    size: tuple[int, int] | None = None,
    mm_per_px: float | None = None,
    m_per_min: float | None = None,
) -> Iterator[Check]:
    """Without an `address`, it looks through the station's camera, or else the first one."""
    station, cameras = running_station(settings), attached_cameras()
    own = str(settings.camera.source) if settings.folder else None
    address = address or own or next((camera.address for camera in cameras if not camera.problem), None)
    if settings.folder:
        yield from _check_station(station)
    is_own = bool(address and own and same_camera(address, own))
    industrial = list(check_industrial(address, held=bool(station) and is_own)) if address else []
    yield from industrial
    if cameras or not industrial:
        needed = not industrial and (not address or is_camera(address))
        yield from devices.check_cameras(cameras, needed=needed, held=bool(station))
    yield from devices.check_ports(ports := _ports(settings))
    yield from devices.check_chips(settings.gpio)
    yield from devices.check_permissions(
        settings.folder, _camera_devices(address or ""), ports.values(), pins=bool(settings.gpio)
    )
    if settings.folder and not Clock().is_set():
        remedy = "Give it a time server, or a clock with a battery."
        yield Check("clock", Level.NOTE, "it is not set, so logged times are marked as doubtful.", remedy)
    if not address or any(check.level == Level.PROBLEM for check in industrial):
        return
    try:
        choices, model = _chosen(settings) if is_own else (Choices(), None)
    except InspectError as error:
        choices, model = Choices(), None
        yield Check("fabric", Level.PROBLEM, str(error))
    try:
        if station and settings.socket and is_own:
            if size:
                raise InspectError("the running station holds the camera at its own size. Stop it to try another.")
            diagnostics = msgspec.convert(ask(settings.socket, Diagnose(), LOOK_S).diagnostics, ImageDiagnostics)
        else:
            setup = setup_for(model) if model else Setup(settings.camera.size if is_own else None)
            diagnostics = _diagnose_source(address, replace(setup, size=size or setup.size))
    except InspectError as error:
        yield Check("picture", Level.PROBLEM, str(error))
        return
    yield Check("picture", Level.OK, f"{diagnostics.name}, {diagnostics.size[0]}x{diagnostics.size[1]}")
    yield from check_diagnostics(diagnostics)
    scale = mm_per_px or (None if size else Scales(choices.mm_per_px, choices.scales).at(diagnostics.size).mm_per_px)
    line = Line(settings.travel, scale, m_per_min or settings.travel.m_per_min)
    try:
        yield check_speed(
            diagnostics,
            inspection_rate(diagnostics.size, model, settings.detector.threads) if diagnostics.rate else 0,
            line,
        )
    except InspectError as error:
        yield Check("speed", Level.PROBLEM, str(error))


def _camera_devices(address: str) -> list[Path]:
    if address.startswith(aravis.SCHEME):
        return usb3_vision_devices()
    patterns = ["video*", "media*", "dma_heap/*"] if address.startswith(picamera.SCHEME) else ["video*"]
    return [path for pattern in patterns for path in sorted(Path("/dev").glob(pattern))]


def _ports(settings: Settings) -> dict[str, str]:
    ports = {
        "`port` in [serial]": settings.serial.port if settings.serial else None,
        "`device` in [modbus]": settings.modbus.device if settings.modbus else None,
    }
    return {key: port for key, port in ports.items() if port}


def _check_station(station: Answer | None) -> Iterator[Check]:
    if not station:
        remedy = "If it should be: `sudo systemctl start edge-inspect`, and `journalctl -u edge-inspect` for the cause."
        yield Check("station", Level.NOTE, "it is not running.", remedy)
        return
    status = station.status
    found = f"{status['state']}{': ' if status['reason'] else ''}{status['reason']}"
    if status["state"] == State.INSPECTING:
        yield Check("station", Level.OK, f"inspecting {status['fabric']}.")
    elif status["state"] == State.UNCALIBRATED:
        yield Check("station", Level.NOTE, found, "Use the page, or `edge-inspect control calibrate NAME`.")
    else:
        yield Check("station", Level.PROBLEM if status["state"] in (State.BLIND, State.FAULT) else Level.NOTE, found)
    if status["stop"]:
        remedy = "Look at the cloth, then press reset."
        yield Check("station", Level.NOTE, f"it has stopped the machine ({status['stop']}).", remedy)
    yield from (Check("station", Level.PROBLEM, notice) for notice in status["notices"].values())


def _chosen(settings: Settings) -> tuple[Choices, Model | None]:
    """What the station runs with, or would start with."""
    assert settings.folder and settings.log
    first = Path(settings.detector.model) if settings.detector.model else None
    choices, _ = recall_choices(settings.log, settings.choices)
    return choices, FabricStore(settings.folder / "fabrics", first).load(choices.fabric) if choices.fabric else None


def _diagnose_source(address: str, setup: Setup) -> ImageDiagnostics:
    with open_source(address, size=setup.size, camera=setup.camera, bits=setup.bits, grey=setup.grey) as source:
        return diagnose(_whole(source), source.settings, live=source.live)


def _whole(source: Source) -> Iterator[Frame]:
    for frame in source:
        if isinstance(frame, InspectError):
            raise frame
        yield frame
