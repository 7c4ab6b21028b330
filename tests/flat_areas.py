"""The same faults in plain cloth, and in a flat area of a print on that cloth. Run it for the figures."""

import functools

import numpy as np

from edge_inspect import Inspector, calibrate
from edge_inspect.detect.calibration.planting import FAULTS, Planting
from edge_inspect.detect.calibration.scores import windows
from edge_inspect.detect.limits import at_sensitivity
from edge_inspect.kernels import channel
from edge_inspect.simulation import design
from edge_inspect.simulation.camera import Simulated
from edge_inspect.simulation.cloth import Fabric

WIDTH, HEIGHT, PRINTED_PX, CLEAR_PX = 640, 480, 260, 32


class PartlyPrinted(Fabric):
    printed_px = 0

    def _inks(self, y, register_px=0):
        """The motifs' edge wanders with them."""
        across = np.arange(self.width) + design.WANDER_PX * np.sin(2 * np.pi * y / design.WANDER_LENGTH_PX)
        cover = np.clip((self.printed_px - across) / 2, 0, 1)[..., None] * bool(self.printed_px)
        return design.GROUND + cover * (super()._inks(y) - design.GROUND)


class FlatArea:
    def __init__(self, model):
        self._inspector = Inspector(model)

    def read(self, frame):
        self._inspector.inspect(frame)

    def covers(self, box):
        x, y, width, height = box.grown(CLEAR_PX)
        return x > PRINTED_PX and y > 0 and x + width < WIDTH and y + height < HEIGHT

    def highest(self, boxes):
        detector = self._inspector._detector
        levels = detector.readings[:, [channel.BASE, channel.LIMIT]].tolist()
        maps = list(zip(detector.maps, levels, strict=True))
        return [
            max((int(cells[windows(zone, box)].max()) - base) / (limit - base) for (zone, cells), (base, limit) in maps)
            for box in boxes
        ]


def flat_area_camera(printed, seed, weave="woven"):
    fabric = PartlyPrinted(WIDTH, weave, "print", colour=True, seed=seed, repeat_px=900)
    fabric.printed_px = PRINTED_PX * printed
    return Simulated(fabric, HEIGHT, ())


@functools.cache
def flat_area_model(printed, weave="woven"):
    camera = flat_area_camera(printed, 1, weave)
    model = calibrate(map(camera.picture, range(0, 16 * HEIGHT, 260 if printed else HEIGHT)))
    assert bool(model.design) == printed
    return model


def flat_area_limits(printed, weave="woven"):
    area, camera = FlatArea(flat_area_model(printed, weave)), flat_area_camera(printed, 2, weave)
    limits = Planting([(area, camera.picture(20_000 + 577 * i)) for i in range(8)]).limits()
    return {name: at_sensitivity(getattr(limits, name)) for name in FAULTS}


if __name__ == "__main__":
    for weave in "woven", "knitted":
        for printed in False, True:
            print(weave, "print" if printed else "plain", flat_area_limits(printed, weave))
