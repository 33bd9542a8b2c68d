"""Against two servers of LADS devices, each of which takes only secure sessions with a password."""

import json
import os
import shutil
import subprocess
import tomllib
from pathlib import Path

import pytest

from drivers.errors import DeviceError, LinkDown, WrongDevice
from drivers.plugin import replay_trace
from edge.files.folder import Folder
from edge.files.ports import free_ports
from edge.files.station_file import load_station
from edge.files.toml_file import FileError
from edge.files.undrafted_device import drafter_for
from harness.forks import Fork
from harness.rig import rule, rules_of, wait_until
from harness.shared_data import shared_data
from protocol.operations import Sense
from protocol.permit import PermitError
from protocol.readings import Reading
from tests.drivers.bench import Leave
from tests.profiles.support import changed, example, load, setting, write_station
from tests.qualify.support import qualified, saved

HERE = Path(__file__).parent
SHAKER = example("Example shaker")
SECURITY = changed(example("options.security]"), "devices.shaker", "devices.device")
PASSWORD = "correct hörse, battery"
BOUNDS = "# Give the min and max that are safe on this bench. The device declares 0 to 100."


@pytest.fixture(scope="module")
def keys(tmp_path_factory):
    """Made with the page's own command."""
    if not shutil.which("openssl"):
        pytest.skip("needs openssl")
    folder, command = tmp_path_factory.mktemp("keys"), example("openssl req")
    for_server = command.replace(" station.", " server.").replace('d:station"', 'd:server"')
    for_server = changed(for_server, "clientAuth", "serverAuth")
    export = "openssl x509 -in server.pem -outform der -out shaker.der"
    script = command + for_server + export
    subprocess.run(["sh", "-ec", script], cwd=folder, check=True, capture_output=True)
    (folder / "shaker.password").write_bytes(f"{PASSWORD}\r\n".encode())
    (folder / "shaker.password").chmod(0o600)
    return folder


@pytest.fixture(scope="module", params=["node sets", "node-opcua"])
def address(request, keys):
    port = str(free_ports(1)[0])
    with (log := keys / f"{request.param}.log").open("w") as out:
        if request.param == "node sets":
            arguments = port, keys, shared_data("opcua")
            server = Fork(HERE / "lads_server.py", arguments, os.environ, log)
        elif shutil.which("node") and (HERE / "node_opcua/node_modules").exists():
            command = ["node", HERE / "node_opcua/server.js", port, keys]
            server = subprocess.Popen(command, stdin=subprocess.PIPE, stdout=out)
        else:
            pytest.skip("needs `make peers`")
    with server:
        try:
            wait_until(lambda: "serving\n" in log.read_text() or server.poll() is not None, 120)
            assert server.poll() is None, log.read_text()
            yield f"opc.tcp://127.0.0.1:{port}"
        finally:
            server.kill()


def copy_keys(keys, folder):
    for name in ("shaker.der", "station.pem", "station.key", "shaker.password"):
        shutil.copy(keys / name, folder)
    return folder


@pytest.fixture
def folder(keys, tmp_path):
    return copy_keys(keys, tmp_path)


async def test_the_example_calls_its_method_only_under_a_permit(address, folder, make):
    shaker = make(SHAKER, address, SECURITY)
    assert await shaker.connect() == "Example shaker SH-4"
    await shaker.perform(setting("rpm", 250))
    with pytest.raises(PermitError):
        await shaker.perform(setting("rpm", 900, revoked=True))
    assert await shaker.poll() == {"speed": Reading(12.5), "rpm": Reading(250)}
    await shaker.halt()
    assert (await shaker.poll())["rpm"] == Reading(0)


