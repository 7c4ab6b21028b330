"""The table [gpio]."""

from typing import Annotated

import msgspec

from edge_inspect.core.section import Section

OUTPUTS = ("warn", "stop", "heartbeat", "fault")
INPUTS = ("reset", "encoder", "encoder_b", "revolution")

Pin = Annotated[int, msgspec.Meta(ge=0, le=65535)]


class GpioSettings(Section):
    chip: str | None = None
    warn: Pin | None = None
    stop: Pin | None = None
    heartbeat: Pin | None = None
    fault: Pin | None = None
    reset: Pin | None = None
    encoder: Pin | None = None
    encoder_b: Pin | None = None
    revolution: Pin | None = None
    active_low: frozenset[str] = frozenset()
    energise_to_stop: bool = False

    def __post_init__(self) -> None:
        if not self.pins:
            raise ValueError("name at least one pin, such as `warn = 17`")
        if len(set(self.pins.values())) < len(self.pins):
            raise ValueError("two roles share one pin")
        if unknown := sorted(self.active_low - self.pins.keys()):
            raise ValueError(f"`active_low` names `{unknown[0]}`, which is none of {', '.join(self.pins)}")
        if self.encoder_b is not None and self.encoder is None:
            raise ValueError("`encoder_b` needs `encoder`")

    @property
    def pins(self) -> dict[str, int]:
        return {role: pin for role in OUTPUTS + INPUTS if (pin := getattr(self, role)) is not None}
