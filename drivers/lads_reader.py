"""A plate reader with the browse names of OPC UA LADS (OPC 30500). Never tried on hardware."""

import math
import re
from collections.abc import Mapping
from contextlib import suppress
from typing import Annotated

from asyncua import ua
from pydantic import Field

from drivers.base import Driver, Sensed, Setup
from drivers.confirm import after_acting, before_acting, looks
from drivers.errors import DeviceError, NoReply, NotDone, WrongDevice
from drivers.links.opcua import OBJECTS, UA, BrowseName, Call, OpcUaLink, Value
from drivers.links.opcua_security import SessionOptions
from protocol.devices import Capabilities
from protocol.model import Positive
from protocol.operations import Sense
from protocol.permit import Permit
from protocol.readings import Reading

DI, LADS = f"{UA}DI/", f"{UA}LADS/"
FUNCTIONS = ("Wavelengths", "Spectrum", "ScanCount", "ScannedWell")


class Options(SessionOptions):
    device: str | None = None
    """The device's browse name, if the server has several."""
    unit: str | None = None
    """The functional unit's browse name, if the device has several."""
    columns: Annotated[int, Field(ge=1, le=48)] = 12
    """Wells in a row of the plate."""
    full_scale: Positive = 65535
    """The count at which the detector saturates."""
    scan_s: Positive = 60
    """The longest that a scan may take."""


