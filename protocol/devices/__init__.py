"""A device as `station.toml` declares it, and what its driver says it can do."""

from protocol.devices.base import BaseDevice, Capabilities, Control, Link, Measurement
from protocol.devices.dosers import Doser, Pipette, Pump, ValvePort
from protocol.devices.flow import ContinuousPump, Selector
from protocol.devices.gantry import Gantry, Nozzle
from protocol.devices.instruments import Balance, Camera, Guard, Heater, Instrument, Reader
from protocol.devices.powder import PowderDoser

__all__ = [
    "Balance", "BaseDevice", "Camera", "Capabilities", "ContinuousPump", "Control", "Device",
    "Doser", "Gantry", "Guard", "Heater", "Instrument", "Link", "Measurement", "Nozzle",
    "Pipette", "PowderDoser", "Pump", "Reader", "Selector", "ValvePort",
]  # fmt: skip

Device = (
    Gantry | Pump | Pipette | Balance | Reader | Camera | Guard | Instrument | Heater | PowderDoser
    | ContinuousPump | Selector
)  # fmt: skip
