"""What buttons, ports, the page and the command line can ask of the loop."""

import queue
import time
from collections.abc import Callable, Iterator
from concurrent.futures import Future
from typing import NamedTuple, TypeAlias

import msgspec

from edge_inspect.core.status import EXPIRY_S
from edge_inspect.errors import InspectError

MAX_WAITING = 64
LONGEST_NAME = 100


class _Command(msgspec.Struct, tag=True, forbid_unknown_fields=True):
    pass


class Reset(_Command):
    """End a stop."""


class NewRoll(_Command):
    name: str = ""


class Calibrate(_Command):
    """Learn the cloth that passes, and keep it as the fabric `name`."""

    name: str = ""
    seconds: float | None = None
    keep_camera: bool | None = None
    """Keep the exposure and focus as they are, instead of letting the camera choose. By default, if set by hand."""


class Cancel(_Command):
    """Give up a calibration."""


class ChangeFabric(_Command):
    name: str


class Sensitivity(_Command):
    value: float


class Scale(_Command):
    """For the cloth that comes from now on."""

    mm_per_px: float


class CorrectScale(_Command):
    """As Scale, and also for all of this roll that has passed."""

    mm_per_px: float


class Adjust(_Command):
    """Set one of the camera's controls. A model that was learnt with another value is then not used."""

    control: str
    value: float


class GoodCloth(_Command):
    """The defect with this number in this roll was none: teach the model to pass it."""

    number: int


Command: TypeAlias = (
    Reset | NewRoll | Calibrate | Cancel | ChangeFabric | Sensitivity | Scale | CorrectScale | Adjust | GoodCloth
)
Reply: TypeAlias = Future[str]


class Answer(NamedTuple):
    """It is given once the command's effects are stored and announced."""

    reply: Reply
    outcome: str | Exception

    def give(self) -> None:
        if isinstance(self.outcome, Exception):
            self.reply.set_exception(self.outcome)
        else:
            self.reply.set_result(self.outcome)


class Commands:
    """The one queue. Any thread submits, and the loop drains it between frames."""

    def __init__(self, clock: Callable[[], float] = time.monotonic) -> None:
        self._clock = clock
        self._waiting: queue.SimpleQueue[tuple[Command, Reply, float]] = queue.SimpleQueue()

    def submit(self, command: Command) -> Reply:
        """Never blocks. The reply is a sentence once the command is done, or an InspectError."""
        reply: Reply = Future()
        reply.set_running_or_notify_cancel()
        if self._waiting.qsize() < MAX_WAITING:
            self._waiting.put((command, reply, self._clock()))
        else:
            reply.set_exception(InspectError("too many commands are waiting. Try again."))
        return reply

    def drain(self) -> Iterator[tuple[Command, Reply]]:
        for _ in range(self._waiting.qsize()):
            command, reply, submitted_s = self._waiting.get()
            # A reset must not lie in wait for a hung loop, and start the machine when nobody expects it.
            if isinstance(command, Reset) and self._clock() - submitted_s > EXPIRY_S:
                reply.set_exception(InspectError("the inspector did not answer in time. Reset again."))
            else:
                yield command, reply


def checked_name(name: str) -> str:
    name = " ".join(name.split())
    if len(name) > LONGEST_NAME or any(c < " " or "\x7f" <= c <= "\x9f" or "\ud800" <= c <= "\udfff" for c in name):
        raise InspectError(f"a name has at most {LONGEST_NAME} characters, all of them printable. Choose another.")
    return name
