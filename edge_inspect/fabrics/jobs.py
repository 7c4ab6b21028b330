"""The slow work on fabrics. Each job returns its result, and changes nothing that the station's thread reads."""

import logging
import threading
from collections.abc import Callable, Mapping
from concurrent.futures import Future
from dataclasses import replace
from typing import TYPE_CHECKING, TypeVar

from edge_inspect.core.units import Size
from edge_inspect.detect.inspector import Inspector, checked_sensitivity
from edge_inspect.detect.model import Model
from edge_inspect.detect.result import Box
from edge_inspect.errors import InspectError
from edge_inspect.fabrics.active import ActiveFabric, setup_for
from edge_inspect.fabrics.store import FabricStore
from edge_inspect.frames import Pixels
from edge_inspect.sources.source import Setup

if TYPE_CHECKING:
    from edge_inspect.detect.calibration import Calibration, Sample

Done = TypeVar("Done")

_log = logging.getLogger(__name__)


class FabricJobs:
    """Calibration is imported on first use, so that a station starts sooner."""

    def __init__(self, store: FabricStore, threads: int = 1) -> None:
        self.store, self._threads = store, threads

    def start(self, job: Callable[[], Done]) -> Future[Done]:
        """On a thread that the program's end does not wait for."""
        future: Future[Done] = Future()

        def work() -> None:
            try:
                future.set_result(job())
            except Exception as error:  # whoever asked is told
                if not isinstance(error, InspectError):
                    _log.exception("The work on a fabric failed.")
                future.set_exception(error)

        threading.Thread(target=work, name="fabrics", daemon=True).start()
        return future

    def activate(self, name: str, model: Model, sensitivity: float = 1) -> ActiveFabric:
        return ActiveFabric(name, sensitivity, model, Inspector(model, self._threads, sensitivity), setup_for(model))

    def load(self, name: str, sensitivity: float) -> ActiveFabric:
        return self.activate(name, self.store.load(name), sensitivity)

    def load_or_wait(self, name: str, sensitivity: float, size: Size | None) -> ActiveFabric:
        """A model that cannot be loaded is shown as trouble, and tried again."""
        try:
            return self.load(name, sensitivity)
        except InspectError as error:
            return ActiveFabric(name, sensitivity, setup=Setup(size), trouble=str(error))

    def save(self, name: str, model: Model, sensitivity: float) -> ActiveFabric:
        return self.activate(self.store.save(name, model), model, sensitivity)

    def with_sensitivity(self, active: ActiveFabric, value: float) -> ActiveFabric:
        checked_sensitivity(value)
        detector = self.activate(active.name, active.model, value).detector if active.model else None
        return replace(active, sensitivity=value, detector=detector)

    def extend(self, active: ActiveFabric, pixels: Pixels, box: Box) -> ActiveFabric:
        from edge_inspect.detect.calibration import extend_mark

        try:
            if not active.model:
                raise InspectError("there is no model to add it to. Calibrate first.")
            model = extend_mark(active.model, pixels, box, active.sensitivity)
            extended = self.save(active.name, model, active.sensitivity)
        except InspectError as error:
            raise InspectError(f"it is out of the grade, but was not learnt: {error}") from error
        return replace(extended, setup=active.setup, adjusted=active.adjusted)

    def new_sample(self, before: Model | None) -> "Sample":
        """The regions that were excluded stay so: they hide parts of the machine, whatever the cloth."""
        from edge_inspect.detect.calibration import Sample

        if before and before.design:  # nothing is inspected meanwhile, and two prints would fill the memory
            before.design.shelve()
        return Sample(before.excluded, (before.width, before.height)) if before else Sample()

    def add(self, sample: "Sample", pixels: Pixels) -> float:
        """Returns the progress, which is 1 once there is enough."""
        sample.add(pixels)
        return 1 if sample.progress == 1 else min(sample.progress, 0.99)

    def learn(self, sample: "Sample", camera: Mapping[str, float]) -> "Calibration":
        from edge_inspect.detect.calibration import learn

        calibration = learn(sample, camera=camera)
        sample.clear()  # saving needs its memory
        return calibration
