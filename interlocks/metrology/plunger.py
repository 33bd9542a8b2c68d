"""From volumes to plunger steps, and back, under a pump's calibration."""

from functools import lru_cache
from math import floor

from interlocks.ledger import Ledger
from protocol.devices import Doser, Pump
from protocol.volume import microlitres, nanolitres

FINE_STEPS = 100
"""With this many steps or more, one step is no more than 1 % of the dose."""


def correction_of(ledger: Ledger, pump: str) -> tuple[float, float]:
    """Gain and offset: delivered = gain × nominal + offset."""
    calibration = ledger.metrology.calibrations.get(pump)
    correction = calibration.correction if calibration else {}
    return correction.get("gain", 1.0), correction.get("offset_ul", 0.0)


def steps_for(ledger: Ledger, name: str, pump: Doser, volume_nl: int) -> int:
    """A fine dose takes the step below, so that rounding never carries it past an inclusive limit.
    A coarse one takes the nearest, and the ledger keeps the difference."""
    gain, offset_ul = correction_of(ledger, name)
    exact = (microlitres(volume_nl) - offset_ul) / gain / pump.resolution_ul
    if exact < FINE_STEPS:
        return round(exact)
    below = floor(exact)
    return below if exact - below < 0.999 else floor(round(exact, 6))  # rounding is slow


def delivered_ul(ledger: Ledger, name: str, pump: Doser, steps: int) -> float:
    return _corrected_ul(steps * pump.resolution_ul, *correction_of(ledger, name))


def largest_stroke_nl(ledger: Ledger, name: str, pump: Pump) -> int:
    nominal_ul = (pump.stroke_steps - 1) * pump.resolution_ul
    gain, offset_ul = correction_of(ledger, name)
    return _corrected_nl(nominal_ul, gain, offset_ul)


@lru_cache(256)
def _corrected_nl(nominal_ul: float, gain: float, offset_ul: float) -> int:
    return nanolitres(_corrected_ul(nominal_ul, gain, offset_ul))


def _corrected_ul(nominal_ul: float, gain: float, offset_ul: float) -> float:
    return round(nominal_ul * gain + offset_ul, 3)
