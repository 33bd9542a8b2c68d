"""Runs the `[[test]]` examples of a rules file."""

from dataclasses import dataclass
from typing import Literal

from edge.files.rules_file import Rules
from edge.files.toml_file import MAX_MISTAKES, FileError, Mistake, line_of, located
from edge.planning.planner import Planner
from edge.planning.rehearsal import Rehearsal, Request
from edge.planning.steps.registry import check_names
from interlocks.circumstances import Circumstances
from interlocks.decide import Interlock
from interlocks.ledger import Ledger, Metrology
from interlocks.ledger.metrology import Calibration
from interlocks.liquids.contents import Contents
from interlocks.liquids.powder import dry
from interlocks.liquids.solids import Solid
from interlocks.mechanisms.registry import Mechanisms
from interlocks.mechanisms.weighing import weight_of
from interlocks.prediction.lessons import Lessons
from interlocks.prediction.outcomes import Outcomes
from interlocks.rulebook import BUILT_IN, Example
from protocol.events import Amount
from protocol.layout import Layout
from protocol.model import InputError
from protocol.names import require
from protocol.readings import SensorState
from protocol.records import ByColourModel
from protocol.units import all_counted, asked_in, micrograms
from protocol.volume import nanolitres


@dataclass(frozen=True)
class ExampleResult:
    name: str
    result: Literal["passed", "failed", "untested"]
    detail: str


def ready_ledger(layout: Layout, known: Ledger) -> Ledger:
    """Homed and calibrated at time 0, with full bottles, and the colours that `known` learnt."""
    learnt = known.of(Lessons)
    ledger = Ledger(
        Lessons(learnt.reference_samples, learnt.samples),
        Metrology(dict.fromkeys(layout.calibratable, Calibration({}, 0, 0))),
    )
    Mechanisms(layout).make_ready(ledger)
    for name, place in layout.vessels.items():
        if place.holds:
            reagent, full = (
                layout.station.reagents[place.holds],
                nanolitres(place.fill_ul) or place.capacity_nl,
            )
            if reagent.is_solid:
                full = micrograms(layout.station.vessels[name].fill_mg) or int(
                    full / reagent.nl_per_ug
                )
            ledger.vessels.contents[name] = _holding({place.holds: full}, layout)
    return ledger


def agreeable_sensors(interlock: Interlock) -> dict[str, SensorState]:
    """Readings that satisfy every sensor rule, where one value can."""
    values: dict[str, float] = {}
    for check in interlock.book.checks:
        for sensor in check.sensors:
            values[sensor] = check.agreeable(values.get(sensor, 0))
    return {sensor: SensorState(value, "good", 0, 0) for sensor, value in values.items()}


def run_examples(rules: Rules, layout: Layout, known: Ledger) -> list[ExampleResult]:
    """Raises FileError if an example names something that is not there."""
    planner = Planner(Interlock(layout, rules.file.rule, Outcomes()))
    results, mistakes = [], list[Mistake]()
    for index, example in enumerate(rules.file.test):
        try:
            results.append(_run(example, rules, planner, known))
        except InputError as error:
            placed = error.under("test", index)
            line = line_of(rules.text, placed.path)
            mistakes.append(Mistake(line, placed.field, placed.problem))
        if len(mistakes) == MAX_MISTAKES:
            break
    if mistakes:
        line, key, problem = mistakes[0]
        found = FileError(rules.name, problem, line, key)
        found.add(mistakes)
        raise found
    return results


def cautions(rules: Rules, layout: Layout) -> list[str]:
    return Interlock(layout, rules.file.rule, Outcomes()).cautions()


def require_passing(rules: Rules, layout: Layout, known: Ledger) -> None:
    for index, example in enumerate(run_examples(rules, layout, known)):
        if example.result == "failed":
            with located(rules.name, rules.text):
                raise InputError(f"'{example.name}' fails: {example.detail}", "test", index)


def _holding(counts: dict[str, int], layout: Layout) -> Contents:
    reagents = layout.station.reagents
    solids = {
        name: Solid.of(weight_of(reagents[name], mass_ug, mass_ug))
        for name, mass_ug in counts.items()
        if reagents[name].is_solid and mass_ug
    }
    liquids = {name: Amount(nl, nl) for name, nl in counts.items() if name not in solids}
    return Contents.of(liquids).plus(dry(solids))


def _run(example: Example, rules: Rules, planner: Planner, known: Ledger) -> ExampleResult:
    layout, name, expected = planner.layout, example.name, example.refused_by
    check_names(example.steps, layout)
    if expected and not expected.startswith(BUILT_IN):
        require(expected, [rule.name for rule in rules.file.rule], "rule", "refused_by")
    ledger, sensors = ready_ledger(layout, known), agreeable_sensors(planner.interlock)
    for vessel in example.given_ul | example.given_mg:
        require(
            vessel,
            layout.vessels,
            "vessel",
            "given_ul" if vessel in example.given_ul else "given_mg",
        )
        asked = asked_in(
            "given", ul=example.given_ul.get(vessel, {}), mg=example.given_mg.get(vessel, {})
        )
        at_vessel = [each._replace(path=(each.path[0], vessel)) for each in asked]
        counts = all_counted(at_vessel, layout.station.reagents)
        ledger.vessels.contents[vessel] = _holding(counts, layout)
    for sensor, value in example.readings.items():
        sensors[require(sensor, layout.sensors, "sensor", "readings")] = SensorState(
            value, "good", 0, 0
        )
    given = Circumstances((example.calibration_age_h or 0) * 3600, sensors)
    request = Request(example.steps, "example", "coordinator")
    violations = Rehearsal(planner, request, ledger, given).play().violations

    # Before commissioning every colour is refused, which would prove nothing either way.
    blind = not (known.of(Lessons).reference_samples or known.of(Lessons).samples)
    unjudged = [found.rule for found in violations if blind and isinstance(found, ByColourModel)]
    violations = [found for found in violations if found.rule not in unjudged]
    if expected in unjudged or (unjudged and not expected and not violations):
        return ExampleResult(name, "untested", "needs the colours that commissioning measures")
    if violations:
        decisive = next((found for found in violations if found.rule == expected), violations[0])
        detail = f"refused by {decisive.rule}: {decisive.message}"
        return ExampleResult(name, "passed" if decisive.rule == expected else "failed", detail)
    if expected:
        return ExampleResult(name, "failed", f"it is allowed, and {expected} should refuse it")
    return ExampleResult(name, "passed", "allowed")
