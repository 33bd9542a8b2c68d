"""The part that runs in the child, in an environment that may have only PyLabRobot.

It calls back ends directly. PyLabRobot's front ends add a deck of their own, and one of them
leaves the old, hotter setpoint in place when it is asked to cool passively.
"""

from __future__ import annotations

import asyncio
import importlib
import inspect
from contextlib import suppress
from typing import Any

_HEAT_OFF_WITHIN_S = 3


def _named(dotted: str) -> Any:
    module, _, name = dotted.rpartition(".")
    return getattr(importlib.import_module(module), name)


class Device:
    """It has no `close`. Some back ends move or switch when they are stopped, and the end of the
    process frees the port."""

    def __init__(self, address: str, settings: dict[str, Any]) -> None:
        self._settings, self._facts, self._kind = settings, settings["backend"], settings["kind"]
        make, arguments = _named(settings["class"]), dict(settings["arguments"])
        is_chatterbox = any("Chatterbox" in each.__name__ for each in make.__mro__)
        if is_chatterbox and not self._facts["device_free"]:
            raise ValueError("this back end makes its numbers up; set options.device_free = true")
        self._box = None
        if self._facts["box"]:
            key, box = self._facts["box"]
            self._box = arguments[key] = _named(box)(**settings["usb"])
        else:
            arguments.update(settings["usb"])
        if self._facts["port"]:
            arguments[self._facts["port"]] = address
        self._backend = make(**arguments)
        self._is_set_up, self._serial_number = False, ""
        self._plates: dict[str, Any] = {}

    async def connect(self) -> str:
        for name in self._settings["readings"]:
            read, arguments = self._read_call(name, None, [])
            try:
                inspect.signature(read).bind(**arguments)
            except TypeError as error:
                raise ValueError(f"options.readings.{name}: {error}") from None
        if self._box:
            await self._box.setup()
        if not self._facts["setup_moves"]:
            await self._set_up()
        self._serial_number = await self._identify()
        return f"PyLabRobot {type(self._backend).__name__} {self._serial_number}".strip()

    async def poll(self) -> dict[str, float]:
        await self._prove_presence()
        if self._kind != "heater":
            return {}
        return {"temperature": float(await self._backend.get_current_temperature())}

    async def perform(self, operation: dict[str, Any], permit: Any) -> dict[str, Any] | None:
        op, is_reader = operation["op"], self._kind == "reader"
        if op == "set" and operation["control"] == "celsius" and self._kind == "heater":
            await self._heat(operation["value"])
        elif op == "set" and operation["control"] == "rpm" and self._settings["shakes"]:
            await self._shake(operation["value"])
        elif op == "latch" and is_reader:
            await self._set_up()
            await (self._call("close", plate=None) if operation["closed"] else self._call("open"))
        elif op == "latch" and getattr(self._backend, "supports_locking", False):
            await self._set_up()
            await self._call("lock_plate" if operation["closed"] else "unlock_plate")
        elif op == "sense" and operation["kind"] == "mass" and self._kind == "balance":
            return await self._weigh()
        elif op == "sense" and operation["reading"] in self._settings["readings"]:
            return await self._read(operation["reading"], operation["wells"], permit)
        else:
            permit.refuse(f"its back end cannot {op}")
        return None

    async def make_safe(self) -> None:
        """Both, even if the station uses only one, and even if the first fails."""
        if self._kind not in ("heater", "instrument"):
            return
        try:
            if hasattr(self._backend, "deactivate"):
                await asyncio.wait_for(self._heat(None), _HEAT_OFF_WITHIN_S)
        finally:
            if hasattr(self._backend, "stop_shaking"):
                await self._shake(None)

    async def _call(self, method: str, **arguments: Any) -> Any:
        further = self._settings["calls"].get(method, {})
        return await getattr(self._backend, method)(**arguments, **further)

    async def _set_up(self) -> None:
        if not self._is_set_up:
            await self._call("setup")
            self._is_set_up = True

    async def _identify(self) -> str:
        return str(await self._call(self._facts["identify"])) if self._facts["identify"] else ""

    async def _prove_presence(self) -> None:
        """This also shows that the back end's answers have not slipped behind its questions."""
        if (found := await self._identify()) != self._serial_number:
            raise ValueError(f"{found!r} answers in place of {self._serial_number!r}")

    async def _heat(self, celsius: float | None) -> None:
        if celsius is None:
            await self._call("deactivate")
        else:
            await self._call("set_temperature", temperature=round(celsius, 1))

    async def _shake(self, rpm: float | None) -> None:
        if rpm is None:
            await self._call("stop_shaking")
        else:
            await self._set_up()
            if self._backend.supports_locking:
                await self._call("lock_plate")
            await self._call("start_shaking", speed=round(rpm))
        is_shaking = getattr(self._backend, "get_is_shaking", None)
        if is_shaking and await is_shaking() != (rpm is not None):
            raise RuntimeError("it did not start shaking" if rpm else "it is still shaking")

    async def _weigh(self) -> dict[str, Any]:
        """It is never tared: the station takes differences."""
        await self._set_up()
        await self._prove_presence()
        try:
            return {"values": {"mass_g": float(await self._call("read_weight"))}}
        except _named("pylabrobot.scales.mettler_toledo_backend.MettlerToledoError") as error:
            return {"faults": [f"the balance reports: {error.title}"]}

    def _read_call(self, name: str, plate: Any, wells: list[Any]) -> tuple[Any, dict[str, Any]]:
        arguments = {**self._settings["readings"][name], "plate": plate}
        read = getattr(self._backend, f"read_{arguments.pop('read')}")
        if "wells" in inspect.signature(read).parameters:
            arguments["wells"] = wells
        return read, arguments

    async def _read(self, name: str, vessels: list[str], permit: Any) -> dict[str, Any]:
        labware = {vessel.partition("/")[0] for vessel in vessels}
        if len(labware) != 1 or not labware <= self._settings["plates"].keys():
            permit.refuse("it reads one plate at a time, whose wells are an even grid")
        plate, places = self._plate(*labware), {}
        for vessel in vessels:
            well = vessel.partition("/")[2]
            row = well.rstrip("0123456789")
            places[vessel] = self._settings["rows"].index(row), int(well[len(row) :]) - 1
        wells = plate.get_all_items()
        if self._facts["reads_wells"]:
            wells = [wells[column * plate.num_items_y + row] for row, column in places.values()]
        await self._set_up()
        if self._facts["latch"]:
            with suppress(NotImplementedError):  # it has no tray
                await self._call("close", plate=plate)
        read, arguments = self._read_call(name, plate, wells)
        results = await read(**arguments)
        if len(results) != 1:
            return {"faults": [f"the back end gave {len(results)} sets of results, not one"]}
        data = results[0]["data"]
        if [len(row) for row in data] != [plate.num_items_x] * plate.num_items_y:
            return {"faults": ["the back end's results are not in the shape of the plate"]}
        values = {vessel: data[row][column] for vessel, (row, column) in places.items()}
        return {
            "wells": {
                vessel: {"values": {"value": None if value is None else float(value)}}
                for vessel, value in values.items()
            }
        }

    def _plate(self, name: str) -> Any:
        if name not in self._plates:
            resources = importlib.import_module("pylabrobot.resources")
            grid = self._settings["plates"][name]
            (x, y, z), (width, length, depth) = grid["first_mm"], grid["well_mm"]
            wells = resources.create_ordered_items_2d(
                resources.Well,
                num_items_x=grid["columns"],
                num_items_y=grid["rows"],
                dx=x - width / 2,
                dy=y - length / 2,
                dz=z,
                item_dx=grid["pitch_mm"][0],
                item_dy=grid["pitch_mm"][1],
                size_x=width,
                size_y=length,
                size_z=depth,
                cross_section_type="circle" if grid["is_round"] else "rectangle",
            )
            self._plates[name] = resources.Plate(name, *grid["size_mm"], ordered_items=wells)
        return self._plates[name]
