"""One real daemon, with a server of each library, run from the profiles that discover drafted."""

import re
import socket
import subprocess
import sys
import tomllib
from contextlib import ExitStack

import pytest

from drivers.plugin import replay_trace
from harness.rig import Rig, rule, rules_of, wait_until
from tests.profiles.support import HEAD, changed
from tests.qualify.support import qualified, saved, statuses
from tests.sila.support import LIBRARIES, SCAN, UUID, both_libraries

DEVICE = """
[devices.{library}]
kind = "instrument"
driver = "{library}.toml"
link = {{ address = "{address}", timeout_s = 20 }}
identity = "{uuid}"
poll_s = 1
options.security.server_certificate = "{library}.pem"
"""
READER = """
[labware.plate]
definition = "plate.json"
origin_mm = [40, 80, 10]

[devices.reader]
kind = "reader"
driver = "reader.toml"
vessels = "plate/*"
link = {{ address = "{address}", timeout_s = 20 }}
options.security.server_certificate = "sila2.pem"
"""
each_library = pytest.mark.parametrize("name", LIBRARIES)


def completed(draft):
    """What a person does with the draft."""
    stop = 'stop = { command = "Stop", read_back = { property = "Speed", equals = 0 } }'
    for table, lines in {
        "shake": f"{stop}\nwithin_s = 100",
        "set_mode": "safe = 0",
        "set_filter": "safe = 450",
        "heat": "min = 5\nsafe = 20\nwithin_s = 100",
    }.items():
        draft = changed(draft, f"[commands.{table}]", f"[commands.{table}]\nconfirm_s = 8\n{lines}")
    weigh = re.search(r"# \[measurements\.weigh\]\n(# [a-z].*\n)+", draft)[0]
    return changed(draft, weigh, weigh.replace("# ", ""))


@pytest.fixture(scope="module")
def running(tmp_path_factory):
    with ExitStack() as stack:
        rig = Rig(tmp_path_factory.mktemp("sila"))
        # A station that went through this proxy would reach no server.
        dead_end = stack.enter_context(socket.create_server(("127.0.0.1", 0)))
        proxy = f"http://127.0.0.1:{dead_end.getsockname()[1]}"
        rig.environment |= dict.fromkeys(("grpc_proxy", "https_proxy"), proxy)
        rig.environment |= dict.fromkeys(("no_grpc_proxy", "no_proxy"), "")
        rig.servers = stack.enter_context(both_libraries(rig.directory))
        tables = [DEVICE.format(**vars(each), uuid=UUID) for each in rig.servers.values()]
        tables.append(READER.format(address=rig.servers["sila2"].address))
        head = 'format = 1\nprotocol = "sila"\nname = "Reader"\n'
        identity = 'identity = { property = "ServerType", matches = "Shaker" }'
        rig.write("reader.toml", head + identity + SCAN)
        rig.folder.station_file.write_text(f"{HEAD}[server]\nport = 0\n{''.join(tables)}")
        gentle = rule("gentle", "setpoint", 'devices = "*"', 'control = "shake"', "max = 600")
        rig.folder.rules_file.write_text(f"format = 1\n{gentle}")
        rig.drafts = {}
        for name, server in rig.servers.items():
            drafted = rig.cli("discover", name)
            assert drafted.returncode == 0, drafted.stderr
            assert server["heard"] == []
            rig.drafts[name] = drafted.stdout
            rig.write(f"{name}.toml", completed(drafted.stdout))
        stack.callback(rig.close)
        rig.start_daemon()
        yield rig


@pytest.fixture
def rig(running):
    def is_online():
        return all(each["online"] for each in running.state()["devices"].values())

    for server in running.servers.values():
        server.set(held=[], errors={})
    wait_until(is_online, 60)
    running.commission()
    for server in running.servers.values():
        server.set(heard=[])
    return running


def set_to(device, control, value):
    return {"do": "set", "device": device, "control": control, "value": value}


def measure(device, reading):
    return {"do": "measure", "kind": "reading", "device": device, "reading": reading}


def ending_of(rig, record):
    return rig.coordinator.call("action.wait", id=record["id"])


def lands_and_is_undone(rig, name, call, key, safe):
    def device():
        return rig.state()["devices"][name]

    server = rig.servers[name]
    wait_until(lambda: not device()["settings"], 60)
    server.set(held=[], ended=[])
    wait_until(lambda: call in server["ended"])
    wait_until(lambda: server[key] == safe)
    polls = device()["polls"]
    wait_until(lambda: device()["polls"] > polls + 1)  # It has been found again.


@each_library
def test_the_draft_has_the_servers_constraints_and_guesses_nothing(running, name):
    text = running.drafts[name]
    draft = tomllib.loads(text)
    commands = draft["commands"]
    assert {key: (each.get("min"), each["max"]) for key, each in commands.items()} == {
        "shake": (0, 2000),  # below 2001
        "set_mode": (0, 2),
        "heat": (None, 95),  # above 4, which has no least value
        "set_filter": (450, 600),
    }
    assert "# The server takes above 4 and at most 95." in text
    assert "# The server takes one of 450, 600." in text
    assert commands["set_mode"]["words"] == {"Off": 0, "Orbital": 1, 'Figure "8"': 2}
    assert (commands["shake"]["unit"], commands["heat"]["unit"]) == ("rpm", "°C")
    assert draft["readings"]["load"]["unit"].replace(" ", "") == 'g"\n[commands.x]'
    assert not any({"safe", "stop"} & each.keys() for each in commands.values())
    assert "measurements" not in draft, "only a person can tell one from a dose"


