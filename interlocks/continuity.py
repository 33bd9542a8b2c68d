"""Where the ledger and `station.toml` no longer describe the same bench.

The ledger keeps liquid by name, and a name that it does not know is an empty vessel. So each of
these questions keeps the station stopped until a technician answers it.
"""

from collections.abc import Iterator
from dataclasses import dataclass, field
from hashlib import sha256
from math import dist
from typing import NamedTuple

from interlocks.ledger import Ledger
from interlocks.ledger.part import Part
from interlocks.ledger.renaming import Renaming, Thing, each_renamed, holder_of, rekeyed
from protocol.devices import Doser
from protocol.events import Declared, Event, JournalLost, NameKind, VesselsSet
from protocol.layout import Layout, spoken_vessel

# Further than any correction of a position, and less than the way to the next site.
_ANOTHER_SITE_MM = 40.0
_AS_DECLARED = "`stationd confirm {kind} {name}`"
_RENAMED = "If it was renamed: `stationd rename {kind} {name} NEW`."


@dataclass
class Continuity(Part):
    declared: dict[str, tuple[str, ...]] = field(default_factory=dict)
    """The facts of `station.toml` that the contents on record rest on."""
    set_aside: frozenset[str] = frozenset()
    """Vessels that have left the bench. Their contents are kept, should they come back."""
    unverified: frozenset[str] = frozenset()
    """Vessels that nobody has recorded since the journal was lost."""

    def fold(self, event: Event, ledger: Ledger, now_s: float) -> None:
        match event:
            case Declared():
                self.declared = {key: tuple(each) for key, each in event.facts.items()}
                self.set_aside = frozenset(event.set_aside)
            case JournalLost():
                self.unverified = frozenset(event.residues)
            case VesselsSet():
                self.unverified = self.unverified.difference(event.vessels)

    def rename(self, new: Renaming) -> None:
        def new_key(key: str) -> str:
            name = key.removeprefix(f"{new.kind} ")
            return key if name == key else str(Thing(new.kind, new.of(new.kind, name)))

        self.declared = rekeyed(self.declared, new_key, lambda old, _: old)
        self.set_aside = each_renamed(self.set_aside, new.vessel)
        self.unverified = each_renamed(self.unverified, new.vessel)


class Question(NamedTuple):
    about: Thing
    message: str
    remedy: str
    may_confirm: bool
    """It is enough to say that `station.toml` is right."""


def facts_of(layout: Layout) -> dict[Thing, list[str]]:
    """Each reagent's classes, and where each holder of liquid is."""
    station = layout.station
    facts = {Thing("reagent", name): sorted(r.classes) for name, r in station.reagents.items()}
    for name, labware in station.labware.items():
        facts[Thing("labware", name)] = [
            f"on site {labware.site}" if labware.site else f"at {labware.origin_mm}"
        ]
    for name, vessel in station.vessels.items():
        box = vessel.box_mm
        facts[Thing("vessel", name)] = [f"at {box.x, box.y}"] if box else []
    for name, pump in layout.pumps.items():
        facts[Thing("device", name)] = [_whereabouts(pump)]
        for vessel_name, port in (*pump.inlets.items(), *pump.outlets.items()):
            facts[holder_of(vessel_name)].append(f"on port {port} of {name}")
    for name, line in layout.lines.items():
        facts[Thing("device", name)] = [_whereabouts(line.pump)]
        for side, ends in (("inlet", line.inlets), ("outlet", line.outlets)):
            for vessel_name, branch in ends.items():
                at = f"{side} {branch.port}" if branch else f"the {side}"
                facts[holder_of(vessel_name)].append(f"on {at} of {name}")
    for name, pipette in layout.pipettes.items():
        facts[Thing("device", name)] = [f"on nozzle {pipette.nozzle}"]
    for boat in layout.boats:
        facts[holder_of(boat)] = []
    return facts


def _whereabouts(pump: Doser) -> str:
    """Anyone with a token may read the journal, and an address is not a client's business."""
    address = f"{pump.link.address} {sorted(pump.options.items())}"
    return sha256(address.encode()).hexdigest()[:16]