class LadsReader(Driver):
    kinds = ("reader",)
    capabilities = Capabilities(
        senses=frozenset({"light", "dark", "fluorescence"}), safe_state="scan stopped"
    )

    def __init__(self, setup: Setup) -> None:
        super().__init__(setup)
        self._options = Options.model_validate(setup.device.options)
        self._timeout_s = setup.device.link.timeout_s
        self._link = OpcUaLink(setup, self._options.security)
        self._nodes: dict[str, ua.NodeId] = {}
        self._scanning = False

    async def connect(self) -> str:
        return await self._link.identify(self._discover)

    async def poll(self) -> Mapping[str, Reading]:
        await self._read("CurrentState")
        return {}

    async def perform(self, permit: Permit) -> Sensed | None:
        sense = permit.operation
        if not (isinstance(sense, Sense) and sense.kind in self.capabilities.senses):
            return await super().perform(permit)
        if not (well := re.fullmatch(r".*/(([A-Z])(\d+))", sense.vessel or "")):
            raise NotDone(f"{self.name} reads only wells, and {sense.vessel} is not one")
        with before_acting():
            if faults := _faults(await self._read("ScanCount")):
                return Sensed(faults=faults)
            if (count := await self._make_ready(permit)) is None:
                raise NotDone(f"{self.name} gives no scan count")
            if sense.kind == "fluorescence" and "Fluorescence" not in self._nodes:
                raise NotDone(f"{self.name} does not measure fluorescence")
        self._scanning = True
        with suppress(NoReply):
            await self._link.act(self.name, permit, self._start(well=well[1], mode=sense.kind))
        await self._await_scan(count)
        self._scanning = False
        index = (ord(well[2]) - ord("A")) * self._options.columns + int(well[3]) - 1
        with after_acting():
            return await self._result(sense.kind, count + 1, index)

    async def halt(self) -> None:
        if self._scanning:
            with suppress(NotDone):  # It has stopped by itself.
                await self._link.halt(self._call("Stop"))
            self._scanning = False

    async def make_safe(self) -> None:
        self._scanning = (await self._progress())[0] == "Running"
        await self.halt()
        await self._await_rest(self._timeout_s)

    async def close(self) -> None:
        await self._link.close()

    async def _make_ready(self, permit: Permit) -> float | None:
        state, count = await self._await_rest(self._options.scan_s)
        if state == "Aborted":
            await self._link.act(self.name, permit, self._call("Clear"))
            state, count = await self._await_rest(self._options.scan_s)
        return count

    async def _await_rest(self, within_s: float) -> tuple[str, float | None]:
        async for _ in looks(within_s):
            state, count = await self._progress()
            if state in ("Stopped", "Aborted"):
                return state, count
        raise DeviceError(f"{self.name} is still {state} after {within_s:g} s")

    async def _await_scan(self, count_before: float | None) -> None:
        async for elapsed_s in looks(self._options.scan_s):
            with after_acting():
                state, count = await self._progress()
            if state == "Stopped" and count != count_before:
                return
            if state == "Aborted" or (state == "Stopped" and elapsed_s > self._timeout_s):
                raise NotDone(f"{self.name} is {state} and has made no scan")
        raise DeviceError(f"{self.name} is still scanning after {self._options.scan_s:g} s")

    async def _result(self, kind: str, count: float, index: int) -> Sensed:
        wanted = ("Fluorescence",) if kind == "fluorescence" else ("Wavelengths", "Spectrum")
        # The count is read last, so that it would show a later scan's values.
        read = await self._read(*wanted, "ScannedWell", "ScanCount")
        if faults := _faults(read):
            return Sensed(faults=faults)
        if (read["ScanCount"].value, read["ScannedWell"].value) != (count, index):
            return Sensed(faults=("the reader's last scan is not the one that was asked for",))
        if kind == "fluorescence":
            rfu = read["Fluorescence"].value
            return Sensed({"rfu": rfu}) if _numbers([rfu]) else Sensed(faults=("no number came",))
        nm, counts = read["Wavelengths"].value, read["Spectrum"].value
        if not (_numbers(nm) and _numbers(counts) and len(nm) == len(counts)):
            return Sensed(faults=("the spectrum does not have a number for each wavelength",))
        full_scale = self._options.full_scale
        return Sensed({"wavelengths_nm": nm, "counts": counts, "full_scale": full_scale})

    async def _progress(self) -> tuple[str, float | None]:
        state, count = (await self._read("CurrentState", "ScanCount")).values()
        if state.value is None:
            raise DeviceError(f"{self.name}'s state has a bad status")
        return state.value.Text, count.value

    async def _read(self, *names: str) -> dict[str, Value]:
        if not self._nodes:
            raise NotDone(f"{self.name} is not connected")
        values = await self._link.read(*(self._nodes[name] for name in names))
        return dict(zip(names, values, strict=True))

    def _start(self, **properties: str) -> Call:
        pairs = [
            ua.KeyValuePair(ua.QualifiedName(key), ua.Variant(value, ua.VariantType.String))
            for key, value in properties.items()
        ]
        return self._call("Start", ua.Variant(pairs, ua.VariantType.ExtensionObject))

    def _call(self, method: str, *arguments: ua.Variant) -> Call:
        if method not in self._nodes:
            raise NotDone(f"{self.name} has no {method} method")
        return Call(self._nodes["FunctionalUnitState"], self._nodes[method], arguments)

    async def _discover(self) -> str:
        devices = await self._child(OBJECTS, DI, "DeviceSet")
        name, device = await self._only(devices, "FunctionalUnitSet", "device")
        units = await self._child(device, LADS, "FunctionalUnitSet")
        _, unit = await self._only(units, "FunctionalUnitState", "unit")
        machine = await self._child(unit, LADS, "FunctionalUnitState")
        nodes = {key.name: node for key, node in (await self._link.browse(machine)).items()}
        nodes["FunctionalUnitState"] = machine
        functions = await self._link.browse(await self._child(unit, LADS, "FunctionSet"))
        for key, function in functions.items():
            if key.name in (*FUNCTIONS, "Fluorescence"):
                nodes[key.name] = await self._child(function, LADS, "SensorValue")
        if missing := {*FUNCTIONS, "CurrentState", "Start"} - nodes.keys():
            raise WrongDevice(f"{self.name} has no {', '.join(sorted(missing))}")
        (serial,) = await self._link.read(await self._child(device, DI, "SerialNumber"))
        self._nodes = nodes
        return f"{name} {serial.value}"

    async def _child(self, parent: ua.NodeId, namespace: str, name: str) -> ua.NodeId:
        if (node := (await self._link.browse(parent)).get(BrowseName(namespace, name))) is None:
            raise WrongDevice(f"{self.name}'s server has no {name}, so it is not a LADS reader")
        return node

    async def _only(self, parent: ua.NodeId, holding: str, option: str) -> tuple[str, ua.NodeId]:
        """The one child that has the LADS node `holding`, and the name that the option gives."""
        found = [
            (key.name, node)
            for key, node in (await self._link.browse(parent)).items()
            if getattr(self._options, option) in (None, key.name)
            and BrowseName(LADS, holding) in await self._link.browse(node)
        ]
        if len(found) != 1:
            names = ", ".join(name for name, _ in found) or "none"
            raise WrongDevice(
                f"{self.name}: options.{option} must pick one {option}; found {names}"
            )
        return found[0]


def _faults(read: Mapping[str, Value]) -> tuple[str, ...]:
    return tuple(f"{name} is {got.quality}" for name, got in read.items() if got.quality != "good")


def _numbers(values: object) -> bool:
    return (
        isinstance(values, list)
        and bool(values)
        and all(isinstance(value, int | float) and math.isfinite(value) for value in values)
    )


DRIVER = LadsReader
