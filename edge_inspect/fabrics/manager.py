"""The model in use. Loading, calibrating and extending run on a thread, while the loop goes on."""

import contextlib
import queue
import threading
import time
from collections.abc import Callable, Mapping
from dataclasses import dataclass, replace

from edge_inspect.core.commands import Reply
from edge_inspect.detect.inspector import Inspector, checked_sensitivity
from edge_inspect.detect.model import Model
from edge_inspect.errors import InspectError
from edge_inspect.fabrics.store import FabricStore
from edge_inspect.frames import Pixels
from edge_inspect.sources.source import Setup, Source

RETRY_S = 2
LONGEST_CALIBRATION_S = 3600


@dataclass(frozen=True)
class ActiveFabric:
    """Replaced whole, so the loop sees the old one or the new one."""

    name: str = ""
    sensitivity: float = 1
    inspector: Inspector | None = None
    trouble: str = ""
    calibrating: bool = False
    setup: Setup = Setup()  # noqa: RUF009  (it is frozen)
    adjusted: bool = False
    """The camera was set by hand. The inspector did not learn such pictures, so it must not judge them."""


def setup_for(model: Model) -> Setup:
    return Setup((model.width, model.height), model.camera, model.bits, not model.colour)


class FabricManager:
    """`size` is what to ask of the camera for a calibration; without it, the size in use is kept."""

    def __init__(
        self, store: FabricStore, sensitivity: float = 1, threads: int = 1, size: tuple[int, int] | None = None
    ) -> None:
        self.store, self._threads, self._size = store, threads, size
        self.active = ActiveFabric(sensitivity=checked_sensitivity(sensitivity), setup=Setup(size))
        self.progress = 0.0
        self._jobs: queue.SimpleQueue[tuple[Callable[[], str], Reply] | None] = queue.SimpleQueue()
        self._offered: queue.Queue[tuple[Pixels, Mapping[str, float]]] = queue.Queue(1)
        self._cancelled = threading.Event()

    @classmethod
    def of(cls, model: Model, name: str = "fabric", sensitivity: float = 1, threads: int = 1) -> "FabricManager":
        """With this model in use, and nothing on disk."""
        fabrics = cls(FabricStore(), sensitivity, threads)
        fabrics.choose(fabrics.store.save(name, model))
        return fabrics

    def start(self) -> None:
        threading.Thread(target=self._work, name="fabrics", daemon=True).start()

    def close(self) -> None:
        self._cancelled.set()
        self._jobs.put(None)

    def later(self, job: Callable[[], str], reply: Reply) -> None:
        """Run one of the methods below on the thread."""
        if self.active.calibrating:
            raise InspectError("a calibration is under way. Wait for it, or cancel it.")
        self._jobs.put((job, reply))

    def offer(self, pixels: Pixels, camera: Mapping[str, float]) -> None:
        """A frame for the calibration, passed over if that is still busy with the last."""
        with contextlib.suppress(queue.Full):
            self._offered.put_nowait((pixels, camera))

    def cancel(self) -> str:
        if not self.active.calibrating:
            raise InspectError("no calibration is under way.")
        self._cancelled.set()
        return "Cancelled the calibration."

    def choose(self, name: str) -> str:
        self._use(name, self.store.load(name), self.active.sensitivity)
        return f"The fabric is now {name}."

    def insist_on(self, name: str) -> None:
        """As `choose`, but a model that cannot be loaded is shown as trouble and tried again."""
        try:
            self.choose(name)
        except InspectError as error:
            self.active = replace(self.active, name=name, trouble=str(error))

    def set_sensitivity(self, value: float) -> str:
        inspector = self.active.inspector and Inspector(
            self.active.inspector.model, self._threads, checked_sensitivity(value)
        )
        self.active = replace(self.active, sensitivity=checked_sensitivity(value), inspector=inspector)
        return f"The sensitivity is now {value:g}."

    def adjust(self, source: Source, control: str, value: float) -> str:
        before = self.active
        if control not in source.ranges:
            raise InspectError(f"{source.name}: it has no control {control!r}.")
        self.active = replace(before, adjusted=True)  # before any such frame comes
        try:
            source.adjust(**{control: value})
        except InspectError:
            self.active = before
            raise
        camera = dict(source.settings)
        suits = before.inspector is not None and camera == before.inspector.model.camera
        self.active = replace(before, adjusted=not suits, setup=replace(before.setup, camera=camera))
        return f"The {control.replace('_', ' ')} is now {camera[control]:g}."

    def extend(self, pixels: Pixels) -> str:
        from edge_inspect.detect.calibration import extend

        if not self.active.inspector:
            raise InspectError("there is no model to add it to. Calibrate first.")
        try:
            model = extend(self.active.inspector.model, [pixels])
        except InspectError as error:
            raise InspectError(f"it is out of the grade, but was not learnt: {error}") from error
        name, inspector = (
            self.store.save(self.active.name, model),
            Inspector(model, self._threads, self.active.sensitivity),
        )
        self.active = replace(self.active, name=name, inspector=inspector)
        return f"Added it to {self.active.name} as good cloth."

    def calibrate(self, name: str, seconds: float | None, camera: Mapping[str, float]) -> str:
        from edge_inspect.detect.calibration import Sample, learn
        from edge_inspect.detect.calibration.sample import ENOUGH_VIEWS

        before, sample = self.active, Sample()
        self.store.check(name)
        self.progress, self._offered = 0, queue.Queue(1)
        self._cancelled.clear()
        self.active = replace(before, calibrating=True, setup=Setup(self._size or before.setup.size, camera))
        end_s = time.monotonic() + (seconds or LONGEST_CALIBRATION_S)
        try:
            while not (sample.enough or time.monotonic() > end_s or self._cancelled.is_set()):
                with contextlib.suppress(queue.Empty):
                    pixels, camera = self._offered.get(timeout=0.1)
                    sample.add(pixels)
                    self.progress = min(sample.views / ENOUGH_VIEWS, 1)
            calibration = None if self._cancelled.is_set() else learn(sample, camera=camera)
            if calibration is None or self._cancelled.is_set():
                raise InspectError("the calibration was cancelled.")
            self._use(self.store.save(name, calibration.model), calibration.model, before.sensitivity)
        except Exception:
            self.active = before
            raise
        return "\n".join([*calibration.summary(), f"The fabric is now {self.active.name}."])

    def _use(self, name: str, model: Model, sensitivity: float) -> None:
        self.active = ActiveFabric(
            name, sensitivity, Inspector(model, self._threads, sensitivity), setup=setup_for(model)
        )

    def _work(self) -> None:
        while True:
            try:
                if (waiting := self._jobs.get(timeout=RETRY_S)) is None:
                    return
            except queue.Empty:
                if self.active.trouble:
                    self.insist_on(self.active.name)
                continue
            job, reply = waiting
            try:
                reply.set_result(job())
            except Exception as error:  # whoever asked is told, and the thread lives on
                reply.set_exception(error)
