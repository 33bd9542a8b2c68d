"""The predicted colour of each vessel, for displays. Worked out ahead, so that asking is free."""

from collections.abc import Iterator

from edge.planning.rules_in_force import RulesInForce
from interlocks.ledger import Ledger
from interlocks.liquids.contents import Contents
from protocol.samples import Unpredictable


class Swatches:
    def __init__(self, ledger: Ledger, rules: RulesInForce) -> None:
        self._ledger = ledger
        self._rules = rules
        self._known: dict[str, tuple[Contents, list[int] | None]] = {}

    def srgb(self, vessel: str) -> list[int] | None:
        contents, colour = self._known.get(vessel, (None, None))
        return colour if contents == self._ledger.contents(vessel) else None

    def refresh(self) -> Iterator[None]:
        if (model := self._rules.interlock.outcomes.latest) is None:
            return
        from protocol.colour import displayed  # loaded at start-up, with the reader

        for vessel, place in self._rules.layout.vessels.items():
            held = self._ledger.contents(vessel)
            is_known = vessel in self._known and self._known[vessel][0] == held
            if place.role == "sample" and held.total.high and not is_known:
                predicted = model.predict(held.possible_ul())
                colour = None if isinstance(predicted, Unpredictable) else displayed(predicted.lab)
                self._known[vessel] = (held, colour)
                yield
