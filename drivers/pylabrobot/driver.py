"""Declares what a PyLabRobot back end can do, and what it cannot. `program.py` does the work."""

from dataclasses import asdict, replace
from pathlib import Path

from drivers.base import Setup
from drivers.child.driver import ChildDriver
from drivers.draft import Draft
from drivers.pylabrobot.catalogue import Backend
from drivers.pylabrobot.fill_in import fill_in
from drivers.pylabrobot.options import Options, backend_of, usb_arguments
from drivers.pylabrobot.plates import ROWS
from protocol.devices import Capabilities, Control, Device, Heater, Measurement
from protocol.model import InputError

_UNITS = {"absorbance": "AU", "fluorescence": "RFU", "luminescence": "RLU"}
_OURS = "is set by the station, so leave it out"
# These would read something other than the station's wells, or give another unit.
_NOT_FOR_A_READ = ("plate", "wells", "report", "cuvette")


class PyLabRobot(ChildDriver):
    kinds = ("reader", "balance", "heater", "instrument")

    @classmethod
    def fill_in(cls, draft: Draft, name: str) -> None:
        fill_in(draft, name)

    def __init__(self, setup: Setup) -> None:
        device = setup.device
        options = Options.model_validate(device.options)
        backend = backend_of(options, device.kind)
        _check_arguments(options, backend)
        settings = {
            **options.model_dump(include={"arguments", "readings", "plates"}),
            "kind": device.kind,
            "class": f"{backend.module}.{options.class_name}",
            "backend": asdict(backend),
            "usb": usb_arguments(device.link.address, backend),
            "calls": options.model_dump()["calls"] | backend.calls,
            "shakes": options.max_rpm is not None,
            "rows": ROWS,
        }
        super().__init__(setup, options, Path(__file__).with_name("program.py"), settings)
        controls = _controls(device, options, backend)
        self.capabilities = Capabilities(
            readings={"temperature": "°C"} if "celsius" in controls else {},
            controls=controls,
            senses=frozenset({"mass"} if device.kind == "balance" else ()),
            measurements=_measurements(options, backend),
            caveats=_caveats(device.kind, backend),
            is_made_up=backend.device_free,
        )
        if controls:
            self.capabilities = replace(self.capabilities, safe_state="switched off")


def _check_arguments(options: Options, backend: Backend) -> None:
    for key in {backend.port, backend.usb_serial} & options.arguments.keys():
        raise InputError("comes from link.address", "options", "arguments", str(key))
    for method in backend.calls.keys() & options.calls.keys():
        raise InputError(_OURS, "options", "calls", method)
    if backend.box and "index" not in options.arguments:
        raise InputError("is required: its slot on the box", "options", "arguments", "index")
    if backend.only_index and options.arguments["index"] != backend.only_index:
        problem = f"must be {backend.only_index}: this back end sets the speed of no other slot"
        raise InputError(problem, "options", "arguments", "index")


def _controls(device: Device, options: Options, backend: Backend) -> dict[str, Control]:
    controls = {}
    if isinstance(device, Heater):
        _within(backend.celsius, device.min_celsius, "min_celsius")
        _within(backend.celsius, device.max_celsius, "max_celsius")
        controls["celsius"] = Control("°C", device.min_celsius, device.max_celsius, 0.1)
    low, high = options.min_rpm, options.max_rpm
    if device.kind != "instrument" and low is None and high is None:
        return controls
    if backend.rpm is None:
        problem = f"{options.class_name} does not shake"
        raise InputError(problem, "options", "max_rpm" if high else "min_rpm")
    if low is None or high is None:
        raise InputError("is required for a shaker", "options", "min_rpm" if high else "max_rpm")
    _within(backend.rpm, low, "options", "min_rpm")
    _within((low, backend.rpm[1]), high, "options", "max_rpm")
    return {**controls, "rpm": Control("rpm", low, high, 1)}


def _within(limits: tuple[float, float], value: float, *path: str) -> None:
    if value < limits[0]:
        raise InputError(f"must be at least {limits[0]:g}, not {value:g}", *path)
    if value > limits[1]:
        raise InputError(f"must be at most {limits[1]:g}, not {value:g}", *path)


def _measurements(options: Options, backend: Backend) -> dict[str, Measurement]:
    if backend.reads and not options.readings:
        problem = 'is required, such as { od600 = { read = "absorbance", wavelength = 600 } }'
        raise InputError(problem, "options", "readings")
    for name, each in options.readings.items():
        if each.read not in backend.reads:
            problem = f"{options.class_name} does not read {each.read}"
            raise InputError(problem, "options", "readings", name, "read")
        for key in each.model_fields_set.intersection(_NOT_FOR_A_READ):
            raise InputError(_OURS, "options", "readings", name, key)
    return {
        name: Measurement(_UNITS[each.read], per_well=True)
        for name, each in options.readings.items()
    }


def _caveats(kind: str, backend: Backend) -> dict[str, str]:
    caveats = {}
    if backend.device_free:
        caveats["made_up"] = "has no device behind it, and its numbers are made up"
    if kind in ("heater", "instrument"):
        caveats["no_read_back"] = (
            "cannot be read back: its settings and its safe state are sent, and not confirmed"
        )
    if kind == "reader":
        caveats["no_halt"] = "cannot be halted: a read or a tray that has begun goes on to its end"
    if kind == "reader" and backend.latch:
        caveats["no_read_back"] = "cannot be read back: its tray is not confirmed open or closed"
    if not (kind == "heater" or backend.identify or backend.device_free):
        caveats["not_watched"] = "is not watched: a pulled cable shows only when it is used"
    if backend.blanks_at_setup:
        caveats["blanks_at_connection"] = "must be empty when it connects, to take its blank"
    return caveats
