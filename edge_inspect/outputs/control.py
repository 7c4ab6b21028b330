"""The Unix socket by which `edge-inspect control` reaches a running loop: one line of JSON each way."""

import contextlib
import logging
import os
import socket
import socketserver
import tempfile
import threading
from collections.abc import Callable
from pathlib import Path
from typing import Any

import msgspec

from edge_inspect.core.commands import Command, Commands
from edge_inspect.core.events import Event
from edge_inspect.core.records import status_record
from edge_inspect.core.status import HUNG, LatestStatus, Status
from edge_inspect.errors import InspectError

LONGEST_REQUEST = 4096


class Diagnose(msgspec.Struct, tag=True):
    """Asks what the camera shows, for `doctor`."""


class Answer(msgspec.Struct):
    text: str = ""
    error: str = ""
    status: dict[str, Any] = {}
    fabrics: list[str] = []
    diagnostics: Any = None


class Control(socketserver.ThreadingUnixStreamServer):
    """Only the socket's owner and group may use it. The request `null` only asks for the state."""

    daemon_threads, block_on_close = True, False

    def __init__(
        self, path: Path, commands: Commands, fabrics: Callable[[], list[str]], diagnose: Callable[[], object]
    ) -> None:
        self._path, self._commands, self._fabrics, self._diagnose = path, commands, fabrics, diagnose
        self._status = LatestStatus()
        if _answers(path):
            raise InspectError(f"{path}: another `edge-inspect run` is using it. Stop that one first.")
        super().__init__(str(path), socketserver.BaseRequestHandler, bind_and_activate=False)
        try:
            if path.is_socket():
                path.unlink()
            self.server_bind()
            path.chmod(0o660)
            self.server_activate()
        except OSError as error:
            self.server_close()
            raise InspectError(f"{path}: cannot listen there ({error}). Set `socket` in [station].") from error
        threading.Thread(target=self._serve, name="control", daemon=True).start()

    def send(self, event: Event) -> None:
        if isinstance(event, Status):
            self._status.hear(event)

    def close(self, deadline_s: float) -> None:
        with contextlib.suppress(OSError):
            self._path.unlink()
            self.socket.shutdown(socket.SHUT_RDWR)
        self.server_close()

    def finish_request(self, request: Any, client_address: Any) -> None:
        with contextlib.suppress(OSError), request.makefile("rb") as lines:
            request.settimeout(5)
            request.sendall(msgspec.json.encode(self._answer(lines.readline(LONGEST_REQUEST))) + b"\n")

    def _serve(self) -> None:
        with contextlib.suppress(OSError):  # closing the socket ends it, without serve_forever's polling
            while True:
                self.process_request(*self.get_request())

    def _answer(self, line: bytes) -> Answer:
        try:
            command = msgspec.json.decode(line, type=Command | Diagnose | None)
            if isinstance(command, Diagnose):
                return Answer(diagnostics=self._diagnose())
            if command and self._status.hung:
                raise InspectError(HUNG)
            text = self._commands.submit(command).result() if command else ""
        except Exception as error:  # whatever went wrong, the one who asked is told
            if not isinstance(error, InspectError | msgspec.DecodeError):
                logging.getLogger(__name__).exception("A request to the control socket failed.")
            return Answer(error=str(error) or repr(error))
        return Answer(text, "", status_record(self._status.current), self._fabrics())


def ask(path: Path, command: Command | Diagnose | None, timeout_s: float | None = None) -> Answer:
    try:
        with socket.socket(socket.AF_UNIX) as connection, connection.makefile("rb") as lines:
            connection.settimeout(timeout_s)
            connection.connect(str(path))
            connection.sendall(msgspec.json.encode(command) + b"\n")
            answer = msgspec.json.decode(lines.readline(), type=Answer)
    except (OSError, msgspec.DecodeError) as error:
        raise InspectError(f"{path}: no answer ({error}). Check that `edge-inspect run` is running.") from error
    if answer.error:
        raise InspectError(answer.error)
    return answer


def own_socket() -> Path:
    """Where this process listens, so that its user's `control` finds it without being told."""
    return _folder() / f"{os.getpid()}.sock"


def find_socket() -> Path:
    paths = [path for path in sorted(_folder().glob("*.sock")) if _answers(path)]
    if len(paths) > 1:
        raise InspectError(f"several are running. Choose one with --config, or --socket: {', '.join(map(str, paths))}.")
    if not paths:
        raise InspectError("no `edge-inspect run` of yours is running. For a station, give its settings with --config.")
    return paths[0]


def _folder() -> Path:
    try:
        folder = Path(os.environ.get("XDG_RUNTIME_DIR") or tempfile.gettempdir(), f"edge-inspect-{os.getuid()}")
        folder.mkdir(0o700, exist_ok=True)
        found = folder.lstat()
    except OSError as error:
        raise InspectError(f"there is no place for the control socket ({error}). Set XDG_RUNTIME_DIR.") from error
    if found.st_uid != os.getuid() or found.st_mode & 0o077:
        raise InspectError(f"{folder}: others can use this folder. Remove it.")
    return folder


def _answers(path: Path) -> bool:
    with socket.socket(socket.AF_UNIX) as connection, contextlib.suppress(OSError):
        connection.settimeout(1)
        connection.connect(str(path))
        return True
    return False
