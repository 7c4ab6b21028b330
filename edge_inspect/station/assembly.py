"""From settings to a running loop: the one place where sources, outputs and the line are put together."""

from __future__ import annotations

import contextlib
import functools
import os
import signal
import tempfile
import time
from pathlib import Path
from typing import TYPE_CHECKING

from edge_inspect.errors import InspectError

if TYPE_CHECKING:
    from collections.abc import Callable, Iterator

    from edge_inspect.core.events import Output
    from edge_inspect.fabrics.manager import FabricManager
    from edge_inspect.fabrics.store import FabricStore
    from edge_inspect.outputs.links import Links
    from edge_inspect.settings import Settings
    from edge_inspect.sources.source import Setup, Source
    from edge_inspect.station.loop import Loop, Start

KNOWN_DEFECTS = 500
PASSING_LOG_MB = 50  # it may lie in memory


def with_page(settings: Settings, listen: str | None, password_file: str | None) -> Settings:
    """With the command line's options for the page."""
    from msgspec.structs import replace

    if password_file and not (listen or settings.web):
        raise InspectError("--password-file is for the page. Give --web too.")
    if password_file and settings.web:
        settings = replace(settings, web=replace(settings.web, password=None))
    return settings.changed("web", listen=listen, password_file=password_file)


@contextlib.contextmanager
def station(
    settings: Settings,
    *,
    log: Path | None = None,
    as_json: bool = False,
    open_camera: Callable[[Setup], Source] | None = None,
) -> Iterator[Loop]:
    """A loop that is ready to run. With a settings file it is patient: what is missing is shown and retried."""
    from edge_inspect.core.commands import Commands
    from edge_inspect.outputs.gpio import Gpio

    retrying, log = settings.folder is not None, log or settings.log
    commands = Commands()
    outputs: list[Output] = []
    notices: dict[str, str] = {}
    with contextlib.ExitStack() as stack, contextlib.ExitStack() as if_failed:
        if_failed.callback(_close, outputs)
        stack.enter_context(_alone_with(log, retrying))
        # The pins come first, so that they are safe while the rest loads.
        gpio = settings.gpio and Gpio(settings.gpio, commands, notices, retrying=retrying)
        outputs += [gpio] if gpio else []
        if settings.web:
            settings.web.check()
        if passing := bool(settings.web and not log):  # the page's map and reports are read from a log
            folder = tempfile.TemporaryDirectory(prefix="edge-inspect-", ignore_cleanup_errors=True)
            log, settings = (
                Path(stack.enter_context(folder), "rolls.db"),
                settings.changed("station", log_mb=PASSING_LOG_MB),
            )

        from edge_inspect.fabrics.manager import FabricManager
        from edge_inspect.fabrics.store import FabricStore
        from edge_inspect.inspection.roll_inspection import LineSettings
        from edge_inspect.outputs.links import Links
        from edge_inspect.outputs.saved_state import Choices, SavedState
        from edge_inspect.station.loop import Loop, Start

        links, detector, camera = Links(commands, notices), settings.detector, settings.camera
        model = Path(detector.model) if detector.model else None
        choices = Choices(model.stem if model else "", detector.sensitivity, camera.mm_per_px)
        saved = log and SavedState(log, notices, choices if retrying else None)
        outputs += [saved] if saved else []
        choices = saved.choices if saved and retrying else choices

        store = FabricStore(settings.folder and settings.folder / "fabrics", model)
        fabrics = FabricManager(store, choices.sensitivity, detector.threads, camera.size)
        if choices.fabric:
            (fabrics.insist_on if retrying else fabrics.choose)(choices.fabric)
        source = stack.enter_context(_source(settings, fabrics, retrying, open_camera))
        start = _start(log, source, Start(stop=saved.stop if saved else None, mm_per_px=choices.mm_per_px))
        for output in _outputs(settings, source, links, store, log, as_json):
            outputs.append(output)
        if settings.web and log:
            from edge_inspect.web.server import Page
            from edge_inspect.web.station_link import StationLink

            shown = StationLink(links, store, source, log, settings.grading, passing=passing)
            outputs.append(Page(settings.web, shown, retrying=retrying))

        inputs = (gpio.pulses, gpio.turns) if gpio else ()
        machine = LineSettings(
            settings.travel, settings.warn, settings.stop, detector.strong_score, camera.timeout_s, *inputs
        )
        loop = Loop(fabrics, source, outputs, machine, start, links, retrying=retrying)
        if_failed.pop_all()
        yield loop


def run_until_signalled(loop: Loop) -> None:
    for number in signal.SIGINT, signal.SIGTERM:
        signal.signal(number, lambda *_: loop.stopping.set())
    loop.run()


