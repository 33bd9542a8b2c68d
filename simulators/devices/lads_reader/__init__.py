"""An absorbance and fluorescence plate reader, served over OPC UA in the shape of LADS.

It looks at the site where its `plate` starts, unless it has a `site`.
"""

import asyncio
from typing import Any

import numpy as np
from asyncua import ua

from simulators.colour import WAVELENGTHS_NM, Spectrum
from simulators.config import BenchError
from simulators.device import Context, Fault
from simulators.devices.lads_reader.nodes import Method, ReaderNodes
from simulators.devices.lads_reader.programs import SAMPLE_INFO_ENCODING, TEMPLATES, texts_in
from simulators.wire.opcua import OpcUaDevice
from simulators.wire.tcp import TcpOptions
from simulators.world.labware import Vessel

_SCAN_S = 0.5
FULL_SCALE, _DARK_COUNTS, _READ_NOISE = 65535, 900.0, 3.0
_LAMP_COUNTS = 12_000 + 40_000 * np.exp(-0.5 * ((WAVELENGTHS_NM - 590) / 130) ** 2)
_MODES = ("light", "dark", "fluorescence")
_SETTINGS = ("wavenumbers", "german", "edited_templates")
_STATUSES = {None: "BadSensorFailure", "bad": "BadSensorFailure", "uncertain": "Uncertain"}


def counts_for(transmittance: Spectrum, noise: np.random.Generator) -> list[float]:
    light = _LAMP_COUNTS * transmittance
    counts = noise.normal(_DARK_COUNTS + light, np.sqrt(_READ_NOISE**2 + light / 20))
    rounded: list[float] = counts.clip(0, FULL_SCALE).round().tolist()
    return rounded


class ReaderOptions(TcpOptions):
    serial_number: str
    plate: str
    site: str | None = None  # where it reads, if not where the plate starts
    reads_any_plate: bool = False  # a program reads the one that its sample names, wherever it is


