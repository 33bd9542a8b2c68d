"""A profile's stand-in, as the profile's own driver finds it."""

import asyncio

import pytest

from drivers.errors import DeviceError, Misconfigured, NotDone
from drivers.profiles import BUNDLED
from drivers.profiles.patterns import match
from protocol.operations import Run, Select, SetControl, WeighIn
from simulators.config import BenchError
from simulators.stand_in import replies
from tests.drivers.bench import Leave
from tests.own_station.support import HEAD, RULES, device, folder_of, running
from tests.profiles.support import example

STIRRER, BATH, SHAKER = (example(f'"Example {each}"') for each in ("stirrer", "bath", "shaker"))
HEATER = 'min_celsius = 5\nmax_celsius = 80\nvessels = "pot"'
PROFILES = {
    "tcp": (STIRRER, "tcp://plc.invalid:502", "rpm", "instrument"),
    "rtu": (STIRRER, "/dev/no-such-port", "rpm", "instrument"),
    "line": (BATH, "socket://bath.invalid:4001", "celsius", "heater"),
    "opcua": (SHAKER, "opc.tcp://shaker.invalid:4840", "rpm", "instrument"),
}


def station(directory, profile, address, kind="instrument", more="", rules=""):
    told = device("it", "it.toml", address, HEATER if kind == "heater" else more, kind)
    files = {"station.toml": HEAD + told, "it.toml": profile, "rules.toml": RULES + rules}
    return folder_of(directory / "ours", files)


def setting(control, value):
    return Leave(SetControl("it", control, value))


async def until(condition):
    async with asyncio.timeout(60):
        while not condition():
            await asyncio.sleep(0.01)


@pytest.mark.parametrize("wire", PROFILES)
async def test_it_obeys_is_read_back_and_takes_the_usual_faults(wire, tmp_path):
    profile, address, control, kind = PROFILES[wire]
    reading = "temperature" if kind == "heater" else "speed"
    async with running(station(tmp_path, profile, address, kind)) as copy:
        driver = copy.drivers["it"]

        def state():
            return copy.truth("it")["controls"][control]

        await driver.make_safe()
        assert copy.bench.truth()["actuations"] == 0 and not state()["on"]
        await driver.perform(setting(control, 40))
        assert state() == {"value": 40, "on": True} and (await copy.values("it"))[control] == 40
        assert copy.bench.truth()["actuations"] == (2 if wire == "line" else 1)
        assert copy.bench.truth()["heater_on"] == (kind == "heater")

        await copy.fault("reading", "it", reading=reading, value=12.5)
        assert (await copy.values("it"))[reading] == 12.5
        await copy.fault("clear")
        assert (await copy.values("it"))[reading] > 21

        await copy.fault("ignore", "it")
        with pytest.raises(DeviceError, match="did not take"):
            await driver.perform(setting(control, 50))
        assert state()["value"] == 40
        await driver.make_safe()
        assert not state()["on"] and copy.truth("it")["halt_at"]

        await copy.fault("delay_reply", "it", seconds=0.05)
        assert control in await copy.values("it") and copy.truth("it")["faults"] == []
        for fault in ("drop_reply", "silent"):
            await copy.fault(fault, "it")
            heard = copy.truth("it")["commands"]
            unanswered = asyncio.create_task(driver.perform(setting(control, 60)))
            await (until(lambda: state()["value"] == 60) if fault == "drop_reply" else _a_while())
            assert (copy.truth("it")["commands"] == heard) == (fault == "silent")
            assert not (unanswered.done() and unanswered.exception() is None)
            unanswered.cancel()
            await asyncio.gather(unanswered, return_exceptions=True)
        await copy.fault("power_cycle", "it")
        assert not state()["on"]
        await copy.fault("unplug", "it")
        with pytest.raises(DeviceError):
            await driver.poll()
        await copy.fault("clear")
        await driver.connect()
        assert (await copy.values("it"))[control] == 0


async def _a_while():
    await asyncio.sleep(0.1)


REGISTERS = """format = 1
protocol = "modbus"
name = "Odd"
identity = { table = "holding", address = 0, type = "text", length = 4, matches = "AB-{any}" }
marks.version = { table = "holding", address = 4, between = [101, 102] }
settings.mode = { table = "holding", address = 5, equals = 3, advice = "turn the key" }
faults.trip = { table = "input", address = 0, bit = 3, healthy = 1 }
readings.ready = { table = "input", address = 0, bit = 0 }
readings.door_closed = { table = "discrete", address = 9 }
readings.bar = { table = "input", address = 1, type = "int32", word_order = "little", scale = 0.25 }
readings.flow = { table = "input", address = 3, type = "float32", word_order = "big", min = 2, max = 4 }
[commands.gas]
table = "holding"
address = 10
type = "float32"
word_order = "little"
min = 0.1
max = 9
start = { table = "coil", address = 1, value = 1 }
stop = { table = "coil", address = 2, value = 1, function = 15 }
"""  # noqa: E501


