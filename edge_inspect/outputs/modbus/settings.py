"""The table [modbus]."""

import ipaddress
from enum import StrEnum
from typing import Annotated, Literal

from msgspec import Meta

from edge_inspect.core.section import Section


class Switch(StrEnum):
    RESET = "reset"
    NEW_ROLL = "new-roll"


class ModbusSettings(Section):
    host: str | None = None
    port: Annotated[int, Meta(ge=1, le=65535)] = 502
    device: Annotated[str, Meta(pattern=r"^/[^\x00]+$")] | None = None
    baud: Annotated[int, Meta(ge=300, le=4_000_000)] = 19200
    parity: Literal["even", "odd", "none"] = "even"
    stop_bits: Annotated[int, Meta(ge=1, le=2)] = 1
    unit: Annotated[int, Meta(ge=1, le=247)] = 1
    allow: tuple[Switch, ...] = ()

    def __post_init__(self) -> None:
        if self.host is None and self.device is None:
            raise ValueError("give `host` for TCP, `device` for RTU, or both")
        if self.host is not None:
            try:
                ipaddress.ip_address(self.host)
            except ValueError:
                raise ValueError('`host` is an IP address of this station with no port, as "192.168.1.20"') from None
