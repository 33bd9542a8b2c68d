"""Measured spectra, brought to the bands on which the predictor works."""

import numpy as np

from protocol.colour import Floats, spectrum_to_lab, tristimulus_weights, xyz_to_lab
from protocol.samples import Sample

BAND_NM = 10.0
BANDS_NM = np.arange(390.0, 731.0, BAND_NM)
TO_XYZ = tristimulus_weights(BANDS_NM)
_NUDGE = 1e-7
_NUDGES = np.vstack([np.zeros(3), _NUDGE * np.eye(3)])


def transmittance(sample: Sample) -> Floats | None:
    """The sample's transmittance in each band, or None without a spectrum that gives a colour."""
    if not len(sample.wavelengths_nm):
        return None
    nm, light = np.array(sample.wavelengths_nm), 10.0 ** -np.array(sample.absorbance)
    try:
        spectrum_to_lab(nm, light)
    except ValueError:
        return None
    order = np.argsort(nm)
    nm, light = nm[order], light[order]
    within = np.abs(BANDS_NM[:, None] - nm) < BAND_NM / 2
    count = within.sum(axis=1)
    averaged = within @ light / np.maximum(count, 1)
    return np.asarray(np.where(count > 2, averaged, np.interp(BANDS_NM, nm, light)))


def lab_of(light: Floats) -> Floats:
    return xyz_to_lab(light @ TO_XYZ)


def lab_slope(light: Floats) -> Floats:
    """How L, a and b change with the transmittance in each band: 3 × bands."""
    labs = xyz_to_lab((light @ TO_XYZ)[..., None, :] + _NUDGES)
    return (labs[..., 1:, :] - labs[..., :1, :]).mT @ TO_XYZ.T / _NUDGE
