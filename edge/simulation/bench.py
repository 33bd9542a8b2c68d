"""Puts `bench.toml` together."""

from edge.files.toml_file import FileError
from edge.simulation.deck import deck_of
from edge.simulation.materials import materials_of
from edge.simulation.misfits import require_fit
from edge.simulation.movers import head_of
from edge.simulation.parts import SERIAL, Facts, Table
from edge.simulation.wiring import Wiring
from edge.simulation.written import BENCH_FILE, BENCH_FORMAT, extended, is_whole
from protocol.model import InputError

_GAIN_ERROR_PERCENT = 6


def bench_for(facts: Facts, wiring: Wiring, written: Table | None) -> Table:
    """Also fits the copy's station file to the devices that it derives. Raises InputError."""
    layout, whole = facts.layout, written if is_whole(written) else None
    described = whole.get("devices", {}) if whole else {}
    # A continuous pump is plumbed to valves that come before it.
    names = sorted(wiring.simulators, key=lambda name: name in layout.lines)
    devices = {
        name: _derive(name, facts, wiring)
        for name in names
        if name not in described or name in wiring.replaced
    }
    if whole:
        # What was written of another driver's device holds only if it is of the same kind.
        fitting = {
            n: each
            for n, each in described.items()
            if each.get("kind") == devices.get(n, each).get("kind")
        }
        bench = whole | {"devices": fitting | extended(devices, fitting)}
    else:
        derived = {
            "format": BENCH_FORMAT,
            "certified": [name for name in layout.dosers if not layout.balance_for(name)],
            "gain_error_percent": {
                name: min(_GAIN_ERROR_PERCENT, doser.max_error_percent / 2)
                for name, doser in layout.dosers.items()
                if name not in layout.pipettes
            },
            **materials_of(layout),
            "head": head_of(layout),
            **deck_of(layout),
            "devices": devices,
        }
        try:
            require_fit(derived, written or {}, layout.station.reagents)
        except InputError as error:
            raise FileError(BENCH_FILE, error.problem, key=error.field) from None
        bench = extended(derived, written or {})
        bench.pop("extends", None)
    # Written ports may be those of the original, which may be running.
    for number, (name, table) in enumerate(bench["devices"].items()):
        is_serial = isinstance(table.get("port"), str)
        spare = {"port": SERIAL.format(name=f"spare.{number}") if is_serial else 0}
        table.update(wiring.ports.get(name, spare))
    return bench | {"control_port": 0}


def _derive(name: str, facts: Facts, wiring: Wiring) -> Table:
    try:
        bench, options = wiring.simulators[name].derive(name, facts)
    except InputError as error:
        raise error.under("devices", name) from None
    told = wiring.station["devices"]
    if options is not None:
        told[name]["options"] = options
    # No simulated device has the real one's serial number. A module is found by its own.
    for each in (name, *bench.get("pipettes", ())):
        told[each].pop("identity", None)
    return bench
