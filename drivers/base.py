"""What the station asks of a driver."""

from abc import ABC, abstractmethod
from collections.abc import Mapping
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any, ClassVar

from drivers.draft import Draft
from drivers.errors import NotDone
from drivers.links.pool import LinkPool
from protocol.devices import Capabilities, Device
from protocol.operations import Operation, Outcome
from protocol.permit import Permit
from protocol.readings import Reading


@dataclass(frozen=True)
class Setup:
    name: str
    device: Device
    folder: Path
    """The station's folder, from which relative paths start."""
    links: LinkPool


@dataclass(frozen=True)
class Artifact:
    name: str
    media_type: str
    content: bytes


@dataclass(frozen=True)
class Sensed:
    """The result of a `Sense`. Its values, by kind:

    mass: `mass_g`. light, dark: `wavelengths_nm`, `counts`, `full_scale`. fluorescence: `rfu`.
    colour: `lab`, `srgb`. image: `width_px`, `height_px`. patches, buffer: the driver's own.
    reading: `value`, in the unit of its `Measurement`.
    """

    values: Mapping[str, Any] = field(default_factory=dict)
    faults: tuple[str, ...] = ()
    """The quality checks that failed. With any, the station reports no number."""
    artifacts: tuple[Artifact, ...] = ()
    wells: Mapping[str, "Sensed"] = field(default_factory=dict)
    """For a `Sense` that lists `wells`: the result for each, by the same name. One that is left out
    fails its quality check. The faults and artifacts of the whole apply to every well."""


class Driver(ABC):
    """One device.

    `__init__` opens nothing. It validates `setup.device.options` with a `Model`, or raises
    `InputError`, and sets `capabilities`. `poll` and `halt` may be called at any time, even while
    `perform` is running. No method blocks the event loop, and each survives being cancelled.
    """

    kinds: ClassVar[tuple[str, ...]]
    """The kinds of device that it can drive."""
    capabilities = Capabilities()

    @classmethod  # noqa: B027
    def fill_in(cls, draft: Draft, name: str) -> None:
        """For a bundled driver: add its maker's data to `station.toml`, before validation."""

    def __init__(self, setup: Setup) -> None:
        self.name = setup.name

    @abstractmethod
    async def connect(self) -> str:
        """Open the link if it is down, and return the device's identity. Actuates nothing.

        Called again after every fault. Raises WrongDevice unless the right model answers; the
        station compares the identity with the one in `station.toml`.
        """

    @abstractmethod
    async def poll(self) -> Mapping[str, Reading]:
        """Prove that the device is there, feed its watchdog, and return its readings."""

    async def perform(self, permit: Permit) -> Sensed | None:
        """Carry out `permit.operation`, and return only once read-back confirms it.

        Raises NotDone when it is certain that nothing happened. After any other error the
        station takes the outcome as unknown.
        """
        raise NotDone(f"{self.name} cannot {permit.operation.op}")

    async def settle(self, operation: Operation) -> Outcome:
        """Say from read-back alone what became of an operation that a crash interrupted."""
        return Outcome.UNKNOWN

    def alarm(self) -> str | None:
        """Why the station must stop now. Asked before each heartbeat to the guard."""
        return None

    async def halt(self) -> None:  # noqa: B027 - a sensor has nothing to halt
        """Send the safe state at once, ahead of anything queued on the link."""

    async def cut_off(self, control: str) -> None:  # noqa: B027
        """For a device whose commands take seconds: send one control's safe state, unconfirmed,
        while `perform` is busy with something else. It is switched off in full afterwards."""

    async def make_safe(self) -> None:  # noqa: B027
        """Command the safe state and read it back, or raise. Needs no permit."""

    async def close(self) -> None:  # noqa: B027
        """Release what the driver holds, other than links from the pool."""


@dataclass(frozen=True)
class GuardStatus:
    armed: bool
    cause: str | None
    """Why the relay is off, in words; None while armed."""
    needs_button: bool
    inputs: Mapping[str, bool]
    """`estop_closed`, `door_closed` and the like."""
    tripped_by_station: bool = field(default=False, kw_only=True)
    """The relay stayed closed until `halt` opened it."""


class GuardDriver(Driver):
    """`perform` of `Arm` closes the relay, or raises NotDone with the reason. `halt` opens it."""

    @abstractmethod
    async def beat(self) -> GuardStatus:
        """Send one heartbeat. The station calls this in place of `poll`, armed or not."""
