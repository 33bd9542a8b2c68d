"""Journals a drift: what it may have spoilt, and what the station's measurements vouch for."""

from typing import Any

from edge.journal.journal import Journal
from edge.station.action_book import ActionBook
from interlocks.metrology.trails import NO_TRAIL, Trail, Trails
from interlocks.metrology.vouching import vouching
from protocol.events import DriftFound, MarkedSuspect, Vouched
from protocol.layout import Layout


def find_drift(
    book: ActionBook,
    journal: Journal,
    layout: Layout,
    pump: str,
    problem: str,
    evidence: dict[str, Any],
    ratio: float | None = None,
) -> None:
    """`ratio` is delivered over commanded, if a balance has shown it."""
    ledger = journal.ledger
    last = ledger.metrology.calibrations[pump]
    trail = ledger.of(Trails).of_pump.get(pump, NO_TRAIL)
    good, until = vouching(trail, layout.dosers[pump].tolerance_percent / 100, ratio)
    actions = list(dict.fromkeys(last.actions_since_check))
    cleared = {
        action
        for action, (samples, elsewhere) in trail.actions.items()
        if samples <= good.keys() and elsewhere <= until
    }
    suspects = [action for action in actions if action not in cleared]
    vessels = [
        name
        for name, place in layout.vessels.items()
        if place.role == "sample" and pump in ledger.contents(name).unchecked
    ]
    kept = {
        name: good[trail.on_bench[name]] for name in vessels if trail.on_bench.get(name) in good
    }
    spoilt = [name for name in vessels if name not in kept]
    problem = f"it has drifted: {problem}"
    journal.append(DriftFound(pump, problem, evidence, suspects, spoilt, vouched_vessels=kept))
    for action in actions:
        if why := _vouched_in(action, trail, good):
            book.note(Vouched(action, pump, last.checked_s, why))
        if action not in cleared:
            book.note(MarkedSuspect(action, pump, last.checked_s))


def _vouched_in(action: str, trail: Trail, good: dict[int, str]) -> dict[str, str]:
    numbers = sorted(trail.actions[action].samples) if action in trail.actions else []
    if not all(number in trail.made for number in numbers):
        return {}  # the forgotten one may have been in any of its vessels
    doubted = {trail.made[number].vessel for number in numbers if number not in good}
    named = {trail.made[number].vessel: number for number in numbers}
    return {vessel: good[number] for vessel, number in named.items() if vessel not in doubted}
