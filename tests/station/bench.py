"""A loop with the real detector and log, stepped by hand on a clock of its own."""

import contextlib

from running import until
from support import camera

from edge_inspect.core.choices import Choices
from edge_inspect.core.notices import Notices
from edge_inspect.core.status import Status
from edge_inspect.fabrics.manager import FabricManager
from edge_inspect.inspection.line_settings import LineSettings
from edge_inspect.roll.grading import Grading
from edge_inspect.roll.log import Log
from edge_inspect.roll.log_file import LogFile
from edge_inspect.roll.reader import RollReader
from edge_inspect.roll.summary import summarise
from edge_inspect.sources.source import Frame, Source
from edge_inspect.station.announcer import Announcer
from edge_inspect.station.loop import Loop
from edge_inspect.station.starting import take_over

RATE = 30


def raises(error):
    def spoil(pixels):
        raise error

    return spoil


class Bench(Source):
    """A camera, an encoder, a clock and an output in one. The machine takes no notice of the relay."""

    name, live = "bench", True

    def __init__(self, model, *flaws, log=None, mm_per_px=0.5, position=0, **settings):
        self.now_s, self.position, self.speed, self.count, self.encoder_works = 0, position, 10, 0, True
        self.events, self.view, self.spoil, self.path = [], camera(*flaws), lambda pixels: pixels, log
        self.fabrics, notices = FabricManager.of(model, self), Notices()
        self.log = log and Log(LogFile(log), notices, clock=lambda: self.now_s, threaded=False)
        start = take_over(self, self.log, None, Choices(mm_per_px=mm_per_px), notices)
        announcer = Announcer([self.log] if log else [], [self])
        self.loop = Loop(
            self.fabrics, self, announcer, start, LineSettings(**settings), sensors=self, clock=lambda: self.now_s
        )

    def read(self):
        self.now_s, self.position = self.now_s + 1 / RATE, self.position + self.speed
        self.count += self.speed * self.encoder_works
        return Frame(self.spoil(self.view.picture(self.position)), self.name, 0, None, self.now_s)

    def encoder_count(self):
        return self.count

    def turns(self):
        return []

    def send(self, event):
        self.events.append(event)

    def close(self, deadline_s=0):
        pass

    def of(self, kind):
        return [event for event in self.events if isinstance(event, kind)]

    def step(self):
        self.loop.step()
        if self.log:
            self.log.work()

    def run(self, seconds, speed=None):
        self.speed = self.speed if speed is None else speed
        for _ in range(round(seconds * RATE)):
            self.step()
        return self.of(Status)[-1]

    def ask(self, command):
        reply = self.loop.links.commands.submit(command)
        until(lambda: self.step() or reply.done())
        return reply.result()

    def reports(self):
        """Ends the run. Only unseen cloth keeps these from passing."""
        self.loop.end()
        with contextlib.closing(RollReader(self.path)) as reader:
            return [summarise(reader, roll, Grading(limit=1e9)) for roll in reader.rolls()]
