"""Everything that a driver from another package may use. See docs/plugins.md.

Register the driver's class under the entry-point group `stationd.drivers`. These names are kept
from release to release; the modules that they come from are not.
"""

from drivers.base import Artifact, Driver, Sensed, Setup
from drivers.child.driver import ChildDriver, ChildOptions
from drivers.confirm import after_acting, before_acting, looks
from drivers.conformance import Nonconforming, Witness, check_driver
from drivers.errors import (
    DeviceError,
    LinkDown,
    Misconfigured,
    NoReply,
    NotDone,
    Restarted,
    WrongDevice,
)
from drivers.links.framing import Framing, Request, split_lines
from drivers.links.serial import SerialLink
from drivers.traces.replay import Diverged, replay_trace
from protocol.devices import Capabilities, Control, Measurement
from protocol.model import InputError, Model
from protocol.operations import (
    Draw,
    Home,
    Initialise,
    Outcome,
    Push,
    Sense,
    SetControl,
    SetLatch,
    Travel,
)
from protocol.permit import Permit, PermitError
from protocol.readings import Reading

__all__ = [
    "Artifact",
    "Capabilities",
    "ChildDriver",
    "ChildOptions",
    "Control",
    "DeviceError",
    "Diverged",
    "Draw",
    "Driver",
    "Framing",
    "Home",
    "Initialise",
    "InputError",
    "LinkDown",
    "Measurement",
    "Misconfigured",
    "Model",
    "NoReply",
    "Nonconforming",
    "NotDone",
    "Outcome",
    "Permit",
    "PermitError",
    "Push",
    "Reading",
    "Request",
    "Restarted",
    "Sense",
    "Sensed",
    "SerialLink",
    "SetControl",
    "SetLatch",
    "Setup",
    "Travel",
    "Witness",
    "WrongDevice",
    "after_acting",
    "before_acting",
    "check_driver",
    "looks",
    "replay_trace",
    "split_lines",
]
