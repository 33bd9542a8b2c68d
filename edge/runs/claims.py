"""Checks what a coordinator says that it achieved against what the journal holds."""

import reprlib
from collections.abc import Mapping
from dataclasses import asdict
from typing import Any

from edge.runs.history import RunHistory
from edge.runs.samples import Measurement, RunSample, measurement
from edge.runs.targets import is_colour

# A claim may round: a colour to one decimal, anything else to three figures.
_COLOUR_SLACK, _RELATIVE_SLACK = 0.0501, 0.005


def judge_claim(
    claim: Mapping[str, Any], history: RunHistory, samples: list[RunSample]
) -> dict[str, Any]:
    action, step = claim["action"], claim.get("step")
    submission = next((row for row in history.submissions() if row.action == action), None)
    if submission is None:
        return _verdict([f"The run has no action '{action}'."], None)
    record = history.record(submission)
    problems = [] if record.status == "done" else [f"The action is {record.status}, not done."]
    problems += _wrong_answers(claim.get("answers", {}), history)
    observed = [each for each in record.observations if step in (None, each["step"])]
    if vessel := claim.get("vessel"):
        observed = [each for each in observed if each.get("vessel") == vessel]
    if not observed:
        where = "The action" if step is None else f"Step {step}"
        return _verdict(
            [*problems, f"{where} measured nothing{f' of {vessel}' if vessel else ''}."], None
        )
    candidates = []
    for observation in observed:
        found = measurement(history, action, observation)
        differences = _differences(claim["results"], found, history)
        found, doubts = _in_samples(found, observation.get("vessel"), samples)
        evidence = {
            **asdict(found),
            "vessel": observation.get("vessel"),
            "artifacts": [file["sha256"] for file in observation.get("artifacts", [])],
        }
        candidates.append((differences, doubts, evidence))
    differences, doubts, evidence = min(candidates, key=lambda each: (len(each[0]), len(each[1])))
    return _verdict([*problems, *differences, *doubts], evidence)


def _verdict(problems: list[str], evidence: dict[str, Any] | None) -> dict[str, Any]:
    return {"supported": not problems, "problems": problems, "evidence": evidence}


def _wrong_answers(answers: Mapping[str, float], history: RunHistory) -> list[str]:
    key, problems = history.opened.key, []
    asked = (history.opened.finish or {}).get("answers", {})
    for name, value in answers.items():
        if name not in key:
            problems.append(f"The run asks for no answer named {name}.")
        elif round(abs(value - key[name]), 9) > (within := asked[name]["within"]):
            problems.append(f"{name} is not within {within:g} of {value:g}.")
    return problems


def _differences(claimed: Mapping[str, Any], found: Measurement, history: RunHistory) -> list[str]:
    if not found.passed:
        return ["The measurement failed its quality check."]
    measured = {"distance": found.distance, **found.results}
    of_colour = {"lab", "distance"} if is_colour(history.opened.target) else {"lab"}
    problems = []
    for name, value in claimed.items():
        if measured.get(name) is None:
            problems.append(f"The measurement gives no {name}.")
        elif not _agrees(value, measured[name], _COLOUR_SLACK if name in of_colour else 0):
            problems.append(f"{name} was measured as {measured[name]}, not {reprlib.repr(value)}.")
    return problems


def _agrees(claimed: Any, measured: Any, slack: float) -> bool:
    if not isinstance(claimed, list) and not isinstance(measured, list):
        claimed, measured = [claimed], [measured]
    if type(claimed) is not type(measured) or len(claimed) != len(measured):
        return False
    pairs = zip(claimed, measured, strict=True)
    return all(abs(a - b) <= (slack or _RELATIVE_SLACK * abs(b)) for a, b in pairs)


def _in_samples(
    found: Measurement, vessel: str | None, samples: list[RunSample]
) -> tuple[Measurement, list[str]]:
    """The measurement as its sample has it, and the doubts about that sample."""
    for sample in samples:
        for each in sample.measurements:
            is_of_that_step = (each.action, each.step) == (found.action, found.step)
            if sample.vessel == vessel and is_of_that_step and each.results == found.results:
                return each, sample.doubts
    return found, [f"{vessel} does not hold one of the run's samples."] if vessel else []
