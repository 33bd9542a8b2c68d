"""What takes the place of a SiLA profile, a PyLabRobot device or a plug-in. None is ever opened."""

from dataclasses import replace
from importlib.metadata import entry_points
from pathlib import Path

from drivers import registry
from drivers.base import Setup
from drivers.links.pool import LinkPool
from drivers.profiles.driver import capabilities_of
from drivers.profiles.model import Profile, Sensor
from edge.devices.stand_in import CAPABILITIES, LATCH, Options, StandIn, profile_of
from edge.files.station_file import STAND_IN, explained
from edge.simulation.parts import SERIAL, Derived, Facts, Table
from edge.simulation.profiles import simulator_for
from protocol.devices import Capabilities, Device, Measurement
from protocol.model import InputError

_SCANS = frozenset({"light", "dark", "fluorescence"})
_MOST = 1e9


def replacement(name: str, spec: Device, profile: Profile | None, folder: Path, port: int) -> Table:
    """The `driver` and `options` that the copy has for it. Raises InputError."""
    if spec.kind not in (*StandIn.kinds, "balance"):
        raise _refusal(name, spec, f"no stand-in can be a {spec.kind}")
    can = _declared_by(profile) if profile else _declared_in_code(name, spec, folder, port)
    if spec.kind == "balance":
        return {"driver": "mt-sics", "options": {}}
    if spec.kind == "reader" and can.senses and can.senses <= _SCANS and not can.measurements:
        return {"driver": "lads-reader", "options": {}}
    if can.senses:
        raise _refusal(name, spec, f"no stand-in can sense {', '.join(sorted(can.senses))}")
    bounded = {n: (each.minimum, each.maximum) for n, each in can.measurements.items()}
    bounded |= {
        n: (each.min, each.max) for n, each in (profile.readings if profile else {}).items()
    }
    options = {
        "replaces": profile.name if profile else spec.driver,
        "capabilities": CAPABILITIES.dump_python(can, mode="json", exclude_defaults=True),
        "ranges": {
            key: [-_MOST if low is None else low, _MOST if high is None else high]
            for key, (low, high) in bounded.items()
            if (low, high) != (None, None)
        },
        "healthy": {
            key: profile.faults[key].healthy if profile else 0 for key in sorted(can.faults)
        },
    }
    return {"driver": STAND_IN, "options": options}


def stand_in(name: str, facts: Facts) -> Derived:
    spec = facts.layout.devices[name]
    profile = profile_of(Options.model_validate(spec.options))
    simulator = simulator_for(profile, spec.link.address, options={})
    assert simulator
    derived, coil = simulator.derive(name, facts), {"table": LATCH.table, "address": LATCH.address}
    if any(site.latch and site.device == name for site in facts.layout.station.sites.values()):
        derived.bench["controls"]["(latch)"] = {"at": coil, "read_back": coil}
    return derived


def _declared_by(profile: Profile) -> Capabilities:
    """It needs neither the protocol's library nor the device's certificate."""
    on_demand: dict[str, Sensor] = getattr(profile, "measurements", {})
    measurements = {
        name: Measurement(each.unit, getattr(each, "well", None) is not None, each.min, each.max)
        for name, each in on_demand.items()
    }
    return replace(capabilities_of(profile), measurements=measurements)


def _declared_in_code(name: str, spec: Device, folder: Path, port: int) -> Capabilities:
    """The driver is made, as `stationd check` makes it, and goes no further."""
    if spec.driver in entry_points(group=registry.PLUGIN_GROUP).names:
        # It is not our code, so it does not learn where its device is.
        scheme, is_url, _ = spec.link.address.partition("://")
        address = f"{scheme}://127.0.0.1:{port}" if is_url else SERIAL.format(name=name)
        spec = spec.model_copy(update={"link": spec.link.model_copy(update={"address": address})})
    setup = Setup(name, spec, folder, LinkPool(folder))
    try:
        with explained(setup):
            return registry.create(setup).capabilities
    except InputError as error:
        raise _refusal(name, spec, str(error)) from None


def _refusal(name: str, spec: Device, why: str) -> InputError:
    return InputError(
        f"{spec.driver} cannot be simulated: {why}. Name a bundled driver or a profile to take its "
        f'place, in bench.toml:\nextends = "station.toml"\n'
        f'devices.{name}.stand_in = {{ driver = "…", options = {{}} }}',
        "devices",
        name,
        "driver",
    )
