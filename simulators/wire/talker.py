"""A device that answers commands, and the ways in which its answers go wrong."""

from typing import Any

from simulators.device import Context, Device
from simulators.wire.pacer import Pacer

LINK_FAULTS = frozenset({"delay_reply", "garbage", "silent", "unplug", "power_cycle"})
COMMAND_FAULTS = frozenset({"drop_reply", "ignore"})


class Talker(Device):
    FAULTS = LINK_FAULTS | COMMAND_FAULTS

    def __init__(self, name: str, options: Any, context: Context) -> None:
        super().__init__(name, options, context)
        self._obeying: tuple[str, ...] = ()
        self._drop_reply = False

    def actuate(self, *commands: str) -> bool:
        """Count a command that moves, doses or switches on. Returns whether to carry it out."""
        self.actuations += 1
        return self.obey(*commands)

    def obey(self, *commands: str) -> bool:
        """Apply `ignore` and `drop_reply` to a command. Returns whether to carry it out."""
        self._obeying = commands
        if self.use_fault("ignore", *commands):
            return False
        self._drop_reply = self.use_fault("drop_reply", *commands) is not None
        return True

    def reply_is_dropped(self) -> bool:
        dropped, self._drop_reply = self._drop_reply, False
        return dropped

    def transmit(self, data: bytes, outbox: Pacer) -> None:
        commands, self._obeying = self._obeying, ()
        if "silent" in self.faults:
            return
        if self.use_fault("garbage", *commands):
            data = self.random.randbytes(len(data))
        delay = self.use_fault("delay_reply", *commands)
        outbox.put(data, delay.seconds or 0.0 if delay else 0.0)
