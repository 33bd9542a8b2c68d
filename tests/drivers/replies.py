"""For every reply parser, replies that carry a number `n`, and frames that are not its reply.

They are built here from the manuals' layouts, and by none of the drivers' own encoders.
"""

import hashlib
import struct
import zlib
from binascii import crc_hqx
from dataclasses import dataclass
from functools import reduce
from operator import xor

from drivers import cavro_frames as cavro
from drivers import ezo_ph, ika_namur, mt_sics
from drivers import grbl_frames as grbl
from drivers import guard_frames as guard
from drivers import ne1000_frames as ne1000
from drivers import ocean_frames as ocean
from drivers.base import Sensed
from drivers.links import modbus_frames as modbus
from drivers.links.framing import split_lines
from drivers.profiles.driver import Sample
from drivers.profiles.line import Query
from simulators.wire.modbus import with_crc

NUMBERS = range(1, 14_000)
READ = modbus.Read("holding", 0x2000)
WRITE = modbus.Write("holding", 0, (0x0101,))
SPECTRUM = ocean.Message.SPECTRUM


@dataclass
class Case:
    split: object
    parse: object
    reply: object
    value: object
    strays: list
    check: str = "shape"
    """What shows up damage: "checksum", "shape", "the network", or only "asking again"."""


def oem(body):
    frame = b"\x02" + body + b"\x03"
    return frame + bytes([reduce(xor, frame)])


def rtu(text):
    return with_crc(bytes.fromhex(text))


def tcp(transaction, n):
    return bytes.fromhex(f"{transaction:04x} 0000 0005 01 03 02 {n:04x}")


def safe_packet(text):
    return b"\x02%c%b%b\x03" % (len(text) + 4, text, crc_hqx(text, 0).to_bytes(2))


def ocean_frame(tag, payload, flags=1):
    fields = b"\xc1\xc0", 0x1100, flags, 0, SPECTRUM, tag, 1, len(payload) + 20
    body = struct.pack("<2sHHHII6xB17xI", *fields) + payload
    return body + hashlib.md5(body).digest() + b"\xc5\xc4\xc3\xc2"


def guard_line(challenge):
    body = struct.pack("<BBHIIHH?BB?B", 1, 0, 7, 99, challenge, 500, 20, True, 0, 0, False, 7)
    return b"<%b\n" % (body + zlib.crc32(body).to_bytes(4, "little")).hex().upper().encode()


def answering(message, transaction=None):
    return lambda frames: modbus.decode(frames[-1], message, 1, transaction)


def line(template, divisor=1):
    return lambda n: template % (n / divisor)


def always(value):
    return lambda _: value


