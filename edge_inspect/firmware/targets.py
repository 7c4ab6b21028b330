"""The processors that a model can be exported for."""

from typing import NamedTuple


class Target(NamedTuple):
    name: str
    triple: str | None
    """LLVM's name for the architecture. None stands for this computer."""
    lanes: int
    """Cells that each kernel handles at once."""


TARGETS = {
    target.name: target
    for target in (
        Target("cortex-m0plus", "thumbv6m-unknown-none-eabi", 1),
        Target("cortex-m4", "thumbv7em-unknown-none-eabi", 1),
        Target("cortex-m7", "thumbv7em-unknown-none-eabi", 1),
        Target("host", None, 32),
    )
}
