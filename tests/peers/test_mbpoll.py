"""mbpoll, which is built on libmodbus, against the simulated Modbus devices."""

import re
import shutil
import subprocess

import pytest

pytestmark = pytest.mark.skipif(not shutil.which("mbpoll"), reason="needs mbpoll")

COIL, DISCRETE, INPUT, HOLDING = "0", "1", "3", "4"


class Refused(Exception):
    pass


class Master:
    def __init__(self, *link):
        self._link = link

    def read(self, table, address, count=1):
        lines = re.findall(r"(?m)^\[\d+\]:\s+(\S+)", self._run(table, address, ["-c", count]))
        return [float(value) for value in lines]

    def write(self, table, address, *values):
        self._run(table, address, [], values)

    def _run(self, table, address, options, values=()):
        once = ["mbpoll", "-1", "-0", "-B", "-o", 10, "-t", table, "-r", address]
        command = [*once, *options, *self._link, *(["--", *values] if values else [])]
        done = subprocess.run(list(map(str, command)), capture_output=True, text=True)
        if done.returncode:
            raise Refused(done.stderr)
        return done.stdout


def over_tcp(bench, device):
    return Master("-p", bench.truth(device)["port"], "127.0.0.1")


def test_the_e5cc_over_rtu(bench):
    heater = Master("-m", "rtu", "-b", 9600, "-P", "none", (bench.folder / "sim/heater").resolve())
    (tenths,) = heater.read(HOLDING, 0x2000)
    assert tenths / 10 == pytest.approx(bench.truth("heater")["celsius"], abs=0.5)
    with pytest.raises(Refused, match="server failure"):
        heater.write(HOLDING, 0x2103, 375)
    heater.write(HOLDING, 0, 0x0001)
    heater.write(f"{HOLDING}:int", 0x0106, -55)
    assert bench.truth("heater")["setpoint_celsius"] == -5.5
    assert heater.read(f"{HOLDING}:int", 0x0004) == [-55]
    heater.write(HOLDING, 0x2103, 375)
    heater.write(HOLDING, 0, 0x0100)
    truth = bench.truth("heater")
    assert (truth["running"], truth["setpoint_celsius"]) == (True, 37.5)
    heater.write(HOLDING, 0, 0x0101)
    assert int(heater.read(f"{HOLDING}:int", 0x0002)[0]) >> 24 & 1
    with pytest.raises(Refused, match="Illegal data address"):
        heater.read(HOLDING, 0x7000)


def test_the_relay_module_over_tcp(bench):
    io = over_tcp(bench, "io")
    assert io.read(DISCRETE, 0, 3) == [1, 0, 0]
    io.write(COIL, 6, 1)
    io.write(COIL, 0, 1, 0, 1)
    assert io.read(COIL, 0, 8) == bench.truth("io")["coils"] == [1, 0, 1, 0, 0, 0, 1, 0]
    with pytest.raises(Refused, match="Illegal function"):
        io.read(INPUT, 0)


def test_the_oxygen_sensors_float(bench):
    assert over_tcp(bench, "oxygen").read(f"{INPUT}:float", 0) == [pytest.approx(12.5, rel=0.1)]
