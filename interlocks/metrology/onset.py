"""Dates a drift from the spectra of the samples that a pump made.

Each history in which the pump is steady and then steps or creeps is fitted to the readings. Of
those that fit nearly as well as the best, the one in which it goes wrong soonest is taken.
"""

from typing import NamedTuple

import numpy as np

from protocol.colour import Floats

# Standard deviations: of a steady pump against the one that the predictor learnt from, and the
# least of one reading.
_LEVEL_SIGMA, LEAST_SIGMA = 0.006, 0.002
# In chi-squared: how much worse than the best a history may fit, and what shows a change at all.
_PLAUSIBLE, _CHANGED = 9.0, 10.0
# A creep takes this many doses to arrive, or goes on to the end.
_RISES = (4, 12, 36)
_MOST_CHANGES = 4


class Steady(NamedTuple):
    until: int
    """The last dose."""
    level: float
    """Delivered over commanded, less one, as the spectra show it."""


def steady_span(
    readings: list[tuple[int, float, float]],
    doses: int,
    found: tuple[float, float] | None,
    slack: float,
) -> Steady | None:
    """Each reading is a dose, its ratio and that's standard deviation. `found` is the last two
    from a balance, after the last dose. Until the end of the span the pump moved under `slack`."""
    at, ratios, sigmas = np.array(readings).T
    errors, weights = ratios - 1, 1 / (sigmas**2 + LEAST_SIGMA**2)
    until = _soonest_change(at, errors, weights, doses, found, slack)
    # A sudden failure may follow a slow creep, so what is left is searched again.
    for _ in range(_MOST_CHANGES):
        if until is None or not (kept := at <= until).any():
            break
        at, errors, weights = at[kept], errors[kept], weights[kept]
        earlier = _soonest_change(at, errors, weights, until, None, slack)
        if earlier is None:
            order = errors.argsort()
            middle = np.searchsorted(weights[order].cumsum(), weights.sum() / 2)
            return Steady(until, float(errors[order][middle]))
        until = min(earlier, until - 1)
    return None


def _soonest_change(
    at: Floats,
    errors: Floats,
    weights: Floats,
    doses: int,
    found: tuple[float, float] | None,
    slack: float,
) -> int | None:
    """The last dose before it, or None if the readings show no change."""
    last_error, last_weight = (found[0] - 1, found[1] ** -2) if found else (0.0, 0.0)
    starts = np.unique([0, *at])
    since = np.maximum(at - starts[:, None], 0)
    total, mean = weights.sum() + _LEVEL_SIGMA**-2, weights @ errors
    gains, ends = [], []
    for rise in (0.5, *_RISES, np.inf):
        rises = np.minimum(rise, doses + 1 - starts)
        shapes = np.minimum(since / rises[:, None], 1)
        # Least squares for the size of the change, with the steady level solved out.
        overlap = shapes @ weights
        pull = shapes @ (weights * errors) - overlap * mean / total + last_weight * last_error
        hold = shapes**2 @ weights - overlap**2 / total + last_weight + 1e-9
        gains.append(pull**2 / hold)
        ends.append(starts + rises * slack / np.maximum(np.abs(pull / hold), slack + 1e-12))
    gain, end = np.array(gains), np.array(ends)
    best = gain.max()
    return int(end[gain >= best - _PLAUSIBLE].min()) if best >= _CHANGED else None
