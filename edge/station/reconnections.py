"""Reconnects a device at a technician's word, with a new driver, and can trace what follows."""

import asyncio
import json
import secrets
from functools import cache
from importlib.metadata import entry_points
from pathlib import Path
from typing import Any

from drivers.base import Driver, Setup
from drivers.registry import PLUGIN_GROUP
from drivers.traces.entries import TRACE_FORMAT, Entry
from drivers.traces.recorder import Recorder
from edge.devices.connections import Devices
from edge.files.station_file import Equipment, create_driver
from edge.text import without_addresses
from edge.version import VERSION
from protocol.devices import Device


@cache
def _installed_plug_ins() -> frozenset[str]:
    return frozenset(entry_points(group=PLUGIN_GROUP).names)


class Reconnections:
    def __init__(self, equipment: Equipment, folder: Path, devices: Devices) -> None:
        self._equipment, self._folder, self._devices = equipment, folder, devices
        self._plug_ins = _installed_plug_ins()
        self._one_at_a_time = asyncio.Lock()
        self._recorders: dict[str, Recorder] = {}

    def sharing_with(self, name: str) -> dict[str, Device]:
        """The device, and the others on its link."""
        devices, here = self._equipment.layout.devices, self._location(name)
        return {other: spec for other, spec in devices.items() if self._location(other) == here}

    async def reconnect(self, name: str, *, trace: bool) -> Recorder | None:
        """A recording that is under way goes on. Returns the one that it began, if it did."""
        async with self._one_at_a_time:
            location = self._location(name)
            recorder, new = self._recorders.get(location), None
            if trace and not (recorder and recorder.is_recording):
                new = Recorder(self._equipment.links.tap, location)
                recorder = self._recorders[location] = new
            await self._devices.renew(
                [*self.sharing_with(name)], lambda: self._renew(name, recorder)
            )
            return new

    def end_trace(self, name: str) -> list[Entry] | None:
        if recorder := self._recorders.get(self._location(name)):
            recorder.end()
        return recorder.entries if recorder else None

    def head(self, name: str) -> Entry:
        """What a replay needs to make the drivers again."""
        devices, profiles = self.sharing_with(name), self._equipment.profiles
        return {
            "format": TRACE_FORMAT,
            "stationd": VERSION,
            "simulated": self._equipment.layout.station.simulated,
            "devices": {other: self._shareable(spec) for other, spec in devices.items()},
            "profiles": {
                d.driver: profiles[d.driver] for d in devices.values() if d.driver in profiles
            },
        }

    async def _renew(self, name: str, recorder: Recorder | None) -> dict[str, Driver]:
        equipment, seed = self._equipment, secrets.randbits(32)
        if recorder:
            recorder.let_go()
        await equipment.links.close(equipment.layout.devices[name].link)
        equipment.links.tap.random.seed(seed)
        drivers = {}
        for other, spec in self.sharing_with(name).items():
            setup = Setup(other, spec, self._folder, equipment.links)
            drivers[other] = create_driver(setup, equipment.profiles)
        if recorder:
            recorder.follow(drivers, seed)
        return drivers

    def _location(self, name: str) -> str:
        return self._equipment.links.locate(self._equipment.layout.devices[name].link)

    def _shareable(self, device: Device) -> dict[str, Any]:
        """Nobody can say which of a plug-in's options are secret."""
        table = device.model_dump(mode="json", exclude_none=True)
        table["link"]["address"] = without_addresses(device.link.address)
        options = {} if device.driver in self._plug_ins else table["options"]
        options.pop("security", None)
        options.pop("environment", None)
        return table | {"options": options}


def shareable(entry: Entry) -> Entry:
    if "message" in entry:
        return entry | {"message": without_addresses(entry["message"])}
    return entry


def size_of(entry: Entry) -> int:
    return len(json.dumps(entry))
