"""The powder doser."""

from typing import TYPE_CHECKING, cast

from drivers.errors import DeviceError
from protocol.operations import (
    WeighIn,
)
from protocol.permit import Permit
from protocol.readings import Reading
from simulators.world.auger import Auger, AugerConfig
from stationd_gym.virtual.stand_ins.base import Options, StandIn

if TYPE_CHECKING:
    from stationd_gym.virtual.stand_ins.bench import StandInBench


class PowderDoser(StandIn):
    FAULTS = StandIn.FAULTS | {"drift", "stall"}

    def __init__(self, name: str, options: Options, bench: "StandInBench") -> None:
        super().__init__(name, options, bench)
        own = {key: value for key, value in options.items() if key in AugerConfig.model_fields}
        self._config = AugerConfig(**own)
        self._auger = Auger(self.world, name, self._config)

    def power_cycle(self) -> None:
        self.halt()

    def readings(self) -> dict[str, Reading]:
        return {}

    async def perform(self, permit: Permit) -> None:
        await self.command(permit)
        drift, jams = self.faults.get("drift"), self._use("stall")
        mass_mg = cast(WeighIn, permit.operation).mass_ug / (2000 if jams else 1000)
        progress = self._auger.begin(mass_mg, drift.gain if drift and drift.gain is not None else 1)
        await self.move(mass_mg / self._config.flow_mg_s, progress)
        await self.read_back()
        if jams:
            raise DeviceError(f"{self.name} reports a jam")
