"""What real adapters, gateways and panels do to Modbus devices."""

import asyncio
import os

import pytest

from drivers.errors import DeviceError, NoReply, NotDone, WrongDevice
from drivers.links.echo import EchoFilter
from harness import forks
from harness.far_end import on_a_port
from harness.rig import wait_until
from protocol.model import InputError
from protocol.operations import SetControl
from protocol.readings import Reading
from tests.drivers.bench import Leave, failure
from tests.profiles.support import example, write_station

HEAT = SetControl("heater", "celsius", 37.5)
LIGHT = SetControl("io", "light", 1)


@pytest.fixture
async def heater(connected):
    driver = await connected("heater")
    await driver.make_safe()
    return driver


@pytest.mark.parametrize("stop", ["halt", "make_safe"])
async def test_a_running_heater_with_writing_off_is_stopped_through_an_echo(bench, connected, stop):
    bench.fault("echo", "heater")
    for key in ("run", "lock"):
        bench.fault("panel", "heater", value=key)
    await getattr(await connected("heater"), stop)()
    assert not bench.truth()["heater_on"]


async def test_writes_to_a_slow_device_are_done_through_an_echo(bench, connected):
    bench.fault("echo", "heater")
    bench.fault("delay_reply", "heater", seconds=0.05, count=1000)
    heater = await connected("heater")
    for celsius in (31, 32):
        await heater.perform(Leave(SetControl("heater", "celsius", celsius)))
        assert bench.truth("heater")["setpoint_celsius"] == celsius
    await heater.make_safe()


async def test_an_echo_is_named_and_is_no_answer(bench, connected):
    bench.fault("echo", "heater")
    heater = await connected("heater", link={"address": "sim/heater", "timeout_s": 0.3})
    assert await heater.connect() == "E5CC unit 1, behind an adapter that echoes"
    bench.fault("silent", "heater")
    with pytest.raises(NoReply, match="did not answer"):
        await heater.halt()


async def test_pumps_work_through_an_echo(bench, connected):
    bench.fault("echo", "pump-red")
    pump = await connected("pump-red")
    await pump.make_safe()
    await pump.poll()


@pytest.mark.parametrize("code", [5, 6, 10, 11])
@pytest.mark.parametrize("on", [HEAT, LIGHT], ids=["rtu", "tcp"])
async def test_a_passing_exception_costs_no_more_than_a_lost_reply(bench, make, on, code):
    driver = make(on.device, link=bench.link(on.device) | {"timeout_s": 0.3})
    for work in (driver.connect, driver.poll, lambda: driver.perform(Leave(on)), driver.halt):
        bench.fault("exception", on.device, value=code)
        await work()
    assert not (bench.truth()["heater_on"] or bench.truth()["light"])
    bench.fault("exception", on.device, value=code, count=1000)
    for work in (driver.poll, driver.connect):
        error = await failure(work())
        assert isinstance(error, NoReply)
        assert "unknown" not in str(error)


async def test_a_converter_error_makes_the_temperature_bad_and_forbids_heating(bench, heater):
    bench.fault("converter_error", "heater")
    assert (await heater.poll())["temperature"] == Reading(None, "bad")
    with pytest.raises(NotDone, match="converter error"):
        await heater.perform(Leave(HEAT))


@pytest.mark.parametrize(
    ("setting", "named"),
    [
        ("fahrenheit", "Temperature Unit"),
        ("direct_operation", "Direct/Reverse Operation"),
        ("program_pattern", "Program Pattern"),
        ("output_at_stop", "MV at Stop"),
    ],
)
async def test_a_stored_setting_is_refused_by_its_name(bench, heater, setting, named):
    bench.fault("panel", "heater", value=setting)
    before = bench.truth("heater")["actuations"]
    with pytest.raises(NotDone, match=named):
        await heater.perform(Leave(HEAT))
    with pytest.raises(DeviceError, match=named):
        await heater.connect()
    assert bench.truth("heater")["actuations"] == before


async def test_fahrenheit_is_never_read_as_celsius(bench, heater):
    bench.fault("panel", "heater", value="fahrenheit")
    with pytest.raises(DeviceError, match="°C"):
        await heater.poll()


async def test_manual_mode_is_ended_by_a_safe_state_and_an_output_at_stop_is_not_safe(
    bench, heater
):
    for key in ("manual", "lock"):
        bench.fault("panel", "heater", value=key)
    await heater.make_safe()
    assert not bench.truth()["heater_on"]
    bench.fault("panel", "heater", value="output_at_stop")
    with pytest.raises(DeviceError, match="output is 50 %"):
        await heater.make_safe()


