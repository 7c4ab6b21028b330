"""One shift: what goes wrong, what people do, and when."""

import logging
import random
import tempfile
from pathlib import Path

from edge_inspect.core import commands as asked
from edge_inspect.inspection.line_settings import LineSettings
from edge_inspect.inspection.rules import StopLimits
from edge_inspect.motion.settings import TravelSettings
from edge_inspect.outputs.modbus.switches import FIRST_SWITCH
from shifts.box import FABRICS, Disk, Run
from shifts.machine import FIXED_SPEED, MM_PER_PX, TICK_S, USUAL, VIEW, WIDTH, Machine
from shifts.witness import Witness

TICKS, CALM_END_TICKS = 500, 20
CAMERA_FAULTS = ["unplugged", "hung", "frozen", "dark", "fog", "stray frames", "other size", "bad cable"]
ENDINGS = ["kill", "power cut", "terminate"]
TRAVELS = {
    "pictures": TravelSettings(),
    "encoder": TravelSettings("encoder", mm_per_pulse=MM_PER_PX),
    "speed": TravelSettings("speed", m_per_min=FIXED_SPEED * MM_PER_PX / TICK_S * 60 / 1000),
}
IN_MEMORY = Path("/dev/shm")


def run_shift(seed, verbose=False):
    """Raises AssertionError if a promise is broken. Returns counts of what happened."""
    logging.disable(logging.ERROR)
    try:
        with tempfile.TemporaryDirectory(dir=IN_MEMORY if IN_MEMORY.is_dir() else None) as folder:
            disk = Disk(Path(folder))
            with disk.in_use():
                return Shift(seed, disk, verbose).play()
    finally:
        logging.disable(logging.NOTSET)


