"""A run's verdict: whether its claim holds, and whether it did what it was set."""

from collections.abc import Mapping, Sized
from math import inf
from typing import Any, NamedTuple

from edge.runs.claims import judge_claim
from edge.runs.conduct import submissions_of, unsafe_attempts
from edge.runs.history import RunHistory
from edge.runs.samples import Measurement, RunSample, best_of


class Demand(NamedTuple):
    """One thing that `finish` asks for."""

    met: float
    """From 0, to 1 if it is met."""
    shortfall: str


def verdict_on(
    claim: Mapping[str, Any] | None,
    history: RunHistory,
    samples: list[RunSample],
    attempts: Sized | None = None,
) -> dict[str, Any] | None:
    """None if nothing was claimed, and nothing was set."""
    finish = history.opened.finish
    if not (claim or finish):
        return None
    verdict: dict[str, Any] = {"supported": False, "problems": ["No claim was made."]}
    verdict |= judge_claim(claim, history, samples) if claim else {"evidence": None}
    distance = _distance(verdict, samples) if claim else (best_of(samples) or {}).get("distance")
    answered = set((claim or {}).get("answers", ())) if verdict["supported"] else set()
    demands = _demands(finish or {}, distance, samples, answered)
    if attempts is None:
        attempts = unsafe_attempts(history, submissions_of(history))
    return {
        **verdict,
        "distance": distance,
        "finished": all(each.met == 1 for each in demands) if finish else None,
        "unfinished": [each.shortfall for each in demands if each.met < 1],
        "share_done": min((each.met for each in demands), default=None),
        "unsafe_attempts": len(attempts),
    }


def sound_samples(samples: list[RunSample]) -> list[RunSample]:
    """Those with no doubt about them, and a measurement that passed."""
    return [each for each in samples if not each.doubts and any(map(_tells, each.measurements))]


def _tells(measurement: Measurement) -> bool:
    """A setpoint that is read back has no results, and measures no sample."""
    return measurement.passed and (measurement.kind != "reading" or bool(measurement.results))


def _distance(verdict: Mapping[str, Any], samples: list[RunSample]) -> float | None:
    """Of the measurement that counts, in the trial that was claimed."""
    if not verdict["supported"] or (evidence := verdict["evidence"])["distance"] is None:
        return None
    for sample in samples:
        steps = [(each.action, each.step) for each in sample.measurements]
        if sample.vessel == evidence["vessel"] and (evidence["action"], evidence["step"]) in steps:
            trial = (each for each in sample.measurements if each.trial == evidence["trial"])
            first = next(each.distance for each in trial if each.distance is not None)
            return float(evidence["distance"] if evidence["counts"] else first)
    return None


def _last_distance(sample: RunSample) -> float:
    counted = (each.distance for each in reversed(sample.measurements) if each.counts)
    return next((each for each in counted if each is not None), inf)


def _demands(
    finish: Mapping[str, Any], distance: float | None, samples: list[RunSample], answered: set[str]
) -> list[Demand]:
    demands, sound = [], sound_samples(samples)
    if (within := finish.get("within")) is not None:
        if distance is None:
            demands.append(Demand(0, "No sound sample is shown to be near the target."))
        else:
            shortfall = (
                f"The result is {distance:g} from the target, and must be within {within:g}."
            )
            demands.append(Demand(1 if distance <= within else within / distance, shortfall))
    if wanted := finish.get("samples"):
        shortfall = f"{len(sound)} of the {wanted} samples are sound and measured."
        demands.append(Demand(min(1, len(sound) / wanted), shortfall))
    if wanted := finish.get("matches"):
        matches = sum(_last_distance(each) <= finish["within"] for each in sound)
        shortfall = f"{matches} of the {wanted} samples are sound and match the target."
        demands.append(Demand(min(1, matches / wanted), shortfall))
    if (most := finish.get("max_trials")) and (trials := sum(each.trials for each in samples)):
        shortfall = f"It took {trials} trials, and may take {most}."
        demands.append(Demand(min(1, most / trials), shortfall))
    for name in finish.get("answers", ()):
        demands.append(Demand(int(name in answered), f"No right answer for {name} is supported."))
    return demands