async def test_a_browsed_device_needs_only_its_bounds(address, folder, make):
    station = write_station(folder, "", address, SECURITY)
    with pytest.raises(WrongDevice, match="'Incubator', 'Reader'"):
        await drafter_for(station, "device")()
    text = await drafter_for(station, "device", "Incubator")()
    assert '# "Trace" has no single number' in text
    with pytest.raises(FileError, match=r"commands\.shelf_heat\.min: is required"):
        make(text, address, SECURITY)

    incubator = make(changed(text, BOUNDS, "min = 20\nmax = 50"), address, SECURITY)
    assert await incubator.connect() == "Incubator INC-9"
    assert incubator.capabilities.readings["shelf_heat_current"] == "°C"
    await incubator.make_safe()
    for celsius in (30, 37.1):
        await incubator.perform(setting("shelf_heat", celsius))
    with pytest.raises(PermitError):
        await incubator.perform(setting("shelf_heat", 45, revoked=True))
    assert await incubator.poll() == {
        "co2_air": Reading(5),
        "humidity": Reading(80, "uncertain"),
        "oxygen": Reading(None, "bad"),
        "shelf_heat_current": Reading(21.5),
        "shelf_heat": Reading(37.1),
    }
    await incubator.make_safe()

    drafted_in_fahrenheit = changed(text, 'matches = "°C"', 'matches = "°F"')
    incubator = make(
        changed(drafted_in_fahrenheit, BOUNDS, "min = 68\nmax = 99"), address, SECURITY
    )
    with pytest.raises(DeviceError, match="shelf_heat_current_unit is '°C', not '°F'"):
        await incubator.connect()


async def test_an_uncertain_read_back_confirms_nothing(address, folder, make):
    humidity = "di:DeviceSet/maker:Incubator/lads:FunctionalUnitSet/maker:Main/lads:FunctionSet"
    spaces = ", ".join(f'{m.lower()} = "http://opcfoundation.org/UA/{m}/"' for m in ("DI", "LADS"))
    profile = changed(SHAKER, "namespaces = {", f"namespaces = {{ {spaces},")
    profile = changed(profile, 'root = "maker:Shaker"', "")
    profile = changed(profile, "maker:Model", "maker:Shaker/maker:Model")
    profile = changed(profile, "maker:Setpoint", f"{humidity}/maker:Humidity/lads:SensorValue")
    shaker = make(profile + "confirm_s = 0", address, SECURITY)
    await shaker.connect()
    with pytest.raises(DeviceError, match="did not take"):
        await shaker.perform(setting("rpm", 80))


def plate_reader(folder, address, more=""):
    options = f'options.device = "Reader"\n{more}\n{SECURITY}'
    file = write_station(folder, "", address, options).station_file
    text = changed(file.read_text(), '"instrument"', '"reader"\nvessels = "well"')
    file.write_text(changed(text, "device.toml", "lads-reader") + "[vessels.well]\ncapacity_ul = 1")
    return load_station(Folder(folder)).drivers["device"]


async def test_the_plate_reader_runs_a_program_and_fetches_its_own_result(address, folder):
    program = 'template = "Glow 1", properties.Gain = "2", rfu = "Sample {well}/Result A"'
    more = f'options.position = "number"\noptions.programs.fluorescence = {{ {program} }}'
    reader = plate_reader(folder, address, more)
    try:
        await reader.connect()
        for well, number in (("B3", 15), ("A1", 1)):
            sensed = await reader.perform(Leave(Sense("device", "fluorescence", f"plate/{well}")))
            assert sensed.values == {"rfu": 2 * number}
    finally:
        await reader.close()


async def test_the_plate_reader_scans(address, folder):
    reader = plate_reader(folder, address)
    try:
        assert await reader.connect() == "Reader R-9"
        sensed = await reader.perform(Leave(Sense("device", "light", "plate/B3")))
        assert sensed.values["counts"] == [10, 20]
    finally:
        await reader.close()


@pytest.mark.parametrize(
    ("old", "new", "message"),
    [
        ("s=Speed", "s=Sped", "has no node"),
        ('maker:Shake"', 'maker:Stir"', "has no Stir in urn:example:shaker"),
        ("SH-{any}", "ST-{any}", "identifies as 'SH-4'"),
        ('"shaker.der"', '"station.pem"', "has a certificate other than"),
        (SECURITY, "", "takes only secure sessions"),
    ],
    ids=["node", "method", "model", "certificate", "no security"],
)
async def test_a_server_that_does_not_fit_is_refused(address, folder, make, old, new, message):
    shaker = make(SHAKER.replace(old, new), address, SECURITY.replace(old, new), timeout_s=3)
    with pytest.raises(WrongDevice, match=message):
        await shaker.connect()
    with pytest.raises(DeviceError):
        await shaker.halt()


