"""A region's range of distances, against brute force."""

import numpy as np
import pytest

from interlocks.prediction import region as region_module
from interlocks.prediction.region import Region, distance_ranges, local_metric
from interlocks.prediction.rough_distance import ROUGHNESS, rough_distances
from protocol.colour import delta_e, delta_e_both_ways, vividness


def test_the_local_metric_is_ciede2000_for_small_steps():
    rng = np.random.default_rng(0)
    for lab in rng.uniform([0, -90, -90], [100, 90, 90], (200, 3)):
        step = rng.normal(0, 1e-4, 3)
        expected = delta_e(lab, lab + step)
        assert np.linalg.norm(local_metric(lab) @ step) == pytest.approx(expected, rel=1e-3)


@pytest.mark.parametrize("place", ["near", "anywhere", "opposite"])
def test_every_colour_in_a_region_is_within_its_range(place, trials=250):
    rng = np.random.default_rng(1)
    ball = rng.normal(size=(3000, 3))
    ball /= np.linalg.norm(ball, axis=1, keepdims=True)
    ball[2000:] *= rng.random((1000, 1)) ** (1 / 3)
    for _ in range(trials):
        centre = np.array([rng.uniform(5, 100), *rng.normal(0, rng.choice([2, 10, 40]), 2)])
        region = Region(centre, local_metric(centre), 0.2 * 100 ** rng.random())
        axes = region.radius * np.linalg.inv(region.metric).T
        target = {
            "near": centre + rng.normal(size=3) @ axes,
            "anywhere": rng.uniform([0, -80, -80], [100, 80, 80]),
            "opposite": (centre + ball[0] @ axes) * [1, -1, -1] * [1, *[rng.uniform(0.1, 2)] * 2],
        }[place]
        distances = delta_e(target, centre + ball @ axes)
        low, high = region.distance_range(target)
        assert low <= distances.min()
        assert distances.max() <= high


@pytest.mark.parametrize("rough_error", [0, 1])
def test_the_rough_pass_changes_no_range_even_if_it_goes_wrong(monkeypatch, rough_error):
    rng, pairs = np.random.default_rng(2), []
    for _ in range(60):
        centre = np.array([rng.uniform(5, 100), *rng.normal(0, rng.choice([2, 10, 40]), 2)])
        region = Region(centre, local_metric(centre), 0.2 * 100 ** rng.random())
        pairs += [(region, lab) for lab in (centre, rng.uniform([0, -80, -80], [100, 80, 80]))]

    def erring(colours, points, both_ways):
        found = rough_distances(colours, points, both_ways=both_ways)
        found[0][:, 7] += 1000 * rough_error
        return found

    monkeypatch.setattr(region_module, "rough_distances", erring)
    quick = distance_ranges(pairs)
    monkeypatch.setattr(region_module, "_FEW_POINTS", np.inf)
    assert np.array(quick) == pytest.approx(np.array(distance_ranges(pairs)), abs=1e-12)


def test_the_range_is_not_needlessly_wide():
    centre = np.array([50.0, 20.0, 10.0])
    low, high = Region(centre, local_metric(centre), 1.0).distance_range(
        centre + np.array([5, 0, 0])
    )
    assert 3.8 < low < high < 6.1


@pytest.mark.parametrize("chroma", [0.5, 5, 20, 50])
@pytest.mark.parametrize("apart", [0.3, 5, 40])
def test_the_rough_distance_is_well_within_its_allowance(chroma, apart):
    rng = np.random.default_rng(3)
    labs = np.column_stack([rng.uniform(0, 100, 20_000), rng.normal(0, chroma, (20_000, 2))])
    others = labs + rng.normal(0, apart, labs.shape)
    labs[:5, 1:] = others[3:8, 1:] = 0
    rough = rough_distances(*np.float32([labs.T, others.T]), both_ways=True)
    short, long = np.abs(rough - delta_e_both_ways(labs, others))
    # The long way round begins with a jump, where the two hues are at a right angle.
    stretch = 1.5 - vividness((np.hypot(*labs.T[1:]) + np.hypot(*others.T[1:])) / 2) / 2
    first, second = (np.arctan2(each[:, 2], each[:, 1] * stretch) for each in (labs, others))
    is_clear = np.abs(np.cos(second - first)) > 2e-5
    assert max(short.max(), long[is_clear].max()) < ROUGHNESS / 4
