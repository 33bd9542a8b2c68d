"""How well the colour predictor does on samples that it has not seen."""

from collections.abc import Sequence
from dataclasses import dataclass
from statistics import median

from interlocks.prediction.colour import fit
from protocol.colour import delta_e
from protocol.samples import Sample, Unpredictable


@dataclass(frozen=True)
class Validation:
    samples: int
    unpredictable: int
    """These have no error or bound, and count against the coverage."""
    median_delta_e: float
    median_bound: float
    coverage: float
    """The share of samples inside their own 95 % bound."""


def leave_one_out(samples: Sequence[Sample]) -> Validation | Unpredictable:
    """Predicts each sample from a whole new fit to all the others."""
    errors, bounds = [], []
    refusal = Unpredictable("there are no samples", "measure some")
    for index, sample in enumerate(samples):
        model = fit([*samples[:index], *samples[index + 1 :]])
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
