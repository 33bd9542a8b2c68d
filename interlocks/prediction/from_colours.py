"""Learns colour from colours alone: Gaussian processes, with bounds set by left-out errors.

Three broad channels do not obey Beer-Lambert, so nothing is assumed but smoothness.
"""

from dataclasses import dataclass
from itertools import product

import numpy as np

from protocol.colour import Floats, delta_e

# An amount's effect levels off; the evidence chooses how soon, as a share of the fullest well.
_KNEES = (0.03, 0.2, 2.0)
_LENGTHS = (0.5, 1.5, 4.5)
_NOISE_SHARES = np.geomspace(1e-6, 3.0, 28)


def _warp(amounts: Floats, knee: float) -> Floats:
    return np.asarray(np.log1p(amounts / knee) / np.log1p(1 / knee))


def _kernel(first: Floats, second: Floats, length: float) -> Floats:
    """Matérn 5/2, plus a constant."""
    squares = np.sum(first**2, axis=1)[:, None] + np.sum(second**2, axis=1) - 2 * first @ second.T
    apart = np.sqrt(5 * np.maximum(squares, 0)) / length
    return np.asarray(1 + (1 + apart + apart**2 / 3) * np.exp(-apart))


@dataclass(frozen=True)
class _Process:
    """One kernel, with the noise that the evidence favours for each of L, a and b."""

    knee: float
    length: float
    inputs: Floats
    vectors: Floats
    inverse_values: Floats
    coefficients: Floats
    noise: Floats
    scale: Floats
    evidence: Floats

    @classmethod
    def fit(cls, amounts: Floats, centred: Floats, knee: float, length: float) -> "_Process":
        inputs = _warp(amounts, knee)
        values, vectors = np.linalg.eigh(_kernel(inputs, inputs, length))
        rotated = vectors.T @ centred
        inverse = 1 / (values + _NOISE_SHARES[:, None])
        scale = inverse @ rotated**2 / len(centred) + 1e-9
        evidence = (np.log(inverse).sum(axis=1)[:, None] - len(centred) * np.log(scale)) / 2
        best, channels = evidence.argmax(axis=0), np.arange(3)
        chosen = inverse[best].T
        return cls(
            knee,
            length,
            inputs,
            vectors,
            chosen,
            vectors @ (rotated * chosen),
            _NOISE_SHARES[best],
            scale[best, channels],
            evidence[best, channels],
        )

    def near(self, amounts: Floats) -> Floats:
        return _kernel(_warp(amounts, self.knee), self.inputs, self.length)

    def variance(self, near: Floats) -> Floats:
        explained = (near @ self.vectors) ** 2 @ self.inverse_values
        return self.scale * (np.maximum(2 - explained, 0) + self.noise)

    def left_out(self) -> tuple[Floats, Floats]:
        """Each sample's error and variance, had it not been among those fitted."""
        precision = self.vectors**2 @ self.inverse_values
        return self.coefficients / precision, self.scale / precision


class ColourFit:
    """Colour as a function of amounts, averaged over kernels by their evidence."""

    def __init__(self, amounts: Floats, labs: Floats) -> None:
        self._mean = labs.mean(axis=0)
        processes = [
            _Process.fit(amounts, labs - self._mean, knee, length)
            for knee, length in product(_KNEES, _LENGTHS)
        ]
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
        terms = [share * (p.near(amounts) @ p.coefficients) for p, share in self._mixture]
        return np.asarray(self._mean + np.sum(terms, axis=0))

    def labs_and_errors(self, boxes: Floats) -> tuple[Floats, Floats]:
        """As `AbsorptionFit.labs_and_errors`."""
        variances = [
            sum(share @ p.variance(p.near(box[:1])[0]) for p, share in self._mixture)
            for box in boxes
        ]
        return np.array([self.lab(box) for box in boxes]), self._scale * np.sqrt(variances)
