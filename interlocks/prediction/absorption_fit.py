"""What any fit of the absorption model predicts, whichever measurements it learnt from."""

import numpy as np

from interlocks.prediction.absorption import Absorption, Wells
from interlocks.prediction.region import local_metrics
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

    def labs_and_errors(self, boxes: Floats) -> tuple[Floats, Floats]:
        """For boxes × points × reagents: each point's colour, and the root-mean-square ΔE00 by
        which the first of each box may be wrong."""
        count, points, reagents = boxes.shape
        wells = self._form.wells(self._weights, boxes.reshape(-1, reagents))
        labs = lab_of(wells.light).reshape(count, points, 3)
        firsts = Wells(*(term[::points] for term in vars(wells).values()))
        slope = self._form.slope(self._weights, firsts)
        probe = local_metrics(labs[:, 0]) @ lab_slope(firsts.light)
        unknown = self._form.design(firsts, slope, probe).reshape(3 * count, -1) @ self._root
        strays = self._form.strays_seen(self._weights, firsts, slope, probe) * self._stray
        squares = (unknown**2).reshape(count, -1).sum(axis=1) + (strays**2).sum(axis=(1, 2))
        return labs, np.sqrt(squares)
