"""Loads the text of a rules file."""

from dataclasses import dataclass
from hashlib import sha256
from pathlib import Path
from typing import Any

from edge.files.rule_mistakes import blanks_in, mistakes_in
from edge.files.toml_file import FileError, located, parse, read_text, tidy
from edge.files.validation import require_modest, validate
from interlocks.ledger.governance import RULES_FILE
from interlocks.rulebook import RULES_FORMAT, RUN_PREFIX, RuleBook, RulesFile
from protocol.layout import Layout
from protocol.model import InputError

# An example may give the contents of every well.
_MAX_KEYS = 2048


@dataclass(frozen=True)
class Rules:
    text: str
    hash: str
    file: RulesFile
    name: str = RULES_FILE


def read_rules(path: Path) -> str:
    """Raises FileError."""
    if path.name == RULES_FILE and is_unwritten(path):
        advice = f"`stationd rules review > {path}` drafts a first one"
        raise FileError(str(path), f"has no [[rule]], or is missing; a station needs one. {advice}")
    return read_text(path)


def is_unwritten(path: Path) -> bool:
    """Or empty, as a shell leaves it before a command whose output goes there."""
    return not (path.exists() and read_text(path).strip())


def no_rules() -> Rules:
    """For a review alone. No station runs on these."""
    return Rules("", "", RulesFile.model_construct(format=RULES_FORMAT, rule=[]))


def parse_rules(text: str, layout: Layout, name: str = RULES_FILE) -> Rules:
    """Raises FileError unless every rule fits the station. Does not run the examples."""
    text = tidy(text)
    try:
        return _parse(text, layout, name)
    except FileError as error:
        if error.key != "format":  # what another format allows is not known here
            error.add(mistakes_in(text, layout))
        raise


def _parse(text: str, layout: Layout, name: str) -> Rules:
    data = parse(name, text, RULES_FORMAT)
    with located(name, text):
        if data.keys() <= {"format", "rule", "test"} and not data.get("rule"):
            raise InputError("has no [[rule]]; a station needs at least one")
        require_modest(data, _MAX_KEYS)
        _require_filled_in(data.get("rule"))
        file = validate(RulesFile, data)
        for index, rule in enumerate(file.rule):
            if rule.name.startswith(RUN_PREFIX):
                raise InputError(f"may not start with '{RUN_PREFIX}'", "rule", index, "name")
        RuleBook(file.rule, layout)
    return Rules(text, sha256(text.encode()).hexdigest(), file, name)


def _require_filled_in(rules: object) -> None:
    for index, rule in enumerate(rules if isinstance(rules, list) else ()):
        for error in blanks_in(rule):
            raise error.under("rule", index)


def rules_schema() -> dict[str, Any]:
    return {
        "$schema": "https://json-schema.org/draft/2020-12/schema",
        **RulesFile.model_json_schema(),
    }
