"""What the station's own commands say about a sensor, before the sensor can say it."""

from math import inf

from interlocks.footprint import Footprint
from interlocks.ledger import Ledger
from interlocks.mechanisms.leases import key_of
from interlocks.scene import scene_of
from protocol.devices import Balance, Instrument
from protocol.layout import Layout
from protocol.readings import SensorState

SETTLE_S = 30.0
"""How long a reading may take to follow its control, as a shaker runs up or down."""
# A temperature takes minutes to follow, and does not go to zero when the heater is off.
_SLOW_UNIT = "°C"


class Commanded:
    """A reading follows a control of its own device that has its name or its unit."""

    def __init__(self, sensor: str, layout: Layout) -> None:
        self._device, _, reading = sensor.partition(".")
        unit, controls = layout.sensors[sensor], layout.capabilities[self._device].controls
        alike = [name for name, control in controls.items() if unit and control.unit == unit]
        self.controls = [reading] if reading in controls else alike
        self._is_quick = bool(self.controls) and unit != _SLOW_UNIT
        self._stands_in_liquid = isinstance(layout.devices[self._device], Balance | Instrument)
        self._layout = layout

    def is_set_by(self, footprint: Footprint) -> bool:
        command = footprint.command
        return bool(
            command and footprint.device == self._device and command.control in self.controls
        )

    def values(self, ledger: Ledger, now_s: float) -> list[float]:
        """Where its controls are taking the reading."""
        if not self.controls:
            return []
        settings = ledger.controls.settings.get(self._device, {})
        on = [settings[control].value for control in self.controls if control in settings]
        return on or ([0.0] if self.is_on_its_way(ledger, now_s) else [])

    def is_on_its_way(self, ledger: Ledger, now_s: float) -> bool:
        return self._is_quick and any(
            now_s - ledger.controls.switched_s.get(key_of(self._device, control), -inf) < SETTLE_S
            for control in self.controls
        )

    def outdates(self, state: SensorState, ledger: Ledger, now_s: float) -> bool:
        """Whether anything was switched or moved, or the sensor's vessel dosed, since it was asked.
        A relay may switch what another device measures, so every control counts."""
        if state.age_s is None:
            return False
        served = scene_of(self._layout, ledger).layout.served if self._stands_in_liquid else {}
        doses = (ledger.vessels.poured_s.get(each, -inf) for each in served.get(self._device, ()))
        moved_s = ledger.deck.moved_s or -inf
        latest_s = max([moved_s, *ledger.controls.switched_s.values(), *doses])
        return now_s - state.age_s - state.took_s < latest_s
