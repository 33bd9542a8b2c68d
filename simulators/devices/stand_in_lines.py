"""A stand-in that exchanges lines of text."""

import re
from collections import defaultdict

from pydantic import Field

from simulators.device import Context
from simulators.stand_in import device, replies
from simulators.stand_in.tables import Spot, StandInOptions, Value
from simulators.wire.serial import LineBuffer, SerialDevice, SerialOptions


class Message(Spot):
    send: str
    reply: str | None = None
    words: dict[str, int] = Field(default_factory=dict)

    def spelled(self, raw: Value) -> str:
        if isinstance(raw, str):
            return raw
        words = (word for word, number in self.words.items() if number == round(raw))
        return next(words, f"{raw:z.12g}")

    def carried_by(self, line: str) -> list[float] | None:
        value = "|".join(map(re.escape, self.words)) or r"-?[0-9]+(?:\.[0-9]+)?"
        found = re.fullmatch(f"({value})".join(map(re.escape, self.send.split("{value}"))), line)
        return found and [float(self.words.get(each, each)) for each in found.groups()]


class LinesOptions(StandInOptions[Message], SerialOptions):
    ending: str = Field(default="\r\n", min_length=1)


class Model(device.StandIn[Message], SerialDevice):
    """It says nothing to a line that it does not know."""

    Options = LinesOptions
    FAULTS = SerialDevice.FAULTS | device.FAULTS
    COMMANDS = device.COMMANDS

    def __init__(self, name: str, options: LinesOptions, context: Context) -> None:
        super().__init__(name, options, context)
        self._lines, patterns = LineBuffer(options.ending.encode()), defaultdict(list)
        for query, _ in self.shown():
            patterns[query.send].append(query.reply or "{value}")
        self._replies = {send: replies.lines_for(each) for send, each in patterns.items()}

    def receive(self, data: bytes) -> None:
        for line in self._lines.feed(data) if self.has_power else ():
            self.commands += 1
            if answer := self._answer(line.decode("latin-1")):
                self.reply("".join(f"{each}\r\n" for each in answer).encode("latin-1", "replace"))
            else:
                self.reply_is_dropped()

    def _answer(self, line: str) -> list[str]:
        if line in self._replies:
            values: dict[str, str] = {}
            for query, raw in self.shown():
                if query.send == line:
                    values.pop(pattern := query.reply or "{value}", None)
                    values[pattern] = query.spelled(raw)
            return [replies.spelled(each, values) for each in self._replies[line]]
        if not self.write(lambda message: message.carried_by(line)):
            return []
        # A switch, which carries no value, goes before a command that spells the same.
        fitting = [each for each in self.targets if each.carried_by(line) is not None]
        reply = min(fitting, key=lambda each: "{value}" in each.send).reply
        return [replies.spelled(replies.line_of(reply), {})] if reply else []
