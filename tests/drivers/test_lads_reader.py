import pytest

from drivers.errors import DeviceError, LinkDown, NotDone, WrongDevice
from protocol.operations import Sense
from protocol.permit import PermitError
from tests.drivers.bench import Leave, reconnect, until


def scan(kind="light", well="plate/B3"):
    return Leave(Sense("reader", kind, well))


async def test_it_scans_in_each_mode(connected):
    reader = await connected("reader")
    light, dark = [(await reader.perform(scan(kind))).values for kind in ("light", "dark")]
    assert light["wavelengths_nm"] == list(range(380, 781, 10))
    assert light["full_scale"] > max(light["counts"]) > 5 * max(dark["counts"])
    assert isinstance((await reader.perform(scan("fluorescence"))).values["rfu"], float)
    await reader.make_safe()


async def test_a_scan_cut_off_in_flight_is_unknown_and_runs_once(bench, connected):
    reader = await connected("reader")
    before = bench.truth("reader")["scans"]
    bench.fault("drop_reply", "reader")
    with pytest.raises(LinkDown) as raised:
        await reader.perform(scan())
    assert not isinstance(raised.value, NotDone)
    await reconnect(reader)
    await until(lambda: bench.truth("reader")["state"] == "Stopped")
    assert bench.truth("reader")["scans"] == before + 1


async def test_an_ignored_scan_does_not_return_the_last_spectrum(bench, connected):
    reader = await connected("reader")
    await reader.perform(scan())
    bench.fault("ignore", "reader")
    with pytest.raises(NotDone):
        await reader.perform(scan())


@pytest.mark.parametrize("status", ["bad", "uncertain"])
async def test_a_status_other_than_good_gives_no_number(bench, connected, status):
    reader = await connected("reader")
    bench.fault("bad_status", "reader", value=status)
    sensed = await reader.perform(scan())
    assert sensed.faults[0].endswith(f" is {status}")
    assert not sensed.values


async def test_a_scan_of_another_well_gives_no_number(connected):
    reader = await connected("reader", options={"columns": 24})
    assert "not the one" in (await reader.perform(scan())).faults[0]


async def test_a_revoked_permit_starts_no_scan(bench, connected):
    reader, permit = await connected("reader"), scan()
    before, permit.revoked = bench.truth("reader")["scans"], True
    with pytest.raises(PermitError):
        await reader.perform(permit)
    await reader.make_safe()
    assert bench.truth("reader")["scans"] == before


@pytest.mark.parametrize("fault", ["unplug", "silent"])
async def test_it_comes_back_after_the_server_was_lost(bench, connected, fault):
    reader = await connected("reader")
    bench.fault(fault, "reader")
    with pytest.raises(DeviceError):
        await reader.poll()
    bench.fault("clear")
    assert await reconnect(reader) == "PlateReader R-01"
    assert not (await reader.perform(scan())).faults


async def test_another_reader_is_refused(make):
    reader = make("reader", identity="R-02")
    with pytest.raises(WrongDevice, match="R-01"):
        await reader.connect()
    with pytest.raises(NotDone, match="identity check"):
        await reader.perform(scan())
