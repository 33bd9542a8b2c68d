"""What each thing that a server can do is taken to mean."""

import asyncio
import sys

import pytest
from grpc import ChannelConnectivity
from grpc.aio._channel import Channel as GrpcChannel

from drivers.errors import DeviceError, LinkDown, Misconfigured, NoReply, NotDone, WrongDevice
from drivers.links.common import NotSent
from edge.doctor.probe import Examination
from edge.files.folder import Folder
from edge.files.station_file import load_station
from edge.files.toml_file import FileError
from harness.proxy import CuttingProxy
from protocol.operations import Sense, SetControl
from protocol.permit import PermitError
from tests.drivers.bench import Leave
from tests.profiles.support import HEAD, changed
from tests.sila.support import LIBRARIES, SCAN, UUID, both_libraries, certify, example, serving

DEVICE = changed(example("[devices.shaker]"), "timeout_s = 5", "timeout_s = 30")
PIN = 'options.security.server_certificate = "shaker.pem"'
READER = '"reader"\ndriver = "shaker.toml"\nvessels = "*"'
PROFILE = f"""{example("Example shaker")}within_s = 60
confirm_s = 8

[commands.heat]
feature = "org.example/lab/Incubator/v1"
command = "Heat"
min = 5
max = 95
safe = 20
read_back.property = "Target"
within_s = 60
"""
FILTER = """
[commands.filter]
feature = "org.example/lab/Incubator/v1"
command = "SetFilter"
type = "integer"
min = 450
max = 600
choices = [450, 600]
safe = 450
read_back.property = "Filter"
"""
one_library = pytest.mark.parametrize("server", ["unitelabs"], indirect=True)


@pytest.fixture(scope="module")
def servers(tmp_path_factory):
    with both_libraries(tmp_path_factory.mktemp("sila")) as both:
        yield both


@pytest.fixture(params=LIBRARIES)
def server(servers, request):
    servers[request.param].set(reset=True)
    return servers[request.param]


def load(folder, profile=PROFILE, device=DEVICE):
    (folder / "shaker.toml").write_text(profile)
    (folder / "station.toml").write_text(HEAD + device)
    return load_station(Folder(folder))


@pytest.fixture
async def make(tmp_path, server):
    made = []

    def make(profile=PROFILE, device=DEVICE, port=server.port, pinned=server.certificate):
        (tmp_path / "shaker.pem").write_bytes(pinned.read_bytes())
        made.append(load(tmp_path, profile, changed(device, "50052", str(port))))
        make.equipment = made[-1]
        return made[-1].drivers["shaker"]

    yield make
    for equipment in made:
        await equipment.drivers["shaker"].close()


async def connected(driver):
    await driver.connect()
    return driver


def setting(control, value):
    return Leave(SetControl("shaker", control, value))


async def until(condition):
    async with asyncio.timeout(60):
        while not condition():
            await asyncio.sleep(0.02)


async def unknown(work, saying):
    with pytest.raises(DeviceError, match=saying) as raised:
        await work
    assert not isinstance(raised.value, NotDone)


async def test_the_manuals_example_is_short_and_works(make, server):
    assert len((DEVICE + example("Example shaker")).splitlines()) < 25
    driver = make(example("Example shaker") + "confirm_s = 8")
    assert await driver.connect() == f"Example shaker Shaker {UUID}"
    await driver.perform(setting("rpm", 300))
    assert (await driver.poll())["speed"].value == 300
    sensed = await driver.perform(Leave(Sense("shaker", "reading", reading="load")))
    assert sensed.values == {"value": 12.5}
    await driver.make_safe()
    assert server["heard"] == [["Shake", 300], ["Weigh"], ["Stop"]]


