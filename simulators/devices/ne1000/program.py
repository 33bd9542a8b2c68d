"""An NE-1000's stored program, and the motor that runs it."""

from collections.abc import Callable
from dataclasses import dataclass
from math import pi

from simulators.timeline import Activity, Timeline
from simulators.world.barrel import Barrel

PHASES = 41
RATE_UL_S = {"UM": 1 / 60, "MM": 1000 / 60, "UH": 1 / 3600, "MH": 1000 / 3600}
VOLUME_UL = {"UL": 1.0, "ML": 1000.0}
_LARGEST_IN_UL_MM = 14.0
_PUSHER_MM_S = (0.04205 / 3600, 51.005 / 60)
_ENDLESS_UL = 1e7


@dataclass
class Phase:
    function: str = "STP"
    rate: float = 1.0
    rate_unit: str = "MH"
    volume: float = 0.0  # in whatever unit is in force when it runs
    direction: str = "INF"


class Program:
    def __init__(
        self, barrel: Barrel, timeline: Timeline, bore_mm: float, alarm: Callable[[str], None]
    ) -> None:
        self._barrel, self._timeline, self._bore_mm, self._alarm = barrel, timeline, bore_mm, alarm
        self.phases = [Phase("RAT"), *(Phase() for _ in range(PHASES - 1))]
        self.selected = 0
        self.stalls: Callable[[], bool] = lambda: False
        self._activity: Activity | None = None
        self._left_ul: float | None = None  # of the phase under way or paused
        self.set_diameter(26.59)

    @property
    def phase(self) -> Phase:
        return self.phases[self.selected]

    @property
    def moving(self) -> bool:
        return self._activity is not None

    @property
    def status(self) -> str:
        if self.moving:
            return self.phase.direction[0]
        return "S" if self._left_ul is None else "P"

    def set_diameter(self, diameter_mm: float) -> None:
        self.diameter_mm = diameter_mm
        self.volume_unit = "UL" if diameter_mm <= _LARGEST_IN_UL_MM else "ML"
        self.totals_ul = {"INF": 0.0, "WDR": 0.0}

    def can_pump_at(self, rate: float, unit: str) -> bool:
        speed_mm_s = rate * RATE_UL_S[unit] / (pi * self.diameter_mm**2 / 4)
        return _PUSHER_MM_S[0] <= speed_mm_s <= _PUSHER_MM_S[1]

    def run(self) -> None:
        """Resume a paused phase, or start from the first."""
        if self._left_ul is None:
            self._enter(0)
        else:
            self.selected = self._running
            self._pump(self._left_ul)

    def pause(self) -> None:
        self._timeline.cancel(self._activity)
        self._activity = None

    def cancel(self) -> None:
        self.pause()
        self.selected, self._left_ul = 0, None

    def _enter(self, index: int) -> None:
        if index == PHASES or self.phases[index].function == "STP":
            self.cancel()
            return
        self.selected = self._running = index
        self._pump(self.phase.volume * VOLUME_UL[self.volume_unit] or _ENDLESS_UL)

    def _pump(self, volume_ul: float) -> None:
        phase = self.phase
        if not self.can_pump_at(phase.rate, phase.rate_unit):
            self.cancel()
            self._alarm("O")
            return
        self._left_ul = volume_ul
        # The pump counts by the diameter that it was told, and the liquid moves by the true one.
        swept_ul = volume_ul * (self._bore_mm / self.diameter_mm) ** 2
        infuses = phase.direction == "INF"
        move = (self._barrel.begin_push if infuses else self._barrel.begin_draw)(swept_ul)
        reach = 0.5 if infuses and self.stalls() else 1.0

        def progress(share: float) -> None:
            made = move(share * reach)
            self.totals_ul[phase.direction] += volume_ul * made
            self._left_ul = (self._left_ul or 0.0) - volume_ul * made
            if made < share * reach:
                stall()

        def stall() -> None:
            self.pause()
            self._alarm("S")

        seconds = volume_ul * reach / (phase.rate * RATE_UL_S[phase.rate_unit])
        finish = stall if reach < 1 else lambda: self._enter(self._running + 1)
        self._activity = self._timeline.begin(seconds, finish, progress)
