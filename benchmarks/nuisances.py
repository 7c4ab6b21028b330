"""False stops in a dirty mill: `python benchmarks/nuisances.py [--share 0.1] [--seed 0] [MACHINE ...]`."""

import bisect
import itertools
import math
from collections import Counter
from collections.abc import Iterator
from typing import NamedTuple

import click
import cv2
import numpy as np
from line import MM_PER_PX, looping

from edge_inspect import calibrate
from edge_inspect.core.commands import Reset
from edge_inspect.core.events import Alarm, Event, Finding, Gap, Revision
from edge_inspect.core.status import Cause
from edge_inspect.frames import Pixels
from edge_inspect.simulation.camera import FRAME_RATE, Simulated
from edge_inspect.simulation.cloth import Fabric, Flaw, Weave
from edge_inspect.simulation.nuisances import FlyingLint, Nuisance, RidingLint, Shadow, spoilt
from edge_inspect.sources.jpeg import JpegDecoder
from edge_inspect.sources.source import Frame, Source
from edge_inspect.station.announcer import Announcer

WIDTH, HEIGHT = 480, 320
LINT_EVERY_S, SHADOW_EVERY_S, DAMAGED_SHARE = 3, 30, 0.005
MIN_SHADOW_PX = 8  # a frame, over the cloth: an edge that keeps pace with the cloth is a stain's
CALIBRATION_FRAMES = 64
PACKET_BYTES = 3060


class Machine(NamedTuple):
    weave: Weave
    step_mm: float
    length_m: float
    defect_every_m: float
    halts: bool = False


MACHINES = {
    "table": Machine("twill", 10, 1000, 10, halts=True),
    "loom": Machine("woven", 0.13, 6, 0.4),
    "knitter": Machine("knitted", 40, 9000, 40),
}


def positions(machine: Machine, length_px: float, random: np.random.Generator) -> np.ndarray:
    """An inspection table halts about once a minute, and at every other halt it goes back a little."""
    step_px, speeds, total_px = machine.step_mm / MM_PER_PX, [], 0.0
    while total_px < length_px:
        legs = [(1, random.integers(30, 90))]
        if machine.halts:
            legs += [(0, 2), (-0.5, random.integers(2)), (0, 1)]
        speeds += [np.full(seconds * FRAME_RATE, step_px * speed) for speed, seconds in legs]
        total_px = sum(map(np.sum, speeds))
    ramped = np.cumsum(np.convolve(np.concatenate(speeds), np.ones(10) / 10, "valid"))
    return ramped[: np.argmax(ramped >= min(length_px, ramped.max())) + 1]


def planted(machine: Machine, length_px: float, random: np.random.Generator) -> list[Flaw]:
    every_px, flaws = 1000 * machine.defect_every_m / MM_PER_PX, []
    for i, y in enumerate(np.arange(every_px, length_px - 2 * HEIGHT, every_px).astype(int).tolist()):
        x, side = int(random.integers(24, WIDTH - 24)), int(random.integers(8, 30))
        length = int(random.uniform(100, min(1200, every_px / 3)))
        flaws.append(Flaw("hole", x, y, side, side) if i % 2 else Flaw("broken end", x, y, 3, length))
    return flaws