def test_the_draft_does_not_load_until_it_is_completed(running, new_rig):
    rig = new_rig()
    rig.write("station.toml", running.read("station.toml"))
    rig.write("reader.toml", running.read("reader.toml"))
    for name, draft in running.drafts.items():
        rig.write(
            f"{name}.toml",
            changed(draft, "[commands.heat]", "[commands.heat]\nmin = 5"),
        )
    checked = rig.cli("check")
    assert checked.returncode == 2
    assert re.match(r"sila2.toml, line \d+: commands.shake.safe: is required", checked.stderr)


@each_library
def test_it_reads_sets_and_measures_and_a_stop_makes_it_safe(rig, name):
    server, sensors = rig.servers[name], rig.state()["sensors"]
    assert [sensors[f"{name}.{key}"]["value"] for key in ("load", "status_fault")] == [1.5, 0]
    assert rules_of(rig.coordinator.run(set_to(name, "shake", 601))) == ["gentle"]
    for control, value in (("shake", 300.5), ("heat", 95.1), ("set_mode", 3), ("set_filter", 500)):
        assert rig.coordinator.run(set_to(name, control, value))["status"] == "refused"
    (refusal,) = rig.coordinator.check(set_to(name, "set_filter", 451))["violations"]
    assert refusal["remedy"] == "Ask for one of 450, 600 nm."
    assert rig.coordinator.check(set_to(name, "set_filter", 600))["allowed"]
    assert server["heard"] == []

    record = rig.coordinator.do(
        *(set_to(name, *each) for each in (("shake", 300), ("heat", 37.5), ("set_mode", 2))),
        *(measure(name, each) for each in ("speed", "weigh")),
    )
    found = [(each["value"], each["unit"], each["qc"]["status"]) for each in record["observations"]]
    assert found == [(300, "rpm", "passed"), (12.5, "g", "passed")]
    assert server["heard"] == [["Shake", 300], ["Heat", 37.5], ["SetMode", 'Figure "8"'], ["Weigh"]]

    rig.observer.call("station.stop", reason="test")
    wait_until(lambda: not rig.state()["devices"][name]["settings"])
    assert [server[key] for key in ("Speed", "Target", "Mode")] == [0, 20, "Off"]


@each_library
def test_a_command_that_hangs_delays_no_halt_and_is_undone_if_it_lands_later(rig, name):
    server = rig.servers[name]
    server.set(held=[["Shake", 300]], ended=[])
    record = rig.coordinator.submit(set_to(name, "shake", 300))
    wait_until(lambda: ["Shake", 300] in server["heard"])
    rig.observer.call("station.stop", reason="test")
    wait_until(lambda: ["Stop"] in server["ended"])
    assert ending_of(rig, record)["status"] == "unknown"
    lands_and_is_undone(rig, name, ["Shake", 300], "Speed", 0)


@pytest.mark.parametrize(("name", "other"), [LIBRARIES, LIBRARIES[::-1]])
def test_a_frozen_server_delays_no_stop(rig, name, other):
    server = rig.servers[name]
    rig.coordinator.do(set_to(other, "shake", 200))
    server.set(held=[["Heat", 50]])
    record = rig.coordinator.submit(set_to(name, "heat", 50))
    wait_until(lambda: ["Heat", 50] in server["heard"])
    with server.frozen():
        assert rig.observer.call("station.stop", reason="test")["mode"] == "stopped"
        wait_until(lambda: rig.servers[other]["Speed"] == 0)
        assert ending_of(rig, record)["status"] == "unknown"
    lands_and_is_undone(rig, name, ["Heat", 50], "Target", 20)


@pytest.mark.parametrize(("name", "control"), [("sila2", "heat"), ("unitelabs", "shake")])
def test_a_server_that_is_killed_in_mid_command_is_sent_nothing_again(rig, name, control):
    server, call = rig.servers[name], [control.title(), 60]
    server.set(held=[call])
    record = rig.coordinator.submit(set_to(name, control, 60))
    wait_until(lambda: call in server["heard"])
    server.kill()
    assert ending_of(rig, record)["status"] == "unknown"
    assert rig.state()["mode"] == "stopped"
    server.start()
    wait_until(lambda: ["Stop"] in server["heard"] and rig.state()["devices"][name]["online"], 60)
    assert call not in server["heard"]


def test_a_reader_gives_each_well_its_observation_and_is_qualified_by_one(rig):
    record = rig.coordinator.do(measure("reader", "od600") | {"vessels": ["plate/B1", "plate/C9"]})
    found = [(it["vessel"], it.get("value"), it["qc"]["status"]) for it in record["observations"]]
    assert found == [("plate/B1", 0.7, "passed"), ("plate/C9", None, "failed")]
    outcome = qualified(rig, "reader")
    assert statuses(outcome.report)[:4] == ["passed"] * 4, outcome.ended_by
    assert ["Scan", "A1", 600] in rig.servers["sila2"]["heard"]


def test_it_is_qualified_and_its_trace_replays(rig, tmp_path):
    outcome = qualified(rig, "unitelabs", control="heat", value=30)
    assert statuses(outcome.report) == ["passed"] * 6, outcome.ended_by
    trace = saved(outcome.trace, tmp_path)
    assert "127.0.0.1" not in trace.read_text()
    replay_trace(trace)


def test_a_station_with_no_sila_device_imports_no_grpc(new_rig):
    program = (
        "import sys, pathlib, edge.cli.main, edge.daemon as daemon, drivers.registry\n"
        "from edge.files.folder import Folder\n"
        "from edge.station.station import Station\n"
        "daemon.warm_up(Station.load(Folder(pathlib.Path(sys.argv[1]))))\n"
        "drivers.registry.names()\n"
        "assert not {'grpc', 'sila'} & sys.modules.keys()"
    )
    rig = new_rig()
    rig.drop_devices("camera")
    subprocess.run([sys.executable, "-c", program, rig.directory], env=rig.environment, check=True)
