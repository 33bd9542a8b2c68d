"""A flow, as the rules see it."""

from interlocks.ledger import Ledger
from interlocks.liquids.change import Change
from interlocks.liquids.contents import EMPTY
from interlocks.plumbing.pouring import pour
from protocol.events import Flow
from protocol.pump_lines import line_of

_NONE = frozenset[str]()


def changes_by(flow: Flow, device: str, ledger: Ledger, now_s: float) -> list[Change]:
    """Pours it. Rules see the worse of what was asked for and what the plunger's steps come to."""
    held, source, target = ledger.vessels.contents.get, flow.source or "", flow.target
    source_before, before = held(source, EMPTY), held(target, EMPTY).as_stepped()
    stood = held(line_of(device), EMPTY).as_stepped() if flow.line else EMPTY
    warmth = ledger.temperatures.brought_by(flow, ledger, now_s)
    moved, arrived = pour(ledger, flow, device, now_s, certain=True)
    most, solids = moved.stepped_total.high, frozenset(arrived.solids) if arrived.solids else _NONE
    after = held(target, EMPTY).as_stepped()
    added = Change(target, before, after, True, most, flow.from_stock, solids, warmth, arrived)
    if flow.source is None or flow.empties or flow.from_tip:
        return [added]
    left = held(source, EMPTY).as_stepped()
    drawn = Change(source, source_before.as_stepped(), left, False, 0 if flow.weight else most)
    if flow.line and any(tube.name == line_of(device) for tube in flow.line):
        # Even a flush meets what it drives out.
        met = Change(line_of(device), stood, stood.plus(moved), True, most, warmth=warmth)
        return [drawn, met, added]
    return [drawn, added]
