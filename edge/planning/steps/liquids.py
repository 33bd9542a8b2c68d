"""Steps that move liquid, by pump or by hand."""

from itertools import groupby
from typing import TypeVar

from edge.planning.dosing import Dosing
from edge.planning.head_moves import HeadMoves
from edge.planning.pacing import paced
from edge.planning.steps.base import Company, Earlier, StepKind
from edge.planning.unplannable import Operations, Unplannable
from interlocks.access import closed_to_head
from interlocks.circumstances import Circumstances
from interlocks.decide import Interlock
from interlocks.dissolving import why_it_may_come_out
from interlocks.footprint import Footprint
from interlocks.ledger import Ledger
from protocol.layout import Layout
from protocol.model import InputError
from protocol.names import require
from protocol.operations import (
    ByHand,
    SeeDissolved,
)
from protocol.steps import Dispense, Manual, Mix, Transfer, Wash
from protocol.units import Unit, all_counted, units_for
from protocol.volume import nanolitres

AdditionT = TypeVar("AdditionT", Dispense, Mix, Transfer, Manual)


class _Addition(StepKind[AdditionT]):
    company = Company.ANY

    @staticmethod
    def useless_keys(layout: Layout) -> list[str]:
        reagents = layout.station.reagents
        keys: dict[Unit, tuple[str, ...]] = {
            "mg": ("mass_mg", "recipe_mg", "add_mg"),
            "mmol": ("amount_mmol", "recipe_mmol", "add_mmol"),
        }
        usable = units_for(reagents)
        useless: list[str] = [key for unit in keys if unit not in usable for key in keys[unit]]
        has_solids = any(reagent.is_solid for reagent in reagents.values())
        return useless if has_solids else [*useless, "tolerance_mg", "until_dissolved"]

    @staticmethod
    def fills(step: AdditionT) -> bool:
        return True

    @staticmethod
    def named_target(step: AdditionT) -> str | None:
        return step.to

    def named_vessels(self, step: AdditionT) -> tuple[str, ...]:
        device = None if isinstance(step, Manual) else step.device
        return self.dosing.filled_with(step.to, device) if step.to else ()


def _check_doser(device: str | None, layout: Layout) -> None:
    if device:
        require(device, layout.dosers, "pump or pipette" if layout.pipettes else "pump", "device")


def _check_additions(step: Dispense | Mix | Manual, device: str | None, layout: Layout) -> None:
    if step.to is not None:
        require(step.to, layout.vessels, "vessel", "to")
    for name in _counts(step, layout):
        if name in layout.liquids:
            _check_doser(device, layout)
        elif device:
            require(device, layout.powder_dosers, f"powder doser for {name}", "device")


def _counts(step: Dispense | Mix | Manual, layout: Layout) -> dict[str, int]:
    """In order: nanolitres of each liquid, and micrograms of each solid."""
    if (
        isinstance(step, Mix)
        and not (step.recipe_mg or step.recipe_mmol)
        and layout.liquids.issuperset(step.recipe_ul)
    ):
        return {name: nanolitres(volume_ul) for name, volume_ul in step.recipe_ul.items()}
    return all_counted(step.asked, layout.station.reagents)


class DispenseKind(_Addition[Dispense]):
    model = Dispense

    @staticmethod
    def check_names(step: Dispense, layout: Layout) -> None:
        require(step.to, layout.vessels, "vessel", "to")
        require(step.reagent, layout.station.reagents, "reagent", "reagent")
        _check_additions(step, step.device, layout)
        is_solid = layout.station.reagents[step.reagent].is_solid
        if step.tolerance_mg and not is_solid:
            raise InputError("is only for a solid", "tolerance_mg")
        if step.rate_ul_s and is_solid:
            raise InputError("is only for a liquid", "rate_ul_s")

    def plan(
        self, step: Dispense, vessel: str | None, ledger: Ledger, given: Circumstances
    ) -> Operations:
        ((reagent, count),) = _counts(step, self.layout).items()
        if self.layout.station.reagents[reagent].is_solid:
            return self.dosing.weighing.dispense(
                reagent, step.to, count, ledger, step.device, step.tolerance_mg
            )
        dose = self.dosing.dispense(reagent, step.to, count, ledger, given, step.device)
        return paced(dose, step.rate_ul_s, self.named_vessels(step), self.interlock, ledger)


