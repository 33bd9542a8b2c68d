"""Profiles for instruments that exchange lines of text."""

import re
from collections.abc import Callable, Mapping, Sequence
from functools import partial
from itertools import permutations
from typing import Annotated, Literal, Self, cast

from pydantic import Field, model_validator

from drivers.base import Driver, Setup
from drivers.links.framing import Framing, Request, split_lines
from drivers.links.serial import SerialLink
from drivers.profiles.driver import Bus, Sample
from drivers.profiles.kinds import driver_for
from drivers.profiles.model import Check, Command, Fault, Point, Profile, Sensor, Setting, Switch
from drivers.profiles.patterns import ANY, COLUMN, NUMBER, VALUE, Pattern, match
from protocol.model import InputError, Model, Name
from protocol.permit import Permit

Word = Annotated[str, Field(pattern=r"^[A-Za-z0-9_.+-]{1,32}$")]
Prompt = Annotated[str, Field(pattern=r"^[!-~][ -~]{0,15}$")]


class Message(Point):
    send: Pattern
    """One line of ASCII. A command has {value} once."""
    words: dict[Word, int] = Field(default_factory=dict)
    """Words that stand for numbers in {value}, such as ON = 1."""

    def require_values(self, key: str, count: int) -> None:
        if (text := getattr(self, key)) is not None and text.count(VALUE) != count:
            raise InputError(f"must have {VALUE} once" if count else f"cannot have {VALUE}", key)

    @model_validator(mode="after")
    def _sends_plain_text(self) -> Self:
        if ANY in self.send or COLUMN in self.send or not self.send.isascii():
            raise InputError(f"must be ASCII text, without {ANY} or {COLUMN}", "send")
        return self


class Query(Message):
    reply: Pattern
    """The whole line that answers a query, with {value} once. A space matches any run of spaces."""

    def parse(self, line: bytes) -> Sample | None:
        """None unless the line is this query's reply."""
        # Latin-1 gives every byte a character, so that a unit such as °C can match.
        text = line.decode("latin-1")
        if isinstance(self, Check) and self.matches:
            return (found := match(self.reply, text, ".+")) and Sample(found[1])
        if self.words:
            found = match(self.reply, text, "|".join(map(re.escape, self.words)))
            return found and Sample(self.words[found[1]])
        return (found := match(self.reply, text, NUMBER)) and Sample(
            float(found[1].replace(" ", ""))
        )

    @model_validator(mode="after")
    def _asks_for_one_value(self) -> Self:
        self.require_values("send", 0)
        self.require_values("reply", 1)
        return self


class Instruction(Message):
    reply: Pattern | None = None
    """For a command or switch: the acknowledgement, if the device sends one."""
    decimals: Annotated[int, Field(ge=0, le=6)] = 0
    """Digits after the point in a command's value."""

    @property
    def raw_step(self) -> float:
        return 10.0**-self.decimals

    def line(self, raw: float | None) -> str:
        """A value is only ever digits or one of the profile's words, so it cannot end a command."""
        if raw is None:
            return self.send
        if self.words:
            word = next(word for word, number in self.words.items() if number == round(raw))
            return self.send.replace(VALUE, word)
        return self.send.replace(VALUE, f"{raw:z.{self.decimals}f}")


class LineCheck(Query, Check):
    pass


class LineSetting(LineCheck, Setting):
    pass


class LineSensor(Query, Sensor):
    pass


class LineFault(Query, Fault):
    pass


class LineSwitch(Instruction, Switch):
    value: None = None
    read_back: LineCheck

    @model_validator(mode="after")
    def _is_fixed(self) -> Self:
        self.require_values("send", 0)
        self.require_values("reply", 0)
        return self


class LineCommand(Instruction, Command):
    start: LineSwitch | None = None
    stop: LineSwitch | None = None
    read_back: Query

    @model_validator(mode="after")
    def _carries_every_value(self) -> Self:
        self.require_values("send", 1)
        self.require_values("reply", 0)
        if self.words:
            if self.decimals or (self.scale, self.offset) != (1, 0):
                raise InputError("cannot be given with decimals, scale or offset", "words")
            numbers = set(self.words.values())
            covered = sum(self.min <= number <= self.max for number in numbers)
            if covered <= self.max - self.min or self.safe not in (None, *numbers):
                raise InputError("needs a word for safe and each number from min to max", "words")
        return self


class LineProfile(Profile):
    ending: Literal["\r\n", "\r", "\n"]
    """Ends each line that is sent. A reply may end in any of the three."""
    prompts: Annotated[list[Prompt], Field(max_length=8)] = Field(default_factory=list)
    """What the device sends with no line end. At the start of a line, each is a line of its own."""
    identity: LineCheck
    marks: Mapping[Name, LineCheck] = Field(default_factory=dict)
    settings: Mapping[Name, LineSetting] = Field(default_factory=dict)
    readings: Mapping[Name, LineSensor] = Field(default_factory=dict)
    faults: Mapping[Name, LineFault] = Field(default_factory=dict)
    commands: Mapping[Name, LineCommand] = Field(default_factory=dict)

    def driver(self, setup: Setup) -> Driver:
        Model.model_validate(setup.device.options)
        return driver_for(setup, self, LineBus(setup, self.ending, self.prompts))

    @model_validator(mode="after")
    def _prompts_differ(self) -> Self:
        for one, other in permutations((prompt.rstrip() for prompt in self.prompts), 2):
            if one.startswith(other):
                raise InputError(f"{one!r} begins with {other!r}", "prompts")
        return self


def split_with_prompts(prompts: re.Pattern[bytes], received: bytes) -> tuple[list[bytes], bytes]:
    lines, rest = split_lines(received)
    frames: list[bytes] = []
    for line in (*lines, rest):
        at = 0
        while prompt := prompts.match(line, at):
            frames.append(prompt[1])
            at = prompt.end()
        frames.append(line[at:])
    rest = frames.pop()
    return [frame for frame in frames if frame.strip()], rest


class LineBus(Bus):
    def __init__(self, setup: Setup, ending: str, prompts: Sequence[str]) -> None:
        self._device, self._ending = setup.name, ending
        choices = b"|".join(re.escape(prompt.rstrip().encode()) for prompt in prompts)
        split = partial(split_with_prompts, re.compile(b" *(%b)" % choices))
        self._link = SerialLink(setup, Framing(split if prompts else split_lines))

    async def identify(self, point: Check, describe: Callable[[Sample], str]) -> str:
        return await self._link.identify(self._ask(cast(Query, point)).map(describe))

    async def read(self, points: Sequence[Point]) -> list[Sample]:
        return [await self._link.read(self._ask(cast(Query, point))) for point in points]

    async def act(self, permit: Permit, point: Point, raw: float | None) -> None:
        await self._link.act(self._device, permit, self._tell(cast(Instruction, point), raw))

    async def halt(self, point: Point, raw: float | None) -> None:
        await self._link.halt(self._tell(cast(Instruction, point), raw))

    def _ask(self, query: Query) -> Request[Sample]:
        return Request((query.send + self._ending).encode(), lambda lines: query.parse(lines[-1]))

    def _tell(self, instruction: Instruction, raw: float | None) -> Request[re.Match[str]]:
        data, reply = (instruction.line(raw) + self._ending).encode(), instruction.reply
        if reply is None:
            return Request(data)
        return Request(data, lambda lines: match(reply, lines[-1].decode("latin-1")))


PROFILE = LineProfile