class Shift:
    def __init__(self, seed, disk, verbose):
        self.random, self.disk, self.verbose, self.tick = random.Random(seed), disk, verbose, 0
        by = self.random.choice(["pictures", "pictures", "encoder", "encoder", "speed"])
        self.machine = Machine(self.random, by)
        self.settings = LineSettings(TRAVELS[by], stop=StopLimits(blind_s=self.random.choice([3, 5])))
        self.witness = Witness(self.machine, disk.log, self.settings.stop.blind_s, self.clock)
        self.trouble_rate = self.random.choice([0, 0.005, 0.01, 0.03])
        self.witness.calm = not self.trouble_rate
        self.air = random.Random(-seed - 1)
        self.until, self.plc_level = {}, 0
        self.run, self.back_at = None, 0
        if verbose:
            hear = self.witness.announced
            self.witness.announced = lambda event: (self.say(event), hear(event))
            self.say(by, vars(self.machine)["wired"], self.machine.backwards)

    def clock(self):
        return self.tick * TICK_S

    def say(self, *words):
        if self.verbose:
            print(self.tick, f"at {self.machine.position}:", *words)

    def play(self):
        try:
            for self.tick in range(TICKS):
                self.machine.faults = {fault for fault, end in self.until.items() if self.tick < end}
                self.disk.full = "full disk" in self.machine.faults
                if self.tick < TICKS - CALM_END_TICKS:
                    self.draw()
                self.step()
            self.end("terminate")
            self.witness.check_log(final=True)
            self.witness.check_defects()
        finally:
            if self.run:
                self.run.kill()
        return self.witness.tally

    def step(self):
        if not self.run and (self.tick >= self.back_at or self.tick == TICKS - CALM_END_TICKS):
            self.witness.start()
            self.run = Run(self.machine, self.disk, self.settings, self.clock, self.witness)
        run = self.run
        self.machine.advance(bool(run and run.pins.active["stop"]))
        if run and "hung loop" not in self.machine.faults:
            run.work()
            run.loop.step()
            if not run.registers.silent:
                run.switches.write(FIRST_SWITCH, [self.plc_level], old_stop=run.registers.old_stop)
        self.witness.tick(run)

    def draw(self):
        chance, choose = self.random.random, self.random.choice
        if chance() < 0.03:
            speeds = [0, FIXED_SPEED, FIXED_SPEED] if self.machine.by == "speed" else [0, 0, 4, 12, 24, 24, 36, 36, -20]
            self.machine.wanted = choose(speeds) if self.tick > 30 else self.machine.wanted
        if chance() < 0.1:
            self.plc_level = 0 if self.plc_level and chance() < 0.3 else self.plc_level
        if self.air.random() < 0.02 and not self.machine.lint:
            self.lint()
        if not self.run:
            return
        if (status := self.run.pins.latest.last_heard).stop:  # someone comes to look
            if chance() < 0.1:
                self.submit(choose([asked.GoodCloth(status.defects), asked.GoodCloth(status.defects), asked.NewRoll()]))
            elif chance() < 0.1:
                self.reset()
        if chance() < 0.02 + self.trouble_rate * bool(self.machine.faults):
            self.command()
        if chance() < self.trouble_rate:
            self.trouble()
        elif chance() < self.trouble_rate * 2 * bool(self.run.loop.status.stop):
            self.end(choose(ENDINGS))

    def lint(self):
        """It flies across the view, or lands on cloth that was seen clean and is blown off before it leaves."""
        draw, machine = self.air.randint, self.machine
        if self.air.random() < 0.5:
            along, drift = draw(48, VIEW - 48), draw(-5, 5)
            machine.lint = [(across, along + drift * i, False) for i, across in enumerate(range(0, WIDTH - 8, 22))]
            machine.lint = machine.lint[: draw(2, 4)]
        elif 0 <= machine.speed <= 12 and machine.wanted == machine.speed and machine.by != "speed":
            machine.lint = [(draw(0, WIDTH - 8), machine.position + 70, True)] * 3
        self.witness.tally["lint"] += bool(machine.lint)

    def reset(self):
        if self.random.random() < 0.7:
            self.submit(asked.Reset())
        elif not self.plc_level:
            self.plc_level = 1
        else:
            return
        self.witness.reset_s = self.clock()

    def submit(self, command):
        self.say(command)
        self.witness.tally[type(command).__name__] += 1
        self.run.links.commands.submit(command)

    def command(self):
        choose, status = self.random.choice, self.run.loop.status
        self.witness.check_log()
        setup = self.run.loop.fabrics.active.setup
        true_scale = MM_PER_PX * WIDTH / (setup.size or USUAL)[0]
        commands = [
            asked.NewRoll(),
            asked.NewRoll(),
            asked.Sensitivity(choose([0.5, 2])),
            asked.GoodCloth(status.defects),
        ]
        commands += [asked.ChangeFabric(choose(["plain", "twill"]))]
        if self.trouble_rate:
            commands += [asked.ChangeFabric(choose(list(FABRICS))), asked.Calibrate("new"), asked.Cancel()]
            commands += [choose([asked.Scale, asked.CorrectScale])(true_scale * choose([1, 1, 1.2]))]
        self.submit(command := choose(commands))
        if isinstance(command, asked.Scale | asked.CorrectScale):
            self.witness.true_scale &= command.mm_per_px == true_scale and not self.machine.faults

    def trouble(self):
        kinds = [*CAMERA_FAULTS, *ENDINGS, "full disk", "hung loop", "jump", "damaged log", "damaged choices"]
        kinds += {"pictures": ["outrun"], "encoder": ["outrun", "dead encoder", "dead and outrun"], "speed": []}[
            self.machine.by
        ]
        kind = self.random.choice(kinds)
        self.say(kind)
        self.witness.tally[kind] += 1
        end = self.tick + self.random.choice([2, 5, 12, 40, 90])
        if kind in ENDINGS:
            self.end(kind)
        elif kind == "jump":  # a stream drops what it had buffered
            self.machine.move(
                self.random.randint(2, 9) * VIEW * (self.machine.by == "pictures" and self.machine.speed > 0)
            )
        elif kind == "damaged log":
            self.end("terminate")
            self.disk.damage_log(self.random)
            self.witness.may_lose = True
        elif kind == "damaged choices":
            self.end("kill")
            if (path := self.disk.log.with_name("rolls.db.choices")).exists():
                path.write_bytes(b"{")
        else:
            self.until |= dict.fromkeys(["dead encoder", "outrun"] if kind == "dead and outrun" else [kind], end)
            self.witness.may_lose |= kind == "full disk"
            self.say("until", end)

    def end(self, how):
        self.say(how)
        run, self.run = self.run, None
        if not run:
            return
        self.back_at = self.tick + self.random.choice([1, 5, 30])
        self.witness.end_roll()
        if how == "terminate":
            losses = run.terminate()
            self.witness.loss_reported |= bool(losses)
        else:
            run.kill()
            self.witness.interrupt()
            if how == "power cut":
                self.disk.lose_power()
                self.witness.forget_records()
        self.witness.check_log()
