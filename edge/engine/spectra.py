"""From a reader's raw counts to absorbance and colour."""

from collections.abc import Mapping
from typing import Any

import numpy as np

from drivers.base import Sensed
from protocol.colour import displayed, spectrum_to_lab
from protocol.samples import Sample

_DIMMEST_USABLE = 0.005
"""Of full scale. Below this the blank is too dark at a wavelength to compare anything with."""
_DIMMEST_LAMP = 0.05
_LEAST_TRANSMITTANCE = 1e-4
_MAX_ABSORBANCE = 3.0
_BRIGHTER_THAN_BLANK = 1.25
_SAMPLE_GRID_NM = np.arange(380.0, 781.0, 10.0)


def blank_problem(dark: Mapping[str, Any], blank: Mapping[str, Any]) -> str | None:
    signal, full_scale = np.subtract(blank["counts"], dark["counts"]), blank["full_scale"]
    if max(blank["counts"]) >= full_scale:
        return "its blank saturates the detector"
    if np.median(signal) < _DIMMEST_LAMP * full_scale:
        return "its blank is hardly brighter than its dark scan; check the lamp"
    return None


def interpret(scan: Sensed, correction: Mapping[str, Any]) -> Sensed:
    """A point that is over range is null and flagged. A scan that cannot be trusted has faults."""
    raw = scan.values
    if scan.faults:
        return Sensed({}, scan.faults)
    if list(raw["wavelengths_nm"]) != correction.get("wavelengths_nm"):
        return Sensed({}, ("calibration: the reader's dark and blank are for other wavelengths",))
    wavelengths, counts = np.array(raw["wavelengths_nm"]), np.array(raw["counts"], dtype=float)
    dark = np.array(correction["dark"])
    reference = np.array(correction["blank"]) - dark
    usable = reference >= _DIMMEST_USABLE * raw["full_scale"]
    transmittance = (counts - dark) / np.where(usable, reference, 1)
    if not np.isfinite(counts).all() or counts.max() >= raw["full_scale"]:
        return Sensed({}, ("saturated: the detector is at full scale",))
    if np.median(transmittance[usable]) > _BRIGHTER_THAN_BLANK:
        return Sensed({}, ("reference: the sample is brighter than the blank",))
    absorbance = -np.log10(np.maximum(transmittance, _LEAST_TRANSMITTANCE))
    in_range = usable & (absorbance <= _MAX_ABSORBANCE)
    values: dict[str, Any] = {
        "wavelengths_nm": wavelengths.round(2).tolist(),
        "absorbance": [
            value if valid else None
            for value, valid in zip(absorbance.round(5).tolist(), in_range, strict=True)
        ],
        "over_range_nm": wavelengths[~in_range].round(2).tolist(),
    }
    try:
        lab = spectrum_to_lab(wavelengths[usable], np.maximum(transmittance[usable], 0))
    except ValueError:
        return Sensed(values)  # an ultraviolet spectrum has no colour
    return Sensed({**values, "lab": lab.round(3).tolist(), "srgb": displayed(lab)})


def as_sample(parts_ul: Mapping[str, float], spectrum: Mapping[str, Any]) -> Sample:
    absorbance = [_MAX_ABSORBANCE if value is None else value for value in spectrum["absorbance"]]
    on_grid = np.interp(_SAMPLE_GRID_NM, spectrum["wavelengths_nm"], absorbance).round(5)
    grid = tuple(_SAMPLE_GRID_NM.tolist())
    return Sample(parts_ul, tuple(spectrum["lab"]), grid, tuple(on_grid.tolist()))
