"""A pH indicator, yellow in acid and blue in base. Its pKa and spectra differ with the seed."""

from random import Random

import numpy as np

from simulators.chemistry import Contents
from simulators.chemistry.acid_base import AcidBase, AcidBaseOptions
from simulators.chemistry.dyes import absorbance_per_ul
from simulators.colour import WAVELENGTHS_NM, Spectrum
from simulators.config import Span

# Absorption bands of 200 µL of stock in a well: centre in nm, width in nm, absorbance.
_ACID_FORM = ((433, 42, 4.2),)
_BASE_FORM = ((616, 34, 8.5), (570, 35, 2.0), (392, 25, 2.0))


class IndicatorOptions(AcidBaseOptions):
    indicator: str
    pka_between: Span


class Indicator(AcidBase):
    """It is too dilute to move the pH itself."""

    Options = IndicatorOptions

    def __init__(self, seed: int, options: IndicatorOptions) -> None:
        super().__init__(seed, options)
        random = Random(f"{seed}/indicator")
        self._name, self._pka = options.indicator, random.uniform(*options.pka_between)
        self._acid = absorbance_per_ul(_ACID_FORM, random)
        self._base = absorbance_per_ul(_BASE_FORM, random)
        self._stray_light = random.uniform(0.002, 0.005)

    def transmittance(self, contents_ul: Contents) -> Spectrum:
        if not (indicator_ul := contents_ul.get(self._name)):
            return np.ones_like(WAVELENGTHS_NM)
        ionised = 1 / (1 + 10 ** (self._pka - self.ph(contents_ul)))
        absorbance = indicator_ul * (ionised * self._base + (1 - ionised) * self._acid)
        passed: Spectrum = (1 - self._stray_light) * 10**-absorbance + self._stray_light
        return passed

    def secrets(self) -> dict[str, float]:
        return {"pka": self._pka}


Model = Indicator
