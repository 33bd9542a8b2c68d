"""Learns colour from colours alone: Gaussian processes, with bounds set by left-out errors.

Three broad channels do not obey Beer-Lambert, so nothing is assumed but smoothness.
"""

from collections.abc import Sequence
from itertools import product

import numpy as np

from protocol.colour import Floats, delta_e

# An amount's effect levels off; the evidence chooses how soon, as a share of the fullest well.
_KNEES = (0.03, 0.2, 2.0)
_LENGTHS = (0.5, 1.5, 4.5)
_NOISE_SHARES = np.geomspace(1e-6, 3.0, 28)


def _warp(amounts: Floats, knee: float) -> Floats:
    return np.asarray(np.log1p(amounts / knee) / np.log1p(1 / knee))


def _matern(first: Floats, second: Floats, length: float) -> Floats:
    """Matérn 5/2, plus a constant."""
    squares = np.sum(first**2, axis=1)[:, None] + np.sum(second**2, axis=1) - 2 * first @ second.T
    apart = np.sqrt(5 * np.maximum(squares, 0)) / length
    return np.asarray(1 + (1 + apart + apart**2 / 3) * np.exp(-apart))


class Kernel:
    """How alike some recipes are, decomposed. Most of a fit's work, and it needs no colour."""

    def __init__(self, amounts: Floats, knee: float, length: float) -> None:
        self._knee, self._length, self._inputs = knee, length, _warp(amounts, knee)
        values, self.vectors = np.linalg.eigh(self.near(amounts))
        self.inverse_values = 1 / (values + _NOISE_SHARES[:, None])
        self.log_determinant = np.log(self.inverse_values).sum(axis=1)

    def near(self, amounts: Floats) -> Floats:
        return _matern(_warp(amounts, self._knee), self._inputs, self._length)


def kernels_of(amounts: Floats) -> list[Kernel]:
    return [Kernel(amounts, knee, length) for knee, length in product(_KNEES, _LENGTHS)]


class _Process:
    """One kernel, with the noise that the evidence favours for each of L, a and b."""

    def __init__(self, kernel: Kernel, centred: Floats, unmeasured: int | None) -> None:
        count, vectors, inverse = len(centred), kernel.vectors, kernel.inverse_values
        self._kernel, self._measured = kernel, np.arange(len(vectors)) != unmeasured
        rotated = vectors[self._measured].T @ centred
        # Taking a recipe out takes one outer product from the precision, whatever the noise.
        gone, log_determinant = np.zeros_like(inverse), kernel.log_determinant
        if unmeasured is not None:
            own = inverse @ vectors[unmeasured] ** 2
            gone = inverse * vectors[unmeasured] / np.sqrt(own)[:, None]
            log_determinant = log_determinant - np.log(own)
        explained = gone @ rotated
        scale = (inverse @ rotated**2 - explained**2) / count + 1e-9
        evidence = (log_determinant[:, None] - count * np.log(scale)) / 2
        best = evidence.argmax(axis=0), np.arange(3)
        self._inverse, self._gone = inverse[best[0]].T, gone[best[0]].T
        self._coefficients = vectors @ (rotated * self._inverse - self._gone * explained[best])
        self._noise, self._scale = _NOISE_SHARES[best[0]], scale[best]
        self.evidence = evidence[best]

    def mean(self, amounts: Floats) -> Floats:
        return np.asarray(self._kernel.near(amounts) @ self._coefficients)

    def variance(self, amounts: Floats) -> Floats:
        explained = self._squared(self._kernel.near(amounts) @ self._kernel.vectors)
        return np.asarray(self._scale * (np.maximum(2 - explained, 0) + self._noise))

    def left_out(self) -> tuple[Floats, Floats]:
        """Each sample's error and variance, had it not been among those fitted."""
        precision = self._squared(self._kernel.vectors)[self._measured]
        return self._coefficients[self._measured] / precision, self._scale / precision

    def _squared(self, rotated: Floats) -> Floats:
        return np.asarray(rotated**2 @ self._inverse - (rotated @ self._gone) ** 2)


class ColourFit:
    """Colour as a function of amounts, averaged over kernels by their evidence."""

    def __init__(
        self, kernels: Sequence[Kernel], labs: Floats, unmeasured: int | None = None
    ) -> None:
        """There is a colour for each of the kernels' recipes, but for the one `unmeasured`."""
        self._mean = labs.mean(axis=0)
        processes = [_Process(kernel, labs - self._mean, unmeasured) for kernel in kernels]
        evidence = np.array([process.evidence for process in processes])
        shares = np.exp(evidence - evidence.max(axis=0))
        shares[shares < 0.02] = 0
        shares /= shares.sum(axis=0)
        self._mixture = [
            (p, share) for p, share in zip(processes, shares, strict=True) if any(share)
        ]
        error, variance = np.sum([share * p.left_out() for p, share in self._mixture], axis=0)
        self.left_out_errors = delta_e(labs, labs - error)
        scores = np.sort(self.left_out_errors / np.sqrt(variance.sum(axis=1))) + 1e-9
        self._scale = float(np.sqrt(np.mean(scores**2)))
        # The conformal 95 % point; with under 19 samples even the worst one falls short of it.
        rank = 0.95 * (len(scores) + 1)
        likely = scores[min(int(np.ceil(rank)), len(scores)) - 1] * max(1, 19 / len(scores)) ** 0.5
        self.likely_factor = float(likely / self._scale)
        self.safe_factor = float(max(4.0, 1.5 * scores[-1] / self._scale) * (1 + 14 / len(scores)))

    def lab(self, amounts: Floats) -> Floats:
        terms = [share * p.mean(amounts) for p, share in self._mixture]
        return np.asarray(self._mean + np.sum(terms, axis=0))

    def labs_and_errors(self, boxes: Floats) -> tuple[Floats, Floats]:
        """As `AbsorptionFit.labs_and_errors`."""
        variances = sum(p.variance(boxes[:, 0]) @ share for p, share in self._mixture)
        return np.array([self.lab(box) for box in boxes]), self._scale * np.sqrt(variances)
