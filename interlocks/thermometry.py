"""A vessel's temperature: what the ledger says, and what its heater reads."""

from math import isfinite

from interlocks.circumstances import Circumstances
from interlocks.ledger import Ledger
from interlocks.ledger.temperatures import sources_under
from interlocks.liquids.warmth import Warmth
from protocol.devices import Heater
from protocol.events import HeatFound
from protocol.layout import Layout

READING_ERROR_CELSIUS = 1.0
"""A reading so near to what was expected is no news. A controller wanders by about this much."""
_OLDEST_READING_S, _POLLS_MISSED = 10.0, 3


class Thermometry:
    def __init__(self, layout: Layout) -> None:
        self._layout, self._heat, self.heating = layout, layout.station.heat, layout.heating
        self.room_celsius = self._heat.room_celsius[1]
        self.sensors = {name: f"{name}.temperature" for name in layout.of_kind(Heater)}

    def reading(self, heater: str, given: Circumstances) -> float | None:
        state = given.sensors.get(self.sensors[heater])
        if state is None or state.value is None or state.age_s is None or heater in given.offline:
            return None
        oldest_s = max(_OLDEST_READING_S, _POLLS_MISSED * self._layout.devices[heater].poll_s)
        is_usable = state.quality in ("good", "stale") and state.age_s <= oldest_s
        return state.value if is_usable and isfinite(state.value) else None

    def unread(self, devices: list[str], given: Circumstances) -> list[str]:
        return [d for d in devices if d in self.sensors and self.reading(d, given) is None]

    def under(self, vessel: str, ledger: Ledger) -> list[str]:
        return sources_under(vessel, self.heating, ledger.deck)

    def news(self, heater: str, celsius: float, ledger: Ledger, now_s: float) -> HeatFound | None:
        """Unless the ledger accounts for it. A heater leads its vessels, so it is given no lag."""
        known, heat = ledger.temperatures, self._heat
        if heat.room_celsius[0] <= celsius <= heat.room_celsius[1]:
            return None
        later_s = now_s + heat.cooling_s
        warmth = known.of_source(heater, now_s)
        low, high = warmth.lowest(later_s, heat), warmth.highest(later_s, heat)
        is_expected = low - READING_ERROR_CELSIUS <= celsius <= high + READING_ERROR_CELSIUS
        return None if is_expected else HeatFound(heater, celsius)

    def of_source(self, device: str, ledger: Ledger, given: Circumstances) -> Warmth:
        """A heater that cannot be read may be as hot as it goes."""
        known = ledger.temperatures
        warmth = known.of_source(device, given.now_s)
        if device not in self.sensors:
            return warmth
        if (celsius := self.reading(device, given)) is None:
            hottest = self.heating.sources[device].hottest_celsius
            return warmth.plus(Warmth.at(hottest, hottest, given.now_s + known.ahead_s))
        if self.news(device, celsius, ledger, given.now_s):
            return warmth.plus(Warmth.at(celsius, celsius, given.now_s))
        return warmth

    def of_vessel(self, vessel: str, ledger: Ledger, given: Circumstances) -> Warmth:
        warmth = ledger.temperatures.own(vessel)
        for device in self.under(vessel, ledger):
            warmth = warmth.plus(self.of_source(device, ledger, given))
        return warmth

    def highest(self, warmth: Warmth, ledger: Ledger, given: Circumstances) -> float:
        return warmth.highest(given.now_s + ledger.temperatures.ahead_s, self._heat)

    def intervals(self, ledger: Ledger, given: Circumstances) -> dict[str, tuple[float, float]]:
        """For every vessel, as `(low, high)`."""
        known, heat, now_s = ledger.temperatures, self._heat, given.now_s
        if not (self.heating.sources or known.kept):
            return dict.fromkeys(self._layout.vessels, heat.room_celsius)
        alike: dict[tuple[Warmth, tuple[str, ...]], tuple[float, float]] = {}
        found = {}
        for vessel in self._layout.vessels:
            if (key := (known.own(vessel), (*self.under(vessel, ledger),))) not in alike:
                warmth = self.of_vessel(vessel, ledger, given)
                low, high = warmth.lowest(now_s, heat), warmth.highest(now_s, heat)
                alike[key] = round(low, 1), round(high, 1)
            found[vessel] = alike[key]
        return found
