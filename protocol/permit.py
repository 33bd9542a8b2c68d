"""What a link asks for before it sends anything that actuates."""

from abc import ABC, abstractmethod

from protocol.operations import Operation


class PermitError(Exception):
    """The permit is spent, revoked or for another device. Nothing was sent."""


class Permit(ABC):
    """Leave to carry out one operation, once. Only `interlocks` makes one."""

    @property
    @abstractmethod
    def operation(self) -> Operation: ...

    @abstractmethod
    def check(self, device: str) -> None:
        """Raise PermitError unless `device` may act now. Safe to call from any thread."""
