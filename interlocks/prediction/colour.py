"""Predicts the colour of a well from the station's own measurements, with a bound."""

import math
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field
from functools import cache, cached_property
from itertools import islice, product
from typing import NamedTuple

import numpy as np

from interlocks.prediction.from_colours import ColourFit, kernels_of
from interlocks.prediction.from_hidden_spectra import HiddenSpectraFit
from interlocks.prediction.from_spectra import SpectralFit
from interlocks.prediction.region import Region, distance_ranges, local_metrics
from interlocks.prediction.spectra import transmittance
from interlocks.prediction.srgb_box import touches
from protocol.colour import Floats
from protocol.samples import Sample, Unpredictable
from protocol.srgb import SrgbBox

MOST_SAMPLES = 200
MOST_REAGENTS = 12

# How many times the most ever measured of a reagent a well may hold.
_FURTHEST = 2.0
# No prediction is given if its error passes both: ΔE00, and times the measured wells' error.
_VAGUE, _VAGUE_RATIO = 5.0, 4.0
# No reader is better than this, whatever its repeatability.
_LEAST_BOUND = 0.15
# Volumes that spread the colour further than this are split, for colour is not linear in them.
_WIDEST_SPREAD, _MOST_SPLITS = 2.0, 6
_POINTS_AT_ONCE = 1024

_EMPTY = Unpredictable("an empty vessel has no colour", "add something to it")

Lab = tuple[float, float, float]
PartsUl = Mapping[str, tuple[float, float]]
ColourFits = tuple[ColourFit, HiddenSpectraFit]
Fitter = Callable[[Floats, Floats], ColourFits]


class _Cell(NamedTuple):
    region: Region
    error: float
    """The model's own, as a root-mean-square ΔE00."""
    spread: float
    """How far the uncertain volumes can move the colour."""


@dataclass(frozen=True)
class ColourPrediction:
    """A well's expected colour, and the regions within which its true colour lies."""

    lab: Lab
    likely_bound: float
    """The ΔE00 within which 95 % of wells fall. For reports; the interlock uses `bound`."""
    regions: tuple[Region, ...] = field(repr=False, compare=False)
    _ranges: dict[tuple[float, ...], tuple[float, float]] = field(
        default_factory=dict, init=False, repr=False, compare=False
    )
    """A rule asks again at admission, at the step's turn and after each proof."""
    _touched: dict[SrgbBox, bool] = field(
        default_factory=dict, init=False, repr=False, compare=False
    )

    @cached_property
    def bound(self) -> float:
        """The most ΔE00 by which the true colour may differ from `lab`."""
        return self.distance_range(self.lab)[1]

    def distance_range(self, lab: Sequence[float]) -> tuple[float, float]:
        """The least and the most ΔE00 between this colour and what the well may truly be."""
        colour = np.array(lab, dtype=float)
        if colour.shape != (3,) or not np.isfinite(colour).all():
            raise ValueError(f"a colour is three finite numbers, not {lab!r}")
        if (key := tuple(colour)) not in self._ranges:
            pairs = [(each, colour) for each in self.regions]
            lows, highs = zip(*distance_ranges(pairs), strict=True)
            self._ranges[key] = min(lows), max(highs)
        return self._ranges[key]

    def may_be_in(self, box: SrgbBox) -> bool:
        """Whether any colour that the well may truly be is in the box."""
        if box not in self._touched:
            self._touched[box] = touches(self.regions, box)
        return self._touched[box]


def bounds(predictions: Sequence[ColourPrediction]) -> list[float]:
    """The `bound` of each, worked out together."""
    pairs = [(region, np.array(each.lab)) for each in predictions for region in each.regions]
    ranges = iter(distance_ranges(pairs))
    return [max(high for _, high in islice(ranges, len(each.regions))) for each in predictions]


@cache
def _box_points(present: tuple[bool, ...]) -> Floats:
    """The middle, then every corner, of the unit box over the reagents that are uncertain."""
    corners = product(*((0.0, 1.0) if varies else (0.0,) for varies in present))
    return np.array([[0.5] * len(present), *corners])


def _words(parts_ul: PartsUl) -> str:
    return ", ".join(f"{sum(ul) / 2:.3g} µL of {name}" for name, ul in parts_ul.items() if ul[1])


def fit_afresh(amounts: Floats, labs: Floats) -> ColourFits:
    return ColourFit(kernels_of(amounts), labs), HiddenSpectraFit(amounts, labs)


