"""The devices that only measure, with the simulated ones' noise."""

from abc import ABC, abstractmethod
from dataclasses import replace
from typing import TYPE_CHECKING, Any, cast

import numpy as np

from drivers.base import Sensed
from drivers.errors import NotDone
from protocol.operations import (
    Sense,
)
from protocol.permit import Permit
from protocol.readings import Reading
from simulators.colour import WAVELENGTHS_NM
from simulators.devices import lads_reader, mt_sics
from stationd_gym.virtual.stand_ins.base import Options, StandIn

if TYPE_CHECKING:
    from stationd_gym.virtual.stand_ins.bench import StandInBench


_CAMERA_BOUND = 5.7  # about what the real driver gives for the simulator's pictures
_CAMERA_NOISE, _PH_NOISE, _OXYGEN_NOISE = 0.7, 0.005, 0.01


class Instrument(StandIn, ABC):
    FAULTS = StandIn.FAULTS | {"sensor_error"}
    SECONDS = 1.0

    async def perform(self, permit: Permit) -> Sensed | None:
        await self.command(permit, actuates=False)
        if not await self.move(self.SECONDS, lambda share: None):
            raise NotDone(f"{self.name} was stopped")
        await self.read_back()
        if "sensor_error" in self.faults:
            return Sensed(faults=("the sensor has failed",))
        sense = cast(Sense, permit.operation)
        if sense.wells:
            alone = {well: replace(sense, vessel=well, wells=()) for well in sense.wells}
            return Sensed(wells={well: self.sense(each) for well, each in alone.items()})
        return self.sense(sense)

    @abstractmethod
    def sense(self, sense: Sense) -> Sensed: ...

    def well(self, vessel: str | None) -> dict[str, float]:
        """It knows a well by its place in the plate, whatever the station calls the plate."""
        return self.world.deck.contents_on(*self._seat, (vessel or "").rpartition("/")[2])

    @property
    def _seat(self) -> tuple[Any, Any]:
        plate = self.world.plates[self.options.get("plate", "plate")]
        return self.options.get("site", self.world.deck.first_sites[plate.name]), plate


class Balance(Instrument):
    def sense(self, sense: Sense) -> Sensed:
        grams = self.world.powders.load_g(self.name, self.world.vessels[self.options["vessel"]])
        return Sensed({"mass_g": round(grams + self.random.gauss(0, mt_sics.NOISE_G), 5)})


class Reader(Instrument):
    def __init__(self, name: str, options: Options, bench: "StandInBench") -> None:
        super().__init__(name, options, bench)
        self._noise = np.random.default_rng(self.random.getrandbits(64))

    def sense(self, sense: Sense) -> Sensed:
        chemistry, contents = self.world.chemistry, self.well(sense.vessel)
        if sense.kind == "fluorescence":
            rfu = chemistry.fluorescence_rfu(contents)
            return Sensed({"rfu": self.random.gauss(rfu + 20, 0.5 + 0.005 * rfu)})
        passed = chemistry.transmittance(contents) * (sense.kind == "light")
        counts = lads_reader.counts_for(passed, self._noise)
        scale = {"wavelengths_nm": WAVELENGTHS_NM.tolist(), "full_scale": lads_reader.FULL_SCALE}
        return Sensed({"counts": counts, **scale})


class Camera(Instrument):
    """It gives the true colour with noise, and no picture."""

    def readings(self) -> dict[str, Reading]:
        seated = self.world.deck.plate_on(*self._seat) is not None
        return dict.fromkeys(self.capabilities.readings, Reading(float(seated)))

    def sense(self, sense: Sense) -> Sensed:
        if sense.reading:
            return Sensed({"value": self.readings()[sense.reading].value})
        if sense.kind == "patches":
            return Sensed({"within_bounds": True})
        if sense.kind == "image":
            return Sensed({"width_px": 1280, "height_px": 960})
        contents = self.well(sense.vessel)
        lab = [
            self.random.gauss(part, _CAMERA_NOISE) for part in self.world.chemistry.lab(contents)
        ]
        seen = {"lab": lab, "srgb": [0, 0, 0], "filled": bool(contents)}
        return Sensed({**seen, "error_delta_e": _CAMERA_BOUND})


class PhProbe(Instrument):
    def __init__(self, name: str, options: Options, bench: "StandInBench") -> None:
        super().__init__(name, options, bench)
        self._probe, self._points = self.world.add_probe(name), 0
        self._last: tuple[dict[str, float], float] = {}, 7.0

    def _ph(self) -> float:
        contents = self.world.vessels[self.options["vessel"]].contents_ul
        if contents != self._last[0]:
            self._last = dict(contents), self.world.chemistry.properties(contents).get("ph", 7.0)
        return round(self.random.gauss(self._probe.buffer_ph or self._last[1], _PH_NOISE), 3)

    def readings(self) -> dict[str, Reading]:
        return {"ph": Reading(self._ph(), "good" if self._points > 1 else "uncertain")}

    def sense(self, sense: Sense) -> Sensed:
        if sense.kind == "ph":
            return Sensed({"ph": self._ph()})
        if self._probe.buffer_ph != sense.reference["ph"]:
            return Sensed(faults=("it is not in that buffer",))
        self._points = 1 if sense.reference["point"] == "mid" else self._points + 1
        return Sensed({"acid_slope_percent": 98.0, "base_slope_percent": 98.0, "offset_mv": 10.0})


class Oxygen(StandIn):
    FAULTS = StandIn.FAULTS | {"oxygen", "sensor_error"}

    def truth(self) -> dict[str, Any]:
        leak = self.faults.get("oxygen")
        ppm = leak.value if leak else self.options.get("oxygen_ppm", 0.5)
        return {**super().truth(), "oxygen_ppm": ppm}

    def readings(self) -> dict[str, Reading]:
        if "sensor_error" in self.faults:
            return {"oxygen": Reading(None, "bad")}
        return {"oxygen": Reading(self.truth()["oxygen_ppm"] * self.random.gauss(1, _OXYGEN_NOISE))}


class Glovebox(Oxygen):
    FAULTS = Oxygen.FAULTS | {"moisture"}

    def truth(self) -> dict[str, Any]:
        damp = self.faults.get("moisture")
        ppm = damp.value if damp else self.options.get("moisture_ppm", 0.2)
        return {**super().truth(), "moisture_ppm": ppm}

    def readings(self) -> dict[str, Reading]:
        ppm = self.truth()["moisture_ppm"] * self.random.gauss(1, _OXYGEN_NOISE)
        moisture = Reading(None, "bad") if "sensor_error" in self.faults else Reading(ppm)
        return {**super().readings(), "moisture": moisture}
