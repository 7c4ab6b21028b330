"""Changing the fabric in use, while inspection goes on.

All of this runs on the station's thread. Each command is a generator that yields while its job runs elsewhere.
"""

import functools
import time
from collections import deque
from collections.abc import Callable, Generator, Mapping
from dataclasses import dataclass, replace
from typing import TYPE_CHECKING, TypeAlias, TypeVar

from edge_inspect.core import commands as asked
from edge_inspect.core.commands import Answer, Reply, checked_name
from edge_inspect.core.units import Size
from edge_inspect.detect.model import Model
from edge_inspect.detect.result import Box
from edge_inspect.errors import InspectError
from edge_inspect.fabrics.active import ActiveFabric
from edge_inspect.fabrics.jobs import FabricJobs
from edge_inspect.fabrics.store import FabricStore
from edge_inspect.frames import Pixels
from edge_inspect.sources.source import Setup, Source

if TYPE_CHECKING:
    from edge_inspect.detect.calibration import Sample

RETRY_S = 2
MAX_CALIBRATION_S = 3600

Done = TypeVar("Done")
Task: TypeAlias = Generator[None, None, Done]
FabricCommand: TypeAlias = asked.Calibrate | asked.ChangeFabric | asked.Sensitivity | asked.Adjust


@dataclass
class _Calibration:
    progress: float = 0
    cancelled: bool = False
    offered: tuple[Pixels, Mapping[str, float]] | None = None


