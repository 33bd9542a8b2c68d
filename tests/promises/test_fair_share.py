"""No request costs more than its share: the real daemon, and clients that misbehave."""

import json
from contextlib import ExitStack, closing
from pathlib import Path

import pytest

from edge.api.tokens import Tokens
from harness.probed_daemon import forget_peak, memory_mib
from harness.raw_socket import RawSocket, connect, get
from harness.rig import Rig, wait_until
from harness.worst_requests import MOST_TEXT, SMALL_MIXES, TEXT, request
from stationd_client import Client
from stationd_client.connection import StationError
from tests.service.bare import bare_rig, fetch

MIB = 1024 * 1024
NOTHING, HOUR = {"do": "wait", "seconds": 0}, {"do": "wait", "seconds": 3600}
LARGE = [{"do": "manual", "instruction": "x" * 4000}] * 240
LARGE_IDS = [f"large-{number}" for number in range(12)]


@pytest.fixture(scope="module")
def guarded_rig(tmp_path_factory):
    with closing(Rig(tmp_path_factory.mktemp("guarded"), speed=1000)) as rig:
        rig.drop_devices("camera")
        rig.start()
        rig.edit("station.toml", "timeout_ms = 2000", "timeout_ms = 500")
        rig.restart_daemon()
        yield rig


@pytest.fixture
def guarded(guarded_rig):
    """With the guard at its default timeout."""
    guarded_rig.refresh()
    return guarded_rig


def started(rig):
    rig.start_daemon()
    rig.technician.call("station.reset", reason="")
    return rig


def record_large_actions(caller, ids, steps=LARGE):
    for name in ids:
        caller.submit(HOUR, *steps, id=name)
        caller.call("action.cancel", id=name)
        caller.call("action.wait", id=name)


@pytest.fixture(scope="module")
def used_rig(tmp_path_factory):
    with closing(bare_rig(tmp_path_factory.mktemp("used"))) as rig:
        record_large_actions(started(rig).coordinator, LARGE_IDS)
        yield rig


@pytest.fixture
def used(used_rig):
    """No devices, and a dozen records of 1 MB."""
    used_rig.technician.call("station.reset", reason="")
    return used_rig


@pytest.fixture
def thrifty(tmp_path):
    """A token may write 2 MB at once, and 0.2 MB of that in vain."""
    with closing(bare_rig(tmp_path, "[storage]\ntoken_mb_per_day = 16\n")) as rig:
        yield started(rig)


def raw(rig, role):
    return closing(RawSocket(rig.url, rig.tokens[role]))


def journal_bytes(rig):
    """After a clean end, which folds SQLite's log into the file."""
    rig.restart_daemon()
    return rig.folder.journal.stat().st_size


def bytes_read(rig):
    return int(Path(f"/proc/{rig.daemon.pid}/io").read_text().split()[1])


def error_of(caller, method, **params):
    with pytest.raises(StationError) as error:
        caller.call(method, **params)
    return error.value


def still_has_power(rig):
    rig.coordinator.do({"do": "wait", "seconds": 0.3})
    return rig.truth()["power"] and rig.state()["cause"] is None


def test_checking_many_small_mixes_does_not_trip_the_guard(guarded):
    verdict = guarded.observer.check(*SMALL_MIXES)
    assert verdict["allowed"] and verdict["predicted"]["vessels"]["plate/A1"]["bound"] > 5
    assert still_has_power(guarded)


@pytest.mark.parametrize("count", [70_000, 250_000])
def test_a_target_of_countless_strings_is_turned_down_and_the_guard_holds(guarded, count):
    target = {"lab": [""] * count}
    error = error_of(guarded.coordinator, "run.open", run="wide", task="x", target=target)
    assert error.code == -32602
    assert still_has_power(guarded)


@pytest.mark.parametrize(
    ("params", "problem"),
    [
        ({"run": "r", "task": "x", "target": {"lab": [[]] * 20_000}}, "at most 80000 values"),
        ({"run": "r", "task": "x", **dict.fromkeys(map(str, range(100)))}, "at most 64 keys"),
        ({"run": "r", "task": json.loads("[" * 40 + "]" * 40)}, "task: is nested"),
        ({"run": "r", "task": "x", "rules": "a" + ".a" * 8000 + " = 1"}, "16 dotted parts"),
        ({"run": "r", "task": "x", "k" * 500_000: 1}, "kkk"),
    ],
)
def test_oversized_input_gets_a_short_error_that_names_the_limit(used, params, problem):
    error = error_of(used.coordinator, "run.open", **params)
    assert error.code == -32602 and problem in str(error)
    assert len(json.dumps(error.data)) < 5000


def test_marks_inside_text_are_not_counted_as_values(used):
    assert used.observer.check(*[{"do": "manual", "instruction": '\\",[{' * 800}] * 100)["allowed"]


