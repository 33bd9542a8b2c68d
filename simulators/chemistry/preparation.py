"""An invented preparation, whose product glows. Reagents added out of order ruin it for good."""

from random import Random

import numpy as np
from pydantic import Field

from simulators.chemistry import BLANK_UL, Chemistry, Contents
from simulators.chemistry.dyes import absorbance_per_ul
from simulators.colour import WAVELENGTHS_NM, Spectrum
from simulators.config import Positive, Table

_PRODUCT, _TAR = ((470, 45, 0.9),), ((380, 220, 1.2),)
_BRIGHTEST_RFU = 20_000
_ENOUGH_UL = 5.0  # to react; what is carried over is less
_TAR_UL, _RUINOUS_SHARE = 1.0, 1e-5


class PreparationOptions(Table):
    recipe: dict[str, Positive] = Field(min_length=2)  # parts by volume, in the right order
    shuffled: bool = False  # the seed chooses the order of all but the first


class Preparation(Chemistry):
    Options = PreparationOptions

    def __init__(self, seed: int, options: PreparationOptions) -> None:
        super().__init__(seed, options)
        random = Random(f"{seed}/preparation")
        self._shares = {k: v / sum(options.recipe.values()) for k, v in options.recipe.items()}
        self._best_yield = random.uniform(0.8, 0.95)
        self._product = absorbance_per_ul(_PRODUCT, random)
        self._tar = absorbance_per_ul(_TAR, random)
        if options.shuffled:
            first, *rest = self._shares
            self._shares = {k: self._shares[k] for k in (first, *random.sample(rest, len(rest)))}

    def react(self, contents_ul: dict[str, float], added_ul: Contents) -> None:
        """Only a reagent that comes by itself is judged: an aliquot is already made, or ruined."""
        name, order = max(added_ul, key=added_ul.__getitem__, default=""), list(self._shares)
        if name not in order or added_ul[name] < sum(added_ul.values()) / 2:
            return
        there = [
            each
            for each in order
            if contents_ul.get(each, 0.0) - added_ul.get(each, 0.0) >= _ENOUGH_UL
        ]
        arrives = name not in there and contents_ul[name] >= _ENOUGH_UL
        if arrives and there and there != order[: order.index(name)]:
            contents_ul[name] -= _TAR_UL
            contents_ul["tar"] = contents_ul.get("tar", 0.0) + _TAR_UL

    def properties(self, contents_ul: Contents) -> dict[str, float]:
        volume_ul = sum(contents_ul.values())
        made = self._product_ul(contents_ul) / volume_ul if volume_ul else 0.0
        return {"ruined": self._is_ruined(contents_ul), "yield_percent": 100 * made}

    def transmittance(self, contents_ul: Contents) -> Spectrum:
        tar_ul = sum(contents_ul.values()) * self._is_ruined(contents_ul)
        absorbance = self._product_ul(contents_ul) * self._product + tar_ul * self._tar
        passed: Spectrum = np.ones_like(WAVELENGTHS_NM) * 10**-absorbance
        return passed

    def fluorescence_rfu(self, contents_ul: Contents) -> float:
        return _BRIGHTEST_RFU * self._product_ul(contents_ul) / BLANK_UL

    def _is_ruined(self, contents_ul: Contents) -> bool:
        return contents_ul.get("tar", 0.0) > _RUINOUS_SHARE * sum(contents_ul.values())

    def _product_ul(self, contents_ul: Contents) -> float:
        """The scarcest reagent sets how much there is."""
        if self._is_ruined(contents_ul):
            return 0.0
        batch_ul = min(contents_ul.get(name, 0.0) / share for name, share in self._shares.items())
        return self._best_yield * batch_ul


Model = Preparation
