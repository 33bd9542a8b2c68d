"""The guard's step function, as in firmware/src/guard.c. firmware/vectors.txt binds the two."""

from dataclasses import dataclass
from enum import IntEnum

TIMEOUT_CEILING_MS = 2000
BUTTON_HOLD_MS = 20
SLOW_TICK_MS = 50
DISCREPANCY_TICKS = 10
CONTACTOR_TICKS = 4
ARM_WINDOW_TICKS = 20

ESTOP_A, ESTOP_B, DOOR, CONTACTOR_RELEASED, BUTTON = 1, 2, 4, 8, 16
ESTOP = ESTOP_A | ESTOP_B
READY = ESTOP | DOOR | CONTACTOR_RELEASED

BLANK = 0xFF

Tick = IntEnum("Tick", "NONE MS SLOW", start=0)
Kind = IntEnum("Kind", "NONE STATUS ARM BEAT TRIP", start=0)
Cause = IntEnum("Cause", "NONE ESTOP DOOR CONTACTOR HEARTBEAT HOST WATCHDOG MEMORY", start=0)
Result = IntEnum(
    "Result",
    "OK STALE NOT_ARMED ALREADY_ARMED BAD_TIMEOUT INPUT_OPEN BUTTON_NEEDED UNKNOWN_KIND",
    start=0,
)


@dataclass(frozen=True)
class Request:
    kind: int
    counter: int
    boot_id: int
    challenge: int
    timeout_ms: int


def _latch_code(cause: Cause) -> int:
    return cause << 4 | cause ^ 0x0F


def _count(ticks: int, condition: bool, tick: Tick, limit: int) -> int:
    return min(ticks + (tick == Tick.SLOW), limit) if condition else 0


class Logic:
    """One boot of the guard."""

    def __init__(self, boot_id: int, memory: tuple[int, int] = (BLANK, BLANK)) -> None:
        self.boot_id = self.challenge = boot_id
        self.counter = self.timeout_ms = self.age_ms = 0
        self.relay = False
        self.cause = self.latch = Cause.NONE
        self._arm_ticks = self._discrepancy_ticks = self._contactor_ticks = self._button = 0
        self.discrepancy = memory[1] != BLANK
        for cause in (Cause.ESTOP, Cause.DOOR, Cause.CONTACTOR):
            if memory[0] == _latch_code(cause):
                self._trip_and_latch(cause)
        if memory != (BLANK, BLANK):
            self._trip_and_latch(Cause.MEMORY)

    @property
    def memory(self) -> tuple[int, int]:
        """What the EEPROM holds."""
        return _latch_code(self.latch) if self.latch else BLANK, 0 if self.discrepancy else BLANK

    def step(self, inputs: int, tick: Tick, request: Request | None = None) -> Result:
        if self.relay and tick:
            self.age_ms += 1
        if self._arm_ticks and tick == Tick.SLOW:
            self._arm_ticks -= 1
        self._watch_contacts(inputs, tick)
        if self.relay and self.age_ms >= self.timeout_ms:
            self._trip(Cause.HEARTBEAT)
        self._watch_button(inputs, tick)
        return Result.OK if request is None else self._serve(inputs, request)

    def _trip(self, cause: Cause) -> None:
        if self.relay:
            self._contactor_ticks = 0
        self.relay = False
        self._arm_ticks = 0
        self.cause = self.cause or cause

    def _trip_and_latch(self, cause: Cause) -> None:
        self._trip(cause)
        self.latch = self.latch or cause

    def _watch_contacts(self, inputs: int, tick: Tick) -> None:
        channels = inputs & ESTOP
        if channels != ESTOP:
            self._trip_and_latch(Cause.ESTOP)
        if not inputs & DOOR:
            self._trip_and_latch(Cause.DOOR)

        disagree = channels in (ESTOP_A, ESTOP_B)
        self._discrepancy_ticks = _count(self._discrepancy_ticks, disagree, tick, DISCREPANCY_TICKS)
        if self._discrepancy_ticks == DISCREPANCY_TICKS:
            self.discrepancy = True
        if not channels:
            self.discrepancy = False

        wrong = bool(inputs & CONTACTOR_RELEASED) == self.relay
        self._contactor_ticks = _count(self._contactor_ticks, wrong, tick, CONTACTOR_TICKS)
        if self._contactor_ticks == CONTACTOR_TICKS:
            self._trip_and_latch(Cause.CONTACTOR)

    def _watch_button(self, inputs: int, tick: Tick) -> None:
        if not self.latch or self.discrepancy or inputs & READY != READY:
            self._button = 0
        elif inputs & BUTTON:
            if tick and 0 < self._button <= BUTTON_HOLD_MS:
                self._button += 1
        elif self._button > BUTTON_HOLD_MS:
            self.latch = Cause.NONE
            self._button = 0
        else:
            self._button = 1

    def _serve(self, inputs: int, request: Request) -> Result:
        match request.kind:
            case Kind.STATUS:
                if not self.relay and not self.latch:
                    self._renew_challenge()
                    self._arm_ticks = ARM_WINDOW_TICKS
                return Result.OK
            case Kind.ARM:
                return self._arm(inputs, request)
            case Kind.BEAT:
                return self._beat(request)
            case Kind.TRIP:
                self._trip(Cause.HOST)
                return Result.OK
        return Result.UNKNOWN_KIND

    def _arm(self, inputs: int, request: Request) -> Result:
        invited, self._arm_ticks = self._arm_ticks > 0, 0
        if self.relay:
            return Result.ALREADY_ARMED
        if not 0 < request.timeout_ms <= TIMEOUT_CEILING_MS:
            return Result.BAD_TIMEOUT
        if inputs & READY != READY:
            return Result.INPUT_OPEN
        if self.latch:
            return Result.BUTTON_NEEDED
        if not invited or not self._answers_challenge(request):
            return Result.STALE
        self.relay, self.cause, self.timeout_ms = True, Cause.NONE, request.timeout_ms
        return self._feed(request)

    def _beat(self, request: Request) -> Result:
        if not self.relay:
            return Result.NOT_ARMED
        ahead = (request.counter - self.counter) % 0x10000
        if not self._answers_challenge(request) or not 0 < ahead < 0x8000:
            return Result.STALE
        return self._feed(request)

    def _answers_challenge(self, request: Request) -> bool:
        return (request.boot_id, request.challenge) == (self.boot_id, self.challenge)

    def _feed(self, request: Request) -> Result:
        self.age_ms, self.counter = 0, request.counter
        self._renew_challenge()
        return Result.OK

    def _renew_challenge(self) -> None:
        self.challenge = (self.challenge * 1664525 + 1013904223) % 2**32