GRBL_STRAYS = [b"[MSG:Pgm End]\r\n", b"<Idle|WPos:1.000,2.000,3.000|FS:0,0>\r\n"]
NE1000_STRAYS = [safe_packet(b"00A?S"), safe_packet(b"01SI1.000W0.000UL"), b"\x0200S\x03"]
BATH = Query(send="PV?", reply="PV {value} C")
CASES = {
    "cavro oem": Case(
        cavro.split, cavro.answer_with(cavro.NUMBER, True), lambda n: b"\xff" + oem(b"0`%d" % n),
        lambda n: cavro.Answer(True, 0, str(n)), [oem(b"0@"), oem(b"0`i"), b"/0`77\x03\r\n"],
        "checksum",
    ),
    "cavro dt": Case(
        cavro.split, cavro.answer_with(cavro.NUMBER, False), line(b"/0`%d\x03\r\n"),
        lambda n: cavro.Answer(True, 0, str(n)),
        [b"/0@\x03\r\n", b"/0`XCALIBUR\x03\r\n", b"/0`12"],
    ),
    "grbl status": Case(
        split_lines, grbl.parse_status, line(b"<Run|MPos:-%.3f,-1.000,-1.000|FS:600,0>\r\n", 100),
        lambda n: grbl.Status("Run", (-n / 100, -1, -1)), [b"ok\r\n", *GRBL_STRAYS],
    ),
    "grbl ok": Case(split_lines, grbl.parse_ok, always(b"ok\r\n"), always(True), GRBL_STRAYS),
    "grbl version": Case(
        split_lines, grbl.parse_version,
        always(b"[VER:1.1h.20190825:G]\r\n[OPT:V,15,128]\r\nok\r\n"),
        always("Grbl 1.1h.20190825:G"), [b"Grbl 1.1h ['$' for help]\r\n", *GRBL_STRAYS],
    ),
    "grbl settings": Case(
        split_lines, grbl.parse_settings, line(b"$130=%.3f\r\nok\r\n", 10),
        lambda n: {130: n / 10}, GRBL_STRAYS,
    ),
    "mt-sics weight": Case(
        split_lines, mt_sics.parse_weight, line(b"S S %10.2f mg\r\n", -100),
        lambda n: Sensed({"mass_g": -n / 100_000}),
        [b"S D      99.87 g\r\n", b'I4 A "B-07"\r\n', b"T S     100.00 g\r\n"],
    ),
    "mt-sics identity": Case(
        split_lines, mt_sics.parse_serial_number, line(b'I4 A "B-%d"\r\n'),
        "MT-SICS B-{}".format, [b"S S     100.00 g\r\n", b"ES\r\n"],
    ),
    "rtu read": Case(
        modbus.split_rtu, answering(READ), lambda n: rtu(f"01 03 02 {n:04x}"), lambda n: [n],
        [rtu("02 03 02 0001"), rtu("01 04 02 0001"), rtu("01 03 04 0001 0002")], "checksum",
    ),
    "rtu write": Case(
        modbus.split_rtu, answering(WRITE), always(bytes.fromhex("01 06 00 00 01 01 49 9A")),
        always([0x0101]), [rtu("01 06 0000 0100"), rtu("01 06 2103 0101"), rtu("02 86 04")],
        "checksum",
    ),
    "tcp read": Case(
        modbus.split_tcp, answering(READ, 7), lambda n: tcp(7, n), lambda n: [n],
        [tcp(6, 250), tcp(0, 250)], "the network",
    ),
    "ne1000 safe": Case(
        ne1000.split, ne1000.answer_with(ne1000.TOTALS, 0),
        lambda n: safe_packet(b"00SI%.3fW0.000ML" % (n / 2000)),
        lambda n: ne1000.Answer("S", f"I{n / 2000:.3f}W0.000ML"), NE1000_STRAYS, "checksum",
    ),
    "ne1000 basic": Case(
        ne1000.split, ne1000.answer_with(ne1000.NUMBER, 0), line(b"\x0200S%.3f\x03", 2000),
        lambda n: ne1000.Answer("S", f"{n / 2000:.3f}"), NE1000_STRAYS,
    ),
    "namur value": Case(
        split_lines, ika_namur.value_on(2), line(b"%.1f 2 \r\n", 10), lambda n: n / 10,
        [b"60.0 1\r\n", b"20\r\n", b"RCT digital\r\n"], "asking again",
    ),
    "ezo reading": Case(
        split_lines, ezo_ph.numbers_in(ezo_ph.PH), line(b"%.3f\r*OK\r", 1000),
        lambda n: (n / 1000,), [b"4.000\r", b"*WA\r", b"?T,25.0\r*OK\r"], "asking again",
    ),
    "ezo slope": Case(
        split_lines, ezo_ph.numbers_in(ezo_ph.SLOPES), line(b"?Slope,%.1f,100.3,-0.89\r*OK\r", 100),
        lambda n: (float(f"{n / 100:.1f}"), 100.3, -0.89), [b"4.000\r", b"4.000\r*OK\r"],
    ),
    "ocean": Case(
        ocean.split, ocean.answer_to(SPECTRUM, 7),
        lambda n: ocean_frame(7, n.to_bytes(2, "little") * 12),
        lambda n: n.to_bytes(2, "little") * 12,
        [ocean_frame(6, bytes(24)), ocean_frame(7, b"", flags=0)], "checksum",
    ),
    "line profile": Case(
        split_lines, lambda lines: BATH.parse(lines[-1]), line(b"PV %.2f C\r\n", -100),
        lambda n: Sample(-n / 100), [b"SP 1 C\r\n", b"OK\r\n", b"PV ERR C\r\n"],
    ),
    "guard": Case(
        split_lines, lambda lines: guard.parse_reply(lines[-1]), guard_line,
        lambda n: guard.Reply(0, 7, 99, n, 500, 20, True, 0, 0, False, 7),
        [guard.request(guard.Kind.BEAT), b"bootloader\r\n"], "checksum",
    ),
}  # fmt: skip
