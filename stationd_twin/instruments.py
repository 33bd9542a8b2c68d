"""What the twin's instruments read. What the station has no model of fails its quality check."""

from collections.abc import Callable, Mapping
from statistics import fmean
from typing import Any

import numpy as np

from drivers.base import Sensed
from edge.engine.spectra import interpret
from interlocks.prediction.colour import ColourModel
from interlocks.prediction.from_spectra import SpectralFit
from interlocks.prediction.ph import predict_ph
from interlocks.prediction.region import local_metric
from interlocks.prediction.spectra import BANDS_NM, lab_of
from protocol.colour import Floats, displayed
from protocol.layout import Layout
from protocol.samples import Unpredictable

Deviates = Callable[[int], Floats]
"""Gives that many standard normal numbers; zeros, in a twin without noise."""

_NO_SPECTRA = "the station has no proven spectra"


def unknowable(reason: str, *values: str) -> Sensed:
    return Sensed(dict.fromkeys(values), (f"twin: {reason}",))


def scan(
    parts_ul: Mapping[str, float],
    model: ColourModel | None,
    calibration: Mapping[str, Any],
    deviates: Deviates,
) -> Sensed:
    """A reader's counts, from its own dark and blank, interpreted as the bench's are."""
    if isinstance(expected := _light(parts_ul, model), str):
        return unknowable(expected)
    if "blank" not in calibration:
        return unknowable("the reader had no dark and blank when the twin was exported")
    wavelengths, dark = calibration["wavelengths_nm"], np.array(calibration["dark"])
    light, sigma = (np.interp(wavelengths, BANDS_NM, each) for each in expected)
    counts = dark + (calibration["blank"] - dark) * (light + sigma * deviates(len(dark)))
    raw = {"wavelengths_nm": wavelengths, "counts": counts, "full_scale": calibration["full_scale"]}
    return _within_the_model(interpret(Sensed(raw), calibration))


def look(parts_ul: Mapping[str, float], model: ColourModel | None, deviates: Deviates) -> Sensed:
    """The twin's camera sees what the instrument that taught the model would."""
    source = model.sources[0] if model and model.sources else None
    error = None
    if model and source and not isinstance(source.fit, SpectralFit):
        if isinstance(answer := model.predict(_exactly(parts_ul)), Unpredictable):
            return unknowable(answer.reason)
        scatter = np.median(source.fit.left_out_errors) * deviates(3) / np.sqrt(3)
        lab = answer.lab + np.linalg.solve(local_metric(np.array(answer.lab)), scatter)
        error = source.instrument_error
    elif isinstance(expected := _light(parts_ul, model), str):
        return unknowable(expected if source else "the station has no proven colours")
    else:
        light, sigma = expected
        lab = lab_of(np.maximum(light + sigma * deviates(len(light)), 0))
    colour = {"lab": lab.round(3).tolist(), "srgb": displayed(lab)}
    return Sensed({**colour, "filled": True, "error_delta_e": error})


def weigh(parts_ul: Mapping[str, float], layout: Layout) -> Sensed:
    reagents = layout.station.reagents
    densities = {
        name: 1 / r.nl_per_ug if r.is_solid else r.density_g_ml for name, r in reagents.items()
    }
    mass_mg = sum(ul * densities[name] for name, ul in parts_ul.items())
    return Sensed({"mass_g": round(mass_mg / 1000, 5)})


def probe(parts_ul: Mapping[str, float], layout: Layout) -> Sensed:
    ph = predict_ph(_exactly(parts_ul), layout.solutes)
    if isinstance(ph, Unpredictable):
        return unknowable(ph.reason, "ph")
    return Sensed({"ph": round(fmean(ph), 3)})


def _within_the_model(spectrum: Sensed) -> Sensed:
    """Beyond its bands the model knows nothing, so those points are null like any out of range."""
    if spectrum.faults:
        return spectrum
    wavelengths, (low, high) = spectrum.values["wavelengths_nm"], BANDS_NM[[0, -1]].tolist()
    points = zip(wavelengths, spectrum.values["absorbance"], strict=True)
    absorbance = [value if low <= nm <= high else None for nm, value in points]
    missing = [nm for nm, value in zip(wavelengths, absorbance, strict=True) if value is None]
    return Sensed({**spectrum.values, "absorbance": absorbance, "over_range_nm": missing})


def _exactly(parts_ul: Mapping[str, float]) -> dict[str, tuple[float, float]]:
    return {name: (ul, ul) for name, ul in parts_ul.items()}


def _light(parts_ul: Mapping[str, float], model: ColourModel | None) -> tuple[Floats, Floats] | str:
    """Transmittance in each band and the detector's scatter there, or why they are not known."""
    source = model.sources[0] if model and model.sources else None
    if model is None or source is None or not isinstance(source.fit, SpectralFit):
        return _NO_SPECTRA
    if isinstance(answer := model.predict(_exactly(parts_ul)), Unpredictable):
        return answer.reason
    amounts = np.array([parts_ul.get(name, 0.0) for name in source.reagents]) / source.fullest_ul
    light = source.fit.light(amounts[None])[0]
    return light, np.sqrt(source.fit.detector_variance(light))
