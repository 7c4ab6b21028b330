"""From settings to a running loop: the one place where sources, outputs and the station are put together.

Its imports are late, so that the pins are safe before the detector has loaded.
"""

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
    from edge_inspect.fabrics.store import FabricStore
    from edge_inspect.outputs.links import Links
    from edge_inspect.roll.log import Log
    from edge_inspect.settings import Settings
    from edge_inspect.sources.source import Setup, Source
    from edge_inspect.station.loop import Loop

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
    """A loop that is ready to run. With a settings file, what is missing is shown and tried again.

    Afterwards, its `errors` also say what could not be stored.
    """
    from edge_inspect.core.commands import Commands
    from edge_inspect.core.notices import Notices
    from edge_inspect.outputs.gpio.chip import Gpio
    from edge_inspect.outputs.serial_port import SerialPort

    retrying, log = settings.folder is not None, log or settings.log
    commands, notices = Commands(), Notices()
    with contextlib.ExitStack() as stack, contextlib.ExitStack() as if_failed:

        def guarded(output: Output) -> Output:
            if_failed.callback(lambda: output.close(time.monotonic()))
            return output

        stack.enter_context(_alone_with(log, retrying))
        gpio = settings.gpio and Gpio(settings.gpio, commands, notices, retrying=retrying)
        outputs = [guarded(gpio)] if gpio else []
        # Early too, so that its silence passes while the detector loads.
        port = settings.serial and SerialPort(settings.serial, commands, notices, retrying=retrying)
        outputs += [guarded(port)] if port else []
        if settings.web:
            settings.web.check()
        if passing := bool(settings.web and not log):  # the page's map and reports are read from a log
            folder = tempfile.TemporaryDirectory(prefix="edge-inspect-", ignore_cleanup_errors=True)
            log = Path(stack.enter_context(folder), "rolls.db")
            settings = settings.changed("station", log_mb=PASSING_LOG_MB)

        from edge_inspect.core.clock import Clock
        from edge_inspect.fabrics.jobs import FabricJobs
        from edge_inspect.fabrics.manager import FabricManager
        from edge_inspect.fabrics.store import FabricStore
        from edge_inspect.inspection.line_settings import LineSettings
        from edge_inspect.outputs.links import Links
        from edge_inspect.outputs.saved_state import SavedState
        from edge_inspect.roll.log import Log
        from edge_inspect.roll.log_file import LogFile
        from edge_inspect.station.announcer import Announcer
        from edge_inspect.station.loop import Loop
        from edge_inspect.station.starting import first_fabric, take_over

        links, detector, camera = Links(commands, notices), settings.detector, settings.camera
        saved = SavedState(log, notices, settings.choices if retrying else None) if log else None
        if saved:
            guarded(saved)
        choices = saved.choices if saved and retrying else settings.choices
        store = FabricStore(
            settings.folder and settings.folder / "fabrics", Path(detector.model) if detector.model else None
        )
        jobs = FabricJobs(store, detector.threads)
        active = first_fabric(jobs, choices, camera.size, retrying=retrying)
        source = stack.enter_context(_source(settings, active.setup, retrying, open_camera))
        fabrics, writer = FabricManager(jobs, active, source, camera.size), None
        if log:
            file = LogFile(log, own=log == settings.log)
            guarded(
                writer := Log(file, notices, settings.station.log_mb, retrying=retrying, clock_is_set=Clock().is_set)
            )
        start = take_over(source, writer, saved.stop if saved else None, choices, notices)
        outputs += map(guarded, _outputs(settings, source, links, store, writer, as_json))
        if settings.web and log:
            from edge_inspect.web.server import Page
            from edge_inspect.web.station_link import StationLink

            link = StationLink(
                links, store, lambda: fabrics.active.model, source, log, settings.grading, passing=passing
            )
            outputs.append(guarded(Page(settings.web, link, retrying=retrying)))

        if port:
            port.wait_until_ready()
        recorders = [saved, writer] if saved and writer else []
        line = LineSettings(settings.travel, settings.warn, settings.stop, detector.strong_score, camera.timeout_s)
        sensors = gpio.edges if gpio else None
        loop = Loop(
            fabrics, source, Announcer(recorders, outputs), start, line, links, sensors=sensors, retrying=retrying
        )
        if_failed.pop_all()
        yield loop
        loop.errors += [*saved.losses, *writer.losses] if saved and writer else []


def run_until_signalled(loop: Loop) -> None:
    for number in signal.SIGINT, signal.SIGTERM:
        signal.signal(number, lambda *_: loop.stopping.set())
    loop.run()


def _outputs(
    settings: Settings, source: Source, links: Links, store: FabricStore, log: Log | None, as_json: bool
) -> Iterator[Output]:
    """The loop serves them in this order. A new output is one more line here."""
    from edge_inspect.core.notices import Topic
    from edge_inspect.doctor.diagnostics import diagnose_running
    from edge_inspect.outputs.console import Console
    from edge_inspect.outputs.control import Control, own_socket
    from edge_inspect.outputs.systemd import Systemd

    retrying, diagnose = settings.folder is not None, functools.partial(diagnose_running, links.viewfinder, source)
    if settings.modbus:
        with _extra("modbus"):
            from edge_inspect.outputs.modbus.server import Modbus
        yield Modbus(
            settings.modbus, links.commands, links.notices, retrying=retrying, log=log.file.path if log else None
        )
    if address := os.environ.get("NOTIFY_SOCKET"):
        yield Systemd(address)
    yield Console(links.notices, as_json=as_json)
    with contextlib.suppress(InspectError):  # a convenience: inspection does not depend on it
        yield Control(own_socket(), links.commands, store.names, diagnose)
    try:
        if settings.socket:
            yield Control(settings.socket, links.commands, store.names, diagnose)
    except InspectError as error:
        links.notices.post(Topic.CONTROL, str(error))
    if settings.mqtt:  # last, since it may take longest to close
        with _extra("mqtt"):
            from edge_inspect.outputs.mqtt.publisher import Mqtt
        yield Mqtt(settings.mqtt, log, links.notices, settings.grading)


@contextlib.contextmanager
def _extra(name: str) -> Iterator[None]:
    try:
        yield
    except ImportError as error:
        raise InspectError(f"{error}. Install edge-inspect with the extra `{name}`.") from error


def _source(settings: Settings, setup: Setup, retrying: bool, open_camera: Callable[[Setup], Source] | None) -> Source:
    from edge_inspect.sources.opening import open_source
    from edge_inspect.sources.reopening import HUNG_S, Reopening
    from edge_inspect.sources.stream import without_secrets

    address = str(settings.camera.source)

    def reopen(setup: Setup) -> Source:
        if open_camera:
            return open_camera(setup)
        return open_source(address, size=setup.size, camera=setup.camera, bits=setup.bits, grey=setup.grey)

    opened: Source | InspectError
    try:
        opened = reopen(setup)
        if not opened.live:
            return opened
    except InspectError as error:
        if not retrying:
            raise
        opened = error
    return Reopening(without_secrets(address), reopen, setup, opened, max(HUNG_S, 2 * settings.camera.timeout_s))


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