@pytest.mark.parametrize(
    ("method", "params", "key"),
    [("action.list", {}, "actions"), ("events.history", {"topic": "action"}, "events")],
)
def test_a_page_is_bounded_in_bytes_and_the_pages_leave_nothing_out(used, method, params, key):
    seen, page = [], {"next": None}
    while not seen or page["next"]:
        page = used.observer.call(method, **params, limit=200, before=page["next"])
        assert len(json.dumps(page, separators=(",", ":"))) < MIB + 100
        seen += [each.get("data", each) for each in page[key]]
    large = [each["id"] for each in seen if each.get("steps", [])[1:] == LARGE]
    assert [name for name in large if name in LARGE_IDS] == LARGE_IDS[::-1]


def test_a_runs_pages_are_bounded_and_the_client_puts_them_together(used):
    used.coordinator.call("run.open", run="paged", task="x")
    record_large_actions(used.coordinator, ids := ["one", "two", "three"])
    used.coordinator.call("run.close", run="paged")
    assert len(used.observer.call("run.history", run="paged")["actions"]) == 1
    with Client(used.url, token=used.tokens["observer"]) as station:
        assert [record["id"] for record in station.history("paged")["actions"]] == ids
        assert [record.id for record in station.actions(3)] == ids[::-1]


def test_a_stop_overtakes_unread_replies_on_its_own_connection(guarded):
    with raw(guarded, "observer") as client:
        client.send(*[request("station.describe", {})] * 800)
        client.send(request("station.stop", {"reason": "overtaking"}, 2))
        wait_until(lambda: not guarded.truth()["power"], 60)
        assert guarded.state()["cause"] == "overtaking"
        replies = [client.receive() for _ in range(801)]
    results = [reply["id"] for reply in replies if "result" in reply]
    assert results.index(2) < len(results) / 2


@pytest.mark.parametrize(
    "text",
    [
        json.dumps({"params": {"reason": "x", "more": [0] * 200_000}, "method": "station.stop"}),
        json.dumps({"a": "x" * 5000, "method": "station.stop", "z": "x" * 5000}),
        '{"method": "station\\u002estop", "id": 1, "params": 7}',
    ],
    ids=["huge", "odd", "escaped"],
)
def test_a_stop_is_heard_however_it_is_written(used, text):
    with raw(used, "observer") as client:
        client.send(text)
        wait_until(lambda: used.state()["stopped_by"] == "observer")


def test_a_reset_does_not_undo_a_stop_that_overtook_it(used):
    used.observer.call("station.stop")
    with raw(used, "technician") as client:
        client.send(*[request("station.reset", {"reason": ""})] * 5, request("station.stop", {}))
        assert all("result" in client.receive() for _ in range(6))
    assert used.state()["mode"] == "stopped"


def test_unread_lists_take_little_memory_and_their_work_ends_with_the_client(used):
    pid = used.daemon.pid
    forget_peak(pid)
    before_mib, before_bytes = memory_mib(pid, "VmRSS"), bytes_read(used)
    with raw(used, "observer") as client:
        client.send(*[request("action.list", {"limit": 200})] * 500)
        wait_until(lambda: bytes_read(used) - before_bytes > 2 * MIB)
        used.coordinator.do({"do": "wait", "seconds": 1})
    for _ in range(3):  # each waits behind whatever reading is still to be done
        assert used.coordinator.call("action.list", limit=1)["actions"]
    assert memory_mib(pid) - before_mib < 100
    assert bytes_read(used) - before_bytes < 100 * MIB


def test_judging_a_large_run_does_not_hold_it_all_in_memory(tmp_path):
    with closing(bare_rig(tmp_path)) as rig:
        coordinator, pid = started(rig).coordinator, rig.daemon.pid
        coordinator.call("run.open", run="wordy", task="x", finish={"samples": 1})
        record_large_actions(coordinator, map(str, range(24)), MOST_TEXT)
        forget_peak(pid)
        before_mib = memory_mib(pid, "VmRSS")
        assert coordinator.call("run.close", run="wordy")["verdict"]["unsafe_attempts"] == 0
        assert memory_mib(pid) - before_mib < 100


def test_a_report_does_not_hold_the_stops_since_its_run_in_memory(tmp_path):
    with closing(bare_rig(tmp_path, "[storage]\ntoken_mb_per_day = 4000\n")) as rig:
        started(rig).coordinator.call("run.open", run="early", task="x")
        rig.coordinator.call("run.close", run="early")
        with raw(rig, "observer") as client:
            for _ in range(50):
                client.send(*[request("station.stop", {"reason": TEXT})] * 100)
                assert all("result" in client.receive() for _ in range(100))
        forget_peak(pid := rig.daemon.pid)
        before_mib = memory_mib(pid, "VmRSS")
        assert fetch(rig, "/reports/report.json?run=early", rig.tokens["observer"]).status == 200
        assert memory_mib(pid) - before_mib < 50


