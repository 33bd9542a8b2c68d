"""The colour arithmetic, against colour-science."""

import warnings

import numpy as np
import pytest

from protocol.colour import delta_e, lab_to_srgb, spectrum_to_lab, srgb_to_lab

with warnings.catch_warnings():
    warnings.simplefilter("ignore")
    import colour

pytestmark = pytest.mark.filterwarnings("ignore:::colour")


def dye(nm, peak):
    return 10 ** (-1.5 * np.exp(-(((nm - peak) / 50) ** 2)))


def test_ciede2000_agrees_with_the_reference_for_near_far_and_grey_pairs():
    rng = np.random.default_rng(1)
    first, second = rng.uniform([0, -110, -110], [100, 110, 110], (2, 6000, 3))
    second[:2000] = first[:2000] + rng.normal(0, 2, (2000, 3))
    first[2000:2200, 1:] = 0
    second[2100:2300, 1:] = 0
    expected = colour.delta_E(first, second, method="CIE 2000")
    np.testing.assert_allclose(delta_e(first, second), expected, atol=1e-9)


def test_ciede2000_jumps_at_opposite_hues_as_published():
    assert delta_e([50, 2.49, -0.001], [50, -2.49, 0.0009]) == pytest.approx(7.1792, abs=1e-4)
    assert delta_e([50, 2.49, -0.001], [50, -2.49, 0.0011]) == pytest.approx(7.2195, abs=1e-4)


def test_srgb_agrees_with_the_reference_and_comes_back():
    srgb = np.random.default_rng(2).integers(0, 256, (40, 50, 3))
    expected = colour.XYZ_to_Lab(colour.sRGB_to_XYZ(srgb / 255))
    np.testing.assert_allclose(srgb_to_lab(srgb), expected, atol=0.03)
    np.testing.assert_allclose(lab_to_srgb(srgb_to_lab(srgb)), srgb, atol=1e-6)


@pytest.mark.parametrize(
    ("grid", "within"),
    [
        (np.arange(380, 781, 5.0), 0.03),
        (np.arange(380, 781, 10.0), 0.1),
        (np.arange(400, 701, 10.0), 0.15),
        (np.geomspace(900, 340, 1024), 0.06),
    ],
)
def test_spectra_agree_with_the_reference_on_any_grid(grid, within):
    fine = np.arange(360, 781.0)
    for peak in (430, 480, 520, 580, 630):
        xyz = colour.sd_to_XYZ(
            colour.SpectralDistribution(dye(fine, peak), fine),
            illuminant=colour.SDS_ILLUMINANTS["D65"],
        )
        assert (
            delta_e(spectrum_to_lab(grid, dye(grid, peak)), colour.XYZ_to_Lab(xyz / 100)) < within
        )
    np.testing.assert_allclose(spectrum_to_lab(grid, np.ones_like(grid)), [100, 0, 0], atol=1e-9)


@pytest.mark.parametrize(
    ("grid", "light", "cause"),
    [
        (np.arange(450, 781, 10), np.ones(34), "covers 450-780"),
        ([380, 500, 780], [1, 1, 1], "gap of 280"),
        (np.arange(380, 781, 10), np.ones(40), "expected 41"),
        (np.arange(380, 781, 10), np.full(41, np.nan), "finite"),
        ([], [], "wavelengths"),
    ],
)
def test_a_spectrum_that_gives_no_colour_says_why(grid, light, cause):
    with pytest.raises(ValueError, match=cause):
        spectrum_to_lab(grid, light)
