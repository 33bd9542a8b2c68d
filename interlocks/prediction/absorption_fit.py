"""What any fit of the absorption model predicts, whichever measurements it learnt from."""

import numpy as np

from interlocks.prediction.absorption import Absorption, Wells
from interlocks.prediction.region import local_metric
from interlocks.prediction.spectra import lab_of, lab_slope
from protocol.colour import Floats


class AbsorptionFit:
    """Colour as a function of amounts, and the uncertainty of that function."""

    likely_factor: float
    safe_factor: float
    _form: Absorption
    _weights: Floats
    _root: Floats
    """Times its transpose, the covariance of the weights."""
    _stray: Floats
    """How far a well strays in each of the form's ways, as a multiple of the least."""

    def light(self, amounts: Floats) -> Floats:
        return self._form.wells(self._weights, amounts).light

    def lab(self, amounts: Floats) -> Floats:
        return lab_of(self.light(amounts))

    def lab_and_error(self, amounts: Floats) -> tuple[Floats, float]:
        """Every row's colour, and the root-mean-square ΔE00 by which the first may be wrong."""
        wells = self._form.wells(self._weights, amounts)
        labs = lab_of(wells.light)
        first = Wells(*(term[:1] for term in vars(wells).values()))
        slope = self._form.slope(self._weights, first)
        probe = (local_metric(labs[0]) @ lab_slope(first.light[0]))[None]
        unknown = self._form.design(first, slope, probe)[0] @ self._root
        strays = probe[0] @ self._form.strays(self._weights, first, slope)[0] * self._stray
        return labs, float(np.sqrt(np.vdot(unknown, unknown) + np.vdot(strays, strays)))
