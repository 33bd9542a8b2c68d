"""Chooses the pump or pipette for a dose, and the source."""

from functools import lru_cache
from math import inf

from edge.planning.head_moves import HeadMoves
from edge.planning.latching import open_to_head
from edge.planning.pipetting import Pipetting
from edge.planning.pump_runs import Running
from edge.planning.strokes import Strokes
from edge.planning.unplannable import Operations, Unplannable
from edge.planning.weighing_choice import Weighing
from interlocks.circumstances import Circumstances
from interlocks.decide import Interlock
from interlocks.ledger import Ledger
from protocol.volume import nanolitres

_KEPT = 4096


class Dosing:
    def __init__(self, interlock: Interlock, head: HeadMoves) -> None:
        self.layout = layout = interlock.layout
        self.strokes, self.pipetting = Strokes(interlock, head), Pipetting(interlock, head)
        self.weighing = Weighing(layout)
        self.running, self._pumps = Running(interlock), [*layout.pumps, *layout.lines]
        self._stocks: dict[tuple[str, str], list[str]] = {}
        for name in layout.dosers:
            for stock in layout.stocks_of(name):
                self._stocks.setdefault((name, layout.vessels[stock].holds or ""), []).append(stock)
        self._pumps_with = {
            reagent: [name for name in self._pumps if (name, reagent) in self._stocks]
            for reagent in layout.station.reagents
        }
        # Eight wells are filled only by a step that names the pipette.
        singles = [name for name, each in layout.channels.items() if len(each.tips) == 1]
        self._singles = sorted(singles, key=lambda name: -layout.pipettes[name].max_ul)
        self._only_supply = lru_cache(_KEPT)(self._find_only_supply)

    def pipettes_for(self, volume_nl: int) -> list[str]:
        """First the smallest that takes it at once, then the largest that can dose so little."""

        def unsuitability(name: str) -> tuple[bool, float]:
            pipette = self.layout.pipettes[name]
            if volume_nl < nanolitres(pipette.min_dose_ul):
                return True, pipette.min_dose_ul
            return False, pipette.max_ul if volume_nl <= nanolitres(pipette.max_ul) else inf

        return sorted(self._singles, key=unsuitability)

    def dispense(
        self,
        reagent: str,
        target: str,
        volume_nl: int,
        ledger: Ledger,
        given: Circumstances,
        device: str | None = None,
    ) -> Operations:
        if not volume_nl:
            return
        only = None if device else self._only_supply(reagent, target)
        name, source = only or self._supply(reagent, target, volume_nl, ledger, device)
        for vessel in self._under(name, source, ledger):
            if others := ledger.contents(vessel).reagents - {reagent}:
                message = (
                    f"{vessel} should hold {reagent}, and is recorded as holding {min(others)}."
                )
                raise Unplannable("plumbing", message, "Have a technician put that right.")
        yield from self._means(name).transfer(name, source, target, volume_nl, ledger, given)

    def transfer(
        self,
        source: str,
        target: str,
        volume_nl: int,
        ledger: Ledger,
        given: Circumstances,
        device: str | None,
    ) -> Operations:
        layout = self.layout
        for name in [device] if device else [*self._pumps, *self.pipettes_for(volume_nl)]:
            if name in self._pumps:
                if self._pump_can_take(name, source, target):
                    return self._means(name).transfer(
                        name, source, target, volume_nl, ledger, given
                    )
            elif device or (layout.reaches(name, source) and layout.reaches(name, target)):
                return self.pipetting.transfer(name, source, target, volume_nl, ledger, given)
        message = f"No {self._any_doser} can take liquid from {source} to {target}."
        raise Unplannable("plumbing", message, "Choose other vessels.")

    def filled_with(self, vessel: str, device: str | None) -> tuple[str, ...]:
        """The vessels that a dose to this one goes into."""
        channels = self.layout.channels.get(device or "")
        return over.vessels if channels and (over := channels.over(vessel)) else (vessel,)

    @property
    def _any_doser(self) -> str:
        return "pump, nor any pipette with one channel," if self.layout.pipettes else "pump"

    def _means(self, name: str) -> Pipetting | Running | Strokes:
        if name in self.layout.lines:
            return self.running
        return self.pipetting if name in self.layout.pipettes else self.strokes

    def _under(self, name: str, source: str, ledger: Ledger) -> tuple[str, ...]:
        is_pump = name in self._pumps
        return (source,) if is_pump else self.pipetting.over(name, source, ledger).vessels

    def _find_only_supply(self, reagent: str, target: str) -> tuple[str, str] | None:
        """The pump and its stock, if there is no choice for the ledger to decide."""
        able = self._able(self._pumps_with[reagent], reagent, target)
        options = [(name, stock) for name in able for stock in self._stocks[name, reagent]]
        return options[0] if len(options) == 1 else None

    def _supply(
        self, reagent: str, target: str, volume_nl: int, ledger: Ledger, device: str | None
    ) -> tuple[str, str]:
        """The first source with enough, else the last."""
        layout = self.layout
        if device in layout.pipettes:
            self.pipetting.over(device or "", target, ledger)
        # Pipettes share their stocks, so only the most suitable is tried.
        able = self._able([device] if device else self._pumps_with[reagent], reagent, target)
        if not (able or device):
            able = self._able(self.pipettes_for(volume_nl), reagent, target)[:1]
        if not able:
            who = f"{device} cannot" if device else f"No {self._any_doser} can"
            remedy = "Choose another vessel, or ask for it in a `manual` step."
            raise Unplannable("plumbing", f"{who} bring {reagent} to {target}.", remedy)
        options = [
            (name, source) for name in able for source in self._at_hand(name, reagent, ledger)
        ]
        for name, source in options[:-1]:
            low, _, slack = ledger.contents(source).total
            needed_nl = volume_nl * self._under(name, source, ledger).count(source)
            if low - slack - layout.vessels[source].dead_nl > needed_nl:
                return name, source
        return options[-1]

    def _able(self, dosers: list[str], reagent: str, target: str) -> list[str]:
        stocks, reaches = self._stocks, self.layout.reaches
        return [name for name in dosers if (name, reagent) in stocks and reaches(name, target)]

    def _at_hand(self, name: str, reagent: str, ledger: Ledger) -> list[str]:
        """A pump's stocks are on fixed tubes, which no lid closes."""
        stocks = self._stocks[name, reagent]
        return stocks if name in self.layout.pumps else open_to_head(stocks, self.layout, ledger)

    def _pump_can_take(self, name: str, source: str, target: str) -> bool:
        if line := self.layout.lines.get(name):
            return source in line.inlets and target in line.outlets
        pump, mouth = self.layout.pumps[name], self.layout.vessels[source].mouth
        has_depth = mouth is not None and mouth.has_depth
        # Only a pump that can be washed may dip, or a sample would soil a reagent's own tube.
        can_dip = has_depth and pump.nozzle and pump.wash_with
        # What is dipped stays in the nozzle's tube, so a fixed tube would get something else.
        if target in pump.outlets and pump.hold_up_at(pump.nozzle_port) is None:
            can_dip = False
        return bool(can_dip or source in pump.sources) and self.layout.reaches(name, target)
