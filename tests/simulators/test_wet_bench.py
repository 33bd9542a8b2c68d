"""The instruments beyond the colour bench, spoken to in raw bytes as their manuals give them."""

import asyncio
import binascii
import struct

import numpy as np
import pytest

from simulators.config import BenchError
from simulators.hand import HandAction, perform
from tests.simulators.rig import running, until

BENCH = """
format = 1
[chemistry]
kind = "indicator"
indicator = "dye"
pka_between = [7, 7]
reagents.buffer = { solutes = [{ molar = 0.05, pka = [2.15, 7.2, 12.35] }], adjusted_to_ph = 8 }
[vessels]
syringe = { capacity_ul = 10_000, contents_ul = { water = 5_000 } }
beaker = { capacity_ul = 50_000 }
cell = { capacity_ul = 5_000, contents_ul = { buffer = 900, dye = 100 } }
a = { capacity_ul = 5_000, contents_ul = { a = 5_000 } }
b = { capacity_ul = 5_000, contents_ul = { b = 5_000 } }
[devices]
hotplate = { kind = "ika_namur", port = "sim/hotplate", watchdog_speed = 100 }
probe = { kind = "ezo_ph", port = "sim/probe", vessel = "cell", response_s = 0.01 }
sts = { kind = "ocean_sts", port = "sim/sts", serial_number = "S01", vessel = "cell" }
oxygen = { kind = "glovebox_oxygen", port = 0 }
[devices.pump]
kind = "ne1000"
port = "sim/pump"
diameter_mm = 14.43
barrel = "syringe"
outlet = { vessel = "beaker" }
[devices.valve]
kind = "cavro"
port = "sim/valve"
address = "1"
syringe_ul = 300
valve_ports = 6
residue_ul = 1
ports = { 1 = { vessel = "a" }, 2 = { vessel = "b" }, 6 = { vessel = "beaker" } }
"""
OBP_END = bytes.fromhex("C5C4C3C2")


def bench(folder, name):
    return running(folder, name, text=BENCH)


def safe(text):
    return bytes([2, len(text) + 4]) + text + binascii.crc_hqx(text, 0).to_bytes(2) + b"\x03"


async def tell(host, *commands):
    return [(await host.ask(command + b"\r", b"\x03"))[1:-1] for command in commands]


async def test_an_ne1000_doses_by_the_diameter_and_unit_in_force(tmp_path):
    async with bench(tmp_path, "pump") as rig:
        host = rig.open("pump")
        assert await tell(host, b"DIA 10", b"DIA") == [b"00A?R", b"00S26.59"]
        await tell(host, b"dia 14.43", b"RAT 8 MM", b"VOL 0.5")
        assert await tell(host, b"VOL", b"RUN") == [b"00S0.500ML", b"00I"]
        await until(lambda: not rig.truth("pump")["moving"])
        assert await tell(host, b"DIS") == [b"00SI0.500W0.000ML"]
        expected_ul = 500 * rig.truth("pump")["gain"]
        assert rig.world.vessels["beaker"].volume_ul == pytest.approx(expected_ul, abs=2)
        refusals = await tell(host, b"RAT 9 MM", b"VOL 12345", b"XYZ")
        assert refusals == [b"00S?OOR", b"00S?OOR", b"00S?"]
        assert await tell(host, b"DIA 14", b"VOL") == [b"00S", b"00S0.500UL"]


async def test_an_ne1000_resumes_after_one_stop_and_stalls_when_empty(tmp_path):
    async with bench(tmp_path, "pump") as rig:
        host = rig.open("pump")
        await tell(host, b"", b"DIA 14.43", b"RAT 1 UM", b"VOL 0")
        statuses = await tell(host, b"RUN", b"VOL 1", b"STP", b"RUN", b"STP", b"STP")
        assert statuses == [b"00I", b"00I?NA", b"00P", b"00I", b"00P", b"00S"]
        await tell(host, b"RAT 8 MM", b"RUN")
        await until(lambda: not rig.truth("pump")["moving"])
        assert await tell(host, b"") == [b"00A?S"]
        assert [incident.kind for incident in rig.world.referee.incidents] == ["dry_pumping"]


async def test_an_ne1000_in_safe_mode_stops_when_its_host_falls_silent(tmp_path):
    async with bench(tmp_path, "pump") as rig:
        host = rig.open("pump")
        await tell(host, b"", b"RAT 10 UM")
        await host.ask(safe(b"SAF1"), safe(b"00S"))
        await host.ask(safe(b"RUN")[:-2] + b"\x00\x03", safe(b"00S?COM"))
        host.write(b"RUN\r")
        assert await host.ask(safe(b"RUN"), safe(b"00I")) == safe(b"00I")
        await host.ask(b"", safe(b"00A?T"))
        assert not rig.truth("pump")["moving"]
        await host.ask(safe(b""), safe(b"00A?T"))
        assert await host.ask(bytes.fromhex("020853414630554303"), b"\x03") == b"\x0200S\x03"


