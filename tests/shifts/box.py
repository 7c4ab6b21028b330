"""The station's computer: one run of the program after another, on a disk that can fail."""

import contextlib
import sqlite3
from concurrent.futures import Future
from types import SimpleNamespace
from unittest import mock

from edge_inspect import InspectError
from edge_inspect.core.choices import Choices
from edge_inspect.core.commands import Commands
from edge_inspect.core.notices import Topic
from edge_inspect.core.status import Status
from edge_inspect.fabrics.active import ActiveFabric, setup_for
from edge_inspect.fabrics.jobs import FabricJobs
from edge_inspect.fabrics.manager import FabricManager
from edge_inspect.fabrics.store import FabricStore
from edge_inspect.outputs import saved_state
from edge_inspect.outputs.gpio.settings import GpioSettings
from edge_inspect.outputs.gpio.signals import OutputLevels
from edge_inspect.outputs.links import Links
from edge_inspect.outputs.modbus.registers import Registers
from edge_inspect.outputs.modbus.settings import Switch
from edge_inspect.outputs.modbus.switches import Switches
from edge_inspect.outputs.saved_state import SavedState
from edge_inspect.roll.log import Log
from edge_inspect.roll.log_file import LogFile
from edge_inspect.station.announcer import Announcer
from edge_inspect.station.loop import Loop
from edge_inspect.station.starting import first_fabric, take_over
from shifts.machine import CLOCK, LARGER, MM_PER_PX, USUAL, Camera

CONFIGURED = Choices("plain", 1, MM_PER_PX)
FABRICS = {"plain": USUAL, "twill": USUAL, "fine": LARGER}
PRINTED = "twill"
CALIBRATION_FRAMES = 12


def _model(size, printed=False):
    return SimpleNamespace(
        width=size[0],
        height=size[1],
        camera={},
        bits=16,
        colour=False,
        excluded=(CLOCK,),
        limits=None,
        design=SimpleNamespace(repeat_px=None) if printed else None,
    )


class Jobs(FabricJobs):
    """Each job is done at the next tick."""

    def __init__(self):
        super().__init__(FabricStore())
        self.camera, self._waiting = None, []

    def start(self, job):
        self._waiting.append((job, future := Future()))
        return future

    def work(self):
        while self._waiting:
            job, future = self._waiting.pop()
            try:
                future.set_result(job())
            except InspectError as error:
                future.set_exception(error)

    def activate(self, name, model, sensitivity=1):
        detector = SimpleNamespace(
            inspect=lambda pixels: self.camera.judge(pixels, (model.width, model.height)),
            heat=lambda: self.camera.heat(),
        )
        return ActiveFabric(name, sensitivity, model, detector, setup_for(model))

    def load(self, name, sensitivity):
        return self.activate(
            name, _model(FABRICS.get(name) or tuple(map(int, name.split())), name == PRINTED), sensitivity
        )

    def save(self, name, model, sensitivity):
        return self.load(f"{model.width} {model.height}", sensitivity)

    def extend(self, active, pixels, box):
        return active

    def new_sample(self, before):
        return []

    def add(self, sample, pixels):
        sample.append(pixels.shape[::-1])
        return len(sample) / CALIBRATION_FRAMES

    def learn(self, sample, camera):
        if not sample:
            raise InspectError("there are no frames to calibrate on.")
        return SimpleNamespace(model=_model(sample[-1]), summary=lambda mm_per_px: [])


class Disk:
    """It remembers what was flushed, which is all that a power cut leaves."""

    def __init__(self, folder):
        self.log, self.full, self._flushed = folder / "rolls.db", False, None

    @contextlib.contextmanager
    def in_use(self):
        write = saved_state.write_atomically

        def write_unless_full(path, content):
            if self.full:
                raise InspectError(f"{path}: cannot write it (No space left on device).")
            write(path, content)

        with mock.patch.object(saved_state, "write_atomically", write_unless_full), mock.patch("os.fsync", int):
            yield

    def open_log(self):
        disk = self

        class File(LogFile):
            def connect(self):
                connection = super().connect()
                connection.execute(f"PRAGMA query_only = {disk.full}")
                return connection

        return File(self.log, own=True)

    def committed(self, connection):
        if connection.execute("PRAGMA synchronous").fetchone()[0] == 2:
            self._flushed = connection.serialize()

    def lose_power(self):
        if self._flushed:
            self._replace(self._flushed)

    def damage_log(self, random):
        with contextlib.closing(sqlite3.connect(self.log)) as connection:
            content = connection.serialize()
        self._replace(random.choice([b"", content[:5000], bytes(100) + content[100:], content[:4096] + bytes(9000)]))
        self._flushed = None

    def _replace(self, content):
        for suffix in "-wal", "-shm":
            self.log.with_name(self.log.name + suffix).unlink(missing_ok=True)
        self.log.write_bytes(content)


class Run:
    """The program, from its start to its end. `witness` hears each event as it happens and as it is announced."""

    def __init__(self, machine, disk, settings, clock, witness):
        self.links, self._disk, self._witness = Links(Commands(clock)), disk, witness
        notices, self._jobs = self.links.notices, Jobs()
        self._saved = SavedState(disk.log, notices, CONFIGURED, threaded=False)
        active = first_fabric(self._jobs, self._saved.choices, None, retrying=True)
        self.camera = self._jobs.camera = Camera(machine, clock, active.setup.size)
        self._log = Log(disk.open_log(), notices, retrying=True, clock=clock, threaded=False)
        self._log.on_commit = lambda: disk.committed(self._log.file._connection)
        self.pins, self.registers = OutputLevels(GpioSettings(stop=1, fault=2), clock), Registers(clock)
        self.switches = Switches([Switch.RESET], self.links.commands, disk.log)
        start = take_over(self.camera, self._log, self._saved.stop, self._saved.choices, notices)
        witness.loss_reported |= Topic.LOSS in notices  # it is on standard error at once
        self.loop = Loop(
            FabricManager(self._jobs, active, self.camera),
            self.camera,
            Announcer([witness, self._saved, self._log], [self]),
            start,
            settings,
            self.links,
            sensors=self.camera,
            retrying=True,
            clock=clock,
        )

    def send(self, event):
        if isinstance(event, Status):
            self.pins.hear(event)
        self.registers.send(event)
        self._witness.announced(event)

    def close(self, deadline_s):
        self.pins.end()

    def work(self):
        """What the other threads do between two frames."""
        for part in self._saved, self._log, self._jobs:
            part.work()

    def terminate(self):
        """Returns what the program says that it lost."""
        self.loop.end()
        return self._saved.losses + self._log.losses

    def kill(self):
        self._log.file.close()
        self._log._tally.close()
