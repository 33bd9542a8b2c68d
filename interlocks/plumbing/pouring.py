"""What a flow does to the ledger: the same code for live work, rehearsal and recovery."""

from typing import NamedTuple

from interlocks.ledger import Ledger, Vessels
from interlocks.liquids.contents import EMPTY, Contents, emptied
from interlocks.liquids.metered import by_stroke
from interlocks.liquids.solids import NO_SOLIDS
from interlocks.liquids.usage import UNUSED
from interlocks.plumbing import carry_over, joined_tubes, suspension, tubes
from interlocks.plumbing.scooping import scoop
from protocol.events import Amount, Flow


class Poured(NamedTuple):
    """If all of the flow happens."""

    moved: Contents
    """What leaves its source."""
    arrived: Contents
    """What reaches its target."""


def pour(ledger: Ledger, flow: Flow, device: str, now_s: float, *, certain: bool) -> Poured:
    vessels = ledger.vessels
    ledger.temperatures.pour(flow, ledger, now_s)
    if flow.weight:
        return Poured(*scoop(ledger, flow, now_s, certain=certain))
    if flow.source and flow.dips and (not flow.amount.high or (flow.put_back and certain)):
        _wet(vessels, flow, flow.source)
        if vessels.held(flow.source).solids or vessels.held(flow.target).solids:
            suspension.trade_films(ledger, flow, flow.source)
        return Poured(EMPTY, EMPTY)
    if flow.source is None:
        moved = Contents.of({flow.reagent: flow.amount} if flow.reagent else {})
        moved = moved._replace(total=flow.amount)
    else:
        moved = _take(ledger, flow, flow.source, device, certain=certain)
    target, arriving = vessels.contents.get(flow.target, EMPTY), moved
    if flow.carry_over_nl:
        arriving = _carried_over(flow, target, moved)
        carry_over.note_contact(vessels, flow.target, moved)
    stood = NO_SOLIDS
    if tube := flow.tube:
        stood = vessels.held(tube.name).solids
        arriving = tubes.pass_through(vessels, tube, arriving, certain=certain)
        if ends_a_wash(vessels, flow):
            tubes.rinse(vessels, tube.name, vessels.held(flow.source or "").traces)
    if flow.line:
        in_line = [vessels.held(each.name).solids for each in flow.line]
        arriving = joined_tubes.pass_along(vessels, flow, arriving, certain=certain)
        if moved.solids or any(in_line):
            arriving = suspension.along_a_line(
                vessels, flow, arriving, in_line, moved.solids, certain=certain
            )
            target = suspension.in_batches(vessels, flow.target)
    if flow.empties or (tube and not tube.inward):
        arriving = tubes.without_air(arriving)
    if flow.may_be_air:
        arriving = arriving.perhaps()
    if (stood or moved.solids) and not flow.line:
        arriving = suspension.carried(
            vessels,
            flow,
            moved,
            arriving,
            stood,
            certain=certain,
            is_washed=certain and ends_a_wash(vessels, flow),
        )
        target = vessels.held(flow.target)
    vessels.contents[flow.target] = target.plus(arriving if certain else arriving.perhaps())
    if flow.from_stock:
        for reagent, part in moved.as_stepped().parts.items():
            vessels.usage[reagent] = vessels.usage.get(reagent, UNUSED).plus(part.high, now_s)
    return Poured(moved, arriving)


def ends_a_wash(vessels: Vessels, flow: Flow) -> bool:
    """Asked once its liquid has left the syringe."""
    return 0 < flow.wash_cycles <= vessels.wash_strokes.get(flow.source or "", 0)


def arrival_of(flow: Flow, ledger: Ledger) -> Contents:
    """The liquid that a flow out of a pump brings, though not its volume."""
    if flow.line or (flow.tube and flow.tube.hold_up_nl):
        return pour(ledger.copy(), flow, "", 0.0, certain=True).arrived
    return ledger.contents(flow.source or "")


def _carried_over(flow: Flow, syringe: Contents, drawn: Contents) -> Contents:
    if flow.film_nl is not None:
        return carry_over.with_film(drawn, flow.film_nl, flow.carry_over_nl)
    film = dict.fromkeys(syringe.traces - drawn.parts.keys(), Amount(0, flow.carry_over_nl))
    return drawn._replace(parts={**drawn.parts, **film})


def _wet(vessels: Vessels, flow: Flow, vessel: str) -> None:
    """The vessel and the pump now have each other's traces, and any wash must start again."""
    syringe = flow.target
    carry_over.note_contact(vessels, syringe, vessels.held(vessel))
    wetted = [syringe, vessel, *([flow.tube.name] if flow.tube else [])]
    traces = frozenset().union(*(vessels.held(name).traces for name in wetted))
    for name in wetted:
        vessels.contents[name] = vessels.held(name)._replace(traces=traces)
    vessels.wash_strokes.pop(syringe, None)
    if flow.film_nl is not None and vessels.held(vessel).total.high:
        vessels.contents[vessel] = carry_over.dipped(
            vessels.held(vessel), flow.film_nl, flow.carry_over_nl
        )


def _take(ledger: Ledger, flow: Flow, source: str, device: str, *, certain: bool) -> Contents:
    vessels = ledger.vessels
    held = vessels.contents.get(source, EMPTY)
    if held.solids and not flow.empties:
        held = suspension.in_batches(vessels, source)
    if flow.dips and (brought := vessels.held(flow.target).traces):
        held = held._replace(traces=held.traces | brought)
    if flow.empties:
        moved, left = held, _left_in_syringe(vessels, flow, source, held, certain=certain)
    else:
        moved, left = held.split(flow.amount)
        if not certain:
            _, left = held.split(flow.amount._replace(low=0))
        moved, left = _metered(flow, device, moved, left)
    vessels.contents[source] = left
    if ledger.work.doubts and (flow.empties or len(held.parts) > 1 or held.solids):
        ledger.work.cannot_narrow(source)
    return moved


def _left_in_syringe(
    vessels: Vessels, flow: Flow, syringe: str, held: Contents, *, certain: bool
) -> Contents:
    strokes = vessels.wash_strokes.pop(syringe, 0) + 1
    if not certain:
        return held.perhaps()
    if flow.wash_cycles:
        vessels.wash_strokes[syringe] = strokes
        if strokes >= flow.wash_cycles:
            vessels.strongest.pop(syringe, None)
            return emptied(frozenset(name for name, part in held.parts.items() if part.low))
    return emptied(held.traces)


def _metered(flow: Flow, pump: str, moved: Contents, left: Contents) -> tuple[Contents, Contents]:
    """An error in the stroke is an error in what it takes, and in what it leaves."""
    from_stock = flow.from_stock
    if flow.rounding_nl or not from_stock:
        stroke = by_stroke(pump, moved.parts, -flow.rounding_nl)
        left = left._replace(metered=left.metered.plus(stroke))
    total, parts, traces, unchecked, suspect, provenance, metered, solids = moved
    provenance = provenance.as_stock() if from_stock else provenance
    metered = metered.plus(by_stroke(pump, parts, flow.rounding_nl))
    moved = Contents(total, parts, traces, unchecked | {pump}, suspect, provenance, metered, solids)
    return moved, left
