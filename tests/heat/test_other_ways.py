"""Heat that comes by a control with an unusual unit, by a tube, or by a pump's line."""

import pytest

from edge.planning.steps.registry import check_names
from harness.rig import rule as rule_text
from harness.virtual import VirtualStation
from protocol.devices import Capabilities, Control
from protocol.layout import Layout
from protocol.model import InputError
from protocol.steps import STEPS
from stationd_client.errors import StationError
from tests.flow.benches import INLETS, dose, files_of, tables
from tests.heat.bench import BOILING, Bench, heat, layout_of


def with_control(name, unit):
    """On the instrument under the trough of dye. It reads nothing."""
    base = layout_of()
    controls = {"mantle": Control("", 0, 1), name: Control(unit, 0, 150)}
    capabilities = {**base.capabilities, "stirrer": Capabilities(controls=controls)}
    return Layout(base.station, base.definitions, capabilities)


@pytest.mark.parametrize(
    ("control", "unit"),
    [("celsius", ""), *(("jacket", unit) for unit in ("C", "degC", "deg C", "ºC", "℃", "Celsius"))],
)
def test_a_setpoint_is_judged_however_its_unit_was_typed(control, unit):
    bench = Bench(BOILING, layout=with_control(control, unit))
    step = {"do": "set", "device": "stirrer", "control": control}
    assert bench.refusal({**step, "value": 57}).limit == 56
    assert not bench.refusal({**step, "value": 56})


@pytest.mark.parametrize("unit", ["", "rpm", "cc", "°C/min", "sec"])
def test_a_control_in_another_unit_is_no_setpoint(unit):
    assert list(with_control("other", unit).heating.sources["stirrer"].controls) == ["mantle"]


def test_a_hold_cannot_heat_with_a_device_that_reads_no_temperature():
    hold = {"do": "hold", "vessels": ["reservoir/A1"], "seconds": 5, "device": "stirrer"}
    layout = with_control("celsius", "°C")
    check_names(STEPS.validate_python([hold, heat(40, "stirrer")]), layout)
    with pytest.raises(InputError, match="stirrer reads no `temperature`"):
        check_names(STEPS.validate_python([{**hold, "celsius": 40}]), layout)


def test_no_trace_is_passed_over_behind_a_tube_of_unknown_size():
    lax = rule_text("hot", "temperature", "below_boiling_celsius = 10", "trace_ul = 1")
    with VirtualStation("quantum-dots") as station:
        station.start(commission=False)
        with pytest.raises(StationError, match=r"trace_ul.*pump-needle's tube to needle"):
            station.apply_rules(lax)
        station.edit("station.toml", "max_dip_ul = 200", "max_dip_ul = 200\nhold_up_ul = 250")
        station.restart_daemon()
        station.apply_rules(lax)


def test_hot_liquid_may_not_meet_what_would_boil_in_a_pumps_line():
    told, real = tables("timer", {**INLETS, "vial-1": 30}, {"cup": 0, "waste": 0}, wash_with=None)
    for name, celsius in {"water": 100, "vinegar": 60, "bleach": 100}.items():
        told["reagents"][name]["boiling_celsius"] = celsius
    plate = {"kind": "heater", "driver": "ika-namur", "min_celsius": 20, "max_celsius": 90}
    told["devices"]["plate"] = {**plate, "vessels": "vial-1", "link": {"address": "sim/plate"}}
    real["devices"]["plate"] = {"kind": "ika_namur", "port": "sim/plate"}
    draw = {"do": "transfer", "from": "vial-1", "to": "waste", "volume_ul": 100}
    with VirtualStation(files=files_of(told, real)) as station:
        station.start().apply_rules(
            rule_text("hot", "temperature", 'vessels = "vial-*"', "below_boiling_celsius = 10")
        )
        coordinator, volatile = station.coordinator, dose(100, "vinegar", "waste")
        station.technician.call(
            "vessel.set", vessel="vial-1", contents_ul={"water": 1500}, reason="filled"
        )
        assert coordinator.check(heat(80, "plate"), draw)["allowed"]
        assert coordinator.check(volatile, heat(50, "plate"), draw)["allowed"]
        (found,) = coordinator.check(volatile, heat(80, "plate"), draw)["violations"]
        assert (found["step"], found["limit"]) == (2, 50) and "pump's line" in found["message"]
