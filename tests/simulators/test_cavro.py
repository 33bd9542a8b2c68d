import pytest

from tests.simulators.rig import running, until

READY = b"/0`\x03\r\n"


@pytest.fixture
async def rig(tmp_path):
    async with running(tmp_path, "pump-red", "pump-green") as rig:
        rig.world.move_head((230, 170, 100))
        rig.host = rig.open("pumps")
        yield rig


async def settle(rig):
    await until(lambda: not rig.truth("pump-red")["moving"])


async def run(rig, *chains):
    for chain in chains:
        assert await rig.host.ask(b"/1" + chain + b"R\r") == READY
        await settle(rig)


async def test_dt_answers_and_errors(rig):
    assert await rig.host.ask(b"/1A100R\r") == b"/0g\x03\r\n"
    await run(rig, b"Z", b"IA1500")
    assert await rig.host.ask(b"/1?\r") == b"/0`1500\x03\r\n"
    assert await rig.host.ask(b"/1A4000R\r") == b"/0c\x03\r\n"
    assert await rig.host.ask(b"/1Q\r") == READY
    assert await rig.host.ask(b"/1V5A0R\r") == READY
    assert await rig.host.ask(b"/1Q\r") == b"/0@\x03\r\n"
    assert await rig.host.ask(b"/1A9R\r") == b"/0O\x03\r\n"
    assert rig.truth("pump-green")["commands"] == 0


async def test_an_oem_repeat_is_not_run_again_and_dt_is_then_ignored(rig):
    answer = bytes.fromhex("02 30 60 03 51")
    assert await rig.host.ask(bytes.fromhex("02 31 31 5A 52 03 09"), answer) == answer
    await settle(rig)
    rig.host.write(b"/1ZR\r")
    assert await rig.host.ask(bytes.fromhex("02 31 39 5A 52 03 01"), answer) == answer
    assert rig.truth("pump-red")["actuations"] == 1


@pytest.mark.parametrize("cut_power", [True, False])
async def test_an_interrupted_stroke_leaves_part_of_a_dose(rig, cut_power):
    await run(rig, b"Z", b"IA3000OA0", b"IA3000O")
    waste = rig.world.vessels["waste"]
    before = waste.volume_ul
    await rig.host.ask(b"/1V5A0R\r")
    await until(lambda: waste.volume_ul > before)
    if cut_power:
        rig.world.power = False
        rig.world.power = True
        assert await rig.host.ask(b"/1A0R\r") == b"/0g\x03\r\n"
    else:
        await rig.host.ask(b"/1T\r")
        assert rig.truth("pump-red")["halt_at"]
    assert not rig.truth("pump-red")["moving"]
    assert 0 < waste.volume_ul - before < 450
    await run(rig, b"Z")
    assert waste.volume_ul - before == pytest.approx(500 * rig.truth("pump-red")["gain"], abs=3)


async def test_faults_on_a_push(rig):
    await run(rig, b"Z", b"IA3000O")
    await rig.fault("reject", "pump-red")
    assert await rig.host.ask(b"/1D600R\r") == b"/0c\x03\r\n"
    await rig.fault("ignore", "pump-red", command="push")
    await run(rig, b"O", b"D600")
    await rig.fault("drop_reply", "pump-red")
    rig.host.write(b"/1D600R\r")
    await until(lambda: rig.truth("pump-red")["dose_count"] == 1)
    await settle(rig)
    assert await rig.host.ask(b"/1?\r") == b"/0`2400\x03\r\n"
    await rig.fault("stall", "pump-red")
    await run(rig, b"D600")
    assert rig.truth("pump-red")["faults"] == ["silent"]
    await rig.fault("clear")
    assert await rig.host.ask(b"/1?\r") == b"/0i2100\x03\r\n"


async def test_a_valve_that_misses_its_port_says_so(rig):
    await run(rig, b"Z")
    await rig.fault("wrong_port", "pump-red")
    await run(rig, b"O")
    assert await rig.host.ask(b"/1?6\r") == b"/0`i\x03\r\n"
