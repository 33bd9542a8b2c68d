"""Every mechanism, and which owns each operation. An operation that none owns is refused."""

from dataclasses import replace
from importlib import import_module
from typing import Any

from interlocks.ledger import Ledger
from interlocks.ledger.additions import Additions, arrivals_of
from interlocks.ledger.work import Doubt
from interlocks.mechanisms.base import Mechanism
from interlocks.plumbing.pouring import pour
from protocol.events import Began, Flow
from protocol.layout import Layout
from protocol.operations import Operation

MECHANISMS = (
    "gantry",
    "syringe",
    "selector",
    "continuous_pump",
    "pipette",
    "controls",
    "senses",
    "hand",
    "weighing",
    "carrying",
    "latches",
    "lids",
    "waits",
    "holds",
    "guard",
)
"""Modules of this package, each with a `MECHANISM`."""

_KINDS: list[type[Mechanism[Any]]] = [
    import_module(f"{__package__}.{name}").MECHANISM for name in MECHANISMS
]
OWNERS = {operation: kind for kind in _KINDS for operation in kind.operations}
MECHANISM_PARTS = tuple(kind.part for kind in _KINDS if kind.part)


class Mechanisms:
    """Each, bound to one station."""

    def __init__(self, layout: Layout) -> None:
        self._bound = [kind(layout) for kind in _KINDS]
        self.owners = {kind: each for each in self._bound for kind in each.operations}

    def __contains__(self, operation: Operation) -> bool:
        return type(operation) in self.owners

    def __getitem__(self, operation: Operation) -> Mechanism[Any]:
        return self.owners[type(operation)]

    def unhomed(self, ledger: Ledger) -> list[str]:
        return [device for each in self._bound for device in each.unhomed(ledger)]

    def make_ready(self, ledger: Ledger) -> None:
        for each in self._bound:
            each.make_ready(ledger)


def carry_out(
    ledger: Ledger, operation: Operation, flows: tuple[Flow, ...], now_s: float, action: str = ""
) -> None:
    if flows:
        arrived = [pour(ledger, flow, operation.device, now_s, certain=True)[1] for flow in flows]
        ledger.of(Additions).note(arrivals_of(zip(flows, arrived, strict=True)), now_s, action)
    OWNERS[type(operation)].carry_out(operation, ledger, now_s, action)


def leave_in_doubt(
    ledger: Ledger, began: Began, now_s: float, timed: tuple[Flow, ...] | None = None
) -> None:
    """`timed` are the flows that it had time for, if that is known."""
    operation, sure = began.operation, []
    if timed is not None:
        began = replace(began, flows=tuple(flow for flow in timed if not flow.is_sure))
        sure = [pour(ledger, f, operation.device, now_s, certain=True) for f in timed if f.is_sure]
    poured = [
        pour(ledger, flow.in_doubt(), operation.device, now_s, certain=False)
        for flow in began.flows
    ]
    moved, arrived = tuple(each.moved for each in poured), tuple(each.arrived for each in poured)
    touched = {name for flow in began.flows for name in (flow.source, flow.target) if name}
    if any(each.moved.total != each.arrived.total for each in (*sure, *poured)):
        # A line may have held air, so what arrived says little of what left its source.
        touched -= {flow.source for flow in began.flows if flow.line}
    sure_nl = None if timed is None else sum(each.arrived.total.low for each in sure)
    ledger.work.keep_doubt(Doubt(began, moved, arrived, frozenset(touched), sure_nl))
    flows = (*(flow for flow in timed or () if flow.is_sure), *began.flows)
    arrivals = arrivals_of(zip(flows, (each.arrived for each in (*sure, *poured)), strict=True))
    ledger.of(Additions).doubt(arrivals, operation.device, now_s, began.id)
    OWNERS[type(operation)].leave_in_doubt(operation, ledger, now_s, began.id)
