"""The driver `no-maker`, for a robot of no maker. It runs only in a virtual station."""

from drivers.base import Driver
from drivers.errors import LinkDown
from protocol.devices import Capabilities, Control

NAME = "no-maker"
_SHAKER = Capabilities(
    readings={"temperature": "°C", "setpoint": "°C", "rpm": "rpm"},
    controls={"celsius": Control("°C", 20, 95), "rpm": Control("rpm", 0, 3000)},
    safe_state="heater and shaker off",
)
_CAPABILITIES = {"heater": _SHAKER, "pipette": Capabilities(speed=Control("µL/s", 0.1, 1000))}


class NoMaker(Driver):
    kinds = ("gantry", "pipette", "heater")

    def __init__(self, setup):
        super().__init__(setup)
        self.capabilities = _CAPABILITIES.get(setup.device.kind, Capabilities())

    async def connect(self):
        raise LinkDown(f"{self.name} has no link: a stand-in takes its place")

    poll = connect


DRIVER = NoMaker
