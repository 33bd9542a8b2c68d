import os
import random
import threading
import tty
from contextlib import contextmanager, suppress

import pytest
import serial
import serial.rfc2217

from drivers.errors import DeviceError, NoReply, NotDone, WrongDevice
from drivers.links.framing import split_lines
from drivers.profiles.line import Query
from protocol.permit import PermitError
from protocol.readings import Reading
from tests.profiles.support import changed, example, serving, setting

BATH = changed(example("Example bath"), "max = 80", "max = 80\nconfirm_s = 0")


class Bath:
    def __init__(self):
        self.model, self.setpoint, self.state, self.deaf = "BATH-2", "20.0", "OFF", False
        self.orders, self.noise, self.hold_back, self._held = [], b"", False, b""

    def answer(self, line):
        line = line.decode().removesuffix("\r\n")
        answers = {
            "ID?": f"ID {self.model}",
            "PV?": "PV   21.5 C",
            "SP?": f"SP {self.setpoint} C",
            "RUN?": f"RUN {self.state}",
        }
        if line not in answers:
            self.orders.append(line)
            if line in ("RUN", "STOP"):
                self.state = "ON" if line == "RUN" else "OFF"
            elif not self.deaf:
                self.setpoint = line.removeprefix("SP ")
        if self.hold_back:
            self.hold_back, self._held = False, b"PV 99.0 C\r\n"
            return b""
        held, self._held = self._held, b""
        return held + self.noise + f"{answers.get(line, 'OK')}\r\n".encode()

    def talk(self, reader, writer):
        for line in reader:
            writer.write(self.answer(line))

    def talk_rfc2217(self, reader, writer):
        manager = serial.rfc2217.PortManager(serial.serial_for_url("loop://"), writer)
        line = b""
        while data := reader.read1():
            for byte in manager.filter(data):
                line += byte
                if byte == b"\n":
                    writer.write(self.answer(line))
                    line = b""


@contextmanager
def on_a_port(bath):
    ours, theirs = os.openpty()
    tty.setraw(theirs)

    def talk():
        with suppress(OSError), os.fdopen(ours, "r+b", buffering=0) as port:
            bath.talk(port, port)

    threading.Thread(target=talk, daemon=True).start()
    try:
        yield os.ttyname(theirs)
    finally:
        os.close(theirs)


@pytest.fixture
def bath(request):
    bath, scheme = Bath(), getattr(request, "param", "socket")
    if scheme == "port":
        with on_a_port(bath) as bath.address:
            yield bath
    else:
        with serving(bath.talk if scheme == "socket" else bath.talk_rfc2217) as port:
            bath.address = f"{scheme}://127.0.0.1:{port}"
            yield bath


@pytest.mark.parametrize("bath", ["port", "socket", "rfc2217"], indirect=True)
async def test_the_example_works_over_each_link(bath, make):
    driver = make(BATH, bath.address)
    assert await driver.connect() == "Example bath BATH-2"
    bath.noise = b"*ALARM 3\r\n\x00\x7fPV 7 C\n"
    with pytest.raises(PermitError):
        await driver.perform(setting("celsius", 50, revoked=True))
    await driver.perform(setting("celsius", 37.5))
    await driver.perform(setting("celsius", 40))
    assert await driver.poll() == {"temperature": Reading(21.5), "celsius": Reading(40)}
    await driver.make_safe()
    assert bath.orders == ["SP 37.5", "RUN", "SP 40.0", "STOP"]


async def test_another_model_is_refused(bath, make):
    bath.model = "OVEN-1"
    with pytest.raises(WrongDevice, match="OVEN-1"):
        await make(BATH, bath.address).connect()


async def test_an_acknowledged_setpoint_that_is_not_read_back_starts_nothing(bath, make):
    driver, bath.deaf = make(BATH, bath.address), True
    await driver.connect()
    with pytest.raises(DeviceError, match="did not take"):
        await driver.perform(setting("celsius", 37.5))
    assert bath.orders == ["SP 37.5"]


async def test_a_late_reply_is_not_the_next_reading(bath, make):
    driver = make(BATH, bath.address, timeout_s=0.7)
    await driver.connect()
    bath.hold_back = True
    with pytest.raises(NoReply):
        await driver.poll()
    assert (await driver.poll())["temperature"] == Reading(21.5)


async def test_a_value_is_sent_only_as_digits_or_a_declared_word(bath, make):
    words = "words = { LOW = 5, HIGH = 6 }"
    profile = changed(changed(BATH, "decimals = 1", words), "max = 80", "max = 6")
    driver = make(changed(profile, '"SP {value} C"', f'"SP {{value}} C", {words}'), bath.address)
    bath.setpoint = "LOW"
    await driver.connect()
    for value in (5.5, float("inf"), float("nan")):
        with pytest.raises(NotDone):
            await driver.perform(setting("celsius", value))
    with pytest.raises(TypeError):
        await driver.perform(setting("celsius", "5\r\nRUN"))
    await driver.perform(setting("celsius", 6))
    assert bath.orders == ["SP HIGH", "RUN"]


@pytest.mark.parametrize(
    ("reply", "line", "value"),
    [
        ("{any} {value} g", b"S S -  1.25 g", -1.25),
        ("T={value}", b"T=  +2.5E1", 25),
        ("{value} °C", b"21.5\t\xb0C", 21.5),
        ("{value}", b"1,5", None),
        ("{value}", b"nan", None),
        ("{value} 1", b"25.3 2", None),
        ("{value} {any}", b"2\x1c5", None),
        ("{any} {value}", b"x" * 300 + b" 1", None),
    ],
)
def test_a_reply_gives_its_whole_number_or_none(reply, line, value):
    sample = Query(send="?", reply=reply).parse(line)
    assert (sample and sample.raw) == value


def test_split_stray_and_garbage_bytes_never_give_a_wrong_value():
    chance, query = random.Random(1), Query(send="PV?", reply="PV {value} C")
    found = 0
    for _ in range(2000):
        value = round(chance.uniform(-500, 500), 2)
        line = f"PV {value} C".encode()
        if damaged := chance.random() < 0.5:
            at = chance.randrange(len(line))
            line = (
                line[:at]
                + bytes([chance.choice([*range(9), 10, 13, *range(127, 256)])])
                + line[at:]
            )
        stream = chance.randbytes(chance.randrange(20)) + b"\nSP 1 C\r\n" + line + b"\r\n"
        values, rest = [], b""
        while stream:
            size = chance.randint(1, 9)
            lines, rest = split_lines(rest + stream[:size])
            stream = stream[size:]
            values += [sample.raw for sample in map(query.parse, lines) if sample]
        assert values == [value] or (damaged and not values)
        found += len(values)
    assert found > 900