def questions(ledger: Ledger, layout: Layout) -> list[Question]:
    wet = [name for name, held in ledger.vessels.contents.items() if held.traces or held.total.high]
    present = [name for name in wet if is_declared(name, layout)]
    gone = [
        name
        for name in wet
        if not is_declared(name, layout) and name not in ledger.of(Continuity).set_aside
    ]
    facts = facts_of(layout)
    return [
        *_unverified(ledger, layout),
        *map(_gone, dict.fromkeys(map(holder_of, gone))),
        *_displaced(ledger, facts, present),
        *_reagents(ledger, facts, present),
        *_unplaced(ledger, layout),
        *_forgotten(ledger, layout),
        *_phases(ledger, layout, present),
    ]


def is_declared(vessel: str, layout: Layout) -> bool:
    kind, name = holder_of(vessel)
    if kind == "device":
        return name in layout.dosers or vessel in layout.boats
    return vessel in layout.vessels


def declaration(
    ledger: Ledger, layout: Layout, reason: str, by: str, confirmed: Thing | None = None
) -> Declared | None:
    """Takes up all of the file that is not in question. None if that changes nothing."""
    in_question = {str(each.about) for each in questions(ledger, layout)} - {str(confirmed)}
    facts = {str(thing): each for thing, each in facts_of(layout).items()}
    facts |= {
        key: list(each)
        for key, each in ledger.of(Continuity).declared.items()
        if key in in_question
    }
    set_aside = sorted(
        name
        for name in ledger.vessels.contents
        if not is_declared(name, layout)
        and (name in ledger.of(Continuity).set_aside or holder_of(name) == confirmed)
    )
    known = {key: list(each) for key, each in ledger.of(Continuity).declared.items()}
    if (facts, set_aside) == (known, sorted(ledger.of(Continuity).set_aside)):
        return None
    return Declared(facts, set_aside, reason, by)


def _unverified(ledger: Ledger, layout: Layout) -> Iterator[Question]:
    vessels = sorted(name for name in ledger.of(Continuity).unverified if is_declared(name, layout))
    for thing, vessel in {_recorded_as(name, layout): name for name in vessels}.items():
        if thing.kind == "labware":
            how = f"`stationd replace {thing.name}`, or `vessel.set` for each well"
        elif holder_of(vessel).name in layout.pipettes and vessel not in layout.vessels:
            how = f"pull any tips off that pipette, then `stationd empty {thing.name} --clean`"
        elif vessel in layout.vessels and layout.vessels[vessel].holds:
            is_solid = layout.station.reagents[layout.vessels[vessel].holds or ""].is_solid
            how = f"`stationd refill {vessel} {'--mg MASS' if is_solid else '--ul LEVEL'}`"
        else:
            how = f"`stationd empty {vessel} --clean` once it is washed, or `vessel.set`"
        message = f"The journal was lost, so nothing says what {spoken_vessel(thing.name)} holds."
        lid = f" If it is covered, also `stationd lid {thing.name} on`." * (
            vessel in layout.vessels
        )
        yield Question(thing, message, f"Record it: {how}.{lid}", may_confirm=False)


def _recorded_as(vessel: str, layout: Layout) -> Thing:
    holder = holder_of(vessel)
    if holder.kind == "device" and holder.name in layout.pipettes:
        return Thing("vessel", layout.channels[holder.name].tips[0])
    return holder if holder.kind == "labware" else Thing("vessel", vessel)


def _gone(thing: Thing) -> Question:
    remedy = f"{_RENAMED} If it has left the bench: {_AS_DECLARED}."
    message = f"Liquid or residue is on record in the {thing}, where station.toml has no vessel."
    return Question(thing, message, remedy.format(**thing._asdict()), may_confirm=True)


def _displaced(ledger: Ledger, facts: dict[Thing, list[str]], wet: list[str]) -> Iterator[Question]:
    """Names that were exchanged or shifted along are all still there."""
    for thing in dict.fromkeys(map(holder_of, wet)):
        left = {*ledger.of(Continuity).declared.get(str(thing), ())} - {*facts[thing]}
        heirs = (other for other in facts if other.kind == thing.kind and left & {*facts[other]})
        if heir := next(heirs, None) if left else None:
            message = f"station.toml now puts {heir.name} where {thing.name}, which is used, was."
            remedy = f"{_RENAMED} If it was moved: {_AS_DECLARED}."
            yield Question(thing, message, remedy.format(**thing._asdict()), may_confirm=True)


