"""The capture loop."""

import threading
import time
from collections.abc import Sequence

from edge_inspect.detect.inspector import Inspector
from edge_inspect.detect.result import Box, Result
from edge_inspect.errors import InspectError
from edge_inspect.line.events import Alarm, Event, Finding, Output, State, Status
from edge_inspect.sources.source import Frame, Source

HEARTBEAT_S = 0.25
STALE_S = 1
DRAIN_S = 2


class Loop:
    """Inspects a source until it ends or `stopping` is set."""

    def __init__(self, inspector: Inspector, source: Source, outputs: Sequence[Output]) -> None:
        self.stopping = threading.Event()
        self.errors: list[str] = []
        self.frames = self.defects = 0
        self._inspector, self._source, self._outputs = inspector, source, outputs
        self._state = (State.STARTING, "")
        self._frame_s = time.monotonic()
        self._heartbeat_s = 0.0

    def run(self) -> None:
        try:
            self._report(State.STARTING)
            while not self.stopping.is_set() and self._step():
                pass
        finally:
            self._report(State.ENDED)
            deadline_s = time.monotonic() + DRAIN_S
            for output in self._outputs:
                output.close(deadline_s)

    def _step(self) -> bool:
        try:
            if (frame := self._source.read()) is None:
                return False
            result = self._inspect(frame)
        except TimeoutError:
            stale = time.monotonic() - self._frame_s > STALE_S
            self._report(*((State.FAULT, "no frames") if stale else self._state))
        except InspectError as error:
            self.errors.append(str(error))
            self._report(State.FAULT, str(error))
        else:
            self._frame_s = time.monotonic()
            self.frames += 1
            for defect in result.defects:
                self.defects += 1
                x, y, width, height = box = Box(defect.x, defect.y, defect.width, defect.height)
                finding = Finding(
                    self.defects, defect.kind, defect.score, y + height // 2, x + width // 2, height, width
                )
                self._send(Alarm(finding, frame.index, box))
            self._report(*((State.BLIND, result.reason) if result.reason else (State.INSPECTING, "")))
        return True

    def _inspect(self, frame: Frame) -> Result:
        try:
            return self._inspector.inspect(frame.pixels)
        except InspectError as error:
            if self._source.live or frame.time_s is not None:  # the next frame will be no different
                self.stopping.set()
            raise InspectError(f"{frame.name}: {error}") from error

    def _report(self, state: State, reason: str = "") -> None:
        if (state, reason) != self._state or time.monotonic() >= self._heartbeat_s:
            self._state, self._heartbeat_s = (state, reason), time.monotonic() + HEARTBEAT_S
            self._send(
                Status(
                    state, reason, self.frames, self._source.dropped, self.defects, may_run=state == State.INSPECTING
                )
            )

    def _send(self, event: Event) -> None:
        for output in self._outputs:
            output.send(event)
