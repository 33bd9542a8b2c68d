"""Going on after the journal, or its end, is lost for good. Blocking."""

import asyncio
import time
from contextlib import closing
from pathlib import Path
from secrets import token_hex

from edge.files.folder import Folder, inherit_owner, sole_use
from edge.files.station_file import load_station
from edge.journal.journal import Journal
from edge.journal.mark import loss_in, marked_actions, place_of, write_mark
from edge.journal.store import GENESIS, JournalError, NotOurs, Store
from edge.station.rule_updates import ON_DISK
from interlocks.plumbing.joined_tubes import shared_in
from interlocks.plumbing.tubes import shared_tubes
from protocol.events import JournalLost, Progressed, Submitted
from protocol.layout import Layout, syringe_of

_FORGOTTEN = "Its record was lost with the journal. Some or all of it was carried out."
_WRITE_EVERY = 1000


def accept_loss(folder: Folder, reason: str) -> tuple[int, Path | None]:
    """Returns how many actions lost their records, and where a damaged file was put aside."""
    layout = load_station(folder).layout
    with sole_use(folder):
        is_damaged = _is_damaged(folder.journal)
        if not (is_damaged or loss_in(folder)):
            raise JournalError("Nothing shows that any of the journal is lost.")
        mark = place_of(folder)
        spent = marked_actions(mark)
        # An event that no journal has: if this is cut short, the daemon still does not start.
        write_mark(mark, 1, GENESIS, spent)
        aside = _put_aside(folder) if is_damaged or not folder.journal.exists() else None
        count = asyncio.run(_record(folder, JournalLost(_residues(layout), reason, ON_DISK), spent))
        with closing(Store(folder.journal)) as store:
            write_mark(mark, *store.head()[:2], [*spent, *store.actions_begun(0)])
        for path in _files_of(folder):
            inherit_owner(path)
    return count, aside


def _is_damaged(journal: Path) -> bool:
    if not journal.exists():
        return False
    if not journal.stat().st_size:
        return True
    try:
        with closing(Store(journal)) as store:
            for _ in store.verified():
                pass
            store.snapshot()
    except NotOurs:
        raise
    except JournalError:
        return True
    return False


def _files_of(folder: Folder) -> list[Path]:
    return sorted(folder.state.glob(f"{folder.journal.name}*"))


def _put_aside(folder: Folder) -> Path | None:
    if not (files := _files_of(folder)):
        return None
    now = time.strftime("%Y%m%dT%H%M%SZ", time.gmtime())
    aside = folder.state / f"lost-{now}-{token_hex(4)}"
    aside.mkdir()
    for path in files:
        path.rename(aside / path.name)
    return aside


def _residues(layout: Layout) -> dict[str, list[str]]:
    """Anything may have been anywhere, except in a stock bottle."""
    anything = sorted(layout.station.reagents)
    syringes = [syringe_of(name) for name, pump in layout.pumps.items() if pump.inlets]
    vessels = {name: [v.holds] if v.holds else anything for name, v in layout.vessels.items()}
    tubes = [tube for name in layout.pumps for tube in shared_tubes(name, layout)]
    tubes += [tube for line in layout.lines.values() for tube in shared_in(line, layout)]
    tips = [tip for channels in layout.channels.values() for tip in channels.tips]
    return vessels | dict.fromkeys([*syringes, *tubes, *tips], anything)


async def _record(folder: Folder, loss: JournalLost, spent: list[str]) -> int:
    journal, count = Journal(folder.journal), 0
    try:
        journal.append(loss)
        for action in dict.fromkeys([*journal.ledger.work.open_actions, *spent]):
            record = await journal.record_of(action)
            if record is None:
                journal.append(
                    Submitted(action, "unknown", [], [], "", "", "", [], detail=_FORGOTTEN)
                )
            elif record.status in ("queued", "waiting", "refused"):  # it may have run since
                done, rules = record.steps_done, record.rules
                journal.append(Progressed(action, "unknown", done, rules, _FORGOTTEN))
            else:
                continue  # it has ended, or recovery will end it
            if (count := count + 1) % _WRITE_EVERY == 0:
                await journal.flush()
        await journal.flush()
    finally:
        await journal.close()
    return count