@pytest.mark.parametrize(("control", "command"), [("rpm", "Shake"), ("heat", "Heat")])
async def test_an_execution_error_is_unknown_unless_the_profile_knows_it(
    make, server, control, command
):
    driver = await connected(make())
    await driver.perform(setting(control, 30))  # So that the read-back agrees all along.
    for error, saying in (("defined", "LidOpen 'it.nis stuck'"), ("undefined", "Undefined")):
        server.set(errors={command: error})
        await unknown(driver.perform(setting(control, 30)), f"failed in {command}: {saying}")
    listed = changed(PROFILE, f'"{command}"', f'"{command}"\nrefusals = ["LidOpen"]')
    driver = await connected(make(listed))
    await unknown(driver.perform(setting(control, 30)), "Undefined")
    server.set(errors={command: "defined"})
    with pytest.raises(NotDone, match=f"refused {command}: LidOpen"):
        await driver.perform(setting(control, 30))
    assert server["heard"] == [[command, 30]] * 5


async def test_a_validation_error_proves_nothing_once_the_command_has_begun(make, server):
    driver = await connected(make())
    server.set(errors={"Shake": "invalid", "Heat": "invalid"})
    with pytest.raises(NotDone, match="refused Shake: ValidationError"):
        await driver.perform(setting("rpm", 30))
    await unknown(driver.perform(setting("heat", 30)), "failed in Heat")


@one_library
async def test_done_means_read_back(make, server):
    driver = await connected(make(changed(PROFILE, "confirm_s = 8", "confirm_s = 0")))
    server.set(ignored=["Shake"])
    await unknown(driver.perform(setting("rpm", 30)), "did not take rpm")
    server.set(ignored=[], stalled=True)
    await unknown(driver.perform(setting("rpm", 30)), "did not start")
    server.set(Speed=30.0)
    await unknown(driver.make_safe(), "did not make rpm safe")


@pytest.mark.parametrize(("control", "command"), [("rpm", "Shake"), ("heat", "Heat")])
async def test_a_command_that_does_not_end_is_unknown_and_is_watched_for(
    make, server, control, command
):
    driver = await connected(make(PROFILE.replace("within_s = 60", "within_s = 1")))
    server.set(held=[[command, 30]])
    while [command, 30] not in server["heard"]:  # On a busy machine it may not even arrive in time.
        with pytest.raises((NoReply, NotSent), match=r"in 1 s|took no command"):
            await driver.perform(setting(control, 30))
    await driver.make_safe()
    await driver.poll()
    server.set(held=[])
    await until(lambda: [command, 30] in server["ended"])
    with pytest.raises(DeviceError, match="came on after it had been made safe"):
        async with asyncio.timeout(60):
            while True:
                await driver.poll()


async def test_a_command_that_runs_while_its_output_is_on_is_done_once_it_runs(make, server):
    driver = await connected(make(PROFILE + 'done_when = "running"'))
    server.set(held=[["Heat", 30]], Target=30.0)
    await driver.perform(setting("heat", 30))
    assert server["ended"] == []
    server.set(held=[])
    await until(lambda: server["ended"])


async def test_a_permit_that_is_revoked_as_the_call_connects_sends_nothing(make, server):
    class Fleeting(Leave):
        def check(self, device):
            super().check(device)
            asyncio.get_running_loop().call_soon(setattr, self, "revoked", True)

    driver = await connected(make())
    for work in (SetControl("shaker", "rpm", 30), Sense("shaker", "reading", reading="load")):
        with pytest.raises(PermitError):
            await driver.perform(Fleeting(work))
    await driver.perform(setting("rpm", 40))
    assert server["heard"] == [["Shake", 40]]