class LadsReader(OpcUaDevice):
    Options = ReaderOptions
    FAULTS = OpcUaDevice.FAULTS | {"bad_status", "sensor_error", "off_spec", *_SETTINGS}

    def __init__(self, name: str, options: ReaderOptions, context: Context) -> None:
        super().__init__(name, options, context)
        if options.plate not in self.world.plates:
            raise BenchError(f"devices.{name}.plate: the bench has no plate {options.plate!r}")
        self._serial_number, self._plate = options.serial_number, self.world.plates[options.plate]
        if options.site not in (None, *self.world.config.sites):
            raise BenchError(f"devices.{name}.site: the bench has no site {options.site!r}")
        self._site = options.site or self._plate.site
        self._reads_any_plate = options.reads_any_plate
        self._wells = [well.name.rpartition("/")[2] for well in self._plate.vessels]
        self._noise = np.random.default_rng(self.random.getrandbits(64))
        self._nodes = ReaderNodes(self.opcua)
        self._state, self._status = "Stopped", "Good"
        self._scan: asyncio.Task[None] | None = None

    async def build(self) -> None:
        methods = {
            "Start": self._start_scan,
            "StartProgram": self._start_program,
            "Stop": self._transition("Running", "Stopped"),
            "Abort": self._transition("Running", "Aborted"),
            "Clear": self._transition("Aborted", "Stopped"),
        }
        await self._nodes.build(self._serial_number, methods)

    async def stop(self) -> None:
        if self._scan:
            self._scan.cancel()
        await super().stop()

    async def inject(self, fault: Fault) -> None:
        if fault.kind in ("bad_status", "sensor_error"):
            if isinstance(fault.value, float) or fault.value not in _STATUSES:
                raise BenchError('value: must be "bad" or "uncertain"')
            self._status = _STATUSES[fault.value]
        elif fault.kind == "power_cycle":
            self._nodes.reset()
            await self._enter("Stopped")
        await super().inject(fault)
        await self._nodes.configure(self.faults)
        await self._nodes.publish(self._state, self._status)

    async def clear(self) -> None:
        await super().clear()
        self._status = "Good"
        await self._nodes.configure(self.faults)
        await self._nodes.publish(self._state, self._status)

    def truth(self) -> dict[str, Any]:
        return {**super().truth(), "state": self._state, "scans": self._nodes.values["ScanCount"]}

    async def _enter(self, state: str) -> None:
        if self._scan:
            self._scan.cancel()
        self._state, self._scan = state, None
        await self._nodes.publish(state, self._status)

    def _transition(self, before: str, after: str) -> Method:
        async def method(_parent: Any) -> Any:
            if before == "Running":
                self.note_halt()
            if self._state != before:
                return ua.StatusCode(ua.StatusCodes.BadInvalidState)
            await self._enter(after)
            return []

        return method

    async def _start_scan(self, _parent: Any, *arguments: Any) -> Any:
        try:
            (pairs,) = arguments
            properties = {pair.Key.Name: pair.Value.Value for pair in pairs.Value}
            well = self._wells.index(properties["well"])
            mode = _MODES[_MODES.index(properties["mode"])]
        except (AttributeError, KeyError, TypeError, ValueError):
            return ua.StatusCode(ua.StatusCodes.BadInvalidArgument)
        if self._state != "Stopped":
            return ua.StatusCode(ua.StatusCodes.BadInvalidState)
        if self.obey():
            await self._enter("Running")
            self._scan = asyncio.create_task(self._run_scan(well, mode))
        if self.reply_is_dropped():
            self.hang_up()  # the only way in which OPC UA loses one answer
        return []

    async def _start_program(self, _parent: Any, *arguments: Any) -> Any:
        try:
            template, _properties, _job, task, (sample,) = (each.Value for each in arguments)
            container, _sample_id, position, _custom = texts_in(sample)
            named = self.world.vessels[f"{container}/{position}"] if self._reads_any_plate else None
            well, mode = 0 if named else self._wells.index(position), TEMPLATES[template]
            if sample.TypeId != ua.NodeId(SAMPLE_INFO_ENCODING, self._nodes.lads):
                return ua.StatusCode(ua.StatusCodes.BadTypeMismatch)
        except (AttributeError, KeyError, TypeError, ValueError):
            return ua.StatusCode(ua.StatusCodes.BadInvalidArgument)
        if self._state != "Stopped":
            return ua.StatusCode(ua.StatusCodes.BadInvalidState)
        run_id = "Run-0"
        if self.obey():
            await self._enter("Running")
            run_id = await self._nodes.programs.begin(task)
            self._scan = asyncio.create_task(self._run_scan(well, mode, True, named))
        if self.reply_is_dropped():
            self.hang_up()
        return [ua.Variant(run_id)]

    async def _run_scan(
        self, well: int, mode: str, as_program: bool = False, named: Vessel | None = None
    ) -> None:
        await asyncio.sleep(_SCAN_S / self.context.speed)
        self.world.sync()
        contents = self.world.deck.contents_on(self._site, self._plate, self._wells[well])
        contents = named.contents_ul if named else contents
        chemistry, values = self.world.chemistry, self._nodes.values
        if mode == "fluorescence":
            rfu = chemistry.fluorescence_rfu(contents)
            values["Fluorescence"] = self.random.gauss(rfu + 20, 0.5 + 0.005 * rfu)
        else:
            passed = chemistry.transmittance(contents) * (mode == "light")
            values["Spectrum"] = counts_for(passed, self._noise)
        scans = values["ScanCount"]
        assert isinstance(scans, float)
        values["ScanCount"], values["ScannedWell"] = scans + 1, float(well)
        if as_program:
            names = ("Fluorescence",) if mode == "fluorescence" else ("Wavelengths", "Spectrum")
            status = ua.StatusCode(getattr(ua.StatusCodes, self._status))
            await self._nodes.programs.end({n: values[n] for n in names}, status, self._nodes.unit)
        self._scan = None
        await self._enter("Stopped")


Model = LadsReader