def _outputs(
    settings: Settings, source: Source, links: Links, store: FabricStore, log: Path | None, as_json: bool
) -> Iterator[Output]:
    """The loop serves them in this order. A new output is one more line here."""
    from edge_inspect.core.clock import Clock
    from edge_inspect.doctor.diagnostics import diagnose_running
    from edge_inspect.outputs.console import Console
    from edge_inspect.outputs.control import Control, own_socket
    from edge_inspect.outputs.serial_port import SerialPort
    from edge_inspect.outputs.systemd import Systemd
    from edge_inspect.roll.log import Log

    retrying, diagnose = settings.folder is not None, functools.partial(diagnose_running, links.viewfinder, source)
    if settings.serial:
        yield SerialPort(settings.serial, links.commands, links.notices, retrying=retrying)
    if settings.modbus:
        with _extra("modbus"):
            from edge_inspect.outputs.modbus.server import Modbus
        yield Modbus(settings.modbus, links.commands, links.notices, retrying=retrying)
    writer = None
    if log:
        writer = Log(log, links.notices, settings.station.log_mb, retrying=retrying, clock_is_set=Clock().is_set)
        yield writer
    if address := os.environ.get("NOTIFY_SOCKET"):
        yield Systemd(address)
    yield Console(links.notices, as_json=as_json)
    with contextlib.suppress(InspectError):  # a convenience: inspection does not depend on it
        yield Control(own_socket(), links.commands, store.names, diagnose)
    try:
        if settings.socket:
            yield Control(settings.socket, links.commands, store.names, diagnose)
    except InspectError as error:
        links.notices["control"] = str(error)
    if settings.mqtt:  # last, since it may take longest to close
        with _extra("mqtt"):
            from edge_inspect.outputs.mqtt.publisher import Mqtt
        yield Mqtt(settings.mqtt, writer, links.notices, settings.grading)


@contextlib.contextmanager
def _extra(name: str) -> Iterator[None]:
    try:
        yield
    except ImportError as error:
        raise InspectError(f"{error}. Install edge-inspect with the extra `{name}`.") from error


def _source(
    settings: Settings, fabrics: FabricManager, retrying: bool, open_camera: Callable[[Setup], Source] | None
) -> Source:
    from edge_inspect.sources.opening import open_source
    from edge_inspect.sources.reopening import HUNG_S, Reopening
    from edge_inspect.sources.video import without_secrets

    address = str(settings.camera.source)

    def reopen(setup: Setup) -> Source:
        if open_camera:
            return open_camera(setup)
        return open_source(address, size=setup.size, camera=setup.camera, bits=setup.bits, grey=setup.grey)

    opened: Source | InspectError
    try:
        opened = reopen(fabrics.active.setup)
        if not opened.live:
            return opened
    except InspectError as error:
        if not retrying:
            raise
        opened = error
    hung_s = max(HUNG_S, 2 * settings.camera.timeout_s)
    return Reopening(without_secrets(address), reopen, fabrics.active.setup, opened, hung_s)


def _start(log: Path | None, source: Source, start: Start) -> Start:
    """A camera goes on with the roll that was left open. A recording is a roll of its own."""
    from dataclasses import replace

    from edge_inspect.core.commands import LONGEST_NAME
    from edge_inspect.roll.reader import RollReader

    if not source.live:
        return replace(start, name=Path(source.name).name.encode(errors="replace").decode()[:LONGEST_NAME])
    if log:
        with contextlib.suppress(InspectError), RollReader(log) as reader:  # the log's writer reports what is wrong
            if not (last := reader.find()).roll.ended:
                known = [defect.finding for defect in reader.defects(last, last.roll.defects - KNOWN_DEFECTS)]
                return replace(start, roll=last.roll, known=known)
    return start


@contextlib.contextmanager
def _alone_with(log: Path | None, retrying: bool) -> Iterator[None]:
    import fcntl

    with contextlib.ExitStack() as stack:
        try:
            if log:
                log.parent.mkdir(parents=True, exist_ok=True)
                lock = stack.enter_context(log.with_name(f"{log.name}.lock").open("a"))
                fcntl.flock(lock, fcntl.LOCK_EX | fcntl.LOCK_NB)
        except BlockingIOError as error:
            raise InspectError(f"{log}: another `edge-inspect run` is writing it. Stop that one first.") from error
        except OSError as error:
            if not retrying:
                raise InspectError(f"{log}: cannot write there ({error.strerror}). Choose another place.") from error
        yield


def _close(outputs: list[Output]) -> None:
    for output in outputs:
        output.close(time.monotonic())