@pytest.mark.parametrize("state_lags", [False, True])
async def test_a_lost_connection_is_never_mended_unseen(make, server, state_lags, monkeypatch):
    if state_lags:
        monkeypatch.setattr(GrpcChannel, "get_state", lambda _: ChannelConnectivity.READY)
        monkeypatch.setattr(GrpcChannel, "wait_for_state_change", lambda *_: asyncio.Event().wait())
    async with CuttingProxy(server.port) as proxy:
        driver = await connected(make(port=proxy.port))
        server.set(held=[["Shake", 30]])
        performing = asyncio.create_task(driver.perform(setting("rpm", 30)))
        await until(lambda: server["heard"])
        proxy.cut()
        await unknown(performing, "has lost its connection")
        for work in (driver.poll, driver.halt, lambda: driver.perform(setting("rpm", 40))):
            with pytest.raises((LinkDown, NotDone), match="not connected"):
                await work()
        assert (proxy.connections, server.set(held=[])["heard"]) == (1, [["Shake", 30]])
        await until(lambda: server["ended"])


async def test_each_well_is_measured_and_a_result_out_of_range_is_no_number(make, server):
    driver = await connected(make(PROFILE + SCAN))
    wells = ("plate/A1", "plate/B7")
    sensed = await driver.perform(Leave(Sense("shaker", "reading", reading="od600", wells=wells)))
    assert server["heard"] == [["Scan", "A1", 600], ["Scan", "B7", 600]]
    assert sensed.wells["plate/A1"].values == {"value": 0.7}
    assert sensed.wells["plate/B7"].faults and not sensed.wells["plate/B7"].values


async def test_a_property_that_fails_is_a_bad_reading_and_a_fault_refuses(make, server):
    fault = '[faults.fault]\nproperty = "Status.Fault"\nhealthy = 0\nspoils = []\n'
    driver = await connected(make(PROFILE + fault))
    server.set(errors={"Target": "undefined"}, fault=3)
    readings = await driver.poll()
    assert [readings[key].quality for key in ("heat", "rpm")] == ["bad", "good"]
    for permit in (setting("rpm", 30), Leave(Sense("shaker", "reading", reading="load"))):
        with pytest.raises(NotDone, match="reports fault 3"):
            await driver.perform(permit)
    assert server["heard"] == []


@one_library
@pytest.mark.parametrize(
    ("choices", "saying"),
    [
        ("", "is required, since the value cannot be 451"),
        ("choices = [450, 500, 600]", "cannot be 500"),
    ],
)
async def test_a_profile_may_admit_nothing_outside_the_servers_set(make, choices, saying):
    driver = make(PROFILE + changed(FILTER, "choices = [450, 600]", choices))
    with pytest.raises(Misconfigured, match=f"commands.filter.choices: {saying}"):
        await driver.connect()


@one_library
async def test_a_value_outside_the_servers_set_is_not_sent(make, server):
    driver = await connected(make(PROFILE + FILTER))
    with pytest.raises(NotDone, match="cannot be 500; the server takes integer, one of 450, 600"):
        await driver.perform(setting("filter", 500))
    assert server["heard"] == []


@one_library
@pytest.mark.parametrize(
    ("old", "new", "saying"),
    [
        ("min = 5", "min = 4", "commands.heat.min: cannot be 4.0; .* above 4 and at most 95"),
        ("safe = 20", "safe = 0", "commands.heat.safe: cannot be 0"),
        ('"Heat"', '"Heet"', "commands.heat.command: .*did you mean 'Heat'"),
        (
            '"Heat"',
            '"Heat"\ntype = "integer"',
            "commands.heat.type: is integer, and Target is real",
        ),
        ('"Speed", unit', '"History", unit', "readings.speed.property: is not a single number"),
        ('"Speed", unit', '"Mode", unit', "is of the type string, so give words or matches"),
        ("Light = 600", "Light = 601", "arguments.Light: cannot be 601"),
        ("arguments = { Light = 600 }", "", "od600.arguments: must give Light"),
    ],
)
async def test_a_profile_that_does_not_fit_the_server_keeps_it_offline(
    make, server, old, new, saying
):
    driver = make(changed(PROFILE + SCAN, old, new))
    with pytest.raises(Misconfigured, match=saying):
        await driver.connect()
    await asyncio.gather(driver.halt(), return_exceptions=True)
    assert ["Stop"] in server["heard"], "what does fit is still made safe"


