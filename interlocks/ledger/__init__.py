"""All that the station knows, in small parts. `interlocks.fold` builds it from the journal."""

from typing import TypeVar

from interlocks.ledger.controls import Controls
from interlocks.ledger.deck import Deck
from interlocks.ledger.governance import Governance
from interlocks.ledger.metrology import Metrology
from interlocks.ledger.part import Part
from interlocks.ledger.renaming import Renaming, holder_of
from interlocks.ledger.temperatures import Temperatures
from interlocks.ledger.vessels import Vessels
from interlocks.ledger.work import Work
from interlocks.liquids.contents import EMPTY, Contents
from protocol.events import Stopped

__all__ = ["Deck", "Governance", "Ledger", "Metrology", "Vessels", "Work"]

PartT = TypeVar("PartT", bound=Part)


class Ledger:
    """The parts that every station has are attributes. A mechanism's own is `of(ItsClass)`."""

    def __init__(self, *parts: Part) -> None:
        self._parts = {type(part): part for part in parts}
        self.vessels, self.deck, self.work = self.of(Vessels), self.of(Deck), self.of(Work)
        self.metrology, self.governance = self.of(Metrology), self.of(Governance)
        self.controls, self.temperatures = self.of(Controls), self.of(Temperatures)

    def of(self, kind: type[PartT]) -> PartT:
        try:
            return self._parts[kind]  # type: ignore[return-value]
        except KeyError:
            part = self._parts[kind] = kind()
            return part

    def copy(self, *replacements: Part) -> "Ledger":
        return Ledger(*[part.copy() for part in self._parts.values()], *replacements)

    def rename(self, new: Renaming) -> None:
        for part in self._parts.values():
            part.rename(new)

    def __eq__(self, other: object) -> bool:
        return isinstance(other, Ledger) and all(
            self.of(kind) == other.of(kind) for kind in [*self._parts, *other._parts]
        )

    @property
    def stop(self) -> Stopped | None:
        return self.governance.stop

    def contents(self, vessel: str) -> Contents:
        return self.vessels.contents.get(vessel, EMPTY)

    def may_be_covered(self, vessel: str) -> bool:
        """Of a single vessel, a well or a whole labware."""
        return bool(self.deck.lids) and holder_of(vessel).name in self.deck.lids

    def sole_user(self, now_s: float) -> str | None:
        """The run whose lease holds. It cannot end while the run has work in hand."""
        for name, run in self.governance.runs.items():
            if not run.sealed and (run.until_s > now_s or name in self.work.open_actions.values()):
                return name
        return None
