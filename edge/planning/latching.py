"""What must come before the head enters labware, or a shaker starts."""

from edge.planning.unplannable import Operations, Unplannable
from interlocks.access import closed_to_head, off_the_deck, open_latch
from interlocks.ledger import Ledger
from protocol.layout import Layout
from protocol.operations import SetLatch
from protocol.records import Violation


def give_up_on(violation: Violation | None) -> None:
    if violation:
        raise Unplannable(violation.kind, violation.message, violation.remedy)


def require_on_deck(name: str, layout: Layout, ledger: Ledger) -> None:
    """`name` is that of a vessel or of labware."""
    if layout.homes:
        give_up_on(off_the_deck(name, layout, ledger))


def open_to_head(names: list[str], layout: Layout, ledger: Ledger) -> list[str]:
    """All of them if there is none, for the interlock to say why."""
    return [name for name in names if not closed_to_head(name, layout, ledger)] or names


def set_latch(site: str, layout: Layout, ledger: Ledger, *, closed: bool) -> Operations:
    spec = layout.station.sites[site]
    if spec.latch and spec.device and ledger.deck.latched.get(site) is not closed:
        yield SetLatch(spec.device, site, closed)


def secure(name: str, layout: Layout, ledger: Ledger) -> Operations:
    if not layout.homes:
        return
    give_up_on(off_the_deck(name, layout, ledger))
    if site := open_latch(name, layout, ledger):
        yield from set_latch(site, layout, ledger, closed=True)
