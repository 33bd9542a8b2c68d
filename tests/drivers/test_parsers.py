"""Every reply parser, against examples from the manuals and against a noisy line."""

import random
from contextlib import suppress
from dataclasses import dataclass
from functools import reduce
from operator import xor

import pytest
from pymodbus.framer import FramerRTU

from drivers import cavro_frames as cavro
from drivers import grbl_frames as grbl
from drivers import mt_sics
from drivers.base import Sensed
from drivers.errors import DeviceError
from drivers.links import modbus_frames as modbus
from drivers.links.framing import split_lines
from drivers.omron_e5cc import parse_state

READ = modbus.Read("holding", 0x2000)
WRITE = modbus.Write("holding", 0, (0x0101,))


def oem(body):
    frame = b"\x02" + body + b"\x03"
    return frame + bytes([reduce(xor, frame)])


def rtu(text):
    body = bytes.fromhex(text)
    return body + FramerRTU.compute_CRC(body).to_bytes(2)


def answering(message, transaction=None):
    return lambda frames: modbus.decode(frames[-1], message, 1, transaction)


@dataclass
class Case:
    split: object
    parse: object
    reply: bytes
    value: object
    strays: list
    checksummed: bool = False


GRBL_STRAYS = [b"[MSG:Pgm End]\r\n", b"<Idle|WPos:1.000,2.000,3.000|FS:0,0>\r\n"]
CASES = {
    "cavro oem": Case(
        cavro.split, cavro.answer_with(cavro.NUMBER, True), b"\xff" + oem(b"0`1500"),
        cavro.Answer(True, 0, "1500"), [oem(b"0@"), oem(b"0`i"), b"/0`77\x03\r\n"], True,
    ),
    "cavro dt": Case(
        cavro.split, cavro.answer_with(cavro.NUMBER, False), b"/0`1500\x03\r\n",
        cavro.Answer(True, 0, "1500"), [b"/0@\x03\r\n", b"/0`XCALIBUR\x03\r\n", b"/0`12"],
    ),
    "grbl status": Case(
        split_lines, grbl.parse_status, b"<Run|MPos:-12.500,-1.000,-1.000|FS:600,0>\r\n",
        grbl.Status("Run", (-12.5, -1, -1)), [b"ok\r\n", *GRBL_STRAYS],
    ),
    "grbl ok": Case(split_lines, grbl.parse_ok, b"ok\r\n", True, GRBL_STRAYS),
    "grbl version": Case(
        split_lines, grbl.parse_version, b"[VER:1.1h.20190825:G]\r\n[OPT:V,15,128]\r\nok\r\n",
        "Grbl 1.1h.20190825:G", [b"ok\r\n", b"Grbl 1.1h ['$' for help]\r\n"],
    ),
    "grbl settings": Case(
        split_lines, grbl.parse_settings, b"$130=302.000\r\nok\r\n", {130: 302},
        [b"ok\r\n", *GRBL_STRAYS],
    ),
    "mt-sics weight": Case(
        split_lines, mt_sics.parse_weight, b"S S    -120.50 mg\r\n", Sensed({"mass_g": -0.1205}),
        [b"S D      99.87 g\r\n", b'I4 A "B-07"\r\n', b"T S     100.00 g\r\n"],
    ),
    "mt-sics identity": Case(
        split_lines, mt_sics.parse_serial_number, b'I4 A "B-07"\r\n', "MT-SICS B-07",
        [b"S S     100.00 g\r\n", b"ES\r\n"],
    ),
    "rtu read": Case(
        modbus.split_rtu, answering(READ), bytes.fromhex("01 03 02 03 E8 B8 FA"), [1000],
        [rtu("02 03 02 0001"), rtu("01 04 02 0001"), rtu("01 03 04 0001 0002")], True,
    ),
    "rtu write": Case(
        modbus.split_rtu, answering(WRITE), bytes.fromhex("01 06 00 00 01 01 49 9A"), [0x0101],
        [rtu("01 06 0000 0100"), rtu("01 06 2103 0101"), rtu("02 86 04")], True,
    ),
    "tcp read": Case(
        modbus.split_tcp, answering(READ, 7), bytes.fromhex("0007 0000 0005 01 03 02 03E8"), [1000],
        [bytes.fromhex(f"{late} 0000 0005 01 03 02 00FA") for late in ("0006", "0000")],
    ),
}  # fmt: skip
EVERY_CASE = pytest.mark.parametrize("case", CASES.values(), ids=CASES)


def first_answer(case, stream, rng):
    """Deliver the bytes in pieces of any size, as a link would."""
    rest, frames = b"", []
    while stream:
        size = rng.randint(1, 12)
        new, rest = case.split(rest + stream[:size])
        stream = stream[size:]
        for frame in new:
            frames.append(frame)
            if (answer := case.parse(frames)) is not None:
                return answer
    return None


@EVERY_CASE
def test_a_reply_is_found_among_strays_however_it_is_split(case):
    rng = random.Random(1)
    for _ in range(200):
        strays = b"".join(rng.choices(case.strays, k=rng.randint(0, 4)))
        assert first_answer(case, strays + case.reply, rng) == case.value


@EVERY_CASE
def test_garbage_and_unfinished_replies_never_give_a_wrong_value(case):
    rng = random.Random(2)
    for _ in range(500):
        noise = [rng.randbytes(rng.randint(1, 30)), rng.choice(case.strays), case.reply]
        stream = b"".join(rng.choices(noise, k=4))
        with suppress(DeviceError):
            assert first_answer(case, stream, rng) in (None, case.value)
    for end in range(len(case.reply.rstrip(b"\n"))):
        assert first_answer(case, case.reply[:end], rng) is None


@pytest.mark.parametrize("name", [name for name, case in CASES.items() if case.checksummed])
def test_a_checksum_catches_every_flipped_bit(name):
    case, rng = CASES[name], random.Random(3)
    for bit in range(8 * len(case.reply)):
        spoilt = (int.from_bytes(case.reply) ^ 1 << bit).to_bytes(len(case.reply))
        assert first_answer(case, spoilt, rng) in (None, case.value)


def test_requests_match_the_manuals():
    assert cavro.oem_command(1, 1, "ZR").hex(" ") == "02 31 31 5a 52 03 09"
    assert cavro.dt_command(15, "Q") == b"/?Q\r"
    assert modbus.encode(READ, 1, None).hex(" ") == "01 03 20 00 00 01 8f ca"
    relay_on = modbus.Write("coil", 0, (1,))
    assert modbus.encode(relay_on, 1, None).hex(" ") == "01 05 00 00 ff 00 8c 3a"


def test_a_temperature_below_zero_keeps_its_sign():
    assert parse_state([0xFFFF, 0xFFCE, 0, 0, 0, 0])[0] == -50


@pytest.mark.parametrize("line", [b"S I", b"S +", b"S S  Error 10b", b"S S     3.52 oz"])
def test_a_weight_that_is_not_one_in_a_known_unit_is_a_fault(line):
    sensed = mt_sics.parse_weight([line])
    assert sensed.faults
    assert not sensed.values
