"""The link's own promises, against a pseudo-terminal whose far end the test plays."""

import asyncio
import os
import socket
import subprocess
import tty

import pytest
import structlog
from structlog.testing import capture_logs

from drivers.base import Setup
from drivers.errors import LinkDown, NoReply, NotDone, WrongDevice
from drivers.links import lulls, serial_port
from drivers.links.framing import Framing, Request, split_lines
from drivers.links.pool import LinkPool
from drivers.links.serial import SerialLink
from harness.far_end import serving
from protocol.devices import Instrument, Link
from protocol.operations import Home
from protocol.permit import PermitError
from tests.drivers.bench import Leave, until

PATIENT_S, BRIEF_S = 30, 0.05
NOBODY = 65534


class FarEnd:
    def __init__(self, folder):
        self.folder, self.links = folder, LinkPool(folder)
        self.plug()

    def plug(self):
        self.heard, self.answers = [], {b"who": b"id P-01"}
        self._master, self._slave = os.openpty()
        tty.setraw(self._slave)
        (self.folder / "port").symlink_to(os.ttyname(self._slave))
        asyncio.get_running_loop().add_reader(self._master, self._hear)

    def unplug(self):
        asyncio.get_running_loop().remove_reader(self._master)
        (self.folder / "port").unlink()
        os.close(self._master)
        os.close(self._slave)

    def say(self, line):
        os.write(self._master, line + b"\n")

    def link(self, name="a", full_duplex=False, on_frame=None, timeout_s=PATIENT_S):
        link = Link(address="port", timeout_s=timeout_s)
        device = Instrument(kind="instrument", driver="any", link=link, identity="P-01")
        setup = Setup(name, device, self.folder, self.links)
        return SerialLink(setup, Framing(split_lines, full_duplex), on_frame, bus_address=ord(name))

    async def identified(self, *arguments, **options):
        link = self.link(*arguments, **options)
        await link.identify(WHO)
        self.heard.clear()
        return link

    async def asked(self, request):
        """Start a request, and return its task once it is on the wire."""
        before = len(self.heard)
        task = asyncio.ensure_future(request)
        await until(lambda: len(self.heard) > before)
        return task

    def _hear(self):
        for line in os.read(self._master, 4096).splitlines():
            self.heard.append(line)
            if line in self.answers:
                self.say(self.answers[line])


WHO = Request(b"who\n", lambda lines: lines[-1].decode() if lines[-1][:2] == b"id" else None)


def ask(line, timeout_s=None):
    return Request(line + b"\n", lambda got: int(got[-1]) if got[-1].isdigit() else None, timeout_s)


def tell(line):
    return Request(line + b"\n")


@pytest.fixture
async def far(tmp_path):
    far = FarEnd(tmp_path)
    yield far
    await far.links.close()
    far.unplug()


async def nothing_else_was_sent(far, link, *expected):
    await link.read(tell(b"end"))
    await until(lambda: b"end" in far.heard)
    assert far.heard == [*expected, b"end"]


@pytest.mark.parametrize("permit", [None, Home("a"), Leave(Home("b"))])
async def test_an_act_needs_a_permit_for_its_device(far, permit):
    link = await far.identified()
    for named in "ab":
        with pytest.raises(PermitError):
            await link.act(named, permit, tell(b"go"))
    await nothing_else_was_sent(far, link)


async def test_a_permit_revoked_while_its_act_is_queued_sends_nothing(far):
    link, permit = await far.identified(), Leave(Home("a"))
    reading = await far.asked(link.read(ask(b"slow")))
    acting = asyncio.create_task(link.act("a", permit, tell(b"go")))
    await asyncio.sleep(0)
    permit.revoked = True
    far.say(b"1")
    await reading
    with pytest.raises(PermitError):
        await acting
    await nothing_else_was_sent(far, link, b"slow")


async def test_an_unanswered_act_is_not_resent(far):
    link = await far.identified()
    with pytest.raises(NoReply):
        await link.act("a", Leave(Home("a")), ask(b"go", BRIEF_S))
    await nothing_else_was_sent(far, link, b"go")


async def test_a_halt_on_a_bus_waits_only_for_the_exchange_in_flight(far):
    a, b = await far.identified("a"), await far.identified("b")
    flying = await far.asked(b.read(ask(b"slow")))
    queued = asyncio.create_task(b.read(tell(b"later")))
    acting = asyncio.create_task(a.act("a", Leave(Home("a")), tell(b"go")))
    halting = asyncio.create_task(a.halt(tell(b"stop")))
    with pytest.raises(NotDone):
        await acting
    halting.cancel()
    assert far.heard == [b"slow"]
    far.say(b"1")
    await asyncio.gather(flying, queued)
    await nothing_else_was_sent(far, a, b"slow", b"stop", b"later")


async def test_a_halt_on_a_full_duplex_line_waits_for_nothing(far):
    link = await far.identified(full_duplex=True)
    flying = await far.asked(link.read(ask(b"slow")))
    await (await far.asked(link.halt(tell(b"stop"))))
    far.say(b"7")
    assert await flying == 7


@pytest.mark.parametrize("ending", ["timeout", "cancel"])
async def test_a_late_reply_is_never_the_next_answer(far, ending):
    link = await far.identified(full_duplex=True)
    first = await far.asked(
        link.read(ask(b"temperature", BRIEF_S if ending == "timeout" else None))
    )
    if ending == "cancel":
        first.cancel()
    await asyncio.gather(first, return_exceptions=True)
    second = await far.asked(link.read(ask(b"pressure")))
    far.say(b"250\n1013")
    assert await second == 1013