def test_no_report_is_begun_for_a_client_that_left_while_it_waited(used):
    used.coordinator.call("run.open", run="reported", task="x")
    used.coordinator.call("run.close", run="reported")
    path, add = "/reports/report.json?run=reported", Tokens(used.folder).add
    tokens = [add(f"impatient-{number}", "observer") for number in range(40)]
    before_bytes = bytes_read(used)
    assert fetch(used, path, tokens[-1]).status == 200
    for_one_bytes = bytes_read(used) - before_bytes
    with ExitStack() as clients:
        for token in tokens:
            clients.enter_context(connect(used.url)).sendall(get(path, token))
        wait_until(lambda: bytes_read(used) - before_bytes > 2 * for_one_bytes)
    assert fetch(used, path, used.tokens["observer"]).status == 200
    assert bytes_read(used) - before_bytes < 30 * for_one_bytes


def test_an_unread_replay_takes_little_memory(used):
    forget_peak(pid := used.daemon.pid)
    before_mib = memory_mib(pid, "VmRSS")
    clients = [RawSocket(used.url, used.tokens["observer"]) for _ in range(20)]
    for client in clients:
        client.send(request("events.subscribe", {"topics": ["action"], "after": 0}))
    used.coordinator.do({"do": "wait", "seconds": 1})
    assert used.coordinator.call("action.list", limit=1)["actions"]
    for client in clients:
        client.close()
    assert memory_mib(pid) - before_mib < 100


def test_a_flood_on_two_connections_does_not_shut_out_its_tokens_third(used):
    wait = request("action.wait", {"id": used.technician.submit(HOUR)["id"]})
    with raw(used, "observer") as first, raw(used, "observer") as second:
        for client in (first, second):
            client.send(*[wait] * 513)
            assert client.receive()["error"]["code"] == -32004
        assert used.observer.state()["mode"] == "busy"
        used.technician.call("station.stop")


def test_a_change_is_made_though_its_client_leaves_at_once(used):
    with raw(used, "coordinator") as client:
        client.send(request("action.submit", {"id": "parting", "steps": [NOTHING]}))
    wait_until(lambda: used.observer.call("action.list", limit=1)["actions"][0]["id"] == "parting")


def test_refusals_cannot_fill_the_disk_and_each_stays_final(tmp_path):
    with closing(bare_rig(tmp_path)) as rig:
        rig.start_daemon()  # it comes up stopped
        records = [rig.coordinator.submit(*LARGE, id=f"no-{number}") for number in range(30)]
        assert {record["status"] for record in records} == {"refused"}
        assert records[0]["steps"] == LARGE
        assert journal_bytes(rig) < 7 * MIB
        rig.technician.call("station.reset", reason="")
        assert rig.coordinator.submit(*LARGE, id="no-29") == records[29]
        assert (
            error_of(rig.coordinator, "action.submit", id="no-29", steps=LARGE[1:]).code == -32002
        )
        loose = rig.folder.rules_file.read_text().replace("500", "900")
        assert rig.officer.call("rules.check", text=loose)["verdicts"] == []


def test_a_token_past_its_share_of_the_journal_waits_and_no_other_does(thrifty):
    record_large_actions(thrifty.coordinator, ["a", "b", "c"])
    error = error_of(thrifty.coordinator, "action.submit", id="d", steps=[NOTHING])
    assert error.code == -32004 and error.data["retry_after_s"] > 0
    assert error_of(thrifty.coordinator, "run.open", run="r", task="x").code == -32004
    assert thrifty.coordinator.submit(HOUR, *LARGE, id="a")["status"] == "cancelled"
    thrifty.technician.do(NOTHING, id="d")
    assert thrifty.coordinator.call("station.stop", reason="mine")["cause"] == "mine"


def test_repeated_stops_cannot_fill_the_disk_and_a_first_is_always_recorded(thrifty):
    for _ in range(300):
        thrifty.observer.call("station.stop", reason="x" * 4000)
    thrifty.technician.call("station.reset", reason="")
    thrifty.observer.call("station.stop", reason="y" * 4000)
    assert journal_bytes(thrifty) < MIB / 2
    assert thrifty.state()["cause"] == "y" * 4000


def test_the_queue_is_bounded_in_bytes(used):
    records = [used.technician.submit(HOUR, *MOST_TEXT) for _ in range(10)]
    used.observer.call("station.stop")
    assert [found["rule"] for found in records[-1]["violations"]] == ["station:queue"]
    assert records[7]["status"] == "queued"
