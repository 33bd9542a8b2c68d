"""What a trace does not say, and a busy PC makes matter: when a driver read its clock, and whether
one call's timer fired before another woke to its reply. A replay that parts from the trace tries
the other possibilities just before that line. The bytes and the results must still be the same."""

from collections.abc import Callable, Mapping
from enum import Enum, auto
from typing import NamedTuple

SLACK_S = 0.05
_TRIED = 16


class Guess(Enum):
    REPLY_FIRST = auto()
    DUE_TIMERS_FIRST = auto()
    NEAR_TIMERS_FIRST = auto()
    CLOCK_EARLIER = auto()
    CLOCK_LATER = auto()


OF_A_RACE = (Guess.REPLY_FIRST, Guess.DUE_TIMERS_FIRST, Guess.NEAR_TIMERS_FIRST)
CLOCK_SHIFTS_S = {Guess.CLOCK_EARLIER: -SLACK_S, Guess.CLOCK_LATER: SLACK_S}

Guesses = Mapping[int, Guess]
"""By line."""


class Parting(NamedTuple):
    line: int
    problem: str
    possible: list[tuple[int, Guess]]
    """At the lines up to there."""


def furthest(replay: Callable[[Guesses], Parting | None]) -> Parting | None:
    """None if the drivers can follow the whole trace."""
    guesses: Guesses = {}
    parting = replay(guesses)
    while parting:
        for line, guess in reversed(parting.possible[-_TRIED:]):
            other = replay(tried := {**guesses, line: guess})
            if other is None or other.line > parting.line:
                guesses, parting = tried, other
                break
        else:
            break
    return parting