async def test_a_reply_that_never_comes_does_not_put_the_link_out_of_step(far):
    link = far.link(timeout_s=0.5)
    await link.identify(WHO, retry_for_s=PATIENT_S)
    with pytest.raises(NoReply):
        await link.read(ask(b"lost", BRIEF_S))
    far.answers |= {b"one": b"1", b"two": b"2"}
    assert await link.read(ask(b"one")) == 1
    assert await link.read(ask(b"two", PATIENT_S)) == 2


async def test_unsolicited_lines_reach_the_driver(far):
    lines = []
    await far.identified(on_frame=lines.append)
    far.say(b"ALARM:1")
    await until(lambda: b"ALARM:1" in lines)


async def test_only_the_identity_query_reaches_a_device_on_a_swapped_port(far):
    a, b = await far.identified("a"), await far.identified("b")
    far.unplug()
    await until(lambda: not a.identified)
    far.plug()
    far.answers[b"who"] = b"id B-07"
    with pytest.raises(WrongDevice, match="B-07"):
        await a.identify(WHO)
    for name, link in (("a", a), ("b", b)):
        request = tell(b"go")
        for verb in (
            link.read(request),
            link.halt(request),
            link.act(name, Leave(Home(name)), request),
        ):
            with pytest.raises(NotDone):
                await verb
    far.answers[b"who"] = b"id P-01"
    await a.identify(WHO)
    await nothing_else_was_sent(far, a, b"who", b"who")


async def test_a_name_that_led_to_the_wrong_port_is_followed_when_it_moves(far):
    link = far.link()
    far.answers[b"who"] = b"id B-07"
    with pytest.raises(WrongDevice):
        await link.identify(WHO)
    (far.folder / "port").unlink()  # the wrong port stays open
    right = FarEnd(far.folder)
    assert await link.identify(WHO) == "id P-01"
    right.unplug()
    (far.folder / "port").touch()


async def test_an_act_cut_off_in_flight_is_not_called_undone(far):
    link = await far.identified()
    acting = await far.asked(link.act("a", Leave(Home("a")), ask(b"go")))
    far.unplug()
    far.plug()
    with pytest.raises(LinkDown) as raised:
        await acting
    assert not isinstance(raised.value, NotDone)


async def test_a_port_in_use_is_refused(far):
    await far.identified()
    first, far.links = far.links, LinkPool(far.folder)
    with pytest.raises(LinkDown, match="lock"):
        await far.identified()
    await first.close()


def another_program_can_open(path):
    """As an ordinary user, since the kernel lets root in."""
    port = path.resolve()
    port.chmod(0o666)
    user = None if os.getuid() else NOBODY
    opening = subprocess.run(["stty", "-F", port], user=user, capture_output=True)
    return opening.returncode == 0


async def test_a_program_that_ignores_the_lock_cannot_open_a_port_in_use(far, monkeypatch):
    monkeypatch.setattr(serial_port, "PSEUDO_TERMINAL_MAJORS", ())  # It stands for a real port.
    await far.identified()
    assert not another_program_can_open(far.folder / "port")
    await far.links.close()
    assert another_program_can_open(far.folder / "port")


async def test_a_pseudo_terminal_is_never_left_shut_to_a_restarted_daemon(far):
    await far.identified()
    assert another_program_can_open(far.folder / "port")


async def test_what_an_earlier_try_heard_is_not_reported_as_silence(far):
    link = await far.identified()
    reading = await far.asked(link.read(ask(b"level", 0.3), retry_for_s=0.5))
    far.say(b"ERR 4")
    with pytest.raises(NoReply, match=r"a sent b'ERR 4\\n'"):
        await reading


async def test_the_trace_shows_both_directions_in_hex(far, monkeypatch):
    monkeypatch.setenv("STATIOND_TRACE", "1")
    structlog.reset_defaults()  # a Gymnasium environment in this process may have set a level
    with capture_logs() as logs:
        await far.identified()
    assert (logs[0]["direction"], logs[0]["data"]) == ("out", "77 68 6f 0a")
    assert bytes.fromhex("".join(log["data"] for log in logs[1:])) == b"id P-01\n"


async def test_nothing_that_is_sent_over_a_socket_is_held_back():
    with serving(lambda reader, writer: reader.read()) as number:
        url = f"socket://127.0.0.1:{number}"
        port = serial_port.SerialPort(url, Link(address=url), print, lambda problem: None)
        await port.opened()
        with socket.socket(fileno=os.dup(port._serial.fileno())) as same:
            assert same.getsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY)
        await port.close()


async def test_a_poll_waits_for_a_lull_but_not_for_ever(monkeypatch):
    line = lulls.Lulls()
    with line.working():
        await line.wait()
        monkeypatch.setattr(lulls, "LONGEST_WAIT_S", PATIENT_S)
        waiting = asyncio.create_task(line.wait())
        await asyncio.sleep(BRIEF_S)
        assert not waiting.done()
        line.allow()
        await asyncio.wait_for(waiting, PATIENT_S / 2)
    await asyncio.wait_for(line.wait(), PATIENT_S / 2)