class MixKind(_Addition[Mix]):
    model = Mix

    def __init__(self, interlock: Interlock, head: HeadMoves, dosing: Dosing) -> None:
        super().__init__(interlock, head, dosing)
        places = self.layout.vessels
        samples = [
            name for name, place in places.items() if place.role == "sample" and place.choosable
        ]
        in_labware = [name for name in samples if places[name].labware]
        # Wells that are reserved for commissioning are chosen last.
        self._wells = sorted(in_labware or samples, key=lambda name: places[name].reserved)

    @staticmethod
    def check_names(step: Mix, layout: Layout) -> None:
        _check_additions(step, step.device, layout)

    def vessel(self, step: Mix, earlier: Earlier, ledger: Ledger) -> str | None:
        if step.to:
            return step.to

        def is_clean(well: str) -> bool:
            return well not in earlier.taken and not ledger.contents(well).traces

        closed = None
        for well in self._wells:
            if is_clean(well) and (
                step.device not in self.layout.dosers
                or (
                    self.layout.reaches(step.device or "", well)
                    and all(map(is_clean, self.dosing.filled_with(well, step.device)))
                )
            ):
                if not closed_to_head(well, self.layout, ledger):
                    return well
                closed = closed or well
        if closed:  # a fixed tube may still lead there; if not, the interlock says what is wrong
            return closed
        remedy = "Have a technician put in a fresh plate and record it: `labware.replace`."
        raise Unplannable("volume", "No clean well is left.", remedy)

    def plan(
        self, step: Mix, vessel: str | None, ledger: Ledger, given: Circumstances
    ) -> Operations:
        assert vessel
        dosing, device = self.dosing, step.device
        for reagent, count in _counts(step, self.layout).items():
            if reagent in self.layout.liquids:
                yield from dosing.dispense(reagent, vessel, count, ledger, given, device)
            else:
                yield from dosing.weighing.dispense(reagent, vessel, count, ledger, device)


class TransferKind(_Addition[Transfer]):
    model = Transfer

    @staticmethod
    def is_possible(layout: Layout) -> bool:
        """A pump that draws only from stocks does nothing that `dispense` does not."""
        drawn = [source for pump in layout.pumps.values() for source in pump.sources]
        drawn += [source for line in layout.lines.values() for source in line.inlets]
        dips = any(pump.nozzle and pump.wash_with for pump in layout.pumps.values())
        return bool(layout.pipettes) or dips or not all(layout.vessels[n].holds for n in drawn)

    @staticmethod
    def check_names(step: Transfer, layout: Layout) -> None:
        require(step.to, layout.vessels, "vessel", "to")
        require(step.source, layout.vessels, "vessel", "from")
        if step.source == step.to:
            raise InputError("is the vessel that it draws from", "to")
        _check_doser(step.device, layout)

    def plan(
        self, step: Transfer, vessel: str | None, ledger: Ledger, given: Circumstances
    ) -> Operations:
        if volume_nl := nanolitres(step.volume_ul):
            dose = self.dosing.transfer(step.source, step.to, volume_nl, ledger, given, step.device)
            yield from paced(dose, step.rate_ul_s, self.named_vessels(step), self.interlock, ledger)


def _washable(layout: Layout) -> list[str]:
    pumps = [name for name, pump in layout.pumps.items() if pump.wash_with]
    return pumps + [name for name, line in layout.lines.items() if line.pump.wash_with]


class WashKind(StepKind[Wash]):
    model = Wash
    company = Company.ANY

    @staticmethod
    def is_possible(layout: Layout) -> bool:
        return bool(_washable(layout))

    @staticmethod
    def check_names(step: Wash, layout: Layout) -> None:
        require(step.device, _washable(layout), "pump with wash_with", "device")

    def plan(
        self, step: Wash, vessel: str | None, ledger: Ledger, given: Circumstances
    ) -> Operations:
        means = self.dosing.running if step.device in self.layout.lines else self.dosing.strokes
        return means.wash(step.device, ledger, given)


class ManualKind(_Addition[Manual]):
    model = Manual

    @staticmethod
    def check_names(step: Manual, layout: Layout) -> None:
        _check_additions(step, None, layout)

    @staticmethod
    def fills(step: Manual) -> bool:
        return step.to is not None

    @staticmethod
    def observation(step: Manual, footprint: Footprint) -> str | None:
        return "manual"

    def plan(
        self, step: Manual, vessel: str | None, ledger: Ledger, given: Circumstances
    ) -> Operations:
        """Each solid is a job of its own, and the last job takes the results."""
        reagents, words, to = self.layout.station.reagents, step.instruction, step.to or ""
        additions = _counts(step, self.layout).items()
        liquids: tuple[tuple[str, int], ...] = ()
        has_weighed = False
        for is_solid, run in groupby(additions, key=lambda each: reagents[each[0]].is_solid):
            if not is_solid:
                liquids += tuple(run)
            for name, mass_ug in (each for each in run if each[1]):
                if liquids:
                    yield ByHand(words, to, liquids)
                yield from self.dosing.weighing.by_hand(name, to, mass_ug, ledger, words)
                liquids, has_weighed = (), True
        if liquids or step.results or not (has_weighed or step.until_dissolved):
            yield ByHand(words, step.to, liquids, tuple(step.results))
        if step.until_dissolved:
            lasts = why_it_may_come_out(to, self.layout, ledger, given) is None
            yield SeeDissolved(to, words, lasts=lasts)


KINDS = (DispenseKind, MixKind, TransferKind, WashKind, ManualKind)
