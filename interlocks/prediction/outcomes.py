"""The colour model that the ledger's proven samples give."""

from typing import TYPE_CHECKING

from interlocks.ledger import Ledger
from interlocks.liquids.contents import PartsUl
from interlocks.prediction.lessons import Lessons
from protocol.samples import Sample, Unpredictable

if TYPE_CHECKING:
    from interlocks.prediction.colour import ColourModel, ColourPrediction

_MOST_REMEMBERED = 1024
_NO_SAMPLES = Unpredictable(
    "the station has no proven colour measurements",
    "A technician can run `stationd commission`, which measures the reference colours.",
)

_last_fit: "tuple[list[Sample], ColourModel] | None" = None


def _fit(samples: list[Sample]) -> "ColourModel":
    """Twins and training episodes start again and again from the same samples."""
    from interlocks.prediction.colour import fit  # numpy, only where there is colour

    global _last_fit
    last = _last_fit
    if last is None or last[0] != samples:
        _last_fit = last = (samples, fit(samples))
    return last[1]


class Outcomes:
    """Keeps the last fit, because fitting is slow and the samples seldom change."""

    def __init__(self, *, on_demand: bool = True) -> None:
        """Unless `on_demand`, only `refit` fits, and questions are answered from the last fit."""
        self._on_demand = on_demand
        self._fitted: tuple[tuple[Sample, ...], tuple[Sample, ...], ColourModel | None]
        self._fitted = ((), (), None)
        self._remembered: tuple[ColourModel | None, dict[object, ColourPrediction | Unpredictable]]
        self._remembered = (None, {})

    @property
    def latest(self) -> "ColourModel | None":
        return self._fitted[2]

    def is_current(self, ledger: Ledger) -> bool:
        (references, samples, _), lessons = self._fitted, ledger.of(Lessons)
        return (references, samples) == (lessons.reference_samples, lessons.samples)

    def refit(self, ledger: Ledger) -> None:
        if self.is_current(ledger):
            return
        references, samples = ledger.of(Lessons).reference_samples, ledger.of(Lessons).samples
        model = None
        if references or samples:
            model = _fit([*references, *samples])
        self._fitted = (references, samples, model)

    def model(self, ledger: Ledger) -> "ColourModel | None":
        if self._on_demand:
            self.refit(ledger)
        return self.latest

    def colour(self, ledger: Ledger, possible_ul: PartsUl) -> "ColourPrediction | Unpredictable":
        if (model := self.model(ledger)) is None:
            return _NO_SAMPLES
        # Every colour rule asks about the same contents, and so do the preview and the executor.
        fitted_to, predictions = self._remembered
        if fitted_to is not model or len(predictions) >= _MOST_REMEMBERED:
            predictions = {}
            self._remembered = (model, predictions)
        if (key := tuple(possible_ul.items())) not in predictions:
            predictions[key] = model.predict(possible_ul)
        return predictions[key]
