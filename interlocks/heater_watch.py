"""Notices a heater that does not warm as commanded, or warms when it should not."""

from math import inf

from protocol.devices import Heater
from protocol.readings import SensorState

# The room warms too. Only a rise within this many check periods is put down to the heater.
_RISE_PERIODS = 5


class HeaterWatch:
    def __init__(self, name: str, heater: Heater) -> None:
        self._name, self._heater = name, heater
        self.forget()

    def forget(self) -> None:
        self._setpoint: float | None = None
        self._goal: tuple[float, float] | None = None
        self._lowest, self._lowest_s = inf, -inf

    def problem(self, setpoint: float | None, state: SensorState, now_s: float) -> str | None:
        """`setpoint` is None while it is off."""
        heater, name, celsius = self._heater, self._name, state.value
        if setpoint != self._setpoint:
            # A new setpoint does not restart the wait for warmth, or renewals could hide a fault.
            self._setpoint, self._lowest = setpoint, inf
        if celsius is None or state.quality != "good":
            return None if setpoint is None else f"{name} is on, and its reading is {state.quality}"
        if celsius < self._lowest or now_s - self._lowest_s > _RISE_PERIODS * heater.check_s:
            self._lowest, self._lowest_s = celsius, now_s
        if (
            celsius
            > max(self._lowest, -inf if setpoint is None else setpoint) + heater.band_celsius
        ):
            state_now = "off" if setpoint is None else f"set to {setpoint:g} °C"
            return f"{name} is {state_now}, and has warmed to {celsius:g} °C"
        if setpoint is None or celsius >= setpoint - heater.band_celsius:
            self._goal = None
        elif self._goal is None or celsius >= self._goal[0]:
            self._goal = (celsius + heater.check_gain_celsius, now_s + heater.check_s)
        elif now_s > self._goal[1]:
            return (
                f"{name} is set to {setpoint:g} °C, and gained less than "
                f"{heater.check_gain_celsius:g} °C in {heater.check_s:g} s"
            )
        return None