def _better(free: ColourFit, physical: HiddenSpectraFit) -> ColourFit | HiddenSpectraFit:
    """Absorption is assumed only where it halves the error of assuming nothing."""
    return physical if 2 * physical.left_out_errors.mean() < free.left_out_errors.mean() else free


class Learnt:
    """What one set of samples teaches, from their spectra if given and else from their colours."""

    def __init__(
        self, samples: Sequence[Sample], spectra: Sequence[Floats] = (), fitter: Fitter = fit_afresh
    ) -> None:
        self.reagents = _reagents(samples)
        parts = volumes_ul(samples)
        self.fullest_ul = float(parts.sum(axis=1).max())
        self._most_ul = dict(zip(self.reagents, parts.max(axis=0).tolist(), strict=True))
        # An instrument that is wrong in the same way each time fits as well as a true one.
        self.instrument_error = max(sample.error_delta_e for sample in samples)
        amounts = parts / self.fullest_ul
        self.fit = (
            SpectralFit(amounts, np.array(spectra))
            if spectra
            else _better(*fitter(amounts, np.array([sample.lab for sample in samples])))
        )
        usual = np.median(self.fit.labs_and_errors(amounts[-15:, None])[1])
        self._vague = max(_VAGUE, _VAGUE_RATIO * float(usual))

    def predict_each(self, wells: Sequence[PartsUl]) -> list[ColourPrediction | Unpredictable]:
        beyond = [self._out_of_reach(well) for well in wells]
        ranges = [
            [well.get(name, (0.0, 0.0)) for name in self.reagents]
            for well, problem in zip(wells, beyond, strict=True)
            if problem is None
        ]
        boxes = np.array(ranges).reshape(-1, len(self.reagents), 2) / self.fullest_ul
        covers = iter(self._cover(boxes[..., 0], boxes[..., 1], _MOST_SPLITS) if ranges else ())
        return [
            problem or self._prediction(well, next(covers))
            for well, problem in zip(wells, beyond, strict=True)
        ]

    def _out_of_reach(self, parts_ul: PartsUl) -> Unpredictable | None:
        for name, (_, high) in parts_ul.items():
            most = self._most_ul.get(name, 0.0)
            if high > _FURTHEST * most:
                return Unpredictable(
                    f"{high:.3g} µL of {name} is far more than the {most:.3g} µL measured so far"
                    if most
                    else f"no measured sample contains {name}",
                    f"measure a reference well with about {high:.3g} µL of {name}",
                )
        return None

    def _prediction(
        self, parts_ul: PartsUl, cells: list[_Cell]
    ) -> ColourPrediction | Unpredictable:
        if not all(cell.error <= self._vague for cell in cells):
            return Unpredictable(
                f"nothing like {_words(parts_ul)} has been measured",
                f"measure a reference well of about {_words(parts_ul)}",
            )
        whole, error, spread = cells[0]
        light, a, b = whole.centre.tolist()
        return ColourPrediction(
            (light, a, b),
            spread + math.hypot(self.fit.likely_factor * error, self.instrument_error),
            tuple(cell.region for cell in cells[1:] or cells),
        )

    def _safe_error(self, error: float) -> float:
        """Never less than the instrument at its worst plus the model's likely error."""
        both = math.hypot(self.fit.safe_factor * error, self.instrument_error)
        return max(both, self.instrument_error + self.fit.likely_factor * error)

    def _cover(self, lows: Floats, highs: Floats, splits: int) -> list[list[_Cell]]:
        """For each box of amounts: a cell for the whole, then for its pieces if it is wide."""
        corners = _box_points(tuple(map(bool, np.max(highs - lows, axis=0) > 0)))
        if len(lows) > (most := max(1, _POINTS_AT_ONCE // len(corners))):
            batches = (slice(first, first + most) for first in range(0, len(lows), most))
            return [c for some in batches for c in self._cover(lows[some], highs[some], splits)]
        labs, errors = self.fit.labs_and_errors(lows[:, None] + corners * (highs - lows)[:, None])
        metrics = local_metrics(labs[:, 0])
        moved = (labs[:, 1:] - labs[:, :1]) @ metrics.mT
        spreads = np.sqrt((moved * moved).sum(axis=2).max(axis=1))
        covers, halves = [], {}
        for box, (error, spread) in enumerate(zip(errors.tolist(), spreads.tolist(), strict=True)):
            # Between the corners the colour can bulge outwards, and the model's error can grow.
            radius = (spread + self._safe_error(error)) * (1 + 0.03 * spread) + _LEAST_BOUND
            cells = [_Cell(Region(labs[box, 0].copy(), metrics[box], radius), error, spread)]
            if spread > _WIDEST_SPREAD and splits:
                axis = np.linalg.norm((corners[1:] - 0.5).T @ moved[box], axis=1).argmax()
                halves[box] = _halves(lows[box], highs[box], int(axis))
            covers.append(cells)
        if halves:  # all together, since a call costs far more than another box in it
            ends = (np.concatenate(each) for each in zip(*halves.values(), strict=True))
            finer = iter(self._cover(next(ends), next(ends), splits - 1))
            for box in halves:
                for pieces in islice(finer, 2):
                    covers[box] += pieces[1:] or pieces
        return covers


def _halves(low: Floats, high: Floats, axis: int) -> tuple[Floats, Floats]:
    """Colour changes fastest at small amounts, so the cut is nearer the low end."""
    lows, highs = np.array([low, low]), np.array([high, high])
    highs[0, axis] = lows[1, axis] = ((math.sqrt(low[axis]) + math.sqrt(high[axis])) / 2) ** 2
    return lows, highs


@dataclass(frozen=True)
class ColourModel:
    """Made by `fit`. It never changes, and holds what was learnt, the best source first."""

    sources: tuple[Learnt, ...]
    shortfall: Unpredictable

    def predict(self, parts_ul: PartsUl) -> ColourPrediction | Unpredictable:
        """The colour of a well that holds between `low` and `high` µL of each reagent."""
        return self.predict_each([parts_ul])[0]

    def predict_each(self, wells: Sequence[PartsUl]) -> list[ColourPrediction | Unpredictable]:
        """Several times quicker than predicting them one by one."""
        wells = [_present(well) for well in wells]
        answers: list[ColourPrediction | Unpredictable]
        answers = [self.shortfall if well else _EMPTY for well in wells]
        for source in self.sources:
            left = [i for i, a in enumerate(answers) if wells[i] and isinstance(a, Unpredictable)]
            for i, answer in zip(left, source.predict_each([wells[i] for i in left]), strict=True):
                answers[i] = answer
        return answers


def _present(parts_ul: PartsUl) -> PartsUl:
    for name, (low, high) in parts_ul.items():
        if not (low <= high < math.inf and high >= 0):
            raise ValueError(f"{low} to {high} µL of {name} is not a range of volumes")
    return {name: (max(low, 0.0), high) for name, (low, high) in parts_ul.items() if high}


def _reagents(samples: Sequence[Sample]) -> tuple[str, ...]:
    return tuple(sorted({name for s in samples for name, ul in s.parts_ul.items() if ul > 0}))


def volumes_ul(samples: Sequence[Sample]) -> Floats:
    """A row for each sample, and a column for each reagent in any of them."""
    reagents = _reagents(samples)
    return np.array([[s.parts_ul.get(name, 0.0) for name in reagents] for s in samples])


def fit(samples: Sequence[Sample], fitter: Fitter = fit_afresh) -> ColourModel:
    """Learns from at most `MOST_SAMPLES` measured wells. The same samples give the same model."""
    if len(samples) > MOST_SAMPLES:
        raise ValueError(f"at most {MOST_SAMPLES} samples can be fitted, not {len(samples)}")
    for sample in samples:
        volumes = sample.parts_ul.values()
        if not all(map(math.isfinite, [*volumes, *sample.lab])) or min(volumes, default=0) < 0:
            raise ValueError(f"a sample needs finite volumes and colour: {sample.parts_ul}")
    filled = [sample for sample in samples if any(sample.parts_ul.values())]
    reagents = len(_reagents(filled))
    if reagents > MOST_REAGENTS:
        reason = f"the samples hold {reagents} reagents, and at most {MOST_REAGENTS} can be learnt"
        return ColourModel((), Unpredictable(reason, "measure samples of fewer reagents"))
    scanned = [(s, light) for s in filled if (light := transmittance(s)) is not None]
    sources = []
    with_spectra = [sample for sample, _ in scanned]
    if len(scanned) >= len(_reagents(with_spectra)) + 2:
        sources.append(Learnt(with_spectra, [light for _, light in scanned]))
    needed = 2 * reagents + 4
    if len(filled) >= needed and len(scanned) < len(filled):
        sources.append(Learnt(filled, fitter=fitter))
    shortfall = Unpredictable(
        f"too few samples have been measured ({len(filled)})",
        f"measure the reference recipes, or {max(needed - len(filled), 1)} more varied wells",
    )
    return ColourModel(tuple(sources), shortfall)
