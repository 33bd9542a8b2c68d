"""The operations by which a pipette moves liquid."""

from edge.planning.head_moves import HeadMoves
from edge.planning.latching import give_up_on, require_on_deck, secure
from edge.planning.unplannable import Operations, Unplannable, stroke_volumes_nl
from edge.planning.wastes import best_waste
from interlocks.access import closed_to_head
from interlocks.circumstances import Circumstances
from interlocks.decide import Interlock
from interlocks.ledger import Ledger
from interlocks.mechanisms.pipette_limits import floor_gap_mm, largest_nl, nominal_nl
from interlocks.mechanisms.tips import Tips
from interlocks.scene import scene_of
from protocol.channels import Channels, Over
from protocol.geometry import minus
from protocol.operations import Aspirate, DropTip, Expel, Grant, MixInPlace, PickUpTip
from protocol.records import Shortage
from protocol.volume import nanolitres, spoken

_IMMERSION_MM = 2.0


class Pipetting:
    def __init__(self, interlock: Interlock, head: HeadMoves) -> None:
        self._interlock, self._head, self.layout = interlock, head, interlock.layout
        self._room_nl = {
            name: nanolitres(self.layout.stroke_ul(name)) for name in self.layout.pipettes
        }

    def over(self, name: str, vessel: str, ledger: Ledger) -> Over:
        if (scene := scene_of(self.layout, ledger)).hindered:
            require_on_deck(vessel, self.layout, ledger)
        channels = scene.layout.channels[name]
        if over := channels.over(vessel):
            return over
        if (count := len(channels.tips)) == 1:
            message, remedy = f"{name}'s tip does not fit the mouth of {vessel}.", "Choose another."
        else:
            message = (
                f"With its rearmost over {vessel}, some of {name}'s {count} channels would miss."
            )
            remedy = "Name the well under the rearmost channel, in row A; or use a single channel."
        raise Unplannable("plumbing", message, remedy)

    def largest_nl(self, name: str, ledger: Ledger) -> int:
        """What any of its tips can take at once."""
        return largest_nl(ledger, name, self.layout.pipettes[name], self._room_nl[name])

    def transfer(
        self,
        name: str,
        source: str,
        target: str,
        volume_nl: int,
        ledger: Ledger,
        given: Circumstances,
    ) -> Operations:
        sources, targets = self.over(name, source, ledger), self.over(name, target, ledger)
        if not {*sources.vessels}.isdisjoint(targets.vessels):
            message = f"{name} would draw from a vessel that it also fills."
            raise Unplannable("plumbing", message, "Choose another column.")
        shares_nl = stroke_volumes_nl(volume_nl, max(1, self.largest_nl(name, ledger)))
        yield from self.put_down_used_tip(name, ledger, given)
        for share_nl in shares_nl:
            yield from self.fit_tip_for(name, source, ledger, given)
            yield from self.aspirate(name, source, share_nl, ledger)
            yield from self.expel(name, target, share_nl, ledger)
        yield from self.drop_tip(name, ledger, given)

    def mix(
        self,
        name: str,
        vessel: str,
        volume_nl: int,
        times: int,
        ledger: Ledger,
        given: Circumstances,
        *,
        keep_tip: bool = False,
    ) -> Operations:
        """A tip that a coordinator has fitted stays on, if it may be used."""
        tip, over = ledger.of(Tips).fitted.get(name), self.over(name, vessel, ledger)
        is_own_tip = not keep_tip and (tip is None or not tip.may_enter(over.vessels))
        if is_own_tip:
            self._require_empty(name, ledger)
            yield from self.fit_tip_for(name, vessel, ledger, given)
        yield from self._go_over(name, vessel, over, ledger)
        told_nl = nominal_nl(ledger, name, self.layout.pipettes[name], volume_nl)
        dip_mm = self._dip_mm(name, over, volume_nl, ledger)
        yield MixInPlace(name, over.vessels, dip_mm, volume_nl, told_nl, times)
        if is_own_tip:
            yield from self.drop_tip(name, ledger, given)

    def put_down_used_tip(self, name: str, ledger: Ledger, given: Circumstances) -> Operations:
        self._require_empty(name, ledger)
        if (tip := ledger.of(Tips).fitted.get(name)) and not tip.is_fresh:
            yield from self.drop_tip(name, ledger, given)

    def fit_tip_for(
        self, name: str, vessel: str, ledger: Ledger, given: Circumstances
    ) -> Operations:
        if tip := ledger.of(Tips).fitted.get(name):
            if tip.may_enter(self.over(name, vessel, ledger).vessels):
                return
            yield from self.drop_tip(name, ledger, given)
        yield from self.pick_up_tip(name, ledger, for_service=given.grant is not Grant.NONE)

    def pick_up_tip(
        self, name: str, ledger: Ledger, *, for_service: bool = False, at: str | None = None
    ) -> Operations:
        channels = self._channels(name, ledger)
        rack, _, well = at.partition("/") if at else self._next_tip(name, ledger, for_service)
        yield from secure(rack, self.layout, ledger)
        if (wells := channels.picks[rack].get(well)) is None:
            message = f"With its rearmost over {at}, some of {name}'s channels would miss."
            raise Unplannable("plumbing", message, "Name a tip in row A.")
        nozzle, top = channels.pipette.nozzle, channels.racks[rack].tops_mm[well]
        yield from self._head.travel(
            self._head.above(nozzle, rack, *top[:2], ledger), ledger, nozzle
        )
        yield PickUpTip(
            name,
            nozzle,
            rack,
            wells,
            minus(top, self.layout.nozzles[nozzle]),
            self._head.gantry.travel_mm.z[1],
            channels.tip_mm(rack),
            channels.capacity_nl(rack),
        )

    def aspirate(
        self,
        name: str,
        source: str,
        volume_nl: int,
        ledger: Ledger,
        *,
        air_nl: int = 0,
        on_trial_nl: int | None = None,
    ) -> Operations:
        """`on_trial_nl` is what to tell a pipette that is itself being tested."""
        over = self.over(name, source, ledger)
        yield from self._go_over(name, source, over, ledger)
        told_nl = on_trial_nl or nominal_nl(ledger, name, self.layout.pipettes[name], volume_nl)
        dip_mm = self._dip_mm(name, over, volume_nl, ledger)
        yield Aspirate(name, over.vessels, dip_mm, volume_nl, told_nl, air_nl, on_trial_nl is None)

    def expel(
        self, name: str, target: str, volume_nl: int, ledger: Ledger, *, calibrated: bool = True
    ) -> Operations:
        over, channels = self.over(name, target, ledger), self.layout.channels[name]
        yield from self._go_over(name, target, over, ledger)
        tip = ledger.of(Tips).fitted.get(name)
        empties = not calibrated or volume_nl >= ledger.contents(channels.tips[0]).total.low
        if tip and not empties:
            told_nl = tip.air_nl + nominal_nl(ledger, name, channels.pipette, volume_nl)
        else:
            told_nl = tip.nominal_nl if tip else volume_nl
        yield Expel(name, over.vessels, volume_nl, told_nl, empties, calibrated)

    def drop_tip(
        self, name: str, ledger: Ledger, given: Circumstances, *, homes: bool = False
    ) -> Operations:
        channels = self._channels(name, ledger)
        traces = (reagent for tip in channels.tips for reagent in ledger.contents(tip).traces)
        waste = best_waste(
            channels.bins, traces, channels.pipette.max_ul, self._interlock, ledger, given
        )
        yield from self._go_over(name, waste, self.over(name, waste, ledger), ledger)
        yield DropTip(name, channels.pipette.nozzle, waste, homes)

    def _channels(self, name: str, ledger: Ledger) -> Channels:
        return scene_of(self.layout, ledger).layout.channels[name]

    def _go_over(self, name: str, vessel: str, over: Over, ledger: Ledger) -> Operations:
        return self._head.hover(self.layout.pipettes[name].nozzle, vessel, ledger, over[:2])

    def _dip_mm(self, name: str, over: Over, volume_nl: int, ledger: Ledger) -> float:
        """Just under the lowest that the surface can be afterwards. A vessel that narrows towards
        its floor has its surface higher than this takes it to be."""
        layout, pipette = scene_of(self.layout, ledger).layout, self.layout.pipettes[name]
        floors, levels = [], []
        for vessel in dict.fromkeys(over.vessels):
            mouth, held = layout.vessels[vessel].mouth, ledger.contents(vessel)
            assert mouth
            drawn_nl = volume_nl * (1 + pipette.max_error_percent / 100) + pipette.error_nl(
                volume_nl
            )
            left_nl = (
                held.total.low - held.error_nl(held.total) - over.vessels.count(vessel) * drawn_nl
            )
            floors.append(mouth.bottom_mm + floor_gap_mm(layout))
            levels.append(mouth.bottom_mm + left_nl / 1000 / mouth.widest_mm2 - _IMMERSION_MM)
        end_mm = max(*floors, round(min(levels), 1))
        return (
            end_mm
            + ledger.deck.shape.tip_mm(pipette.nozzle, layout)
            - layout.nozzles[pipette.nozzle][2]
        )

    def _next_tip(self, name: str, ledger: Ledger, for_service: bool) -> tuple[str, str, str]:
        """The station's own procedures use the tips that are kept for them, while there are any."""
        channels, taken = self._channels(name, ledger), ledger.of(Tips).taken
        closed = None
        for kept in (True, False) if for_service else (False,):
            for rack, picks in channels.picks.items():
                reserved, gone = channels.racks[rack].reserved, taken.get(rack)
                if gone is None or len(gone) == len(channels.racks[rack].tops_mm):
                    continue
                for first, wells in picks.items():
                    if (
                        first not in gone
                        and gone.isdisjoint(wells)
                        and reserved.isdisjoint(wells) != kept
                    ):
                        if not (found := closed_to_head(rack, self.layout, ledger)):
                            return rack, "/", first
                        closed = closed or found
                        break
        give_up_on(closed)
        what = "tip" if len(channels.tips) == 1 else "whole column of tips"
        remedy = "Ask for less, or have a fresh rack put in and recorded: `labware.replace`."
        raise Unplannable("tips", f"By this step no {what} is left for {name}.", remedy, Shortage)

    def _require_empty(self, name: str, ledger: Ledger) -> None:
        if (
            (tip := ledger.of(Tips).fitted.get(name))
            and tip.nominal_nl
            and name in ledger.of(Tips).homed
        ):
            held_nl = ledger.contents(self.layout.channels[name].tips[0]).total.high
            message = f"{name} needs a fresh tip, and the one that it has holds {spoken(held_nl)}."
            raise Unplannable(
                "tip", message, "`expel` that, or `drop_tip`. Or use `transfer`, whole."
            )
