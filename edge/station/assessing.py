"""Turns a procedure's measurements into a calibration, a passed check, or a drift."""

from collections.abc import Mapping
from typing import Any

from edge.engine.needs import Done
from edge.journal.journal import Journal
from edge.station.action_book import ActionBook
from edge.station.drift_finding import find_drift
from interlocks.mechanisms.registry import Mechanisms
from interlocks.metrology import gravimetry
from interlocks.metrology.gravimetry import Verdict, Weighing
from protocol.events import Calibrated, CheckPassed
from protocol.layout import Layout
from protocol.operations import Assess, Sense


class Inconclusive(Exception):
    """The measurements say nothing about the device under test."""


def assess(
    book: ActionBook, journal: Journal, layout: Layout, operation: Assess, done: Done, by: str
) -> dict[str, Any]:
    """Journals the result, and returns the values of its observation."""
    device = operation.device
    if device in layout.dosers:
        weighings = _weighings(layout, device, done)
        as_found = _check(book, journal, layout, device, weighings)
        if operation.check_only:
            if as_found is None:
                raise Inconclusive(f"{device} has no good calibration to check")
            return _report("check-weighing", as_found)
        method, verdict = "gravimetric", gravimetry.calibrate(layout.dosers[device], weighings)
        if as_found:
            verdict.evidence["as_found"] = as_found.evidence["levels"]
    else:
        method, verdict = _from_references(done)
    row = journal.append(Calibrated(device, method, *verdict, by))
    return {**_report(method, verdict), "certificate": f"/certificates/{row.seq}"}


def _report(method: str, verdict: Verdict) -> dict[str, Any]:
    numbers = {key: value for key, value in verdict.correction.items() if isinstance(value, float)}
    passed = verdict.problem is None
    return {
        "method": method,
        "passed": passed,
        "problem": verdict.problem,
        **numbers,
        **verdict.evidence,
    }


def _check(
    book: ActionBook, journal: Journal, layout: Layout, pump: str, weighings: list[Weighing]
) -> Verdict | None:
    calibration = journal.ledger.metrology.calibrations.get(pump)
    if calibration is None or calibration.problem:
        return None
    verdict = gravimetry.check(layout.dosers[pump], weighings, calibration.correction)
    evidence = {"method": "weighing", **verdict.evidence}
    if verdict.problem:
        largest = verdict.evidence["levels"][-1]
        ratio = largest["mean_ul"] / largest["expected_ul"]
        find_drift(book, journal, layout, pump, verdict.problem, evidence, ratio)
    else:
        journal.append(CheckPassed(pump, evidence))
    return verdict


def _weighings(layout: Layout, name: str, done: Done) -> list[Weighing]:
    pump = layout.dosers[name]
    reagent = layout.vessels[layout.stock_to_weigh(name)].holds or ""
    density, mechanisms = layout.station.reagents[reagent].density_g_ml, Mechanisms(layout)
    channels = len(layout.channels[name].tips) if name in layout.channels else 1
    weighings, last_mass_g, steps = [], None, 0
    for operation, sensed in done:
        steps = mechanisms[operation].metered_steps(operation) or steps
        if sensed:
            if sensed.faults:
                raise Inconclusive(f"the balance gave no weight: {sensed.faults[0]}")
            mass_g = sensed.values["mass_g"]
            if last_mass_g is not None:
                measured_ul = gravimetry.weighed_ul(mass_g - last_mass_g, density)
                weighings.append(Weighing(steps * pump.resolution_ul, measured_ul / channels))
            last_mass_g = mass_g
    return weighings


def _from_references(done: Done) -> tuple[str, Verdict]:
    sensed = [(op.kind, result) for op, result in done if isinstance(op, Sense) and result]
    problem = next((fault for _, result in sensed for fault in result.faults), None)
    last: Mapping[str, Mapping[str, Any]] = {kind: result.values for kind, result in sensed}
    if "patches" in last:
        return "reference patches", Verdict({}, dict(last["patches"]), problem)
    if "buffer" in last:
        return "buffers", Verdict({}, dict(last["buffer"]), problem)
    if problem:
        return "dark and blank", Verdict({}, {}, problem)
    from edge.engine.spectra import blank_problem  # numpy, only where there is a reader

    dark, blank = last["dark"], last["light"]
    correction = {
        "wavelengths_nm": list(blank["wavelengths_nm"]),
        "dark": list(dark["counts"]),
        "blank": list(blank["counts"]),
    }
    evidence = {
        "peak_dark_counts": max(dark["counts"]),
        "peak_blank_counts": max(blank["counts"]),
        "full_scale": blank["full_scale"],
    }
    return "dark and blank", Verdict(correction, evidence, blank_problem(dark, blank))
