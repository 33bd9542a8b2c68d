"""A PyLabRobot device's options, and what they and the catalogue say of its back end."""

from typing import Annotated, Any, Literal

from pydantic import ConfigDict, Field, JsonValue

from drivers.child.driver import ChildOptions
from drivers.pylabrobot.catalogue import BACKENDS, READS, Backend
from drivers.pylabrobot.plates import Grid
from protocol.model import InputError, Model, Name, Positive
from protocol.names import require

Arguments = dict[str, JsonValue]
Method = Literal[
    "setup", "open", "close", "read_weight", "set_temperature", "deactivate", "start_shaking",
    "stop_shaking",
]  # fmt: skip

_USB = "usb://"
_NOWHERE = "none://"
_OF_AN_UNLISTED = ("setup_moves", "port_argument", "device_free")


class Read(Model):
    """Its other keys are the arguments of the back end's `read_absorbance`, or the like."""

    model_config = ConfigDict(extra="allow")
    __pydantic_extra__: Arguments = Field(init=False)

    read: Literal["absorbance", "fluorescence", "luminescence"]
    """Which of the back end's `read_…` methods to call. The other keys are its arguments."""


class Options(ChildOptions):
    backend: Annotated[str, Field(pattern=r"^[A-Za-z_][A-Za-z0-9_]*(\.[A-Za-z_][A-Za-z0-9_]*)*$")]
    """The name of a listed back end, or any other class with its module before it."""
    arguments: Arguments = Field(default_factory=dict)
    """Further arguments of that class, apart from its port."""
    calls: dict[Method, Arguments] = Field(default_factory=dict)
    """Further arguments of its methods, such as `start_shaking = { acceleration = 5 }`."""
    readings: dict[Name, Read] = Field(default_factory=dict)
    """For a reader: what it can measure, by the name that a `measure` step gives."""
    min_rpm: Positive | None = None
    """For a shaker: the lowest speed."""
    max_rpm: Positive | None = None
    """For a shaker: the highest speed."""
    setup_moves: bool | None = None
    """Required for a back end that is not listed: whether its `setup()` moves or switches on
    anything."""
    port_argument: Name | None = None
    """For a back end that is not listed: the argument that takes its serial port."""
    device_free: bool | None = None
    """For a back end that is not listed: it has no device, and makes its numbers up."""
    plates: dict[str, Grid] = Field(default_factory=dict)
    """Filled in from the station's labware."""

    @property
    def class_name(self) -> str:
        return self.backend.rpartition(".")[2]

    @property
    def is_listed(self) -> bool:
        is_theirs = "." not in self.backend or self.backend.startswith("pylabrobot.")
        return is_theirs and self.class_name in BACKENDS


def backend_of(options: Options, kind: str) -> Backend:
    """Raises InputError."""
    if "." not in options.backend:
        require(options.backend, BACKENDS, "back end", "options", "backend")
    if options.is_listed:
        backend = BACKENDS[options.class_name]
        if kind not in backend.kinds:
            kinds = " or ".join(map(repr, backend.kinds))
            raise InputError(f"must be {kinds} for {options.class_name}", "kind")
        for key in options.model_fields_set.intersection(_OF_AN_UNLISTED):
            raise InputError(f"is known for {options.class_name}, so leave it out", "options", key)
        return backend
    if options.setup_moves is None:
        problem = "is required for this back end: does its setup() move or switch on anything?"
        raise InputError(problem, "options", "setup_moves")
    if options.setup_moves and kind in ("heater", "instrument"):
        problem = (
            "must be false, since this device is set up without a permit whenever it has to be "
            "made safe; give calls.setup the arguments that keep it still"
        )
        raise InputError(problem, "options", "setup_moves")
    return Backend(
        options.backend.rpartition(".")[0],
        (kind,),
        port=options.port_argument,
        device_free=bool(options.device_free),
        setup_moves=options.setup_moves,
        latch=kind == "reader",
        reads=READS if kind == "reader" else (),
        rpm=(0, 1e9) if kind in ("heater", "instrument") else None,
    )


def usb_arguments(address: str, backend: Backend) -> dict[str, Any]:
    """Raises InputError unless the address is of the kind that the back end uses."""
    problem = None
    if backend.device_free:
        problem = None if address == _NOWHERE else f'must be "{_NOWHERE}": it has no device'
    elif backend.port:
        problem = "must be a serial port" if "://" in address else None
    elif not address.startswith(_USB):
        problem = f'must be "{_USB}": this back end finds its device itself'
    elif serial_number := address.removeprefix(_USB):
        if backend.usb_serial:
            return {backend.usb_serial: serial_number}
        problem = f'must be just "{_USB}": this back end takes no serial number'
    if problem:
        raise InputError(problem, "link", "address")
    return {}
