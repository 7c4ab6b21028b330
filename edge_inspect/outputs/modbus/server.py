"""Serving the registers over TCP and RTU."""

import asyncio
import contextlib
import logging
import os
import termios
import threading
import time
from collections.abc import Callable
from concurrent.futures import Future
from pathlib import Path
from typing import Any

from pymodbus.constants import ExcCodes
from pymodbus.framer.base import FramerRTU
from pymodbus.pdu import DefinePDU, ModbusPdu, PDUexception
from pymodbus.server import ModbusBaseServer, ModbusSerialServer, ModbusTcpServer
from pymodbus.simulator import DataType, SimData, SimDevice

from edge_inspect.core.commands import Commands
from edge_inspect.core.events import Event
from edge_inspect.core.notices import Notices, Topic
from edge_inspect.errors import InspectError
from edge_inspect.outputs.modbus.registers import COUNT, Registers
from edge_inspect.outputs.modbus.settings import ModbusSettings
from edge_inspect.outputs.modbus.switches import FIRST_SWITCH, SWITCHES, Switches

RETRY_S = 1
IDLE_S = 120  # a PLC that loses power leaves its connection open
ANY_UNIT = 0
FUNCTIONS = (3, 4, 6, 16)  # read holding and input registers; write one and several


class Modbus:
    """Answers on its own thread. Unless it is `retrying`, an address or device that cannot be had is an error.

    The levels of the switches are kept beside the `log`.
    """

    def __init__(
        self,
        settings: ModbusSettings,
        commands: Commands,
        notices: Notices,
        *,
        retrying: bool = False,
        log: Path | None = None,
    ) -> None:
        logging.getLogger("pymodbus").setLevel(logging.CRITICAL)  # it would log each noisy byte
        self._settings, self._notices, self._retrying = settings, notices, retrying
        self._registers, self._switches = Registers(), Switches(settings.allow, commands, log)
        self._closing: Future[None] = Future()
        self._started: Future[None] = Future()
        self._thread = threading.Thread(target=lambda: asyncio.run(self._work()), name="modbus", daemon=True)
        self._thread.start()
        self._started.result()

    def send(self, event: Event) -> None:
        self._registers.send(event)

    def close(self, deadline_s: float) -> None:
        if not self._closing.done():
            self._closing.set_result(None)
        self._thread.join(max(deadline_s - time.monotonic(), 0.05))

    async def _work(self) -> None:
        wanted = (Topic.MODBUS, self._settings.host, self._tcp), (Topic.RTU, self._settings.device, self._rtu)
        links = [_Link(topic, make, self._notices) for topic, address, make in wanted if address]
        closing = asyncio.wrap_future(self._closing)
        try:
            for link in links:
                await link.keep_open(self._retrying)
            self._started.set_result(None)
            while not (await asyncio.wait([closing], timeout=RETRY_S))[0]:
                for link in links:
                    await link.keep_open(retrying=True)
        except Exception as error:
            self._started.set_exception(error)
        finally:
            for link in links:
                link.close()

    def _tcp(self, lost: Callable[[], None]) -> tuple[ModbusBaseServer, str]:
        host, port = str(self._settings.host), self._settings.port
        server = ModbusTcpServer(self._device(), address=(host, port), trace_pdu=_screen, max_silence=IDLE_S)
        return server, f"{host} port {port}: cannot serve Modbus ({{}}). Check `host` and `port` in [modbus]."

    def _rtu(self, lost: Callable[[], None]) -> tuple[ModbusBaseServer, str]:
        settings = self._settings
        server = ModbusSerialServer(
            self._device(),
            port=str(settings.device),
            baudrate=settings.baud,
            parity=settings.parity[0].upper(),
            stopbits=settings.stop_bits,
            trace_pdu=_screen,
            trace_connect=lambda connected: None if connected else lost(),
        )
        server.framer = _framer_for(settings.unit)
        return server, f"{settings.device}: cannot serve Modbus ({{}}). Check the cable, and `device` and `parity`."

    def _device(self) -> SimDevice:
        blocks = (0, COUNT), (FIRST_SWITCH, len(SWITCHES))
        data = [SimData(address, count=count, datatype=DataType.REGISTERS) for address, count in blocks]
        return SimDevice(ANY_UNIT, data, action=self._access)

    async def _access(
        self, function: int, first: int, address: int, count: int, registers: list[int], written: list[Any] | None
    ) -> ExcCodes | None:
        if written is None:
            registers[:COUNT] = self._registers.read()
            registers[FIRST_SWITCH : FIRST_SWITCH + len(SWITCHES)] = self._switches.levels.values()
        elif not self._switches.allow(address, count):
            return ExcCodes.ILLEGAL_ADDRESS
        elif max(written) > 1:
            return ExcCodes.ILLEGAL_VALUE
        # A reset must not lie in wait for a hung loop, and start the machine when nobody expects it.
        elif (any(written) and self._registers.silent) or not self._switches.write(
            address, written, old_stop=self._registers.old_stop
        ):
            return ExcCodes.DEVICE_BUSY
        return None


class _Link:
    """One server, which is made again when it is lost. `make` also gives the complaint, with {} for its cause."""

    def __init__(
        self, topic: Topic, make: Callable[[Callable[[], None]], tuple[ModbusBaseServer, str]], notices: Notices
    ) -> None:
        self._topic, self._make, self._notices = topic, make, notices
        self._server: ModbusBaseServer | None = None

    async def keep_open(self, retrying: bool) -> None:
        if self._server:
            return
        server, complaint = self._make(self.close)
        try:
            opened = await server.call_create()  # `listen` would keep the cause to itself
        except (OSError, ValueError, termios.error) as error:
            code = error.args[0]
            trouble = complaint.replace("{}", os.strerror(code) if isinstance(code, int) else str(error))
            if not retrying:
                raise InspectError(trouble) from error
            self._notices.post(self._topic, trouble)
        else:
            server.is_listener, server.transport = True, opened[0] if isinstance(opened, tuple) else opened
            self._server = server
            self._notices.clear(self._topic)

    def close(self) -> None:
        server, self._server = self._server, None
        if server:
            with contextlib.suppress(OSError):
                server.close()


def _screen(sending: bool, pdu: ModbusPdu) -> ModbusPdu:
    """pymodbus would also accept coils, file records and diagnostic commands."""
    if sending or pdu.function_code in FUNCTIONS or isinstance(pdu, PDUexception):
        return pdu
    return PDUexception(pdu.dev_id, pdu.function_code, ExcCodes.ILLEGAL_FUNCTION, transaction_id=pdu.transaction_id)


def _framer_for(unit: int) -> type[FramerRTU]:
    class SharedLine(FramerRTU):
        """Sees only requests to this unit. pymodbus's own takes other devices' replies for requests, and answers."""

        def intern_decode(self, data: bytes) -> tuple[int, int, int, bytes]:
            for start in (at for at in range(len(data) - self.MIN_SIZE + 1) if data[at] == unit):
                kind = DefinePDU.lookupPduClass(data[start:])
                if kind and kind is not PDUexception:
                    end = start + kind.calculatePduSize(True, data[start:-2])
                    if start < end <= len(data) - 2 and self.intern_encode(data[start:end], 0) == data[start : end + 2]:
                        return end + 2, unit, 0, data[start:end]
            return max(len(data) - self.MAX_SIZE, 0), 0, 0, self.EMPTY

    return SharedLine
