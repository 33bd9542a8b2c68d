import asyncio
import shutil
import sqlite3
import tracemalloc
from collections import namedtuple
from contextlib import closing
from random import Random

import pytest

from edge.journal.artifacts import JOURNAL_RESERVE_BYTES, Artifacts
from edge.journal.journal import Journal
from edge.journal.replay import stored_ledger
from edge.journal.store import JournalError, Store
from edge.journal.used_ids import PAGE
from protocol.events import Progressed, Reset, VesselsSet


def fill(volume_nl):
    return VesselsSet([f"v{volume_nl % 7}"], {"red": volume_nl}, False, None, "test", "tech")


@pytest.fixture
async def journal(tmp_path):
    opened = Journal(tmp_path / "journal.sqlite")
    yield opened
    await opened.close()


async def test_a_snapshot_and_the_events_after_it_give_the_same_ledger(journal, tmp_path):
    journal.snapshot_every = 10
    for volume in range(1, 26):
        journal.append(fill(volume))
    await journal.flush()
    path = tmp_path / "journal.sqlite"
    with closing(Store(path)) as store:
        assert store.snapshot().seq == 20
    assert stored_ledger(path) == journal.ledger
    with closing(sqlite3.connect(path)) as db, db:
        db.execute("UPDATE snapshot SET ledger = CAST('{}' AS BLOB)")
    assert stored_ledger(path) == journal.ledger, "an edited snapshot is passed over"


async def test_nothing_is_published_before_it_is_on_disk_or_lost_while_the_disk_is_full(
    journal, monkeypatch
):
    def full(*_):
        raise JournalError("disk is full")

    following = asyncio.create_task(journal.following(0, with_readings=False))
    with monkeypatch.context() as patch:
        patch.setattr(Store, "write", full)
        journal.append(fill(1))
        with pytest.raises(JournalError):
            await journal.flush()
        assert journal.failure and not following.done()
    journal.append(fill(2))
    await journal.flush()
    rows, cursor, _ = await following
    assert ([row.seq for row in rows], cursor, journal.failure) == ([1, 2], 2, None)


async def test_readings_past_retention_go_the_gap_is_told_and_events_stay(tmp_path):
    journal = Journal(tmp_path / "journal.sqlite")
    for _ in range(3):
        journal.add_reading("{}")
    journal.append(fill(1))
    await journal.flush()
    await journal.prune_readings(keep_s=-1)
    await journal.close()
    journal = Journal(tmp_path / "journal.sqlite")
    journal.add_reading("{}")
    journal.append(fill(2))
    await journal.flush()
    rows, _, pruned = await journal.following(0, with_readings=True)
    assert ([row.seq for row in rows], pruned) == ([4, 5, 6], 3)
    await journal.close()


async def test_large_events_do_not_stay_in_memory_and_can_still_be_followed(journal):
    tracemalloc.start()
    for _ in range(40):
        journal.append(Reset("x" * 1_000_000, "tech"))
        await journal.flush()
    held_bytes, _ = tracemalloc.get_traced_memory()
    tracemalloc.stop()
    assert held_bytes < 15_000_000
    for after in (0, 39):
        pages, cursor = [], after
        while cursor < 40:
            rows, cursor, _ = await journal.following(cursor, with_readings=False)
            pages.append([row.seq for row in rows])
        assert pages == [[seq] for seq in range(after + 1, 41)]


def test_artifacts_go_in_order_though_only_the_oldest_are_remembered(tmp_path, monkeypatch):
    monkeypatch.setattr("edge.journal.artifacts._OLDEST_REMEMBERED", 2)
    rng, kept = Random(1), []
    for turn in range(60):
        if turn % 25 == 0:
            artifacts = Artifacts(tmp_path, quota_bytes=550)
        digest, _ = artifacts.put(bytes([rng.randrange(9)]) * 100, "image/jpeg")
        kept = [*(each for each in kept if each != digest), digest][-5:]
        assert {path.stem for path in tmp_path.iterdir()} == set(kept)


def test_only_a_digest_finds_an_artifact(tmp_path):
    artifacts = Artifacts(tmp_path / "artifacts", 1000)
    digest, _ = artifacts.put(b"{}", "application/json")
    (tmp_path / "tokens.json").touch()
    assert artifacts.find(digest)
    assert [artifacts.find(name) for name in ("../tokens", "\0", "f" * 999)] == [None] * 3


def test_the_oldest_artifacts_give_way_to_the_quota_and_to_the_journal(tmp_path, monkeypatch):
    artifacts = Artifacts(tmp_path, quota_bytes=250)
    digests = [artifacts.put(bytes([n]) * 100, "image/jpeg")[0] for n in range(4)]
    assert [bool(artifacts.find(digest)) for digest in digests] == [False, False, True, True]
    assert artifacts.put(bytes(251), "image/jpeg")[1] is False
    assert Artifacts(tmp_path, 250).find(digests[3]).read_bytes() == b"\x03" * 100
    usage = namedtuple("usage", "free")(JOURNAL_RESERVE_BYTES - 1)
    monkeypatch.setattr(shutil, "disk_usage", lambda _: usage)
    artifacts.give_way()
    assert list(tmp_path.iterdir()) == []


async def test_no_id_from_this_run_or_an_earlier_one_is_taken_for_new(journal, tmp_path):
    earlier = [f"µ-{Random(n).random()}" for n in range(2 * PAGE + 7)]
    for action in earlier:
        journal.append(Progressed(action, "done", 0, "", None, [], None))
    await journal.flush()
    again = Journal(tmp_path / "journal.sqlite")
    try:
        again.append(Progressed("unwritten", "done", 0, "", None, [], None))
        for action in [*sorted(earlier, reverse=True), "unwritten"]:
            assert await again.may_have(action), action
        assert sum([await again.may_have(f"new-{n}") for n in range(100)]) < 20
    finally:
        await again.close()