async def test_another_server_is_sent_nothing(make, server, tmp_path):
    certify(tmp_path / "other.pem")
    for driver, saying in (
        (make(pinned=tmp_path / "other.pem"), "has a certificate other than"),
        (make(pinned=server.certificate.with_name("authority.pem")), "has a certificate other"),
        (make(changed(PROFILE, 'matches = "Shaker"', 'matches = "Oven"')), "identifies as"),
        (make(device=DEVICE + 'identity = "00000000-"'), "should identify as"),
        (make(changed(PROFILE, "Shaker/v1", "Shaker/v2")), "has no feature"),
    ):
        with pytest.raises(WrongDevice, match=saying):
            await driver.connect()
        for work in (driver.halt(), driver.perform(setting("rpm", 30))):
            with pytest.raises(NotDone):
                await work
    assert server["heard"] == []


@one_library
async def test_plain_text_is_used_only_when_asked_for(make, server):
    plain = changed(DEVICE, PIN, "options.unencrypted = true")
    with pytest.raises(LinkDown, match="it may take only TLS"):
        await make(device=plain).connect()
    with serving("unitelabs") as without_tls:
        with pytest.raises(WrongDevice, match="does not speak TLS"):
            await make(port=without_tls.port).connect()
        assert UUID in await make(device=plain, port=without_tls.port).connect()


@one_library
async def test_doctor_reads_it_and_sends_no_command(make, server, tmp_path):
    certify(tmp_path / "old.pem", days=-1)
    for pinned, status, saying in (
        (server.certificate, "ok", UUID),
        (tmp_path / "old.pem", "failed", "has a pinned certificate valid from"),
    ):
        make(pinned=pinned)
        examination = Examination(make.equipment, tmp_path)
        (found,) = (await examination.run(["shaker"], guard=False, find_baud=False)).values()
        assert found.status == status and saying in found.summary
    assert server["heard"] == []


@pytest.mark.parametrize(
    ("old", "new", "saying"),
    [
        (PIN, "", "server_certificate: is required.*options.unencrypted = true"),
        (PIN, f"{PIN}\noptions.unencrypted = true", "cannot go with options.security"),
        ("shaker.pem", "shaker.key", "shaker.key is not a certificate"),
        ('"instrument"\ndriver = "shaker.toml"\nmoves_material = false', READER, "has no controls"),
        (":50052", "", "must be like sila://HOST:PORT"),
        ("sila://", "sila://user:word@", "must be like sila://HOST:PORT"),
        ('feature = "org.example/lab/Shaker/v1"', "", "speed.feature: is required, here or at"),
        ('read_back.property = "Target"', "", "read_back: is required"),
        ("measurements.load", "measurements.speed", "is used twice"),
        ('"integer"', '"string"\nwords = { Off = 0, Fast = 2000 }', "words: must be numbered"),
        ('name = "Example', 'drives = "selector"\nname = "Example', "drives"),
    ],
)
def test_a_mistake_in_the_files_is_named(tmp_path, old, new, saying):
    certify(tmp_path / "shaker.pem")
    with pytest.raises(FileError, match=saying):
        load(tmp_path, PROFILE.replace(old, new), DEVICE.replace(old, new))


def test_a_missing_extra_is_named(tmp_path, monkeypatch):
    monkeypatch.setitem(sys.modules, "sila", None)
    with pytest.raises(FileError, match=r"pip install 'stationd\[sila\]'"):
        load(tmp_path)


@pytest.mark.parametrize(
    ("old", "new", "like"),
    [('"Shake"', '"shake"', "SetSpeed"), ("/v1", "/v1.0", "org.example/lab/Shaker/v1")],
)
def test_a_name_that_no_server_could_have_is_answered_with_an_example(tmp_path, old, new, like):
    with pytest.raises(FileError, match=f"must be as the server writes it, like '{like}'"):
        load(tmp_path, changed(PROFILE, old, new))
