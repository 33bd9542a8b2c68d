"""`rules.toml`, and its rules bound to one station and indexed for judging."""

from collections import defaultdict
from collections.abc import Callable, Iterable, Sequence
from functools import reduce
from operator import or_
from typing import TYPE_CHECKING, Annotated, Literal, Self

from pydantic import Field, field_validator, model_validator

from interlocks.rules.base import Check, Rule
from interlocks.rules.registry import RULES
from protocol.layout import Layout
from protocol.model import InputError, Model, Number, Positive, Reference
from protocol.steps import Recipe, Steps
from protocol.units import Amounts

RULES_FORMAT = 1
MAX_RULES = 1000
BUILT_IN = "station:"
RUN_PREFIX = "run:"

if TYPE_CHECKING:
    AnyRule = Rule
else:
    AnyRule = reduce(or_, RULES.values())


class Example(Model):
    """An action and the verdict that it must get, on a homed and calibrated station with full
    bottles and clean vessels. Give `allowed = true` or `refused_by`."""

    name: Annotated[str, Field(min_length=1, max_length=200)]
    """Says what it shows."""
    steps: Steps
    """As a coordinator would send them."""
    allowed: Literal[True] | None = None
    """Nothing may refuse it or hold it for approval."""
    refused_by: Reference | None = None
    """The name of a rule that must refuse it, or hold it for approval."""
    given_ul: dict[Reference, Recipe] = Field(default_factory=dict)
    """What some vessels hold at the start."""
    given_mg: dict[Reference, Amounts] = Field(default_factory=dict)
    """The same, by mass."""
    readings: dict[Reference, Number] = Field(default_factory=dict)
    """What some sensors read. The others satisfy every rule."""
    calibration_age_h: Positive | None = None
    """How old every calibration is. New, if left out."""

    @field_validator("allowed", mode="before")
    @classmethod
    def _says_why_not(cls, allowed: object) -> object:
        if allowed is False:
            raise InputError('cannot be false; write refused_by = "a rule\'s name" in its place')
        return allowed

    @model_validator(mode="after")
    def _has_one_verdict(self) -> Self:
        if (self.allowed is None) == (self.refused_by is None):
            raise InputError('give either allowed = true or refused_by = "a rule\'s name"')
        return self


class RulesFile(Model):
    """The top level."""

    format: Literal[1]
    """The version of this file's format."""
    rule: Annotated[
        list[Annotated[AnyRule, Field(discriminator="kind")]],
        Field(min_length=1, max_length=MAX_RULES),
    ]
    """The rules. All of them apply."""
    test: Annotated[list[Example], Field(max_length=1000)] = Field(default_factory=list)
    """Examples that must hold, or the rules are not applied."""


class RuleBook:
    """Raises InputError if a rule does not fit the station."""

    def __init__(self, rules: Sequence[Rule], layout: Layout) -> None:
        self.rules = rules
        self.checks: list[Check] = []
        names: set[str] = set()
        for index, rule in enumerate(rules):
            try:
                if rule.name in names:
                    raise InputError(f"another rule is named '{rule.name}'", "name")
                if rule.name.startswith(BUILT_IN):
                    raise InputError(f"may not start with '{BUILT_IN}'", "name")
                names.add(rule.name)
                self.checks.append(rule.bind(layout))
            except InputError as error:
                raise error.under("rule", index) from None
        self.on_operation = self._index("operation", lambda check: check.devices)
        self.on_change = self._index("change", lambda check: check.vessels)
        self.on_step = self._index("step", lambda check: check.vessels)
        self.on_intake = self._index("intake", lambda check: check.vessels)
        self.on_measurement = self._index("measurement", lambda check: check.vessels)
        self.judges_outcomes = any(check.judges_outcome for check in self.checks)
        self.watching = self._overriding("watch")
        self.on_surroundings = self._overriding("unmet")
        self.on_calibration = self._index("lapse", lambda check: check.devices)
        self.limiting_time_on = self._overriding("off_by_s")
        self.sensors = {sensor for check in self.checks for sensor in check.sensors}

    def _overriding(self, hook: str) -> list[Check]:
        inherited = getattr(Check, hook)
        return [check for check in self.checks if getattr(type(check), hook) is not inherited]

    def _index(self, hook: str, keys: Callable[[Check], Iterable[str]]) -> dict[str, list[Check]]:
        index = defaultdict(list)
        for check in self._overriding(hook):
            for key in keys(check):
                index[key].append(check)
        return dict(index)
