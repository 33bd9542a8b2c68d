"""How well the colour predictor does on samples that it has not seen."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property, partial
from statistics import median

import numpy as np

from interlocks.prediction.colour import ColourFits, fit, fit_afresh, volumes_ul
from interlocks.prediction.from_colours import ColourFit, Kernel, kernels_of
from interlocks.prediction.from_hidden_spectra import HiddenSpectraFit
from protocol.colour import Floats, delta_e
from protocol.samples import Sample, Unpredictable

_GROUPS = 8
# In a smaller table, a fit without one group is too poor a start.
_LEAST_TO_SHARE = 48


@dataclass(frozen=True)
class Validation:
    samples: int
    unpredictable: int
    """These have no error or bound, and count against the coverage."""
    median_delta_e: float
    median_bound: float
    coverage: float
    """The share of samples inside their own 95 % bound."""


class SharedFits:
    """Fits to all the samples but one, which share their work. None sees that one's colour.

    The Gaussian processes are exactly those of a new fit. The hidden spectra go on from a fit that
    lacked the sample's whole group.
    """

    def __init__(self, samples: Sequence[Sample]) -> None:
        self._samples = samples
        self._begun: dict[int, HiddenSpectraFit] = {}

    def without(self, index: int, amounts: Floats, labs: Floats) -> ColourFits:
        count, group = len(self._samples), index % _GROUPS
        # The fullest well sets the unit of amount, and a well may be alone in holding a reagent.
        if count < _LEAST_TO_SHARE or not np.array_equal(
            amounts, np.delete(self._amounts, index, axis=0)
        ):
            return fit_afresh(amounts, labs)
        if group not in self._begun:
            others = np.delete(np.arange(count), index) % _GROUPS != group
            self._begun[group] = HiddenSpectraFit(amounts[others], labs[others])
        physical = HiddenSpectraFit(amounts, labs, self._begun[group])
        return ColourFit(self._kernels, labs, unmeasured=index), physical

    @cached_property
    def _amounts(self) -> Floats:
        parts = volumes_ul(self._samples)
        return np.asarray(parts / parts.sum(axis=1).max())

    @cached_property
    def _kernels(self) -> list[Kernel]:
        return kernels_of(self._amounts)


def leave_one_out(samples: Sequence[Sample]) -> Validation | Unpredictable:
    """Predicts each sample from a fit to all the others."""
    errors, bounds, fits = [], [], SharedFits(samples)
    refusal = Unpredictable("there are no samples", "measure some")
    for index, sample in enumerate(samples):
        model = fit([*samples[:index], *samples[index + 1 :]], partial(fits.without, index))
        answer = model.predict({name: (ul, ul) for name, ul in sample.parts_ul.items()})
        if isinstance(answer, Unpredictable):
            refusal = answer
        else:
            errors.append(float(delta_e(answer.lab, sample.lab)))
            bounds.append(answer.likely_bound)
    if not errors:
        return refusal
    inside = sum(error <= bound for error, bound in zip(errors, bounds, strict=True))
    count = len(samples)
    return Validation(count, count - len(errors), median(errors), median(bounds), inside / count)
