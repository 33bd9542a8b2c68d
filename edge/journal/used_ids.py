"""Tells most new action ids from used ones without asking the disk, in a fixed amount of memory."""

_SLOTS = 2**18
PAGE = 500


class UsedIds:
    """It never takes a used id for new. It may take a new one for used, which costs only the look
    at the disk. Those from earlier runs are taken in a page at a time, to keep start-up flat."""

    def __init__(self) -> None:
        self._is_taken = bytearray(_SLOTS)
        self.unread_after: str | None = ""
        """The stored ids that sort after this are still to be taken in."""

    def add(self, action: str) -> None:
        self._is_taken[hash(action) % _SLOTS] = True

    def add_page(self, actions: list[str]) -> None:
        """The stored ids, in order, that followed `unread_after` now or earlier."""
        for action in actions:
            self.add(action)
        self.unread_after = actions[-1] if len(actions) == PAGE else None

    def may_have(self, action: str) -> bool:
        return self.unread_after is not None or bool(self._is_taken[hash(action) % _SLOTS])
