"""Beer-Lambert absorption, with room for a real well and a real reader to depart from it.

Path length follows volume, so ideal absorbance is linear in the amount of each reagent. The
departures have no assumed mechanism. They are smooth functions, small until the data say
otherwise: of depth, of each pair of reagents, and of the light that reaches the detector.
"""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from interlocks.prediction.spectra import BANDS_NM
from protocol.colour import Floats

BANDS = len(BANDS_NM)

# Prior standard deviations. Amounts are in units of the fullest well measured.
ANY_ABSORPTION = 100.0
_BLANK = 0.05
_PAIR = 0.15
_PATH, _SHALLOW_PATH = 0.02, 0.01
_HAZE = 0.01
_RESPONSE = 0.01
# How far one well may stray from the model, at the least.
_DOSE, _LEAST_DOSE, _SHAPE, _BASELINE = 0.003, 1e-4, 0.001, 0.001

_LOG_DEPTHS = np.arange(-6.0, 1.1, 1.0)
_RESPONSE_POWERS = np.array([0.0, 0.5, 2.0])


def _bumps(at: Floats, centres: Floats, width: float) -> Floats:
    """Basis functions whose sum, with unit normal weights, is a smooth curve of unit variance."""
    return np.asarray(np.exp(-(((at[..., None] - centres) / width) ** 2) / 2) / np.pi**0.25)


SMOOTH = _bumps(BANDS_NM, np.arange(390.0, 731.0, 34.0), 34.0).T
_BASELINES = _BASELINE * np.vstack([SMOOTH, np.ones(BANDS)]).T


@dataclass(frozen=True)
class Wells:
    """The model's terms for some wells; every array has a row for each."""

    amounts: Floats
    path_basis: Floats
    path: Floats
    features: Floats
    ideal: Floats
    ideal_light: Floats
    light: Floats

    @cached_property
    def response_basis(self) -> Floats:
        """How `light` changes with each weight of the detector's response."""
        ideal = self.ideal_light
        powers = np.array([np.ones_like(ideal), np.sqrt(ideal), ideal**2])
        return np.asarray(_RESPONSE * (powers - ideal).transpose(1, 2, 0))


class Absorption:
    """The model's form. Its parameters are one vector, each a priori a unit normal."""

    def __init__(self, rough: Floats) -> None:
        """`rough` is a first guess at each reagent's spectrum, which scales the departures."""
        self.reagents = len(rough)
        self._first, self._second = np.triu_indices(self.reagents, 1)
        size = np.abs(rough) + 0.05 * np.abs(rough).max(axis=1, keepdims=True)
        pair_size = size[self._first] + size[self._second]
        pairs, depths = len(pair_size), len(_LOG_DEPTHS)
        self._spectra = np.vstack(
            [
                _PAIR * (pair_size[:, None] * SMOOTH).reshape(-1, BANDS),
                np.full((depths, BANDS), _HAZE),
            ]
        )
        self._feature_of = np.concatenate(
            [np.repeat(np.arange(pairs), len(SMOOTH)), pairs + np.arange(depths)]
        )
        self._feature_starts = self._feature_of.searchsorted(np.arange(pairs + depths))
        sizes = [rough.size, BANDS, pairs * len(SMOOTH), depths, depths, len(_RESPONSE_POWERS)]
        ends = np.cumsum(sizes)
        self.dye_weights, self._blank, pair, haze, self._path, self._response = (
            slice(end - size, end) for size, end in zip(sizes, ends, strict=True)
        )
        self._features = slice(pair.start, haze.stop)
        self.departures = (pair, haze, self._path, self._response)
        self.freedom = self.reagents + pairs + 1
        self.start = np.zeros(ends[-1])
        self.start[self.dye_weights] = rough.ravel() / ANY_ABSORPTION
        self.stray_kinds = np.repeat([0, 1, 2], [self.reagents, len(SMOOTH), len(SMOOTH) + 1])

    def dyes(self, weights: Floats) -> Floats:
        return ANY_ABSORPTION * weights[self.dye_weights].reshape(-1, BANDS)

    def wells(self, weights: Floats, amounts: Floats) -> Wells:
        depth = np.maximum(amounts.sum(axis=1, keepdims=True), 1e-9)
        by_depth = _bumps(np.log(depth[:, 0]), _LOG_DEPTHS, 1.0)
        path_basis = by_depth * (_PATH + _SHALLOW_PATH / (depth + 0.03))
        path = 1 + path_basis @ weights[self._path, None]
        pairs = amounts[:, self._first] * amounts[:, self._second] / depth
        features = np.concatenate([pairs, by_depth], axis=1)
        spectra = np.add.reduceat(
            weights[self._features, None] * self._spectra, self._feature_starts
        )
        ideal = amounts @ self.dyes(weights)
        absorbance = ideal * path + _BLANK * weights[self._blank] + features @ spectra
        ideal_light = np.exp(-np.maximum(absorbance, -1.0))
        flat, root, square = _RESPONSE * weights[self._response]
        linear = 1 - flat - root - square
        light = flat + root * np.sqrt(ideal_light) + ideal_light * (linear + square * ideal_light)
        return Wells(amounts, path_basis, path, features, ideal, ideal_light, light)

    def slope(self, weights: Floats, wells: Wells) -> Floats:
        """How transmittance changes with absorbance."""
        bend = wells.response_basis @ (weights[self._response] * _RESPONSE_POWERS)
        rest = 1 + _RESPONSE * weights[self._response] @ (_RESPONSE_POWERS - 1)
        return np.asarray(-rest * wells.ideal_light - bend)

    def design(self, wells: Wells, slope: Floats, probe: Floats) -> Floats:
        """How `probe @ light` changes with each parameter: wells × probe rows × parameters."""
        seen = probe * slope[:, None]
        by_dye = seen[:, :, None] * (ANY_ABSORPTION * wells.amounts * wells.path)[:, None, :, None]
        return np.concatenate(
            [
                by_dye.reshape(*seen.shape[:2], -1),
                _BLANK * seen,
                seen @ self._spectra.T * wells.features[:, None, self._feature_of],
                seen @ wells.ideal[:, :, None] * wells.path_basis[:, None],
                probe @ wells.response_basis,
            ],
            axis=2,
        )

    def strays(self, weights: Floats, wells: Wells, slope: Floats) -> Floats:
        """Ways in which one well's transmittance strays by itself: wells × bands × ways."""
        return self.strays_seen(weights, wells, slope, np.eye(BANDS))

    def strays_seen(self, weights: Floats, wells: Wells, slope: Floats, probe: Floats) -> Floats:
        """The same for `probe @ light`: wells × probe rows × ways."""
        dose = (_DOSE * wells.amounts + _LEAST_DOSE * (wells.amounts > 0)) * wells.path
        seen = probe * slope[:, None]
        return np.concatenate(
            [
                seen @ self.dyes(weights).T * dose[:, None],
                seen * (_SHAPE * wells.ideal[:, None]) @ SMOOTH.T,
                seen @ _BASELINES,
            ],
            axis=2,
        )
