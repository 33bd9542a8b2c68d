import pytest

from tests.simulators.rig import running, until

LOCKED, OK = b"[MSG:'$H'|'$X' to unlock]\r\n", b"ok\r\n"


@pytest.fixture
async def rig(tmp_path):
    async with running(tmp_path, "gantry") as rig:
        rig.host = rig.open("gantry")
        assert b"Grbl 1.1h ['$' for help]" in await rig.host.ask(b"", LOCKED)
        yield rig


async def test_homing_then_a_full_planner(rig):
    assert await rig.host.ask(b"G0 X-5\n") == b"error:9\r\n"
    assert b"[VER:1.1h.20190825:GANTRY-01]" in await rig.host.ask(b"$I\n", OK)
    assert await rig.host.ask(b"$H\n") == OK
    assert rig.world.head.position_mm == (300, 200, 120)
    assert await rig.host.ask(b"G1 X-5\n") == b"error:22\r\n"
    for x in range(31, 51):
        assert await rig.host.ask(b"G53 G1 X-%d F60\n" % x) == OK
    assert await rig.host.ask(b"G4 P0.01\n") == OK
    assert (await rig.host.ask(b"?")).startswith(b"<Idle|MPos:-50.000,-1.000,-1.000|")
    assert rig.world.head.position_mm == (251, 200, 120)


@pytest.mark.parametrize("hold", [True, False])
async def test_a_reset_in_motion_alarms_unless_held(rig, hold):
    await rig.host.ask(b"$H\n")
    await rig.host.ask(b"G1 X-200 F1\n")
    if hold:
        rig.host.write(b"!")
        await until(lambda: rig.truth("gantry")["state"] == "Hold:0")
    assert (b"ALARM:3" in await rig.host.ask(b"\x18", b"help]\r\n")) != hold
    assert rig.truth("gantry")["state"] == ("Idle" if hold else "Alarm")


async def test_a_soft_limit_is_deaf_until_reset(rig):
    await rig.host.ask(b"$H\n")
    assert (await rig.host.ask(b"G0 X5\n", b"continue]\r\n")).startswith(b"ALARM:2")
    assert b"<" not in await rig.host.ask(b"?\x18", LOCKED)


async def test_without_motor_power_only_the_count_moves(rig):
    await rig.host.ask(b"$H\n")
    rig.world.power = False
    await rig.host.ask(b"G0 X-50\nG4 P0\n", OK + OK)
    assert b"MPos:-50.000" in await rig.host.ask(b"?")
    assert rig.world.head.position_mm == (300, 200, 120)
    assert (await rig.host.ask(b"$H\n", LOCKED)).startswith(b"ALARM:9\r\nok")


async def test_opening_the_port_again_reboots_it(rig):
    await rig.host.ask(b"$H\n")
    host = rig.open("gantry")
    await host.ask(b"", LOCKED)
    assert (await host.ask(b"?")).startswith(b"<Alarm|MPos:0.000,0.000,0.000")
