"""Makes a dose arrive at the rate that its step asks for."""

from collections.abc import Container

from edge.planning.unplannable import Operations, Unplannable
from interlocks.decide import Interlock
from interlocks.ledger import Ledger

_ROUNDING = 1 + 1e-9


def paced(
    operations: Operations,
    rate_ul_s: float | None,
    targets: Container[str],
    interlock: Interlock,
    ledger: Ledger,
) -> Operations:
    """Washes and flushes on the way keep their usual speed. A rate is never ignored."""
    if rate_ul_s is None:
        return operations
    return _at_rate(operations, rate_ul_s, targets, interlock, ledger)


def _at_rate(
    operations: Operations,
    rate_ul_s: float,
    targets: Container[str],
    interlock: Interlock,
    ledger: Ledger,
) -> Operations:
    for operation in operations:
        mechanism = interlock.mechanisms[operation]
        if any(flow.target in targets for flow in mechanism.flows(operation, ledger)):
            operation = mechanism.at_rate(operation, rate_ul_s, ledger)
            if any(
                flow.rate_ul_s is None or flow.rate_ul_s > rate_ul_s * _ROUNDING
                for flow in mechanism.flows(operation, ledger)
                if flow.target in targets and flow.amount.high
            ):
                who = operation.device or "A person"
                message = f"{who} cannot be held to {rate_ul_s:g} µL/s in this step."
                raise Unplannable("range", message, "Leave out rate_ul_s.")
        yield operation
