"""What every device has in `station.toml`, and what its driver says it can do."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import Annotated, Any

from pydantic import Field

from protocol.model import (
    Model,
    Reference,
)


class Link(Model):
    """How a device is reached."""

    address: Annotated[str, Field(min_length=1)]
    """A serial port (relative to the station's folder, or absolute), or a URL: `socket://`,
    `rfc2217://`, `tcp://` (Modbus), `opc.tcp://`, `sila://`, `http://`, `rtsp://`."""
    baud: Annotated[int, Field(ge=300, le=4_000_000)] = 9600
    """Serial line speed."""
    format: Annotated[str, Field(pattern=r"^[78][NEO][12]$")] = "8N1"
    """Serial data bits, parity and stop bits."""
    timeout_s: Annotated[float, Field(gt=0, le=120)] = 1.0
    """How long an ordinary reply may take."""


class BaseDevice(Model):
    driver: Reference
    """A bundled driver or profile, a plug-in, or a profile's file."""
    link: Link
    """How it is reached."""
    identity: str | None = None
    """Text that the device's answer to its identity query must contain."""
    poll_s: Annotated[float, Field(ge=0.001, le=60)] = 0.5
    """Time between readings."""
    options: dict[str, Any] = Field(default_factory=dict)
    """The driver's own settings."""


@dataclass(frozen=True)
class Control:
    """A value that can be commanded, within inclusive bounds."""

    unit: str
    minimum: float
    maximum: float
    resolution: float = 0.0
    """A value that is no multiple of this is refused, not rounded. 0 takes any value."""
    choices: tuple[float, ...] = ()
    """If there are any, every other value is refused."""


@dataclass(frozen=True)
class Measurement:
    """A number that the device takes on demand, under a permit, as a plate read is taken.

    The driver is asked to `perform` a `Sense` of the kind `reading`, whose `reading` is this one's
    name. It returns `Sensed({"value": 0.61})`. If `per_well`, the `Sense` lists its `wells`, even
    when there is only one, and the driver returns
    `Sensed(wells={"plate/A1": Sensed({"value": 0.61}), ...})`.
    """

    unit: str
    per_well: bool = False
    minimum: float | None = None
    maximum: float | None = None
    """A value outside these, or one that is missing or not finite, fails its quality check."""


@dataclass(frozen=True)
class Capabilities:
    readings: Mapping[str, str] = field(default_factory=dict)
    """What `poll` returns: name to unit."""
    controls: Mapping[str, Control] = field(default_factory=dict)
    """What `SetControl` may set. A heater has `celsius`, and a stirrer `rpm`."""
    senses: frozenset[str] = frozenset()
    """The kinds of `Sense` that it performs."""
    safe_state: str = "has no outputs"
    """What a halt leaves it doing, in words."""
    watchdog_s: float | None = None
    """The device goes safe by itself this long after the daemon falls silent."""
    boot_s: float | None = None
    """A guard cuts the power of its controller too, which then takes up to this long to answer."""
    speed: Control | None = None
    """For a pump or pipette: the `speed_ul_s` that it honours. Without this, a rate is refused."""
    faults: frozenset[str] = frozenset()
    """The readings that report its own faults, on which its driver acts."""
    driven: Mapping[str, Control] = field(default_factory=dict)
    """What its mechanism sets, and no step can: a continuous pump's `rate` and `seconds`."""
    measurements: Mapping[str, Measurement] = field(default_factory=dict)
    """What `perform` measures on demand, by name. `poll` need not return them. Where a reading has
    the same name, a `measure` step uses this."""
    read_backs: frozenset[str] = frozenset()
    """The readings that only repeat what was commanded. None counts as a run's result."""
    senses_at_once: frozenset[str] = frozenset()
    """The kinds of `senses` for which one `Sense` may list many `wells`."""
    caveats: Mapping[str, str] = field(default_factory=dict)
    """What it cannot promise, such as `no_read_back` or `no_halt`, each with words that follow its
    name. Every status shows them, and so does the record of each action that uses it."""
    is_made_up: bool = False
    """There is no device behind its numbers, so only a simulated station may have it."""
