"""PyLabRobot's own back ends, through the real station."""

import json

import pytest

from harness.children import PEERS_PYTHON
from harness.rig import Rig, rule, rules_of, wait_until
from tests.qualify.support import qualified, statuses

DEVICES = f"""
[sites.nest]
device = "shaker"
latch = true

[sites.tray]
device = "reader"
latch = true

[labware.assay]
definition = "plate.json"
site = "tray"

[devices.balance]
kind = "balance"
driver = "pylabrobot"
link = {{ address = "sim/balance" }}
identity = "B-07"
vessel = "cup"
options.backend = "MettlerToledoWXS205SDUBackend"
options.python = "{PEERS_PYTHON}"
options.heartbeat_timeout_s = 30

[devices.reader]
kind = "reader"
driver = "pylabrobot"
link = {{ address = "none://" }}
vessels = "assay/*"
options.backend = "PlateReaderChatterboxBackend"
options.heartbeat_timeout_s = 30
options.readings.od600 = {{ read = "absorbance", wavelength = 600 }}
options.readings.glow = {{ read = "luminescence", focal_height = 7 }}

[devices.reader.options.readings.gfp]
read = "fluorescence"
excitation_wavelength = 485
emission_wavelength = 528
focal_height = 7

[devices.shaker]
kind = "instrument"
driver = "pylabrobot"
link = {{ address = "none://" }}
options.backend = "ShakerChatterboxBackend"
options.min_rpm = 200
options.max_rpm = 1500
options.heartbeat_timeout_s = 30

[devices.block]
kind = "heater"
driver = "pylabrobot"
link = {{ address = "none://" }}
vessels = "plate/*"
min_celsius = 20
max_celsius = 90
options.backend = "TemperatureControllerChatterboxBackend"
options.arguments.dummy_temperature = 22
options.heartbeat_timeout_s = 30
"""
RULES = "format = 1\n" + rule(
    "warm", "setpoint", 'devices = "block"', 'control = "celsius"', "max = 60"
)


@pytest.fixture(scope="module")
def rig(tmp_path_factory):
    if not PEERS_PYTHON.exists():
        pytest.skip("needs `make peers`")
    rig = Rig(tmp_path_factory.mktemp("pylabrobot"))
    rig.drop_devices(
        "balance", "reader", "camera", "heater", "io", "pump-green", "pump-blue", "pump-water"
    )
    rig.write("station.toml", rig.read("station.toml") + DEVICES)
    rig.write("rules.toml", RULES)
    try:
        rig.start(commission=False)
        are_back(rig)
        rig.commission()
        yield rig
    finally:
        rig.close()


def are_back(rig):
    names = ("balance", "reader", "shaker", "block")
    wait_until(lambda: all(rig.state()["devices"][name]["online"] for name in names), 90)


def read(reading, **where):
    return {"do": "measure", "kind": "reading", "device": "reader", "reading": reading, **where}


def test_the_mettler_toledo_back_end_calibrates_a_pump_from_another_environment(rig):
    state = rig.state()
    assert state["calibration"]["pump-red"]["status"] == "valid"
    assert state["devices"]["balance"]["identity"].endswith("WXS205SDUBackend B-07")
    weigh = {"do": "measure", "kind": "mass"}
    (before,) = rig.coordinator.do(weigh)["observations"]
    rig.hand("add", vessel="cup", contents_ul={"water": 1000})
    (after,) = rig.coordinator.do(weigh)["observations"]
    assert after["mass_g"] - before["mass_g"] == pytest.approx(0.997, abs=0.003)


def test_the_reader_reads_a_plate_or_a_well_and_owns_up(rig):
    record = rig.coordinator.do(
        read("od600", vessels=["assay/*"]),
        read("gfp", vessel="assay/C7"),
        read("glow", vessel="assay/H12"),
    )
    seen = record["observations"]
    assert [each["unit"] for each in seen] == ["AU"] * 96 + ["RFU", "RLU"]
    assert {(each["value"], each["qc"]["status"]) for each in seen} == {(0, "passed")}
    assert {each["provenance"]["kind"] for each in seen} == {"sim"}
    assert {"made_up", "no_halt"} <= {*seen[0]["provenance"]["caveats"]}
    assert sum("cannot be halted" in each["message"] for each in record["warnings"]) == 1


def test_the_shaker_is_bounded_and_is_stopped_for_a_move(rig):
    def shake(rpm):
        return {"do": "set", "device": "shaker", "control": "rpm", "value": rpm}

    def move(to):
        record = rig.coordinator.submit({"do": "move_labware", "labware": "assay", "to": to})
        if record["status"] != "refused":
            wait_until(lambda: rig.state()["by_hand"])
            rig.technician.call("action.confirm", id=record["id"])
        return rig.coordinator.call("action.wait", id=record["id"])["status"]

    assert move("nest") == "done"
    assert rig.coordinator.run(shake(1501))["status"] == "refused"
    assert rig.coordinator.run(read("od600", vessel="assay/A1"))["status"] == "refused"
    record = rig.coordinator.do(shake(600))
    assert any("shaker cannot be read back" in each["message"] for each in record["warnings"])
    assert move("tray") == "done"
    assert rig.state()["devices"]["shaker"]["settings"] == {}
    assert move("nest") == "done"
    rig.coordinator.do(
        {"do": "hold", "vessels": ["assay/A1"], "device": "shaker", "rpm": 300, "seconds": 0.1}
    )
    assert move("tray") == "done"


def test_the_temperature_controller_is_under_the_rules_and_its_lease(rig):
    heat = {"do": "set_temperature", "device": "block", "celsius": 37}
    assert rules_of(rig.coordinator.run({**heat, "celsius": 61})) == ["warm"]
    rig.coordinator.do(heat)
    wait_until(lambda: rig.state()["sensors"]["block.temperature"]["value"] == 37)
    rig.coordinator.do({"do": "wait", "seconds": 0.3}, {**heat, "lease_s": 0.5})
    wait_until(lambda: not rig.state()["devices"]["block"]["settings"])
    assert rig.state()["vessels"]["plate/A1"]["celsius"][1] >= 37
    assert rig.state()["mode"] == "ready"


def test_every_status_says_what_cannot_be_read_back_or_halted(rig):
    state, described = rig.state(), rig.observer.call("station.describe")
    for told in (state["devices"], described["devices"]):
        assert "no_halt" in told["reader"]["caveats"]
        assert "no_read_back" in told["shaker"]["caveats"]
        assert told["balance"]["caveats"] == {}
    assert "cannot be halted" in json.dumps(rig.coordinator.check(read("gfp", vessel="assay/A1")))
    for command in ("status", "doctor"):
        said = rig.cli(command).stdout
        assert "cannot be halted" in said and "cannot be read back" in said


def test_it_is_qualified_without_a_claim_that_it_was_read_back(rig):
    outcome = qualified(rig, "block")
    rig.commission()  # for any test that follows
    assert statuses(outcome.report) == ["passed"] * 3 + ["not applicable"] + ["passed"] * 2
    assert "confirmed:" not in json.dumps(outcome.report)
