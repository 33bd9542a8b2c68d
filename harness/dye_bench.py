"""A simulated colour bench without the wires: hidden dyes, calibrated pumps and a noisy reader."""

import numpy as np

from interlocks.prediction.colour import fit
from interlocks.prediction.recipes import reference_recipes
from protocol.colour import spectrum_to_lab
from protocol.samples import Sample
from simulators.chemistry import WAVELENGTHS_NM
from simulators.chemistry.dyes import Dyes

DYES = ("red", "green", "blue")
REAGENTS = (*DYES, "water")
WELL_UL = 360.0
# Standard deviations, in transmittance: of a clear reading, and of a dark one.
LIGHT_NOISE, DARK_NOISE = 0.003, 0.0005


def tolerance_ul(volume_ul):
    return 0.01 * volume_ul + 0.1


def declared(recipe):
    """What the station knows of a recipe once it is dosed."""
    return {name: (ul - tolerance_ul(ul), ul + tolerance_ul(ul)) for name, ul in recipe.items()}


class DyeBench:
    def __init__(self, seed, chemistry=Dyes, spectra=True):
        self.rng = np.random.default_rng(seed)
        self.chemistry = chemistry(seed)
        self.spectra = spectra
        self.drift = dict.fromkeys(REAGENTS, 1.0)
        self.calibrate()

    def calibrate(self):
        """Leaves each pump anywhere that keeps every dose in tolerance, and takes a new blank."""
        self.gain = {name: 1 + self.rng.uniform(-0.007, 0.007) for name in REAGENTS}
        self.offset_ul = {name: self.rng.uniform(-0.05, 0.05) for name in REAGENTS}
        self.blank = 1 + self.rng.normal(0, LIGHT_NOISE, len(WAVELENGTHS_NM))

    def dose(self, recipe):
        noise = np.clip(self.rng.normal(size=len(recipe)), -3, 3)
        return {
            name: ul * self.gain[name] * self.drift[name]
            + self.offset_ul[name]
            + z * np.hypot(0.001 * ul, 0.015)
            for (name, ul), z in zip(recipe.items(), noise, strict=True)
        }

    def true_lab(self, contents):
        return np.array(self.chemistry.lab(contents))

    def measure(self, recipe, contents=None):
        light = self.chemistry.transmittance(contents or self.dose(recipe))
        light = self.rng.normal(light, np.sqrt(LIGHT_NOISE**2 * light + DARK_NOISE**2)) / self.blank
        lab = tuple(spectrum_to_lab(WAVELENGTHS_NM, light))
        if not self.spectra:
            return Sample(recipe, lab)
        return Sample(recipe, lab, tuple(WAVELENGTHS_NM), tuple(-np.log10(np.maximum(light, 1e-5))))

    def commission(self):
        return fit([self.measure(recipe) for recipe in reference_recipes(DYES, "water", WELL_UL)])

    def any_recipe(self):
        """One to four reagents in any proportion; a quarter of the wells are 1 to 50 µL."""
        shallow = self.rng.random() < 0.25
        total = 50 ** self.rng.random() if shallow else self.rng.uniform(50, WELL_UL - 8)
        names = self.rng.permutation(REAGENTS)[: self.rng.choice([1, 2, 3, 3, 4, 4])].tolist()
        parts = total * self.rng.dirichlet(np.ones(len(names)))
        return {name: max(1.0, ul) for name, ul in zip(names, parts.tolist(), strict=True)}