class FabricManager:
    """`size` is what to ask of the camera for a calibration; without it, the size in use is kept."""

    def __init__(self, jobs: FabricJobs, active: ActiveFabric, camera: Source, size: Size | None = None) -> None:
        self.active = active
        self._jobs, self._camera, self._size = jobs, camera, size
        self._tasks: deque[tuple[Task[str], Reply | None]] = deque()
        self._calibration: _Calibration | None = None
        self._now_s = self._retry_s = 0.0
        self._mm_per_px: float | None = None

    @classmethod
    def of(cls, model: Model, camera: Source, name: str = "fabric") -> "FabricManager":
        """With this model in use, and nothing on disk."""
        jobs = FabricJobs(FabricStore())
        return cls(jobs, jobs.save(name, model, 1), camera)

    @property
    def calibrating(self) -> bool:
        return self._calibration is not None

    @property
    def progress(self) -> float | None:
        return self._calibration.progress if self._calibration else None

    def check_idle(self) -> None:
        if self._calibration:
            raise InspectError("a calibration is under way. Wait for it, or cancel it.")

    def obey(self, command: FabricCommand, reply: Reply) -> None:
        self.check_idle()
        match command:
            case asked.Calibrate(name, seconds, keep_camera):
                task = self._calibrate(checked_name(name) or time.strftime("%Y-%m-%d %H.%M.%S"), seconds, keep_camera)
            case asked.ChangeFabric(name):
                task = self._choose(name)
            case asked.Sensitivity(value):
                task = self._set_sensitivity(value)
            case asked.Adjust(control, value):
                task = self._adjust(control, value)
        self._tasks.append((task, reply))

    def learn_as_good(self, pixels: Pixels, box: Box, reply: Reply) -> None:
        self._tasks.append((self._extend(pixels, box), reply))

    def offer(self, pixels: Pixels) -> None:
        """A frame for the calibration, which takes the newest whenever it is free."""
        if self._calibration:
            self._calibration.offered = pixels, dict(self._camera.settings)

    def cancel(self) -> str:
        if not self._calibration:
            raise InspectError("no calibration is under way.")
        self._calibration.cancelled = True
        return "Cancelled the calibration."

    def advance(self, now_s: float, mm_per_px: float | None) -> list[Answer]:
        """Go on with the oldest command, if its job is done. The scale is for a calibration's summary."""
        self._now_s, self._mm_per_px = now_s, mm_per_px
        if self.active.trouble and not self._tasks and now_s >= self._retry_s:
            self._tasks.append((self._retry(), None))
        if not self._tasks:
            return []
        outcome: str | Exception
        try:
            next(self._tasks[0][0])
            return []
        except StopIteration as done:
            outcome = done.value
        except Exception as error:  # whoever asked is told, and the station lives on
            outcome = error
        _, reply = self._tasks.popleft()
        return [Answer(reply, outcome)] if reply else []

    def close(self) -> list[Answer]:
        tasks, self._tasks = self._tasks, deque()
        return [Answer(reply, InspectError("the inspector ended before it was done.")) for _, reply in tasks if reply]

    def _run(self, job: Callable[[], Done]) -> Task[Done]:
        future = self._jobs.start(job)
        while not future.done():
            yield
        return future.result()

    def _use(self, active: ActiveFabric) -> None:
        if active.setup != self.active.setup:
            self._camera.change(active.setup)
        self.active = active

    def _choose(self, name: str) -> Task[str]:
        self._use((yield from self._run(functools.partial(self._jobs.load, name, self.active.sensitivity))))
        return f"The fabric is now {name}."

    def _retry(self) -> Task[str]:
        before, self._retry_s = self.active, self._now_s + RETRY_S
        loaded = yield from self._run(lambda: self._jobs.load_or_wait(before.name, before.sensitivity, self._size))
        self._use(replace(before, trouble=loaded.trouble) if loaded.trouble else loaded)
        return ""

    def _set_sensitivity(self, value: float) -> Task[str]:
        self._use((yield from self._run(functools.partial(self._jobs.with_sensitivity, self.active, value))))
        return f"The sensitivity is now {value:g}."

    def _extend(self, pixels: Pixels, box: Box) -> Task[str]:
        self._use((yield from self._run(functools.partial(self._jobs.extend, self.active, pixels, box))))
        return f"Added it to {self.active.name} as good cloth."

    def _adjust(self, control: str, value: float) -> Task[str]:
        before, camera = self.active, self._camera
        if control not in camera.ranges:
            raise InspectError(f"{camera.name}: it has no control {control!r}.")
        self.active = replace(before, adjusted=True)  # before any such frame comes
        try:
            yield from self._run(lambda: camera.adjust(**{control: value}))
        finally:
            self.active = before
        settings = dict(camera.settings)
        suits = before.model is not None and settings == before.model.camera
        self._use(replace(before, adjusted=not suits, setup=replace(before.setup, camera=settings)))
        return f"The {control.replace('_', ' ')} is now {settings[control]:g}."

    def _calibrate(self, name: str, seconds: float | None, keep_camera: bool | None) -> Task[str]:
        before, jobs = self.active, self._jobs
        jobs.store.check(name)
        keep = before.adjusted if keep_camera is None else keep_camera
        setup = Setup(self._size or before.setup.size, dict(self._camera.settings) if keep else {})
        # What a camera chose when it was opened may be from before it was aimed.
        if setup != before.setup or (not keep and self._camera.ranges):
            self._camera.change(setup)
        self.active, self._calibration = replace(before, setup=setup), _Calibration()
        try:
            sample = yield from self._run(lambda: jobs.new_sample(before.model))
            settings = yield from self._collect(sample, self._calibration, self._now_s + (seconds or MAX_CALIBRATION_S))
            learnt = yield from self._run(lambda: jobs.learn(sample, settings))
            _check_not_cancelled(self._calibration)
            saved = yield from self._run(lambda: jobs.save(name, learnt.model, before.sensitivity))
        except Exception:
            self._use(before)
            raise
        finally:
            self._calibration = None
        self._use(saved)
        return "\n".join([*learnt.summary(self._mm_per_px), f"The fabric is now {self.active.name}."])

    def _collect(self, sample: "Sample", calibration: _Calibration, end_s: float) -> Task[Mapping[str, float]]:
        """Returns the camera's settings."""
        settings = self.active.setup.camera
        while calibration.progress < 1 and self._now_s <= end_s and not calibration.cancelled:
            if calibration.offered:
                (pixels, settings), calibration.offered = calibration.offered, None
                calibration.progress = yield from self._run(functools.partial(self._jobs.add, sample, pixels))
            else:
                yield
        _check_not_cancelled(calibration)
        return settings


def _check_not_cancelled(calibration: _Calibration) -> None:
    if calibration.cancelled:
        raise InspectError("the calibration was cancelled.")
