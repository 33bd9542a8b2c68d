"""What everything wet holds: wells, bottles, syringes and tubes."""

from collections.abc import Container
from dataclasses import dataclass, field
from math import ceil
from typing import TYPE_CHECKING, NamedTuple

from interlocks.ledger.part import Part
from interlocks.ledger.renaming import Renaming, rekeyed
from interlocks.ledger.work import Doubt
from interlocks.liquids.accounts import restated, samples_filled
from interlocks.liquids.contents import EMPTY, NOTHING, Contents, Slug
from interlocks.liquids.metered import WORST_DRIFT, ByReagent
from interlocks.liquids.powder import changed
from interlocks.liquids.provenance import Provenance, origin_of
from interlocks.liquids.usage import Usage
from protocol import events
from protocol.events import Amount, Event, Flow
from protocol.layout import pump_of
from protocol.operations import Outcome
from protocol.units import micrograms

if TYPE_CHECKING:
    from interlocks.ledger import Ledger


class Passage(NamedTuple):
    """The liquid that last went into a tube, and how much of it has gone the same way."""

    provenance: Provenance
    inward: bool
    passed_nl: float


@dataclass
class Vessels(Part):
    contents: dict[str, Contents] = field(default_factory=dict)
    lots: dict[str, str | None] = field(default_factory=dict)
    """Has every vessel whose level a technician has ever recorded."""
    slugs: dict[str, tuple[Slug, ...]] = field(default_factory=dict)
    """The order of what is in each tube, from the pump's end. Empty if a technician has just said
    what the tube holds."""
    passages: dict[str, Passage] = field(default_factory=dict)
    lingering: dict[str, dict[str, float]] = field(default_factory=dict)
    """For each tube in which liquids have met since its pump's last check: what may still be there
    if the pump has drifted, and how much more must be pushed to be rid of each."""
    strongest: dict[str, dict[str, float]] = field(default_factory=dict)
    """For each syringe: the greatest share that each reagent has had in it since its last wash."""
    wash_strokes: dict[str, int] = field(default_factory=dict)
    """For each syringe: how far its wash has got."""
    poured_s: dict[str, float] = field(default_factory=dict)
    """When liquid last went into or out of each vessel."""
    usage: dict[str, Usage] = field(default_factory=dict)
    """By reagent: in nanolitres, or in micrograms of a solid."""
    batches: dict[str, int] = field(default_factory=dict)
    """How many batches of solid have been named after each vessel. Never renamed or reset, so that
    no two have one name."""

    def held(self, vessel: str) -> Contents:
        return self.contents.get(vessel, EMPTY)

    def prove(self, pump: str) -> None:
        """What the pump has dosed so far no longer rests on its being in tolerance now."""
        for vessel, held in self.contents.items():
            if pump in held.metered.unproven:
                self.contents[vessel] = held._replace(metered=held.metered.proven(pump))

    def mark_samples(self, flows: tuple[Flow, ...], run: str | None, *, interrupted: bool) -> None:
        for vessel in samples_filled(flows):
            mark = Provenance(origins=frozenset({origin_of(run)}), interrupted=interrupted)
            held = self.held(vessel)
            self.contents[vessel] = held._replace(provenance=held.provenance.plus(mark))

    def fold(self, event: Event, ledger: "Ledger", now_s: float) -> None:
        match event:
            case events.Ended():
                self._mark(event, ledger, now_s)
            case events.VesselsSet():
                for vessel in event.vessels:
                    self._restate(vessel, event)
            case events.Settled() if event.id in ledger.work.doubts:
                if event.delivered_mg is None:
                    self._narrow(ledger.work.doubts[event.id], event)
                else:
                    self._take_figure(ledger.work.doubts[event.id], event.delivered_mg, now_s)
            case events.CheckPassed() | events.Calibrated():
                self._close_account(event.device, has_drifted=False)
            case events.DriftFound():
                self._close_account(event.device, has_drifted=True, vouched=event.vouched_vessels)
            case events.JournalLost():
                self.slugs, self.strongest, self.wash_strokes = {}, {}, {}
                for vessel, reagents in event.residues.items():
                    held = self.held(vessel)
                    self.contents[vessel] = held._replace(traces=held.traces.union(reagents))

    def rename(self, new: Renaming) -> None:
        """If the new name has been used since the file changed, it holds the sum of both."""
        contents = {name: new.contents(held) for name, held in self.contents.items()}
        self.contents = rekeyed(contents, new.vessel, Contents.plus)
        slugs = {
            tube: tuple(slug._replace(parts=new.parts(slug.parts)) for slug in each)
            for tube, each in self.slugs.items()
        }
        strongest = {name: rekeyed(each, new.reagent, max) for name, each in self.strongest.items()}
        self.slugs, self.strongest = rekeyed(slugs, new.vessel), rekeyed(strongest, new.vessel)
        passages = {
            tube: last._replace(provenance=new.provenance(last.provenance))
            for tube, last in self.passages.items()
        }
        self.passages = rekeyed(passages, new.vessel)
        lingering = {tube: rekeyed(each, new.reagent, max) for tube, each in self.lingering.items()}
        self.lingering = rekeyed(lingering, new.vessel)
        self.lots = rekeyed(self.lots, new.vessel)
        self.poured_s = rekeyed(self.poured_s, new.vessel, max)
        self.wash_strokes = rekeyed(self.wash_strokes, new.vessel)
        self.usage = rekeyed(self.usage, new.reagent, Usage.then)

    def _mark(self, event: events.Ended, ledger: "Ledger", now_s: float) -> None:
        """The flows themselves have been poured already."""
        flows, run = ledger.work.flows_ended(event), ledger.work.open_actions.get(event.id)
        for flow in flows:
            self.poured_s[flow.target] = self.poured_s[flow.source or flow.target] = now_s
        self.mark_samples(flows, run, interrupted=event.outcome is not Outcome.DONE)

    def _restate(self, vessel: str, event: events.VesselsSet) -> None:
        held = self.held(vessel)
        self.contents[vessel] = stated = restated(held, event)
        is_same_stock = stated.reagents and not event.clean and stated.reagents <= held.reagents
        self.lots[vessel] = event.lot or (self.lots.get(vessel) if is_same_stock else None)
        if pump_of(vessel):
            self.slugs[vessel] = ()
            self.passages.pop(vessel, None)
            self.lingering.pop(vessel, None)

    def _narrow(self, doubt: Doubt, event: events.Settled) -> None:
        fraction = event.fraction
        seen = {name for name in doubt.widened if not (event.vessels_only and pump_of(name))}
        for flow, moved, arrived in zip(doubt.began.flows, doubt.moved, doubt.arrived, strict=True):
            gained = _without_film(arrived, flow) if fraction else arrived
            ends = ((flow.target, gained, fraction), (flow.source, moved, 1 - fraction))
            for vessel, liquid, share in ends:
                if vessel in seen and not flow.put_back:
                    held, is_vague = self.held(vessel), flow.amount.low < flow.amount.high
                    may_be_all = flow.empties and is_vague and vessel == flow.target
                    self.contents[vessel] = held.narrowed(liquid, share, may_be_all=may_be_all)

    def _take_figure(self, doubt: Doubt, delivered_mg: float, now_s: float) -> None:
        """For a solid that was never weighed. The budget has only what was admitted."""
        (flow,), (moved,), mass_ug = doubt.began.flows, doubt.moved, micrograms(delivered_mg)
        assert flow.weight
        for reagent, doubted in moved.solids.items():
            ends = (
                (flow.target, mass_ug, mass_ug - doubted.high),
                (flow.source, doubted.low - mass_ug, -mass_ug),
            )
            for vessel, *moves_ug in ends:
                if vessel in doubt.widened:
                    self.contents[vessel] = changed(self.held(vessel), reagent, *moves_ug)
            if flow.from_stock and (beyond_ug := mass_ug - flow.weight.high_ug) > 0:
                self.usage[reagent] = self.usage.get(reagent, Usage()).plus(beyond_ug, now_s)

    def _close_account(self, pump: str, *, has_drifted: bool, vouched: Container[str] = ()) -> None:
        """The pump has been checked, for better or worse. To be `vouched` for clears a vessel's
        record, but that rests on statistics, so the rules still take its worst case."""
        for tube in [tube for tube in self.lingering if pump_of(tube) == pump]:
            if len(self.lingering.pop(tube)) > 1 and has_drifted:
                self.slugs.pop(tube, None)
        if has_drifted:
            self.contents |= {
                vessel: _with_what_slipped(held, held.metered.unproven[pump])
                for vessel, held in self.contents.items()
                if pump in held.metered.unproven and pump in held.unchecked
            }
        self.prove(pump)
        mark = Provenance(drifted=frozenset([pump] if has_drifted else []))
        for vessel, held in self.contents.items():
            if pump in held.unchecked:
                self.contents[vessel] = held._replace(
                    unchecked=held.unchecked - {pump},
                    suspect=held.suspect or has_drifted,
                    provenance=held.provenance if vessel in vouched else held.provenance.plus(mark),
                )


def _without_film(drawn: Contents, flow: Flow) -> Contents:
    """A part of a stroke picks up the whole of what the syringe has left."""
    parts = dict(drawn.parts)
    for reagent, film_nl in flow.film_nl or ():
        if part := parts.get(reagent):
            parts[reagent] = part._replace(high=max(part.low, part.high - film_nl))
    return drawn._replace(parts=parts)


def _with_what_slipped(held: Contents, unproven_nl: ByReagent) -> Contents:
    """Being suspect widens each part by its own size. Out of a tube, more may rest on the pump."""
    parts = dict(held.parts)
    for reagent, volume_nl in unproven_nl.items():
        low, high, slack = parts.get(reagent, NOTHING)
        if reagent in held.traces and (beyond := ceil((volume_nl - high) * WORST_DRIFT)) > 0:
            parts[reagent] = Amount(low, high, slack + beyond) if high else Amount(0, beyond)
    return held._replace(parts=parts)
