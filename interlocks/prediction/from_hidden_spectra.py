"""Learns colour from colours alone, by inferring smooth dye spectra that would give them.

Many spectra give one colour. The fit keeps that doubt, and it widens the bound for other mixtures.
"""

from typing import Self

import numpy as np

from interlocks.prediction.absorption import ANY_ABSORPTION, BANDS, SMOOTH, Absorption
from interlocks.prediction.absorption_fit import AbsorptionFit
from interlocks.prediction.region import local_metric
from interlocks.prediction.spectra import lab_of, lab_slope
from protocol.colour import Floats

# The log of a reagent's spectrum is a level and a smooth shape, with these prior deviations.
_LOG_SPECTRUM = np.vstack([np.full(BANDS, 3.0), 1.5 * SMOOTH])
# In ΔE00 along each axis. The fit starts tolerant, so that it settles on the broad shapes first.
_FIRST_NOISE, _LEAST_NOISE = 10.0, 0.15
_ROUNDS, _FURTHER_ROUNDS = 16, 2


class HiddenSpectraFit(AbsorptionFit):
    """The absorption model, fitted to measured colours."""

    likely_factor = 2.0

    def __init__(self, amounts: Floats, labs: Floats, begun: Self | None = None) -> None:
        """Given a fit to most of these samples, it goes on from there."""
        self._amounts, self._labs = amounts, labs
        self._metrics = np.array([local_metric(lab) for lab in labs])
        self._logs = amounts.shape[1] * len(_LOG_SPECTRUM)
        self._hidden: Floats = self._go_on(begun) if begun else self._begin()
        hidden = self._hidden
        self._weights = self._expand(hidden)
        self._stray = np.ones(len(self._form.stray_kinds))
        design = self._design(hidden)
        root = np.linalg.inv(np.linalg.cholesky(self._precision(design))).T
        self._root = self._chain(hidden, np.eye(len(self._weights))) @ root
        seen = (design.reshape(labs.size, -1) @ root).reshape(design.shape)
        leverage = seen @ seen.mT
        left_out = np.linalg.solve(np.eye(3) - leverage, self._misfit(hidden)[:, :, None])
        self.left_out_errors = self._noise * np.linalg.norm(left_out[..., 0], axis=1)
        self.safe_factor = 4.0 + 14 / len(labs)

    def _begin(self) -> Floats:
        self._noise = _FIRST_NOISE
        self._form = Absorption(np.ones((self._amounts.shape[1], BANDS)))
        hidden = np.zeros(self._logs + len(self._form.start) - self._form.dye_weights.stop)
        for number in range(_ROUNDS):
            if number < _ROUNDS // 2:
                self._form = Absorption(self._spectra(hidden))
            hidden = self._improve(hidden)
        return hidden

    def _go_on(self, begun: Self) -> Floats:
        self._noise, self._form, hidden = begun._noise, begun._form, begun._hidden
        for _ in range(_FURTHER_ROUNDS):
            hidden = self._improve(hidden)
        return hidden

    def _spectra(self, hidden: Floats) -> Floats:
        logs = hidden[: self._logs].reshape(-1, len(_LOG_SPECTRUM)) @ _LOG_SPECTRUM
        return np.asarray(np.exp(np.minimum(logs, 12.0)))

    def _expand(self, hidden: Floats) -> Floats:
        return np.concatenate(
            [self._spectra(hidden).ravel() / ANY_ABSORPTION, hidden[self._logs :]]
        )

    def _chain(self, hidden: Floats, by_weight: Floats) -> Floats:
        """Turns rows of slopes by the form's weights into slopes by the hidden parameters."""
        dyes, rows = self._form.dye_weights, len(by_weight)
        by_log = (by_weight[:, dyes] * self._expand(hidden)[dyes]).reshape(-1, BANDS)
        return np.hstack([(by_log @ _LOG_SPECTRUM.T).reshape(rows, -1), by_weight[:, dyes.stop :]])

    def _misfit(self, hidden: Floats) -> Floats:
        labs = lab_of(self._form.wells(self._expand(hidden), self._amounts).light)
        return (self._metrics @ (self._labs - labs)[:, :, None])[..., 0] / self._noise

    def _design(self, hidden: Floats) -> Floats:
        weights = self._expand(hidden)
        wells = self._form.wells(weights, self._amounts)
        probe = self._metrics @ lab_slope(wells.light) / self._noise
        design = self._form.design(wells, self._form.slope(weights, wells), probe)
        return self._chain(hidden, design.reshape(self._labs.size, -1)).reshape(len(probe), 3, -1)

    def _precision(self, design: Floats) -> Floats:
        rows = design.reshape(self._labs.size, -1)
        return rows.T @ rows + np.eye(rows.shape[1])

    def _improve(self, hidden: Floats) -> Floats:
        def cost(trial: Floats) -> float:
            return float(np.sum(self._misfit(trial) ** 2) + trial @ trial)

        design = self._design(hidden)
        covariance = np.linalg.inv(self._precision(design))
        step = covariance @ (np.tensordot(self._misfit(hidden), design) - hidden)
        hidden = min((hidden + size * step for size in (1, 0.4, 0.15, 0.03)), key=cost)
        spare = self._labs.size - len(hidden) + np.trace(covariance)
        shrink = np.sqrt(np.sum(self._misfit(hidden) ** 2) / spare)
        self._noise = max(_LEAST_NOISE, self._noise * max(0.5, float(shrink)))
        return hidden

    def labs_and_errors(self, boxes: Floats) -> tuple[Floats, Floats]:
        labs, errors = super().labs_and_errors(boxes)
        return labs, np.sqrt(errors**2 + 3 * self._noise**2)
