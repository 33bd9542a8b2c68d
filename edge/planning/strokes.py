"""The operations by which a syringe pump moves liquid."""

from math import ceil

from edge.planning.head_moves import HeadMoves
from edge.planning.latching import require_on_deck
from edge.planning.unplannable import Operations, Unplannable, stroke_volumes_nl
from edge.planning.wastes import best_waste
from interlocks.circumstances import Circumstances
from interlocks.clearance import BOTTOM_CLEARANCE_MM
from interlocks.decide import Interlock
from interlocks.ledger import Ledger
from interlocks.liquids.contents import Contents
from interlocks.mechanisms.syringe import Flush, Syringes
from interlocks.metrology.plunger import largest_stroke_nl, steps_for
from interlocks.plumbing.carry_over import film_of
from interlocks.scene import scene_of
from protocol.devices import Pump, ValvePort
from protocol.layout import syringe_of, tube_of
from protocol.operations import Draw, Push
from protocol.volume import microlitres, nanolitres

# A flush must clear the tube even if an uncalibrated pump delivers a quarter less.
_FLUSH_PER_HOLD_UP = 1.5


class Strokes:
    def __init__(self, interlock: Interlock, head: HeadMoves) -> None:
        self._interlock, self._head, self.layout = interlock, head, interlock.layout
        self._wastes = [
            name for name, place in self.layout.vessels.items() if place.role == "waste"
        ]
        self._changes_liquid = {
            name
            for name, pump in self.layout.pumps.items()
            if pump.wash_with
            or len({self.layout.vessels[inlet].holds or inlet for inlet in pump.inlets}) > 1
        }

    def aim(self, pump: Pump, vessel: str, ledger: Ledger) -> Operations:
        if vessel not in pump.outlets and pump.nozzle:
            return self._head.hover(pump.nozzle, vessel, ledger)
        return iter(())

    @staticmethod
    def port_to(pump: Pump, vessel: str) -> ValvePort:
        return pump.outlets.get(vessel, pump.nozzle_port)

    def transfer(
        self,
        name: str,
        source: str,
        target: str,
        volume_nl: int,
        ledger: Ledger,
        given: Circumstances,
    ) -> Operations:
        pump = self.layout.pumps[name]
        if name not in self._changes_liquid:
            yield from self._discard(name, ledger, given)
        else:
            yield from self.prepare(name, source, ledger, given)
            if target not in pump.outlets:
                yield from self.flush(name, source, ledger, given)
        largest_nl = largest_stroke_nl(ledger, name, pump)
        if source not in pump.sources and pump.max_dip_ul:
            largest_nl = min(largest_nl, nanolitres(pump.max_dip_ul))
        for share in stroke_volumes_nl(volume_nl, largest_nl):
            steps = steps_for(ledger, name, pump, share)
            yield from self.stroke(name, source, target, share, steps, ledger)

    def prepare(self, name: str, source: str, ledger: Ledger, given: Circumstances) -> Operations:
        """Discard what an earlier action left in the syringe, and wash out other liquids."""
        pump = self.layout.pumps[name]
        yield from self._discard(name, ledger, given)
        if pump.wash_with and self._would_foul(name, ledger.contents(source), ledger):
            yield from self.wash(name, ledger, given)

    def _would_foul(self, name: str, liquid: Contents, ledger: Ledger) -> bool:
        """With another reagent, or with more of one that it has."""
        pump, syringe = self.layout.pumps[name], syringe_of(name)
        if ledger.contents(syringe).solids:
            return True
        left = self._traces_in(name, ledger)
        film = film_of(syringe, liquid, nanolitres(pump.carry_over_ul), ledger.vessels)
        richer = {reagent for reagent, _ in film if reagent in liquid.parts}
        return bool(((left - liquid.traces) | richer) - {pump.wash_with})

    def _traces_in(self, name: str, ledger: Ledger) -> frozenset[str]:
        """In all that a wash goes through."""
        pump, traces = self.layout.pumps[name], ledger.contents(syringe_of(name)).traces
        if pump.nozzle:
            traces |= ledger.contents(tube_of(name, pump.nozzle_port)).traces
        return traces

    def wash(self, name: str, ledger: Ledger, given: Circumstances) -> Operations:
        pump = self.layout.pumps[name]
        yield from self._discard(name, ledger, given)
        source = next(v for v in pump.inlets if self.layout.vessels[v].holds == pump.wash_with)
        volume_nl = nanolitres(pump.rinse_ul)
        yield from self._rinse(name, source, volume_nl, pump.wash_strokes, ledger, given)

    def flush(self, name: str, source: str, ledger: Ledger, given: Circumstances) -> Operations:
        """Fill the nozzle's tube from this source. A dose pushes out what the tube holds, which
        after a wash or another reagent is not what was asked for."""
        pump = self.layout.pumps[name]
        if source not in pump.inlets or name not in self._changes_liquid:
            return
        so_far = ledger.of(Syringes).flushes.get(name, Flush(""))
        hold_up_ul = pump.hold_up_at(pump.nozzle_port) or 0
        total_nl = nanolitres(max(pump.prime_ul, _FLUSH_PER_HOLD_UP * hold_up_ul))
        is_same = so_far[:2] == (source, pump.nozzle_port)
        if so_far.pushed_nl * is_same >= total_nl:
            return
        if self.layout.vessels[self.waste_for(name, source, ledger, given)].mouth is None:
            message = f"{name} has no waste on the deck into which to flush its nozzle."
            raise Unplannable("plumbing", message, "Give a waste a mouth in station.toml.")
        strokes = ceil(total_nl / nanolitres(pump.rinse_ul))
        volume_nl = max(ceil(total_nl / strokes), nanolitres(pump.min_dose_ul))
        yield from self._rinse(name, source, volume_nl, strokes, ledger, given)

    def _rinse(
        self,
        name: str,
        source: str,
        volume_nl: int,
        strokes: int,
        ledger: Ledger,
        given: Circumstances,
    ) -> Operations:
        pump = self.layout.pumps[name]
        waste = self.waste_for(name, source, ledger, given)
        steps = steps_for(ledger, name, pump, volume_nl)
        calibrated = not given.is_calibrating
        if not calibrated:
            steps = round(microlitres(volume_nl) / pump.resolution_ul)
        port = self.port_to(pump, waste)
        # Through the nozzle even if a fixed tube leads there too: it is the nozzle that needs it.
        if pump.nozzle and self.layout.vessels[waste].mouth:
            port = pump.nozzle_port
            yield from self._head.hover(pump.nozzle, waste, ledger)
        for _ in range(strokes):
            yield Draw(name, source, pump.inlets[source], volume_nl, steps, calibrated)
            yield Push(name, waste, port, volume_nl, steps, calibrated)

    def stroke(
        self,
        name: str,
        source: str,
        target: str,
        volume_nl: int,
        steps: int,
        ledger: Ledger,
        calibrated: bool = True,
    ) -> Operations:
        pump = self.layout.pumps[name]
        if source in pump.sources:
            # Travel first: if the way is blocked, nothing is left standing in the syringe.
            yield from self.aim(pump, target, ledger)
            if not pump.barrel:
                yield Draw(name, source, pump.inlets[source], volume_nl, steps, calibrated)
        else:
            yield from self._dip(pump, source, ledger)
            yield Draw(name, source, pump.nozzle_port, volume_nl, steps, calibrated)
            yield from self._head.withdraw(ledger)
            yield from self.aim(pump, target, ledger)
        yield Push(name, target, self.port_to(pump, target), volume_nl, steps, calibrated)

    def waste_for(self, name: str, source: str | None, ledger: Ledger, given: Circumstances) -> str:
        """The first waste that may take what the syringe and the source hold, else the first."""
        pump = self.layout.pumps[name]
        wastes = [waste for waste in self._wastes if self.layout.reaches(name, waste)]
        if not wastes:
            remedy = "Add a waste vessel to station.toml."
            raise Unplannable("plumbing", f"{name} reaches no waste.", remedy)
        reagents = self._traces_in(name, ledger)
        # A syringe that the station has never seen empty may hold any of its reagents.
        unseen = [] if syringe_of(name) in ledger.vessels.contents else self.layout.stocks_of(name)
        for vessel in [source] if source else unseen:
            reagents |= {self.layout.vessels[vessel].holds or ""}
        return best_waste(wastes, reagents, pump.syringe_ul, self._interlock, ledger, given)

    def _discard(self, name: str, ledger: Ledger, given: Circumstances) -> Operations:
        if steps := ledger.of(Syringes).plungers.get(name):
            pump, waste = self.layout.pumps[name], self.waste_for(name, None, ledger, given)
            yield from self.aim(pump, waste, ledger)
            volume_nl = ceil(ledger.contents(syringe_of(name)).total.high)
            yield Push(name, waste, self.port_to(pump, waste), volume_nl, steps, calibrated=False)

    def _dip(self, pump: Pump, vessel: str, ledger: Ledger) -> Operations:
        require_on_deck(vessel, self.layout, ledger)
        layout = scene_of(self.layout, ledger).layout
        mouth = layout.vessels[vessel].mouth
        assert pump.nozzle and mouth
        yield from self._head.hover(pump.nozzle, vessel, ledger)
        x, y, _ = self._head.above(pump.nozzle, mouth.solid, *mouth.centre_mm[:2], ledger)
        depth = mouth.bottom_mm + BOTTOM_CLEARANCE_MM - layout.nozzles[pump.nozzle][2]
        yield self._head.straight((x, y, depth), ledger, inside=vessel)