@pytest.mark.parametrize(("heating", "key"), [(False, "run"), (False, "manual"), (True, 80.0)])
async def test_heat_that_nobody_asked_the_station_for_is_a_fault(bench, heater, heating, key):
    if heating:
        await asyncio.gather(heater.perform(Leave(HEAT)), heater.poll())
    await heater.poll()
    bench.fault("panel", "heater", value=key)
    with pytest.raises(DeviceError, match="panel or an event input"):
        await heater.poll()
    await heater.make_safe()


async def test_another_makers_relay_module_is_sent_nothing(bench, make):
    bench.fault("other_module", "io")
    io, before = make("io"), bench.truth("io")["halt_at"]
    with pytest.raises(WrongDevice, match="software_version"):
        await io.connect()
    for work in (io.halt, io.make_safe, lambda: io.perform(Leave(LIGHT))):
        assert isinstance(await failure(work()), NotDone)
    assert bench.truth("io")["halt_at"] == before


async def test_relays_that_follow_their_inputs_are_refused(bench, connected):
    io = await connected("io")
    bench.fault("linked_inputs", "io")
    assert bench.truth()["light"]
    for work in (io.poll(), io.perform(Leave(LIGHT)), io.connect()):
        assert "control mode" in str(await failure(work))
    await (await connected("io", options={"unit": 1, "inputs": {"door_closed": 0}})).poll()
    bench.fault("clear")
    await io.make_safe()


@pytest.mark.parametrize("unit", [0, 255])
def test_units_0_and_255_are_refused_on_a_serial_line(make, unit):
    with pytest.raises(InputError, match="tcp://") as raised:
        make("heater", options={"unit": unit})
    assert raised.value.field == "options.unit"


def test_a_station_meets_a_new_heater_an_echo_a_gateway_and_unit_255(new_rig):
    rig = new_rig()
    pumps = (f"pump-{reagent}" for reagent in ("red", "green", "blue", "water"))
    rig.drop_devices("reader", "camera", *pumps)
    rig.folder.rules_file.write_text(
        'format = 1\n[[rule]]\nname = "fill"\nkind = "volume"\nvessels = "plate/*"\nmax_ul = 300'
    )
    rig.edit("bench.toml", 'kind = "e5cc"', 'kind = "e5cc"\nrunning = true')
    rig.edit("bench.toml", "unit = 1\ninputs", "unit = 255\ninputs")
    rig.edit("station.toml", "unit = 1, inputs", "unit = 255, inputs")
    rig.start(commission=False).end_daemon()

    rig.fault("echo", "heater")
    assert "behind an adapter that echoes" in rig.cli("doctor", "heater").stdout

    for key in ("run", "lock", "fahrenheit"):
        rig.fault("panel", "heater", value=key)
    rig.start_daemon()
    wait_until(lambda: "Temperature Unit" in rig.state()["devices"]["heater"]["problem"])
    assert not rig.truth()["devices"]["heater"]["running"]

    rig.fault("clear")
    wait_until(lambda: rig.state()["devices"]["heater"]["online"])
    rig.commission()
    rig.coordinator.do({"do": "set", "device": "io", "control": "light", "value": 1})
    rig.fault("exception", "io", value=11)
    rig.coordinator.do({"do": "wait", "seconds": 1})
    assert (rig.state()["mode"], rig.truth()["devices"]["io"]["faults"]) == ("ready", [])


def test_doctor_names_an_echo_with_no_device_behind_it(tmp_path):
    def echo(reader, writer):
        while byte := reader.read(1):
            writer.write(byte)

    with on_a_port(echo) as port:
        write_station(tmp_path, example("Example stirrer"), port, timeout_s=0.2)
        result = forks.run("edge", ["doctor", "--dir", tmp_path], os.environ)
    assert "did not answer, behind an adapter that echoes" in result.stdout
    assert result.returncode == 1


@pytest.mark.parametrize("piece", [1, 3, 99])
def test_only_the_echo_is_dropped_however_the_bytes_are_split(piece):
    def passed(request, arriving, is_query):
        echo.sent(request, is_query=is_query)
        pieces = (arriving[at : at + piece] for at in range(0, len(arriving), piece))
        return b"".join(map(echo.without_echo, pieces))

    echo = EchoFilter()
    read, reply, write = map(
        bytes.fromhex, ("0103200000018fca", "01030203e8b801", "01060000010149")
    )
    assert passed(read, reply, True) == reply
    assert passed(write, write, False) == write
    assert not echo.echoes
    assert passed(read, read + reply, True).endswith(reply)
    assert passed(read, reply + read + reply, True) == reply + reply
    assert passed(write, write, False) == b""
    assert passed(write, write + write, False) == write
