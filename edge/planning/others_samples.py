"""Keeps a blind run away from the samples that it did not make."""

import re
from collections.abc import Iterable
from dataclasses import replace

from edge.planning.unplannable import Unplannable
from interlocks.ledger import Ledger
from interlocks.liquids.provenance import origin_of
from protocol.layout import Layout
from protocol.records import Violation

_NAME = re.compile(r"[\w/-]+")


def others_samples(run: str | None, layout: Layout, ledger: Ledger) -> frozenset[str]:
    """The sample vessels that hold anything which this run did not make. None, unless it is
    blind."""
    if not ledger.governance.is_blind(run):
        return frozenset()
    own = {origin_of(run)}
    return frozenset(
        name
        for name, held in ledger.vessels.contents.items()
        if held.provenance.origins - own
        and name in layout.vessels
        and layout.vessels[name].role == "sample"
    )


def keep_off(others: frozenset[str], touched: Iterable[str | None]) -> None:
    if found := sorted(others.intersection(touched)):
        raise Unplannable(
            "blind",
            f"{found[0]} holds somebody else's sample, which a blind run may not use or measure.",
            "Use a clean vessel, or one that this run has filled.",
        )


def discreet(violations: list[Violation], others: frozenset[str]) -> list[Violation]:
    """A step that touches none of them can still endanger one, as by heating its plate."""
    message = "It is not safe for somebody else's sample."
    remedy = "A technician can see why, and can take that sample away."
    return [
        replace(each, message=message, remedy=remedy, value=None, limit=None)
        if others and each.kind != "blind" and not others.isdisjoint(_NAME.findall(each.message))
        else each
        for each in violations
    ]