async def test_a_hotplate_reads_back_and_its_watchdog_switches_it_off(tmp_path):
    async with bench(tmp_path, "hotplate") as rig:
        host = rig.open("hotplate")
        host.write(b"OUT_SP_1 60\r\nOUT_SP_1 999\r\nOUT_SP_4 300 \r \nSTART_1\r\nSTART_4\r\n")
        assert await host.ask(b"IN_SP_1\r\n") == b"60.0 1\r\n"
        assert await host.ask(b"IN_PV_4\r\n") == b"300.0 4\r\n"
        await rig.fault("ignore", "hotplate", command="setpoint")
        assert await host.ask(b"OUT_SP_1 80\r\nIN_SP_1\r\n") == b"60.0 1\r\n"
        assert rig.bench.truth()["heater_on"]
        assert await host.ask(b"OUT_WD1@20\r\n") == b"20\r\n"
        await until(lambda: rig.truth("hotplate")["watchdog_expired"])
        assert not rig.bench.truth()["heater_on"] and rig.truth("hotplate")["rpm"] == 0


async def test_a_ph_probe_is_wrong_until_it_is_calibrated_in_buffers(tmp_path):
    async with bench(tmp_path, "probe") as rig:
        host, true_ph = rig.open("probe"), rig.truth("probe")["ph"]

        async def ask(command):
            return (await host.ask(command.encode() + b"\r", b"*OK\r")).decode().split("\r")[0]

        await host.ask(b"C,0\r", b"*ER\r")
        await ask("C,0")
        assert abs(float(await ask("R")) - true_ph) > 0.1
        for point, ph in (("mid", 7.0), ("low", 4.0), ("high", 10.0)):
            perform(rig.world, HandAction(do="place_probe", device="probe", buffer_ph=ph))
            await ask(f"Cal,{point},{ph:.2f}")
        perform(rig.world, HandAction(do="place_probe", device="probe"))
        assert float(await ask("r")) == pytest.approx(true_ph, abs=0.01)
        slope = float((await ask("Slope,?")).split(",")[1])
        assert slope == pytest.approx(100 * rig.truth("probe")["slope"], abs=1.2)
        assert await ask("Cal,?") == "?Cal,3"
        await ask("Cal,mid,7.00")
        assert await ask("Cal,?") == "?Cal,1"


def obp(kind, data=b"", flags=0):
    header = struct.pack("<HHHII7xB16sI", 0x1100, flags, 0, kind, 0, len(data), data, 20)
    return b"\xc1\xc0" + header + bytes(16) + OBP_END


async def test_a_spectrometer_sees_the_indicator_only_with_its_lamp_on(tmp_path):
    async with bench(tmp_path, "sts") as rig:
        host = rig.open("sts")

        async def scan():
            reply = await host.ask(obp(0x00101000), OBP_END)
            assert len(reply) == 2112 and reply[40:44] == bytes.fromhex("14080000")
            return np.frombuffer(reply[44:-20], "<u2").astype(float)

        exposure = obp(0x00110010, struct.pack("<I", 100_000), flags=4)
        assert (await host.ask(b"\xc1noise" + exposure, OBP_END))[4] == 3
        assert (await host.ask(obp(0x12345678), OBP_END))[4:8] == bytes([9, 0, 2, 0])
        replies = [await host.ask(obp(0x00180101, bytes([n])), OBP_END) for n in (3, 2, 1, 0)]
        nm = np.polyval([struct.unpack("<f", each[24:28])[0] for each in replies], np.arange(1024))
        dark = await scan()
        host.write(obp(0x00110410, b"\x01"))
        sample = await scan()
        perform(rig.world, HandAction(do="empty", vessel="cell"))
        blank = await scan()
        assert dark.max() < 1600 < blank.min() and blank.max() < 16383
        assert nm[np.argmin((sample - dark) / (blank - dark))] == pytest.approx(612, abs=15)


async def test_an_oxygen_sensor_gives_ppm_and_a_fault_code(tmp_path):
    async with bench(tmp_path, "oxygen") as rig:
        reader, writer = await asyncio.open_connection("127.0.0.1", rig.truth("oxygen")["port"])

        async def read(function, count):
            writer.write(struct.pack(">HHHBBHH", 1, 0, 6, 1, function, 0, count))
            return (await reader.readexactly(9 + 2 * count))[9:]

        assert await read(3, 1) == b"\x0a\x02"
        await rig.fault("oxygen", "oxygen", value=50)
        assert struct.unpack(">fH", await read(4, 3)) == (pytest.approx(50, rel=0.05), 0)
        await rig.fault("sensor_error", "oxygen")
        assert struct.unpack(">fH", await read(4, 3)) == (0, 1)
        with pytest.raises(BenchError, match="ppm"):
            await rig.fault("oxygen", "oxygen")
        writer.close()


async def test_a_distribution_valve_carries_a_residue_from_port_to_port(tmp_path):
    async with bench(tmp_path, "valve") as rig:
        host = rig.open("valve")
        for chain in (b"Z", b"I1A1000O6A0", b"I2A1000O6A0"):
            perform(rig.world, HandAction(do="empty", vessel="beaker"))
            await host.ask(b"/1" + chain + b"R\r")
            await until(lambda: not rig.truth("valve")["moving"])
        assert await host.ask(b"/1?6\r") == b"/0`6\x03\r\n"
        assert await host.ask(b"/1I7R\r") == b"/0c\x03\r\n"
        expected = {"a": pytest.approx(1, abs=0.1), "b": pytest.approx(99, rel=0.07)}
        assert rig.world.vessels["beaker"].contents_ul == expected
