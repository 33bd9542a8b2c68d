"""Permits, and their revocation."""

from protocol.operations import Operation
from protocol.permit import Permit, PermitError


class IssuedPermit(Permit):
    def __init__(self, operation: Operation, live: set["IssuedPermit"]) -> None:
        self._operation, self._live = operation, live

    @property
    def operation(self) -> Operation:
        return self._operation

    def check(self, device: str) -> None:
        if self not in self._live:
            raise PermitError("the permit is spent or revoked")
        if device != self._operation.device:
            raise PermitError(f"the permit is for {self._operation.device}, not {device}")

    def spend(self) -> None:
        self._live.discard(self)


class Permits:
    """The permits that are live. It outlasts changes of rules, so a stop reaches them all."""

    def __init__(self) -> None:
        self._live: set[IssuedPermit] = set()

    def issue(self, operation: Operation) -> IssuedPermit:
        permit = IssuedPermit(operation, self._live)
        self._live.add(permit)
        return permit

    def revoke_all(self) -> None:
        self._live.clear()