def nuisances(path: np.ndarray, random: np.random.Generator) -> dict[int, Nuisance]:
    starts: dict[int, Nuisance] = {}
    for i in random.integers(FRAME_RATE, len(path), len(path) // FRAME_RATE // LINT_EVERY_S).tolist():
        x, y = random.uniform(0, WIDTH), random.uniform(0, HEIGHT)
        # Lint that came in with the cloth, or stays until it leaves the view, rightly stops the machine.
        ride = np.abs(path[i - 2 : i + 4 * FRAME_RATE] - path[i])
        frames = int(np.argmax(np.append(ride[2:] > min(y, HEIGHT - y) - 32, True))) - 2
        if i % 3 == 0 and frames > 0 and ride[0] < min(y, HEIGHT - y) - 48:
            starts[i] = RidingLint(random, (x, y), int(random.integers(frames)) + 1)
        else:
            step = tuple(random.uniform(-25, 25, 2))
            starts[i] = FlyingLint(random, (x, y), step, 1 if i % 3 == 1 else int(random.integers(3, 30)))
    for i in random.integers(FRAME_RATE, len(path), len(path) // FRAME_RATE // SHADOW_EVERY_S).tolist():
        angle = random.uniform(-0.5, 0.5) + math.pi * random.integers(2)  # people walk along the machine's front
        step_px, cloth_px = random.uniform(8, 30), (path[i - 1] - path[i]) * math.sin(angle)
        step_px += 2 * MIN_SHADOW_PX * (abs(step_px - cloth_px) < MIN_SHADOW_PX)
        starts[i] = Shadow(angle, step_px, random.uniform(100, 600), random.uniform(0.1, 0.35))
    return starts


class BadCable(Source):
    """Now and then a frame's JPEG loses a packet, and goes through the camera's decoder."""

    name = "benchmark"

    def __init__(self, frames: Iterator[Pixels], random: np.random.Generator) -> None:
        self._frames, self._random, self._decoder = enumerate(frames), random, JpegDecoder(grey=True)
        self.index = 0

    def read(self) -> Frame | None:
        for index, pixels in self._frames:
            self.index = index
            if self._random.random() < DAMAGED_SHARE:
                jpeg = cv2.imencode(".jpg", pixels)[1].tobytes()
                cut = self._random.integers(len(jpeg) // PACKET_BYTES - 1) * PACKET_BYTES + PACKET_BYTES
                pixels = self._decoder.decode(jpeg[:cut] + jpeg[cut + PACKET_BYTES :])
            if pixels is not None:
                return Frame(pixels, self.name, self.index, self.index / FRAME_RATE)
            self.damaged += 1
        return None


class Record:
    def __init__(self, source: BadCable) -> None:
        self.findings: dict[int, tuple[Finding, int]] = {}
        """The last word on each, and the frame in which it was graded."""
        self.gaps, self._source = 0, source

    def send(self, event: Event) -> None:
        if isinstance(event, Alarm | Revision):
            before, frame = self.findings.get(event.finding.number, (None, 0))
            self.findings[event.finding.number] = (
                event.finding,
                frame if before and before.graded else self._source.index,
            )
        self.gaps += isinstance(event, Gap)

    def close(self, deadline_s: float) -> None:
        pass


def run(name: str, machine: Machine, share: float, seed: int) -> None:
    random, length_px = np.random.default_rng([seed, len(name)]), 1000 * machine.length_m * share / MM_PER_PX
    path, flaws = positions(machine, length_px, random), planted(machine, length_px, random)
    middles, starts = [flaw.y for flaw in flaws], nuisances(path, random)

    def near(first: float, last: float) -> list[Flaw]:
        nearest = flaws[max(bisect.bisect(middles, first) - 1, 0) : bisect.bisect(middles, last) + 1]
        return [flaw for flaw in nearest if first - flaw.height / 2 < flaw.y < last + flaw.height / 2]

    good = Simulated(Fabric(WIDTH, machine.weave, seed=seed + 1000), HEIGHT, ())
    camera = Simulated(Fabric(WIDTH, machine.weave, seed=seed, flaws=near), HEIGHT, ())
    source = BadCable(spoilt(((camera.picture(at), at) for at in path), starts), random)
    record, delays_mm, false_stops = Record(source), {}, []
    loop = looping(
        calibrate(good.picture(i * HEIGHT) for i in range(CALIBRATION_FRAMES)), source, Announcer([], [record])
    )
    while loop.step():
        if loop.status.stop:
            at = path[source.index]
            if loop.status.stop != Cause.BLIND and (causes := near(at - HEIGHT, at + HEIGHT)):
                delays_mm.setdefault(causes[0], (at + HEIGHT - causes[0].y + causes[0].height / 2) * MM_PER_PX)
            else:
                false_stops.append(source.index)
            loop.links.commands.submit(Reset())
    loop.end()

    graded: Counter[Flaw | int] = Counter()
    for finding, frame in record.findings.values():
        causes = near(path[frame] - HEIGHT, path[frame] + HEIGHT)
        there = [it for it in causes if abs(it.x * MM_PER_PX - finding.across_mm) < finding.width_mm / 2 + 10]
        graded[there[0] if there else frame] += finding.graded
    false_graded = [cause for cause, count in graded.items() for _ in range(count - isinstance(cause, Flaw))]
    kinds = Counter(type(nuisance).__name__ for nuisance in starts.values())
    print(f"{name}: {path.max() * MM_PER_PX / 1000:.0f} m, {len(path)} frames, {source.damaged} damaged, {dict(kinds)}")
    print(f"  {len(record.findings)} alarms, {record.gaps} gaps")
    print(f"  {len(false_stops)} false stops {false_stops}, {len(false_graded)} false in the grade {false_graded}")
    print(f"  {len(delays_mm)} of {len(flaws)} defects stopped it; not {[it for it in flaws if it not in delays_mm]}")
    for kind, group in itertools.groupby(sorted(delays_mm, key=lambda it: it.kind), lambda it: it.kind):
        delays = [delays_mm[flaw] for flaw in group]
        print(f"  {kind}: stop after {np.median(delays):.0f} mm, at most {max(delays):.0f} mm", flush=True)


@click.command()
@click.argument("names", nargs=-1, type=click.Choice(list(MACHINES)))
@click.option("--share", default=1.0, help="Of the 10 km.")
@click.option("--seed", default=0)
def main(names: tuple[str, ...], share: float, seed: int) -> None:
    for name in names or MACHINES:
        run(name, MACHINES[name], share, seed)


if __name__ == "__main__":
    main()
