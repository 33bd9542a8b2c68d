"""What every sub-state of the ledger has in common."""

from typing import TYPE_CHECKING, Self

from interlocks.ledger.renaming import Renaming
from protocol.events import Event

if TYPE_CHECKING:
    from interlocks.ledger import Ledger


class Part:
    """A dataclass whose fields have defaults. The values in its dictionaries are immutable, so a
    copy for a rehearsal is cheap."""

    def fold(self, event: Event, ledger: "Ledger", now_s: float) -> None:
        """Take in an event. It may read the other parts, and changes only itself."""

    def rename(self, new: Renaming) -> None:
        """Move what it keeps under an old name to the new one."""

    def copy(self) -> Self:
        twin = object.__new__(type(self))
        twin.__dict__ = values = self.__dict__.copy()
        for name, value in values.items():
            if type(value) is dict:
                values[name] = value.copy()
        return twin
