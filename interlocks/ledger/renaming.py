"""A technician's rename, as each part of the ledger applies it to what it keeps."""

from collections.abc import Callable, Iterable, Mapping
from dataclasses import replace
from functools import lru_cache
from operator import add
from typing import NamedTuple, TypeVar

from interlocks.liquids.contents import Contents, total_of
from interlocks.liquids.metered import Metered
from interlocks.liquids.provenance import Provenance
from interlocks.liquids.solids import Solid
from protocol.events import Amount, Flow, NameKind, Renamed
from protocol.layout import pump_of

V = TypeVar("V")
NewName = Callable[[str], str]


class Thing(NamedTuple):
    kind: NameKind
    name: str

    def __str__(self) -> str:
        return f"{self.kind} {self.name}"


@lru_cache(4096)
@lru_cache(4096)
def holder_of(vessel: str) -> Thing:
    """What `station.toml` declares, for this vessel to exist."""
    if pump := pump_of(vessel):
        return Thing("device", pump)
    return Thing("labware", vessel.partition("/")[0]) if "/" in vessel else Thing("vessel", vessel)


def each_renamed(names: Iterable[str], new_name: NewName) -> frozenset[str]:
    return frozenset(map(new_name, names))


def rekeyed(
    table: Mapping[str, V], new_name: NewName, join: Callable[[V, V], V] | None = None
) -> dict[str, V]:
    """Where two entries meet and cannot be joined, the one that had the name already is newer."""
    renamed = {name: value for name, value in table.items() if new_name(name) == name}
    for name, value in table.items():
        if (new := new_name(name)) not in renamed:
            renamed[new] = value
        elif join and new != name:
            renamed[new] = join(value, renamed[new])
    return renamed


class Renaming:
    def __init__(self, event: Renamed) -> None:
        self.kind, self._new = event.kind, {event.old: event.new}
        if event.exchanged:
            self._new[event.new] = event.old

    def of(self, kind: NameKind, name: str) -> str:
        return self._new.get(name, name) if kind == self.kind else name

    def reagent(self, name: str) -> str:
        return self.of("reagent", name)

    def device(self, name: str) -> str:
        return self.of("device", name)

    def vessel(self, name: str) -> str:
        holder = holder_of(name)
        return self.of(*holder) + name.removeprefix(holder.name)

    def solid(self, name: str) -> str:
        return self.of("labware", self.of("vessel", name))

    def parts(self, parts: Mapping[str, Amount]) -> dict[str, Amount]:
        return rekeyed(parts, self.reagent, lambda one, other: total_of([one, other]))

    def provenance(self, history: Provenance) -> Provenance:
        return history._replace(
            lots=frozenset((self.reagent(name), lot) for name, lot in history.lots),
            drifted=each_renamed(history.drifted, self.device),
        )

    def contents(self, held: Contents) -> Contents:
        metered = Metered({}, rekeyed(held.metered.rounding, self.reagent, add))
        for pump, volumes in held.metered.unproven.items():
            entry = {self.device(pump): rekeyed(volumes, self.reagent, add)}
            metered = metered.plus(Metered(entry, {}))
        return held._replace(
            parts=self.parts(held.parts),
            traces=each_renamed(held.traces, self.reagent),
            unchecked=each_renamed(held.unchecked, self.device),
            provenance=self.provenance(held.provenance),
            metered=metered,
            solids=rekeyed(
                {name: self._solvents(solid) for name, solid in held.solids.items()},
                self.reagent,
                Solid.plus,
            ),
        )

    def _solvents(self, solid: Solid) -> Solid:
        solubility = rekeyed(dict(solid.solubility), self.reagent, min)
        return solid._replace(
            solubility=tuple(sorted(solubility.items())),
            dissolved_in=each_renamed(solid.dissolved_in, self.reagent),
        )

    def flow(self, flow: Flow) -> Flow:
        return replace(
            flow,
            target=self.vessel(flow.target),
            source=flow.source and self.vessel(flow.source),
            reagent=flow.reagent and self.reagent(flow.reagent),
        )
