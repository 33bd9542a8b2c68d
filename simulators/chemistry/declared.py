"""The liquids that a station declares: its acids and bases, and dyes of any name."""

from random import Random
from typing import ClassVar

from pydantic import Field

from simulators.chemistry import Contents
from simulators.chemistry.acid_base import AcidBase, AcidBaseOptions
from simulators.chemistry.dyes import BANDS, Bands, Dyes
from simulators.colour import Spectrum
from simulators.config import Table

_COLOURS: dict[str, Bands] = {**BANDS, "yellow": ((428, 34, 3.2),)}


class DeclaredOptions(AcidBaseOptions):
    dyes: list[str] = Field(default_factory=list)


class Declared(AcidBase):
    """A dye has the colour that is in its name, or else one that the seed chooses."""

    Options: ClassVar[type[Table]] = DeclaredOptions

    def __init__(self, seed: int, options: DeclaredOptions) -> None:
        super().__init__(seed, options)
        self._dyes = Dyes(seed, dyes={**BANDS, **{dye: _bands(dye, seed) for dye in options.dyes}})

    def transmittance(self, contents_ul: Contents) -> Spectrum:
        return self._dyes.transmittance(contents_ul)

    def fluorescence_rfu(self, contents_ul: Contents) -> float:
        return self._dyes.fluorescence_rfu(contents_ul)


def _bands(dye: str, seed: int) -> Bands:
    named = (bands for colour, bands in _COLOURS.items() if colour in dye.lower())
    return next(named, ((Random(f"{seed}/{dye}/colour").uniform(420, 640), 32, 3.2),))


Model = Declared
