"""Reviews a rules file: drafts each missing rule, and tries its example before offering it."""

from collections.abc import Collection
from dataclasses import dataclass, replace
from itertools import count
from typing import Any, get_args

from edge.files.rules_file import Rules
from edge.files.validation import validate
from edge.planning.rule_examples import cautions, run_examples
from interlocks.ledger import Ledger
from interlocks.review.gap import Blank, Gap, Survey, Table, listed
from interlocks.review.registry import find_gaps
from interlocks.review.station_file import omissions
from interlocks.rulebook import Example, RuleBook
from protocol.layout import Layout

_MAX_NAME = 110


@dataclass(frozen=True)
class MissingRule:
    finding: str
    advice: list[str]
    rule: dict[str, Any]
    blanks: dict[str, str]
    """The keys that are left out of `rule`, each with what it asks for."""


@dataclass(frozen=True)
class Draft:
    finding: str
    advice: list[str]
    rule: Table
    example: Table | None

    def as_missing(self) -> MissingRule:
        blanks = {key: it.question for key, it in self.rule.items() if isinstance(it, Blank)}
        given = {key: it for key, it in self.rule.items() if key not in blanks}
        return MissingRule(self.finding, self.advice, given, blanks)


@dataclass(frozen=True)
class Review:
    drafts: list[Draft]
    omissions: list[str]
    """From `station.toml`."""
    remarks: list[str]
    """On the rules that there are."""


def review_rules(rules: Rules, layout: Layout, known: Ledger) -> Review:
    """Raises FileError if an example names something that is not there."""
    failing = _failing(rules, layout, known)
    names, drafts = [rule.name for rule in rules.file.rule], []
    for gap in find_gaps(Survey(layout, RuleBook(rules.file.rule, layout))):
        names.append(_unused(gap.name[:_MAX_NAME], names))
        drafts.append(_draft(replace(gap, name=names[-1]), rules, layout, known, failing))
    remarks = [f"The example '{name}' fails." for name in failing] + cautions(rules, layout)
    shown = {example.refused_by for example in rules.file.test}
    able = [each.name for each in rules.file.rule if each.can_refuse_an_example]
    if untried := [f"'{name}'" for name in able if name not in shown]:
        remarks.append(f"No example shows a refusal by {listed(untried, len(untried))}.")
    return Review(drafts, list(omissions(layout)), remarks)


def _unused(name: str, taken: Collection[str]) -> str:
    numbered = (f"{name}-{number}" for number in count(2))
    return next(each for each in numbered if each not in taken) if name in taken else name


def _failing(rules: Rules, layout: Layout, known: Ledger) -> list[str]:
    return [each.name for each in run_examples(rules, layout, known) if each.result == "failed"]


def _draft(gap: Gap, rules: Rules, layout: Layout, known: Ledger, failing: list[str]) -> Draft:
    (kind,) = get_args(gap.kind.model_fields["kind"].annotation)
    table = {"name": gap.name, "kind": kind, **gap.keys}
    trial = {key: it.trial if isinstance(it, Blank) else it for key, it in table.items()}
    file = rules.file.model_copy(update={"rule": [*rules.file.rule, validate(gap.kind, trial)]})
    advice = [gap.advice] if gap.advice else []
    if trial == table:
        broken = _failing(replace(rules, file=file), layout, known)
        advice += [f"As it is, it fails your example '{it}'." for it in broken if it not in failing]
    for candidate in gap.examples:
        example = {**candidate, "refused_by": gap.name}
        alone = file.model_copy(update={"test": [validate(Example, example)]})
        if run_examples(replace(rules, file=alone), layout, known)[0].result == "passed":
            return Draft(gap.finding, advice, table, example)
    return Draft(gap.finding, [*advice, "No example was found for it: write one."], table, None)