async def test_registers_of_every_shape_rest_where_the_rules_allow(tmp_path):
    rule = '[[rule]]\nname = "vacuum"\nkind = "sensor"\nsensor = "it.bar"\nmax = -0.3\n'
    async with running(station(tmp_path, REGISTERS, "tcp://plc.invalid", rules=rule)) as copy:
        driver, rest = copy.drivers["it"], {"ready": 0, "door_closed": 1, "bar": -0.5, "flow": 3}
        assert await copy.values("it") == rest | {"gas": 0, "trip": 1}
        await copy.fault("reading", "it", reading="ready", value=1)
        await copy.fault("door")
        await driver.perform(setting("gas", 0.1))
        assert await copy.values("it") == rest | {
            "ready": 1,
            "door_closed": 0,
            "gas": 0.1,
            "trip": 1,
        }
        assert copy.truth("it")["controls"]["gas"]["on"]
        await driver.make_safe()
        assert not copy.truth("it")["controls"]["gas"]["on"]

        await copy.fault("reading", "it", reading="trip", value=0)
        with pytest.raises(NotDone, match="trip 0"):
            await driver.perform(setting("gas", 1))
        await copy.fault("reading", "it", reading="mode", value=2)
        with pytest.raises(Misconfigured, match="turn the key"):
            await driver.poll()
        with pytest.raises(BenchError, match=r"must be one of .*bar.*not 'psi'"):
            await copy.fault("reading", "it", reading="psi", value=1)
        with pytest.raises(BenchError, match="takes a number"):
            await copy.fault("reading", "it", reading="bar", value="high")


@pytest.mark.parametrize(
    "patterns",
    [
        ["{column},{column},{value},{any}", "{value},{any}", "{column},{value},{any}"],
        ["{any}T={value} {any}", "{any} H={value} %", "ST {any} P={value} {any}"],
        ["OK {value} {column}", "OK {column} {value}"],
        ["A {value}", "B {value}"],
    ],
)
def test_one_reply_gives_each_of_its_readings_its_own_value(patterns):
    values = {pattern: str(11 * number) for number, pattern in enumerate(patterns, 1)}
    lines = [replies.spelled(line, values) for line in replies.lines_for(patterns)]
    for pattern, value in values.items():
        assert next(filter(None, (match(pattern, line) for line in lines)))[1] == value


WET = """
reagents = { water = {}, salt = { phase = "solid" } }
vessels.bottle = { role = "source", holds = "water", capacity_ul = 9e5, fill_ul = 9e5 }
vessels.jar = { role = "source", holds = "salt", capacity_ul = 9000, fill_mg = 900 }
vessels.waste = { role = "waste", capacity_ul = 9e5 }
"""
PUMP = """inlet = "bottle"\noutlet = "valve"\nflow_ul_s = 100\nhold_up_ul = 0\nmin_dose_ul = 10
tolerance_percent = 2\nwatchdog_s = 0.2"""
DOSER = 'hopper = "jar"\nbalance = "scale"\nmin_dose_mg = 1\ntolerance_percent = 2'


async def test_a_labs_own_pump_valve_and_doser_move_material(tmp_path):
    told = [
        device("pump", "flow-pump.toml", "/dev/no-pump", PUMP, "continuous_pump"),
        device("valve", "selector-valve.toml", "/dev/no-valve", kind="selector"),
        "ports = { waste = 1, pot = 2 }\nhold_up_ul = 0\n",
        device("scale", "mt-sics", "/dev/no-scale", 'vessel = "pot"\nerror_mg = 0.1', "balance"),
        device("doser", "powder-doser.toml", "/dev/no-doser", DOSER, "powder_doser"),
    ]
    files = {path.name: path.read_text() for path in BUNDLED.iterdir()}
    files["station.toml"] = HEAD + WET + "".join(told)
    async with running(folder_of(tmp_path / "ours", files)) as copy:
        await copy.drivers["valve"].perform(Leave(Select("valve", 2)))
        pump = copy.drivers["pump"]
        for seconds, ran_s in ((0.1, 0.1), (500, 0.2)):  # by its timer, then by its watchdog
            permit = Leave(Run("pump", "bottle", "pot", 0, 100, 100, seconds, True, 1, None))
            await pump.prepare(permit, permit.operation)
            await pump.start(permit)
            await until(lambda: not copy.truth("pump")["controls"]["rate"]["on"])
            assert (await pump.look()).elapsed_s == pytest.approx(ran_s, abs=0.001)
        pot = copy.bench.truth()["vessels"]["pot"]
        assert pot["contents_ul"]["water"] == pytest.approx(30, rel=0.07)

        await copy.drivers["doser"].perform(
            Leave(WeighIn("doser", "salt", "jar", "pot", 30_000, 0, ""))
        )
        pot = copy.bench.truth()["vessels"]["pot"]
        assert pot["contents_mg"]["salt"] == pytest.approx(30, rel=0.02)
