import asyncio

import numpy as np
import pytest
from asyncua import Client, ua

from simulators.colour import delta_e, spectrum_to_lab
from tests.simulators.rig import running, until

wire = bytes.fromhex


async def test_the_balance_weighs_in_order_even_when_late(tmp_path):
    async with running(tmp_path, "balance") as rig:
        host = rig.open("balance")
        assert await host.ask(b"@\r\n") == b'I4 A "B-07"\r\n'
        rig.world.pour(rig.world.vessels["cup"], {"water": 1000})
        await rig.fault("delay_reply", "balance", seconds=0.05)
        name, status, grams, unit = (await host.ask(b"S\r\nX\r\n")).split()
        assert (name, status, unit) == (b"S", b"S", b"g")
        assert float(grams) == pytest.approx(0.9967, abs=1e-4)
        assert await host.ask(b"") == b"ES\r\n"


async def test_the_heater_takes_writes_only_once_enabled(tmp_path):
    async with running(tmp_path, "heater") as rig:
        host, setpoint = rig.open("heater"), wire("01 06 21 03 02 58 73 6C")
        assert await host.ask(setpoint, wire("43 A3")) == wire("01 86 04 43 A3")
        for frame in (wire("01 06 00 00 00 01 48 0A"), setpoint, wire("01 06 00 00 01 00 88 5A")):
            assert await host.ask(frame, frame) == frame
        await until(lambda: rig.truth("heater")["celsius"] > 22.02)
        assert rig.truth("heater")["setpoint_celsius"] == 60
        stop = wire("01 06 00 00 01 01 49 9A")
        assert await host.ask(stop, stop) == stop
        assert not rig.bench.truth()["heater_on"]


async def test_io_inputs_and_a_pulse_that_outlives_its_host(tmp_path):
    async with running(tmp_path, "io") as rig:
        reader, writer = await asyncio.open_connection("127.0.0.1", rig.truth("io")["port"])
        await rig.fault("leak")
        writer.write(wire("0007 0000 0006 01 02 0000 0008"))
        assert await reader.readexactly(10) == wire("0007 0000 0004 01 02 01 03")
        lights = []
        rig.world.watchers.append(lambda: lights.append(rig.world.light))
        writer.write(pulse := wire("0008 0000 0006 01 05 0200 0001"))
        assert await reader.readexactly(12) == pulse
        writer.close()
        await until(lambda: lights == [True, False])


async def test_swapped_and_unplugged_ports_come_back(tmp_path):
    async with running(tmp_path, "balance", "pump-red") as rig:
        await rig.fault("swap_ports", "balance", other="pump-red")
        assert b"B-07" in await rig.open("pumps").ask(b"I4\r\n")
        await rig.fault("unplug", "balance")
        assert not (tmp_path / "sim/pumps").is_symlink()
        await rig.fault("clear")
        assert b"B-07" in await rig.open("balance").ask(b"I4\r\n")
        assert b"XCALIBUR" in await rig.open("pumps").ask(b"/1&\r")


async def test_the_reader_s_counts_give_the_true_colour(tmp_path):
    async with running(tmp_path, "reader") as rig:
        rig.world.pour(rig.world.vessels["plate/A1"], {"water": 200})
        rig.world.pour(rig.world.vessels["plate/B2"], {"red": 40, "blue": 40, "water": 120})
        url = f"opc.tcp://127.0.0.1:{rig.truth('reader')['port']}"
        async with Client(url, timeout=20, watchdog_intervall=20) as client:
            uris = await client.get_namespace_array()
            di, lads = (uris.index(f"http://opcfoundation.org/UA/{n}/") for n in ("DI", "LADS"))
            own = uris.index("urn:stationd:sim")
            unit = await client.nodes.objects.get_child(
                f"/{di}:DeviceSet/{own}:PlateReader/{lads}:FunctionalUnitSet/{own}:Reader"
            )
            machine = await unit.get_child(f"{lads}:FunctionalUnitState")
            counts = await unit.get_child(f"/{lads}:FunctionSet/{own}:Spectrum/{lads}:SensorValue")

            async def scan(**properties):
                pairs = [
                    ua.KeyValuePair(ua.QualifiedName(k), ua.Variant(v))
                    for k, v in properties.items()
                ]
                await machine.call_method(f"{lads}:Start", pairs)
                await until(lambda: rig.truth("reader")["state"] == "Stopped")
                return np.array(await counts.read_value())

            dark, blank = await scan(well="A1", mode="dark"), await scan(well="A1", mode="light")
            lab = spectrum_to_lab((await scan(well="B2", mode="light") - dark) / (blank - dark))
            assert delta_e(lab, rig.world.lab("plate/B2")) < 0.3
            with pytest.raises(ua.uaerrors.BadInvalidArgument):
                await scan(well="Z9", mode="light")
            await rig.fault("bad_status", "reader", value="uncertain")
            with pytest.raises(ua.UaStatusCodeError, match="Uncertain"):
                await counts.read_value()
        assert rig.bench.truth()["actuations"] == 0
