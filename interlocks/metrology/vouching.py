"""Which of a drifted pump's samples its own record shows to be good, and why."""

from math import hypot
from typing import NamedTuple

from interlocks.metrology.trails import Made, Trail

# In shares of the pump's tolerance: how far it may have moved, how far from the predictor's pump
# it may always have been, and the standard deviation of a check that passed.
_SLACK, _FURTHEST_LEVEL, _CHECK_SIGMA = 0.3, 1.5, 0.5
# However tight the tolerance, no spectrum or weighing is taken to be finer.
_FINEST = 0.005
_OUT_SIGMAS = 3.5
# A reading speaks for a sample only if it would have shown an error of a few per cent.
_SHARP_SIGMA = 0.015


class Vouching(NamedTuple):
    samples: dict[int, str]
    """Why, by the sample's number in the trail."""
    until: int
    """The pump's last dose that is known to be good."""


def vouching(trail: Trail, tolerance: float, found_ratio: float | None) -> Vouching:
    """`tolerance` is a share of the dose. `found_ratio` is what a balance showed it to deliver."""
    read = [made for made in trail.made.values() if made.readings and made.first]
    read.sort(key=lambda made: made.first)
    if not read:
        return Vouching({}, 0)
    from interlocks.metrology.onset import LEAST_SIGMA, steady_span  # numpy, only with spectra

    # A sample of several doses shows only that the first was good, for a drift lasts.
    readings = [(made.first, *made.readings[0]) for made in read]
    scale = max(tolerance, _FINEST)
    found = None if found_ratio is None else (found_ratio, _CHECK_SIGMA * scale)
    steady = steady_span(readings, trail.doses, found, _SLACK * tolerance)
    if steady is None or abs(steady.level) > _FURTHEST_LEVEL * scale:
        return Vouching({}, 0)

    def is_out(made: Made) -> bool:
        return any(
            abs(ratio - 1 - steady.level) > _OUT_SIGMAS * hypot(sigma, LEAST_SIGMA)
            for ratio, sigma in made.readings
        )

    witnesses = [made for made in read if made.readings[0][1] <= _SHARP_SIGMA or is_out(made)]
    good = [made for made in witnesses if not is_out(made) and made.first <= steady.until]
    if not good:
        return Vouching({}, 0)
    # A fault that came and went casts doubt as far as the nearest good reading on each side.
    bounds = [0, *(made.first for made in good)]
    gaps = [
        (max(b for b in bounds if b < made.first), min(b for b in bounds if b >= made.first))
        for made in witnesses
        if is_out(made) and made.first <= bounds[-1]
    ]
    samples = {}
    for number, made in trail.made.items():
        is_in_a_gap = any(low < made.last and made.first < high for low, high in gaps)
        if made.last <= bounds[-1] and not is_in_a_gap and not is_out(made):
            samples[number] = _why(made, good)
    return Vouching(samples, min((low for low, _ in gaps), default=bounds[-1]))


def _why(made: Made, good: list[Made]) -> str:
    """With no ratio, which is a measurement over a prediction, and so not for a blind run."""
    witness, count = next(each for each in good if each.first >= made.last), len(good)
    whose = "Its spectrum" if witness is made else f"The spectrum of {witness.vessel}, dosed later,"
    return (
        f"{whose} shows the dose to ± {100 * witness.readings[0][1]:.1f} %, and it was in order. "
        f"By {count} such spectr{'a' if count > 1 else 'um'}, the pump was steady as far as "
        f"{good[-1].vessel}."
    )
