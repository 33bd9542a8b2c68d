"""All that the harness knows of the station's insides. The rest uses its methods and the truth."""

import sys
import tomllib
from contextlib import closing
from typing import NamedTuple

from edge.api.tokens import Tokens
from edge.files.examples import write_example
from edge.files.folder import Folder
from edge.files.ports import any_ports
from edge.files.station_file import filled_in, load_station
from edge.files.toml_file import FileError
from edge.journal.store import JournalError, Store
from edge.runs.history import RunHistory
from edge.runs.report import report_on
from edge.service.journal_loss import accept_loss
from harness.virtual import no_maker
from interlocks.liquids.accounts import masses_mg
from interlocks.mechanisms.tips import Tips
from stationd_gym.virtual import daemon

__all__ = [
    "CANNOT_START",
    "Allowed",
    "Daemon",
    "add_token",
    "any_ports",
    "journal_files",
    "write_example",
]

CANNOT_START = (FileError, JournalError)
# The registry finds it as it would a bundled driver, and does not list it.
sys.modules[f"drivers.{no_maker.NAME.replace('-', '_')}"] = no_maker


class Allowed(NamedTuple):
    """What the ledger allows a vessel to hold, in µL, with the pumps' tolerance."""

    total_ul: tuple[float, float]
    parts_ul: dict[str, tuple[float, float]]
    traces: frozenset[str]
    suspect: bool
    solids_mg: dict[str, tuple[float, float]]


def as_told(text, directory):
    """`station.toml` as a table, with the figures that a driver adds to it."""
    return filled_in(tomllib.loads(text), Folder(directory))


def add_token(directory, name, role):
    return Tokens(Folder(directory)).add(name, role)


def report(directory, run):
    """What `stationd report` writes as `report.json`."""
    folder = Folder(directory)
    with closing(Store(folder.journal)) as store:
        return report_on(RunHistory.read(store, run), load_station(folder).layout.station)


def journal_files(directory):
    journal = Folder(directory).journal
    return sorted(journal.parent.glob(f"{journal.name}*"))


def accept_lost_journal(directory, own_clock):
    """What `stationd journal accept-loss` does."""
    daemon.with_clock(own_clock).run(accept_loss, Folder(directory), "it is gone for good")


class Daemon(daemon.Daemon):
    def __init__(self, directory, equip, own_clock=None):
        super().__init__(directory, equip, own_clock)
        renew = self.station.reconnections._renew

        async def renew_equipped(*arguments):
            return self._equipped(await renew(*arguments))

        self.station.reconnections._renew = renew_equipped

    def snapshot_every(self, events):
        self.station.journal.snapshot_every = events

    def around_holds(self, context):
        holding = self.station._executor._dispatch._holding
        keep = holding.keep

        async def keep_watched(action, step, hold):
            with context(action.id, step):
                return await keep(action, step, hold)

        holding.keep = keep_watched

    def allowed(self, vessel):
        held = self.station.ledger.contents(vessel)
        error_nl = held.error_nl(held.total)
        total_ul = ((held.total.low - error_nl) / 1000, (held.total.high + error_nl) / 1000)
        is_marked = held.suspect and bool(held.provenance.drifted)
        return Allowed(total_ul, held.possible_ul(), held.traces, is_marked, masses_mg(held))

    def highest_celsius(self, vessel):
        station = self.station
        given = self.context.copy().run(station.devices.circumstances)
        thermometry = station.rules.interlock.thermometry
        warmth = self.context.copy().run(thermometry.of_vessel, vessel, station.ledger, given)
        return thermometry.highest(warmth, station.ledger, given)

    def may_use(self, pipette):
        return pipette in self.station.ledger.of(Tips).homed

    def has_tip(self, pipette):
        return pipette in self.station.ledger.of(Tips).fitted

    def tips_in(self, rack):
        """The places at which the station would pick one up."""
        tips = self.station.ledger.of(Tips)
        return [well for well in self.station.layout.racks[rack].tops_mm if tips.has(rack, (well,))]

    def sites_of(self, labware):
        """Where it may be, with None for off the bench. Empty if anywhere, or if fixed."""
        if (home := self.station.layout.homes.get(labware)) is None:
            return []
        where = self.station.ledger.deck.whereabouts(labware, home)
        return [] if where.may_be_held else [spot.site for spot in where.spots]

    def is_covered(self, holder):
        """None in doubt."""
        return self.station.ledger.deck.is_covered(holder)

    def owner_of(self, operation):
        """The action and step of an operation in flight. None if it is no action's."""
        in_flight = self.station.ledger.work.in_flight.values()
        return next(((b.id, b.step) for b in in_flight if b.operation is operation), None)

    def started(self):
        return [action.id for action in self.station.book.started]

    def operations_in_flight(self):
        return len(self.station.ledger.work.in_flight)

    def being_weighed(self):
        """The balances and vessels of every weighing in flight."""
        works = (began.operation for began in self.station.ledger.work.in_flight.values())
        weighings = [work for work in works if work.op == "weigh_in"]
        return [name for work in weighings for name in (work.balance, work.source, work.target)]

    def is_idle(self):
        book = self.station.book
        return not (book.running or book.queue)
