"""The step that makes and measures the fixed recipes from which colour prediction starts."""

from collections.abc import Iterator
from dataclasses import replace

from edge.planning.dosing import Dosing
from edge.planning.measuring import sense_kind
from edge.planning.steps.base import StepKind
from edge.planning.steps.measure import look, served_by
from edge.planning.unplannable import Operations, Unplannable
from interlocks.circumstances import Circumstances
from interlocks.footprint import Doing, Footprint
from interlocks.ledger import Ledger
from interlocks.prediction.lessons import Lessons
from interlocks.prediction.recipes import reference_recipes
from protocol.layout import Layout
from protocol.names import require
from protocol.operations import (
    Grant,
)
from protocol.records import ApprovalNeeded
from protocol.steps import ReferenceColours
from protocol.volume import microlitres, nanolitres

RecipeNl = dict[str, int]


class ReservedWells:
    """Those that commissioning may fill for one instrument."""

    def __init__(self, device: str, dosing: Dosing, ledger: Ledger) -> None:
        places, self._dosing = dosing.layout.vessels, dosing
        served = served_by(device, dosing.layout, ledger)
        self.served = [name for name in places if name in served]
        self.reserved = [name for name in self.served if places[name].reserved]

    @staticmethod
    def choose(recipe: RecipeNl, wells: list[str], ledger: Ledger) -> str:
        """One that holds the recipe already, so that an interrupted commissioning can resume."""
        lessons = ledger.of(Lessons)

        def candidates() -> Iterator[str]:
            for well in wells:
                held = ledger.contents(well)
                made = {reagent: part.low for reagent, part in held.parts.items() if part.low}
                # A well whose pump was recalibrated before its check can never be a reference.
                is_spoilt = held.suspect or well in lessons.sampled - lessons.reference_wells
                if made == recipe and held.total.low == held.total.high and not is_spoilt:
                    yield well
            yield from (well for well in wells if not ledger.contents(well).traces)

        if (well := next(candidates(), None)) is None:
            remedy = "Have a technician put in a fresh plate and record it: `labware.replace`."
            raise Unplannable("volume", "No clean well is left for commissioning.", remedy)
        return well

    def fill(self, well: str, recipe: RecipeNl, ledger: Ledger, given: Circumstances) -> Operations:
        if not ledger.contents(well).total.high:
            for reagent, volume_nl in recipe.items():
                yield from self._dosing.dispense(reagent, well, volume_nl, ledger, given)


class ReferenceColoursKind(StepKind[ReferenceColours]):
    model = ReferenceColours
    for_technicians = True
    makes_references = True

    @staticmethod
    def is_possible(layout: Layout) -> bool:
        return any(reader.dyes for reader in layout.colorimeters.values())

    @staticmethod
    def check_names(step: ReferenceColours, layout: Layout) -> None:
        readers = [name for name, reader in layout.colorimeters.items() if reader.dyes]
        require(step.device, readers, "reader or camera with dyes", "device")

    @staticmethod
    def observation(step: ReferenceColours, footprint: Footprint) -> str | None:
        return "colour" if footprint.doing is Doing.SENSING else None

    def grant(self, step: ReferenceColours) -> Grant:
        return Grant.REFERENCE

    def plan(
        self, step: ReferenceColours, vessel: str | None, ledger: Ledger, given: Circumstances
    ) -> Operations:
        """Makes the recipes that the rules allow and there are wells for, or fails on the first."""
        name, reader = step.device, self.layout.colorimeters[step.device]
        wells, places = ReservedWells(name, self.dosing, ledger), self.layout.vessels
        assert reader.blank
        capacity_nl = min((places[well].capacity_nl for well in wells.reserved), default=0)
        least_ul = min((each.min_dose_ul for each in self.layout.dosers.values()), default=0)
        well_ul = microlitres(capacity_nl or 360_000)
        fixed = reference_recipes(reader.dyes, reader.blank, well_ul, least_ul)
        recipes = [_diluent_first(recipe, reader.blank) for recipe in fixed]

        def make_and_read(recipe: RecipeNl, ledger: Ledger) -> Operations:
            well = wells.choose(recipe, wells.reserved, ledger)
            yield from wells.fill(well, recipe, ledger, given)
            kind = sense_kind(name, "colour", self.layout) or ""
            yield from look(name, kind, well, self.head, ledger)

        any_made = False
        for recipe in recipes:
            try:
                trial = ledger.copy()
                tried = self.interlock.rehearse(make_and_read(recipe, trial), trial, replace(given))
            except Unplannable:
                continue
            if all(isinstance(violation, ApprovalNeeded) for violation in tried.violations):
                any_made = True
                yield from tried.operations
        if not any_made:
            yield from make_and_read(recipes[0], ledger)


def _diluent_first(recipe_ul: dict[str, float], diluent: str) -> RecipeNl:
    ordered = sorted(recipe_ul.items(), key=lambda item: item[0] != diluent)
    return {reagent: nanolitres(volume) for reagent, volume in ordered if volume}


KINDS = (ReferenceColoursKind,)
