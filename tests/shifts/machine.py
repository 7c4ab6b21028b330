"""The cloth, the machine that moves it, and the camera over it. Places are pixels of the usual frame."""

import functools
from dataclasses import dataclass

import cv2
import numpy as np

from edge_inspect import Box, Defect, InspectError, Kind, Reason, Result, Verdict
from edge_inspect.detect.inspector import HEAT_CELL_PX
from edge_inspect.sources.source import Frame, Source

TICK_S = 0.1
WIDTH, VIEW = USUAL = 96, 128
LARGER = 120, 160
MM_PER_PX = 2
LENGTH, START = 120_000, 4000
FLAW_PX = 8
STRONG, WEAK = 4000, 1200  # a flaw's score adds its number, which is how its findings are told apart
LINT, GOOD = 3500, 400
FIXED_SPEED, OUTRUNNING = 24, 4 * VIEW
CLOCK = Box(0, 0, 16, 8)


@functools.cache
def _cloth(size):
    cloth = np.random.default_rng(0).integers(60, 190, (LENGTH // 2, WIDTH // 2), np.uint8)
    return cv2.resize(cloth, (size[0], LENGTH * size[0] // WIDTH))


@functools.cache
def _noise(size):
    return np.random.default_rng(1).integers(0, 4, (61, *size[::-1]), np.uint8)


@dataclass(frozen=True)
class Flaw:
    number: int
    place: int
    across: int
    score: int

    @property
    def strong(self):
        return self.score >= STRONG


class Machine:
    """Unless it is `wired`, it takes no notice of the stop relay."""

    def __init__(self, random, by):
        self.by, self.wired, self.backwards = by, random.random() < 0.8, random.random() < 0.3
        """A machine that runs `backwards` moves its cloth down the picture."""
        self.position, self.speed, self.wanted = START, 0, FIXED_SPEED
        self.faults, self.encoder_count = set(), 0
        places = START + np.cumsum([random.randint(250, 900) for _ in range(200)])
        scores = [random.choice([STRONG, WEAK, WEAK]) + number for number in range(200)]
        self.flaws = [Flaw(n, int(places[n]), 12 + 30 * (n % 3), scores[n]) for n in range(200)]
        self._places, self.lint = places, []
        """For each of the next ticks: across, along, and whether that is on the cloth or in the picture."""

    def advance(self, may_run):
        wanted = OUTRUNNING if "outrun" in self.faults else self.wanted
        wanted = wanted if may_run or not self.wired else 0
        change = max(8, abs(self.speed) // 2) if self.by != "speed" else FIXED_SPEED
        self.speed += min(max(wanted - self.speed, -change), change)
        self.move(self.speed)
        self.lint = self.lint[1:]

    def move(self, px):
        px = min(max(px, -self.position), LENGTH - 2 * VIEW - self.position)
        self.position += px
        self.encoder_count += 0 if "dead encoder" in self.faults else px

    def lint_in_picture(self):
        for across, along, on_cloth in self.lint[:1]:
            top = along - self.position * on_cloth
            if 0 <= top <= VIEW - FLAW_PX:
                return across, VIEW - FLAW_PX - top if self.backwards else top
        return None

    def in_view(self, position):
        first, last = np.searchsorted(self._places, [position - FLAW_PX // 2, position + VIEW - FLAW_PX // 2])
        return self.flaws[first:last]


class Camera(Source):
    """Also the detector, which knows what each frame really shows, and the encoder."""

    name, live = "camera", True

    def __init__(self, machine, clock, size):
        self._machine, self._clock, self._size, self._index = machine, clock, size, 0
        self._shown = self._lint = None
        self._back_s = clock() + 0.3
        self.fresh = False
        """The last read gave a new picture."""
        self.judged = None
        """Where the cloth was, if the last frame was new and judged."""

    def change(self, setup):
        self._size, self._back_s = setup.size or self._size, self._clock() + 0.3

    def encoder_count(self):
        return self._machine.encoder_count

    def turns(self):
        return []

    def read(self):
        faults, now_s = self._machine.faults, self._clock()
        self.fresh, self.judged, self._index = False, None, self._index + 1
        if "unplugged" in faults:
            raise InspectError("camera: it stopped sending frames.")
        if "hung" in faults or now_s < self._back_s or ("stray frames" in faults and self._index % 27):
            raise TimeoutError
        if "bad cable" in faults and self._index % 3 == 0:
            self.damaged += 1
            raise TimeoutError
        if not ("frozen" in faults and self._shown):
            self.fresh, self._shown = True, (self._picture(), self._machine.position, faults & {"dark", "fog"})
            self._lint = self._machine.lint_in_picture()
        pixels = self._shown[0].copy()
        pixels[: CLOCK.height, : CLOCK.width] = self._index % 256
        return Frame(pixels, self.name, self._index, None, now_s)

    def judge(self, pixels, size):
        if pixels.shape != size[::-1]:
            raise InspectError("the frame has another size than the model.")
        (_, position, hidden), zoom, whole = self._shown, size[0] / WIDTH, Box(0, 0, *size)
        if hidden:
            return Result(Verdict.BLIND, 0, (0, 0), (), Reason.DARK if "dark" in hidden else Reason.NO_CLOTH, whole)
        self.judged, self.judged_size = position if self.fresh else None, size
        defects = []
        for flaw in self._machine.in_view(position):
            top, bottom = max(flaw.place - position, 0), min(flaw.place + FLAW_PX - position, VIEW)
            box = flaw.across, VIEW - bottom if self._machine.backwards else top, FLAW_PX, bottom - top
            defects.append(Defect(*(round(px * zoom) for px in box), flaw.score, Kind.SPOT))
        if self._lint and not defects:
            defects.append(Defect(*(round(px * zoom) for px in (*self._lint, FLAW_PX, FLAW_PX)), LINT, Kind.SPOT))
        self._defects, score = defects, max((defect.score for defect in defects), default=GOOD)
        return Result(Verdict.DEFECT if defects else Verdict.GOOD, score, (0, 0), tuple(defects), None, whole)

    def heat(self):
        heat = np.zeros((self.judged_size[1] // 4, self.judged_size[0] // 4), np.int16)
        for defect in self._defects:
            heat[defect.box.cells(HEAT_CELL_PX)] = defect.score
        return heat

    def _picture(self):
        size = self._size
        if "other size" in self._machine.faults:
            size = LARGER if size == USUAL else USUAL
        if self._machine.faults & {"dark", "fog"}:  # the sensor's own pattern, which looks like standing cloth
            return cv2.add(_noise(size)[0] * 4, _noise(size)[1 + self._index % 60])
        top = self._machine.position * size[0] // WIDTH
        pixels = cv2.add(_cloth(size)[top : top + size[1]], _noise(size)[self._index % 61])
        return cv2.flip(pixels, 0) if self._machine.backwards else pixels
