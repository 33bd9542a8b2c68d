"""The predicted colour of each vessel, for displays. Worked out ahead, so that asking is free."""

from collections.abc import Iterator

from edge.station.core import Core
from interlocks.contents import Contents
from protocol.samples import Unpredictable


class Swatches:
    def __init__(self, core: Core) -> None:
        self._core = core
        self._known: dict[str, tuple[Contents, list[int] | None]] = {}

    def srgb(self, vessel: str) -> list[int] | None:
        contents, colour = self._known.get(vessel, (None, None))
        return colour if contents == self._core.ledger.contents(vessel) else None

    def refresh(self) -> Iterator[None]:
        if (model := self._core.rules.interlock.outcomes.latest) is None:
            return
        from edge.station.spectra import displayed  # loaded at start-up, with the reader

        for vessel, place in self._core.layout.vessels.items():
            held = self._core.ledger.contents(vessel)
            is_known = vessel in self._known and self._known[vessel][0] == held
            if place.role == "sample" and held.total.high and not is_known:
                predicted = model.predict(held.possible_ul())
                colour = None if isinstance(predicted, Unpredictable) else displayed(predicted.lab)
                self._known[vessel] = (held, colour)
                yield
