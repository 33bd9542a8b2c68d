"""Every reply parser, against examples from the manuals and against a noisy line."""

import asyncio
import os
import random
import tty

import pytest

from drivers import cavro_frames as cavro
from drivers import ezo_ph, ika_namur, mt_sics
from drivers import ne1000_frames as ne1000
from drivers.base import Setup
from drivers.confirm import Corroborated
from drivers.errors import DeviceError, NoReply
from drivers.links import modbus_frames as modbus
from drivers.links.framing import Framing, Request
from drivers.links.pool import LinkPool
from drivers.links.serial import SerialLink
from drivers.omron_e5cc import parse_state
from protocol.devices import Instrument, Link
from tests.drivers.replies import CASES, NUMBERS, READ

ANY_BYTE = range(256)
NOT_TEXT = [*range(0x20), *range(0x7F, 0x100), *b"\r\n" * 40]


def cases(*checks):
    chosen = {name: case for name, case in CASES.items() if not checks or case.check in checks}
    return pytest.mark.parametrize("case", chosen.values(), ids=chosen)


def pieces(stream, rng):
    while stream:
        size = rng.randint(1, 12)
        yield stream[:size]
        stream = stream[size:]


def first_answer(case, stream, rng):
    """None if the bytes give no value: nothing, an error or a failed quality check."""
    rest, frames = b"", []
    for piece in pieces(stream, rng):
        new, rest = case.split(rest + piece)
        for frame in new:
            frames.append(frame)
            try:
                answer = case.parse(frames)
            except DeviceError:
                return None
            if answer is not None:
                return None if getattr(answer, "faults", ()) else answer
    return None


def strays(case, rng):
    return b"".join(rng.choices(case.strays, k=rng.randint(0, 3)))


def damaged(reply, rng, alphabet):
    """With a byte put in or written over, or after a reply that broke off."""
    at, byte = rng.randrange(len(reply)), bytes([rng.choice(alphabet)])
    head, tail = reply[:at], reply[at:]
    return rng.choice([head + byte + tail, head + byte + tail[1:], head + reply])


@cases()
def test_a_reply_is_found_among_strays_however_it_is_split(case):
    rng = random.Random(1)
    for n in rng.sample(NUMBERS, 200):
        assert first_answer(case, strays(case, rng) + case.reply(n), rng) == case.value(n)


@cases()
def test_an_unfinished_reply_gives_nothing(case):
    reply, rng = case.reply(1234), random.Random(2)
    for end in range(len(reply.replace(b"\r\n", b"\r"))):
        assert first_answer(case, reply[:end], rng) is None


@cases("checksum", "shape", "the network")
def test_garbage_around_a_reply_never_gives_a_wrong_value(case):
    rng, found = random.Random(3), 0
    for n in rng.sample(NUMBERS, 300):
        noise = [rng.randbytes(rng.randint(1, 30)), rng.choice(case.strays), case.reply(n)]
        answer = first_answer(case, b"".join(rng.choices(noise, k=4)), rng)
        assert answer in (None, case.value(n))
        found += answer is not None
    assert found > 100


@cases("checksum", "shape")
def test_garbage_within_a_reply_never_gives_a_wrong_value(case):
    """With no checksum, a digit that turns into another cannot be seen."""
    rng = random.Random(4)
    for n in rng.sample(NUMBERS, 1000):
        stream = damaged(case.reply(n), rng, ANY_BYTE if case.check == "checksum" else NOT_TEXT)
        assert first_answer(case, stream, rng) in (None, case.value(n)), stream


@cases("checksum")
def test_a_checksum_catches_every_flipped_bit(case):
    reply, rng = case.reply(1234), random.Random(5)
    for bit in range(8 * len(reply)):
        spoilt = (int.from_bytes(reply) ^ 1 << bit).to_bytes(len(reply))
        assert first_answer(case, spoilt, rng) in (None, case.value(1234))


@pytest.mark.parametrize(
    ("name", "within"), [("namur value", ika_namur.AGREEMENT), ("ezo reading", ezo_ph.AGREEMENT_PH)]
)
async def test_a_bare_number_that_was_damaged_is_not_believed(name, within):
    """Half of one is still a number, so these drivers ask again after any jump."""
    case, rng, fooled = CASES[name], random.Random(6), 0

    def number(answer):
        return answer[0] if isinstance(answer, tuple) else answer

    for n in rng.sample(NUMBERS, 1000):
        reply, true = case.reply(n), number(case.value(n))
        streams = [reply] * 8
        streams[rng.randrange(3)] = damaged(reply, rng, [*NOT_TEXT, *b"0123456789" * 9])
        answers = [number(first_answer(case, stream, rng)) for stream in streams]
        answers = [answer for answer in answers if answer is not None]
        fooled += any(abs(answer - true) > within for answer in answers)

        async def ask(answers=answers):
            return answers.pop(0)

        sensor = Corroborated(within)
        for _ in range(2):
            reading = await sensor.read(ask)
            assert reading.quality != "good" or abs(reading.value - true) <= within
    assert fooled


@cases()
async def test_a_late_reply_is_never_taken_for_the_next(case, tmp_path):
    """Through the real link. A late reply is cut anywhere by the timeout."""
    rng, links, (far, near) = random.Random(7), LinkPool(tmp_path), os.openpty()
    tty.setraw(near)
    device = Instrument(kind="instrument", driver="any", link=Link(address=os.ttyname(near)))
    link = SerialLink(Setup("device", device, tmp_path, links), Framing(case.split))
    owed = b""
    try:
        await link.identify(Request(b"?"))
        for n in rng.sample(NUMBERS, 40):
            is_late, reply = rng.random() < 0.4, strays(case, rng) + case.reply(n)
            asking = asyncio.create_task(
                link.read(Request(b"?", case.parse, 0.001 if is_late else 30))
            )
            await asyncio.sleep(0)
            sent = len(owed + reply)
            if is_late:
                sent = 0 if owed else rng.randrange(len(reply) - 1)
            stream, owed = (owed + reply)[:sent], (owed + reply)[sent:]
            for piece in pieces(stream, rng):
                os.write(far, piece)
            if is_late:
                with pytest.raises(NoReply):
                    await asking
            else:
                assert await asking == case.value(n)
    finally:
        await links.close()
        os.close(far)
        os.close(near)


def test_frames_match_the_manuals():
    assert cavro.oem_command(1, 1, "ZR").hex(" ") == "02 31 31 5a 52 03 09"
    assert cavro.dt_command(15, "Q") == b"/?Q\r"
    assert modbus.encode(READ, 1, None).hex(" ") == "01 03 20 00 00 01 8f ca"
    assert CASES["rtu read"].reply(1000).hex(" ") == "01 03 02 03 e8 b8 fa"
    relay_on = modbus.Write("coil", 0, (1,))
    assert modbus.encode(relay_on, 1, None).hex(" ") == "01 05 00 00 ff 00 8c 3a"
    assert ne1000.split(bytes.fromhex("02 08 53 41 46 30 55 43 03")) == ([b"SAF0"], b"")


def test_a_temperature_below_zero_keeps_its_sign():
    assert parse_state([0xFFFF, 0xFFCE, 0, 0, 0, 0])[0] == -50


@pytest.mark.parametrize("line", [b"S I", b"S +", b"S S  Error 10b", b"S S     3.52 oz"])
def test_a_weight_that_is_not_one_in_a_known_unit_is_a_fault(line):
    sensed = mt_sics.parse_weight([line])
    assert sensed.faults
    assert not sensed.values
