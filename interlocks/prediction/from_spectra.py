"""Learns colour from spectra: a Bayesian fit of the absorption model, by Gauss-Newton."""

import numpy as np

from interlocks.prediction.absorption import BANDS, Absorption, Wells
from interlocks.prediction.absorption_fit import AbsorptionFit
from protocol.colour import Floats

_ROUNDS = 12
_LEAST_NOISE = 2e-4
_NEIGHBOURS = np.exp(-((np.subtract.outer(np.arange(BANDS), np.arange(BANDS)) / 2.0) ** 2))
_NEIGHBOURS /= _NEIGHBOURS.sum(axis=0)


def _rough_spectra(amounts: Floats, light: Floats) -> Floats:
    """Plain Beer-Lambert, trusting each reading less the darker it is."""
    clipped = np.maximum(light, 0.003).T
    weighted = clipped[:, :, None] * amounts
    normal = weighted.mT @ weighted + 1e-9 * np.eye(amounts.shape[1])
    return np.linalg.solve(normal, weighted.mT @ (-np.log(clipped) * clipped)[:, :, None])[..., 0].T


def _shot(light: Floats) -> Floats:
    """A detector's variance grows with the light that it sees."""
    return 0.1 + np.abs(light)


class SpectralFit(AbsorptionFit):
    """The absorption model, fitted to measured spectra."""

    # In multiples of the root-mean-square error, which seldom lies all along one direction.
    likely_factor = 2.0
    safe_factor = 3.5

    def __init__(self, amounts: Floats, light: Floats) -> None:
        self._form = Absorption(_rough_spectra(amounts, light))
        self._weights = self._form.start
        self._prior = np.ones_like(self._weights)
        self._noise = np.full(BANDS, 0.01**2)
        self._stray = np.ones(len(self._form.stray_kinds))
        self._root = np.eye(len(self._weights))
        for _ in range(_ROUNDS):
            self._improve(amounts, light)

    def detector_variance(self, light: Floats) -> Floats:
        """Of a reading of this transmittance in each band, as the samples show it."""
        return np.asarray(self._noise * _shot(light))

    def _scatter(self, wells: Wells, slope: Floats) -> tuple[Floats, Floats]:
        """The ways in which each well strays, and the covariance of its measured spectrum."""
        strays = self._form.strays(self._weights, wells, slope) * self._stray
        noise = self.detector_variance(wells.light)[:, None] * np.eye(BANDS)
        return strays, strays @ strays.mT + noise

    def _improve(self, amounts: Floats, light: Floats) -> None:
        form = self._form
        wells = form.wells(self._weights, amounts)
        slope = form.slope(self._weights, wells)
        strays, scatter = self._scatter(wells, slope)
        whiten = np.linalg.inv(np.linalg.cholesky(scatter))

        def misfit(weights: Floats) -> Floats:
            return (whiten @ (light - form.wells(weights, amounts).light)[:, :, None]).ravel()

        def cost(weights: Floats) -> float:
            return float(np.sum(misfit(weights) ** 2) + np.sum((weights / self._prior) ** 2))

        design = form.design(wells, slope, whiten).reshape(light.size, -1)
        precision = design.T @ design + np.diag(self._prior**-2)
        self._root = np.linalg.inv(np.linalg.cholesky(precision)).T
        pull = design.T @ misfit(self._weights) - self._weights / self._prior**2
        step = self._root @ (pull @ self._root)
        self._weights = min((self._weights + size * step for size in (1, 0.5, 0.2, 0)), key=cost)
        self._rescale(whiten, strays, misfit(self._weights).reshape(light.shape), wells)

    def _rescale(self, whiten: Floats, strays: Floats, misfit: Floats, wells: Wells) -> None:
        """Sizes each kind of error by the evidence, never below what is assumed at the least."""
        for kind in self._form.departures:
            learnt = np.sum(1 - np.sum(self._root[kind] ** 2, axis=1) / self._prior[kind] ** 2)
            self._prior[kind] = max(1.0, np.sqrt(np.sum(self._weights[kind] ** 2) / (learnt + 0.5)))
        # The fit absorbs part of every error, and more of it the fewer the wells.
        left_over = max(0.25, 1 - self._form.freedom / len(misfit))
        seen = whiten @ strays
        found, expected = (misfit[:, None] @ seen)[:, 0] ** 2, np.sum(seen**2, axis=1) * left_over
        for number in np.unique(self._form.stray_kinds):
            ways = self._form.stray_kinds == number
            ratio = (found[:, ways].sum() + 1) / (expected[:, ways].sum() + 1)
            self._stray[ways] = np.maximum(1.0, self._stray[ways] * np.sqrt(ratio))
        shot = _shot(wells.light)
        found = np.sum((misfit[:, None] @ whiten)[:, 0] ** 2 * shot, axis=0)
        expected = np.sum(np.sum(whiten**2, axis=1) * shot, axis=0)
        expected *= max(0.25, 1 - (self._form.reagents + 1) / len(misfit))
        noise = self._noise * found / expected
        self._noise = np.maximum(noise @ _NEIGHBOURS, _LEAST_NOISE**2)

    def light_covariance(self, amounts: Floats) -> Floats:
        """How far a measured spectrum of one well may differ from the predicted one."""
        wells = self._form.wells(self._weights, amounts[None])
        slope = self._form.slope(self._weights, wells)
        unknown = self._form.design(wells, slope, np.eye(BANDS)[None])[0] @ self._root
        # The blank that the model learnt with, and the one in use now, each had noise of its own.
        blanks = np.diag(2 * self._noise * wells.light[0] ** 2)
        return np.asarray(unknown @ unknown.T + self._scatter(wells, slope)[1][0] + blanks)
