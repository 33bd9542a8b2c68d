"""Every bundled driver meets its simulator for the first time, and its trace is replayed."""

from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack

import pytest

from drivers import registry
from drivers.plugin import replay_trace
from tests.qualify.support import qualified, saved, statuses, uncommissioned

PASSED, NO = "passed", "not applicable"
ALL = [PASSED] * 6
MEASURES = [PASSED] * 4 + [NO, PASSED]
READS = [PASSED, PASSED, NO, NO, NO, PASSED]
DEVICES = {
    "colour": {
        "pump-green": ("cavro", ALL),
        "gantry": ("grbl", ALL),
        "guard": ("guard", ALL),
        "balance": ("mt-sics", MEASURES),
        "heater": ("omron-e5cc", ALL),
        "io": ("waveshare-relay", ALL),
        "reader": ("lads-reader", ALL),
        "camera": ("camera", MEASURES),
    },
    "ph": {
        "pump-acid": ("cavro", ALL),
        "probe": ("ezo-ph", READS),
        "stirrer": ("ika-namur", ALL),
        "sts": ("ocean-sts", ALL),
    },
    "flow": {"pump": ("flow-pump", ALL), "pump-inlet": ("selector-valve", MEASURES)},
    "sequence": {"pump-reductant": ("ne1000", ALL), "glovebox": ("glovebox-oxygen", READS)},
    "powder": {"doser": ("powder-doser", [PASSED, PASSED, NO, NO, PASSED, PASSED])},
    "opentrons": {"robot": ("opentrons", ALL)},
    "coupling": {"glovebox": ("glovebox", READS)},
}


def try_each(rig, devices):
    tried = {}
    for device in devices:
        outcome = qualified(rig, device)
        tried[device] = outcome, rig.truth(), rig.state(), rig.observer.call("station.describe")
    return tried


@pytest.fixture(scope="module")
def trials(tmp_path_factory):
    """Most of a qualification is waiting, so the stations do theirs side by side."""

    def work(running, rig, devices):
        with running:
            return try_each(rig, devices)

    futures = {}
    with ThreadPoolExecutor(len(DEVICES)) as threads:
        for name, devices in DEVICES.items():
            running = ExitStack()
            rig = running.enter_context(uncommissioned(tmp_path_factory.mktemp(name), name))
            futures[name] = threads.submit(work, running, rig, devices)
    return futures


def test_every_bundled_driver_is_tried():
    tried = {driver for devices in DEVICES.values() for driver, _ in devices.values()}
    tried.add("pylabrobot")  # in tests/children, since it has no trace
    assert tried == {*registry.names(), "camera"}


@pytest.mark.parametrize(
    ("example", "device", "driver", "expected"),
    [(name, key, *each) for name, devices in DEVICES.items() for key, each in devices.items()],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_it_passes_and_its_trace_replays(trials, example, device, driver, expected, tmp_path):
    outcome, truth, state, described = trials[example].result()[device]
    assert statuses(outcome.report) == expected, outcome.ended_by
    assert outcome.report["driver"] == driver
    assert outcome.report["passed"] and outcome.report["simulated"]

    assert (state["mode"], state["unknown"]) == ("stopped", [])
    assert not (truth["incidents"] or truth["heater_on"] or truth["power"])
    dosed = {name for name, vessel in truth["vessels"].items() if vessel["volume_ul"]}
    assert all(described["vessels"][name]["role"] in ("source", "waste") for name in dosed)

    if driver in ("camera", "opentrons"):
        with pytest.raises(ValueError, match="a camera's is not traced"):
            replay_trace(saved(outcome.trace, tmp_path))
    else:
        replay_trace(saved(outcome.trace, tmp_path))