def _unplaced(ledger: Ledger, layout: Layout) -> Iterator[Question]:
    standing = {name: ledger.deck.whereabouts(name, home) for name, home in layout.homes.items()}
    for name, where in standing.items():
        problems = [] if where.spots else ["the record of its moves was lost"]
        for site, was_mm in where.spots if name in ledger.deck.moved else ():
            now_mm = layout.origin_on(name, site)
            is_there = (
                dist(was_mm, now_mm) < _ANOTHER_SITE_MM if was_mm and now_mm else was_mm == now_mm
            )
            if site and not (site in layout.station.sites and is_there):
                problems.append(f"site {site}, where it was put, has changed in station.toml")
        for other, its in standing.items():
            if other != name and {*its.sites} & {*where.sites}:
                problems.append(f"{other} is on record on the same site")
        if problems:
            message = f"It is not known where {name} is: {problems[0]}."
            remedy = f"Look, and record it: `stationd locate {name} SITE`."
            yield Question(Thing("labware", name), message, remedy, may_confirm=False)


def _forgotten(ledger: Ledger, layout: Layout) -> Iterator[Question]:
    """Under a new name it would be taken to be on its first site, and open."""
    station, renamed = layout.station, "If it was renamed: `stationd rename {} {} NEW`."
    for name, where in ledger.deck.moved.items():
        if where.sites and name not in layout.homes:
            message = f"{name} is on record on site {where.sites[0]}, and can no longer be moved."
            remedy = f"{renamed.format('labware', name)} If not: `stationd locate {name} --gone`."
            yield Question(Thing("labware", name), message, remedy, may_confirm=False)
    for name in sorted(ledger.deck.lids.keys() - station.labware.keys() - station.vessels.keys()):
        kind: NameKind = (
            "labware" if f"labware {name}" in ledger.of(Continuity).declared else "vessel"
        )
        message = f"{name} is on record as covered, and station.toml does not have it."
        remedy = f"{renamed.format(kind, name)} If not: `stationd lid {name} off`."
        yield Question(Thing(kind, name), message, remedy, may_confirm=False)


def _reagents(ledger: Ledger, facts: dict[Thing, list[str]], wet: list[str]) -> Iterator[Question]:
    found_in = {
        reagent: name for name in wet[::-1] for reagent in ledger.vessels.contents[name].traces
    }
    for reagent, vessel in sorted(found_in.items()):
        thing = Thing("reagent", reagent)
        found = f"{reagent} is on record in {spoken_vessel(vessel)}"
        if thing not in facts:
            message = f"{found}, and station.toml has no such reagent."
            remedy = f"{_RENAMED} Or declare it again, or wash each vessel and record it clean."
        elif lost := sorted(
            {*ledger.of(Continuity).declared.get(str(thing), ())} - {*facts[thing]}
        ):
            message = f"{found}, and is no longer {', '.join(lost)}."
            remedy = f"{_RENAMED} If its classes are now right: {_AS_DECLARED}."
        else:
            continue
        yield Question(thing, message, remedy.format(**thing._asdict()), thing in facts)


def _phases(ledger: Ledger, layout: Layout, wet: list[str]) -> Iterator[Question]:
    """Nothing says how many micrograms the microlitres on record were, nor the reverse."""
    reagents = layout.station.reagents
    for vessel in wet:
        held = ledger.contents(vessel)
        on_record = {name: "liquid" for name, part in held.parts.items() if part.low}
        for name, phase in (on_record | dict.fromkeys(held.solids, "solid")).items():
            if name in reagents and reagents[name].phase != phase:
                where = spoken_vessel(vessel)
                message = f"{name} is on record in {where} as a {phase}, and is no longer one."
                remedy = f"Record what {vessel} holds again: `vessel.set`."
                yield Question(Thing("vessel", vessel), message, remedy, may_confirm=False)
