"""A plate reader that follows OPC UA LADS (OPC 30500). Never tried on hardware.

It calls `StartProgram` with one sample, and reads that run's entry in `ResultSet` once it has a
`Stopped` time. With no `programs` it uses names that only this project's simulator has.
"""

import re
from collections.abc import Mapping
from contextlib import suppress

from drivers.base import Driver, Sensed, Setup
from drivers.confirm import before_acting
from drivers.errors import NotDone
from drivers.lads.functions import FunctionScanner
from drivers.lads.options import Options
from drivers.lads.programs import ProgramScanner
from drivers.lads.scan import Scan, Scanner
from drivers.lads.unit import AT_REST, Unit, find_unit
from drivers.links.opcua import OpcUaLink
from protocol.devices import Capabilities
from protocol.operations import Sense
from protocol.permit import Permit
from protocol.readings import Reading

KINDS = ("light", "dark", "fluorescence")
# The station allows a safe state 10 s.
STOPS_WITHIN_S = 8.0


class LadsReader(Driver):
    kinds = ("reader",)

    def __init__(self, setup: Setup) -> None:
        super().__init__(setup)
        self._options = options = Options.model_validate(setup.device.options)
        senses = frozenset(options.programs.by_kind if options.programs else KINDS)
        self.capabilities = Capabilities(senses=senses, safe_state="scan stopped")
        self._timeout_s = setup.device.link.timeout_s
        self._link = OpcUaLink(setup, options.security)
        self._found: tuple[Unit, Scanner] | None = None
        self._scanning = False

    async def connect(self) -> str:
        identity = await self._link.identify(self._discover)
        await self._scanner.check()
        return identity

    async def poll(self) -> Mapping[str, Reading]:
        await self._unit.state()
        return {}

    async def perform(self, permit: Permit) -> Sensed | None:
        sense = permit.operation
        if not (isinstance(sense, Sense) and sense.kind in self.capabilities.senses):
            return await super().perform(permit)
        if not (well := re.fullmatch(r"(.*)/(([A-Z])(\d+))", sense.vessel or "")):
            raise NotDone(f"{self.name} reads only wells, and {sense.vessel} is not one")
        number = (ord(well[3]) - ord("A")) * self._options.columns + int(well[4])
        with before_acting():
            self._link.require_identity()
            await self._make_ready(permit)
        self._scanning = True
        sensed = await self._scanner.scan(permit, Scan(sense.kind, well[1], well[2], number))
        self._scanning = False
        faults = await self._unit.health_faults()
        return Sensed(faults=faults) if faults else sensed

    async def halt(self) -> None:
        if self._scanning:
            unit = self._unit
            with suppress(NotDone):  # It has stopped by itself.
                await self._link.halt(unit.call("Stop" if "Stop" in unit.methods else "Abort"))
            self._scanning = False

    async def make_safe(self) -> None:
        self._scanning = await self._unit.state() not in AT_REST
        await self.halt()
        await self._unit.await_rest(STOPS_WITHIN_S)

    async def close(self) -> None:
        await self._link.close()

    @property
    def _unit(self) -> Unit:
        return self._connected()[0]

    @property
    def _scanner(self) -> Scanner:
        return self._connected()[1]

    def _connected(self) -> tuple[Unit, Scanner]:
        if self._found is None:
            raise NotDone(f"{self.name} is not connected")
        return self._found

    async def _make_ready(self, permit: Permit) -> None:
        """A unit with no `Clear` starts from Aborted."""
        unit, scan_s = self._unit, self._options.scan_s
        if await unit.await_rest(scan_s) == "Aborted" and "Clear" in unit.methods:
            await self._link.act(self.name, permit, unit.call("Clear"))
            await unit.await_rest(scan_s)

    async def _discover(self) -> str:
        options, timeout_s = self._options, self._timeout_s
        unit = await find_unit(self.name, self._link, options.device, options.unit)
        own = None if options.programs else await FunctionScanner.find(unit, options, timeout_s)
        self._found = unit, own or await ProgramScanner.find(unit, options, timeout_s)
        return unit.identity


DRIVER = LadsReader
