"""What an operation, or a whole step, does to one vessel."""

from interlocks.liquids.contents import EMPTY, NOTHING, Contents
from interlocks.liquids.warmth import UNTOUCHED, Warmth
from protocol.values import frozen_by_its_type


@frozen_by_its_type
class Change:
    vessel: str
    before: Contents
    after: Contents
    adds: bool
    """False if it only draws."""
    moved_nl: float
    """The most that goes in or out."""
    from_stock: bool = False
    """What it adds comes from a bottle or by hand, not from another vessel or a syringe."""
    brings: frozenset[str] = frozenset()
    """The solids in what it adds."""
    warmth: Warmth = UNTOUCHED
    """That of what it adds."""
    arrived: Contents = EMPTY
    """What it adds, if it is one flow."""

    def adds_any(self, reagents: frozenset[str]) -> bool:
        before = self.before.parts
        return self.adds and (
            any(
                reagent in reagents and part != before.get(reagent)
                for reagent, part in self.after.parts.items()
            )
            or self.adds_solid(reagents)
        )

    def adds_solid(self, reagents: frozenset[str]) -> bool:
        """More of a batch that may all be there already leaves its upper end as it was."""
        before, after = self.before.solids, self.after.solids
        return bool(after) and any(
            name not in before or after[name].high > before[name].high or name in self.brings
            for name in reagents & after.keys()
        )

    def enriches(self, reagents: frozenset[str]) -> bool:
        """Even a draw can, by what the needle brings with it."""
        before, after = self.before.parts, self.after.parts
        return self.adds_solid(reagents) or any(
            after[name].high > before.get(name, NOTHING).high for name in reagents & after.keys()
        )

    def then(self, later: "Change") -> "Change":
        moved_nl = self.moved_nl + later.moved_nl
        return Change(self.vessel, self.before, later.after, self.adds or later.adds, moved_nl)