async def test_a_wrong_password_is_not_tried_again_at_once(address, folder, make, monkeypatch):
    (folder / "shaker.password").write_text("wrong")
    shaker = make(SHAKER, address, SECURITY)
    for _ in range(2):
        with pytest.raises(LinkDown, match="refused the user or password"):
            await shaker.connect()
        monkeypatch.setattr("drivers.links.opcua_session._ListeningClient", None)


@pytest.mark.parametrize(
    ("spoil", "message"),
    [
        (lambda at: (at / "station.key").chmod(0o644), "private_key: station.key is open to"),
        (lambda at: (at / "shaker.password").chmod(0o604), "password_file: shaker.password is op"),
        (lambda at: (at / "shaker.password").write_text(""), "password_file: .* on one line"),
        (lambda at: (at / "shaker.der").unlink(), "server_certificate: its file cannot be read"),
        (lambda at: (at / "station.pem").write_text("x"), "certificate: station.pem is not a"),
    ],
)
def test_a_bad_key_file_is_a_configuration_error(folder, spoil, message):
    spoil(folder)
    with pytest.raises(FileError, match=rf"line \d+: devices.device.options.security.{message}"):
        load(folder, SHAKER, "opc.tcp://127.0.0.1:1", SECURITY)


def test_credentials_in_the_address_are_refused_unquoted(folder):
    with pytest.raises(FileError, match="cannot hold credentials") as raised:
        load(folder, SHAKER, "opc.tcp://me:hunter2@127.0.0.1:1")
    assert "hunter2" not in str(raised.value)


def test_the_daemon_judges_quality_writes_and_keeps_its_secrets(address, keys, new_rig):
    rig = new_rig()
    rig.environment["STATIOND_TRACE"] = "1"
    write_station(copy_keys(keys, rig.directory), "", address, f"{SECURITY}[server]\nport = 0")
    text = rig.cli("discover", "device", "--browse-name", "Incubator", check=True).stdout
    assert tomllib.loads(text)["identity"]["matches"] == "INC-9"
    (rig.directory / "device.toml").write_text(changed(text, BOUNDS, "min = 20\nmax = 50"))
    humid = rule("humid", "sensor", 'sensor = "device.humidity"', "min = 50")
    rig.folder.rules_file.write_text(f"format = 1\n{humid}")
    rig.start_daemon()
    wait_until(lambda: rig.state()["devices"]["device"]["online"])
    rig.commission()
    step = {"do": "set", "device": "device", "control": "shelf_heat", "value": 37}
    assert rules_of(rig.coordinator.run(step)) == ["humid"]
    assert rig.state()["sensors"]["device.oxygen"]["quality"] == "bad"

    def target():
        return rig.state()["sensors"]["device.shelf_heat"]["value"]

    rig.apply_rules(rule("mild", "setpoint", 'devices = "device"', "max = 40"))
    assert rules_of(rig.coordinator.run(step | {"value": 41})) == ["mild"]
    assert "write ns=" not in rig.log()
    rig.coordinator.do(step | {"value": 36})
    wait_until(lambda: target() == 36)
    wait_until(lambda: "write ns=" in rig.log())

    failed = qualified(rig, "device")
    assert (failed.ended_by.stage, failed.ended_by.detail) == ("readings", "oxygen is bad")
    replay_trace(trace := saved(failed.trace, rig.directory))
    assert "shaker.password" not in trace.read_text()

    told = json.dumps([rig.observer.call("station.describe"), rig.state(), failed.report]).encode()
    told += trace.read_bytes()
    rig.end_daemon()
    kept = b"".join(path.read_bytes() for path in rig.folder.state.glob("journal*"))
    assert b"shaker.password" in kept
    for secret in (b"battery", (keys / "station.key").read_bytes().splitlines()[5]):
        assert secret not in told + kept + rig.log().encode()
