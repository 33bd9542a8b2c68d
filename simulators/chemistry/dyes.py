"""Three food dyes whose spectra differ with the seed, and which bend the Beer-Lambert law."""

from collections.abc import Mapping
from math import exp
from random import Random

import numpy as np

from simulators.chemistry import BLANK_UL, Chemistry, Contents
from simulators.colour import WAVELENGTHS_NM, Spectrum
from simulators.config import Table

# Absorption bands of 200 µL of stock in a well: centre in nm, width in nm, absorbance.
Bands = tuple[tuple[float, float, float], ...]
BANDS: Mapping[str, Bands] = {
    "red": ((526, 29, 4.0), (482, 34, 2.3), (405, 35, 1.1)),
    "green": ((632, 32, 2.8), (425, 36, 3.0)),
    "blue": ((622, 28, 3.6), (578, 32, 1.6), (400, 20, 0.3)),
}


class Dyes(Chemistry):
    """Light goes down through the well, so absorbance follows each dye's amount.

    Any other reagent is colourless.
    """

    def __init__(
        self, seed: int, options: Table | None = None, dyes: Mapping[str, Bands] = BANDS
    ) -> None:
        super().__init__(seed, options)
        self._dyes = dyes
        random = Random(f"{seed}/dyes")
        self._absorbance_per_ul = np.array(
            [absorbance_per_ul(bands, random) for bands in dyes.values()]
        )
        self._stray_light = random.uniform(0.006, 0.012)
        self._meniscus = random.uniform(0.12, 0.18)
        # Red and blue pair up, and the pair absorbs between their bands.
        self._pair_absorbance = absorbance_per_ul(((565, 35, 0.9),), random)

    def transmittance(self, contents_ul: Contents) -> Spectrum:
        volume_ul = sum(contents_ul.values())
        absorbance = self._absorbance(contents_ul)
        if volume_ul > 0:
            paired_ul = contents_ul.get("red", 0.0) * contents_ul.get("blue", 0.0) / volume_ul
            absorbance += paired_ul * self._pair_absorbance
        # The meniscus draws liquid to the wall, which thins a shallow well's centre most.
        path = 1 - self._meniscus * (exp(-volume_ul / 150) - exp(-BLANK_UL / 150))
        return (1 - self._stray_light) * 10 ** (-path * absorbance) + self._stray_light

    def fluorescence_rfu(self, contents_ul: Contents) -> float:
        """Red glows faintly, and every dye reabsorbs some of the glow."""
        escaping = float(self.transmittance(contents_ul).mean())
        return 100 * contents_ul.get("red", 0.0) * escaping

    def _absorbance(self, contents_ul: Contents) -> Spectrum:
        amounts_ul: Spectrum = np.array([contents_ul.get(dye, 0.0) for dye in self._dyes])
        absorbance: Spectrum = amounts_ul @ self._absorbance_per_ul
        return absorbance


def absorbance_per_ul(bands: Bands, random: Random) -> Spectrum:
    total = np.zeros_like(WAVELENGTHS_NM)
    for centre, width, height in bands:
        offset = WAVELENGTHS_NM - centre - random.uniform(-5, 5)
        shape = np.exp(-0.5 * (offset / (width * random.uniform(0.92, 1.08))) ** 2)
        total += height * random.uniform(0.85, 1.15) * shape
    return total / BLANK_UL


Model = Dyes
