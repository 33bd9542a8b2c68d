"""Finds the rest of the mistakes in a rules file that has one, by reading each section alone."""

import tomllib
from collections import Counter
from collections.abc import Generator, Iterator
from itertools import islice
from typing import Any

from edge.files.rule_sections import MAX_SECTION_CHARACTERS, Section, sections
from edge.files.toml_file import MAX_MISTAKES, FileError, Mistake, line_of, require_short_keys
from edge.files.toml_syntax import GIVEN_TWICE, blame, starts_a_statement
from edge.files.validation import REQUIRED, each_mistake, validate
from interlocks.rulebook import MAX_RULES, RULES_FORMAT, RuleBook, RulesFile
from protocol.layout import Layout
from protocol.model import InputError

BLANK = "FILL IN"
"""Stands in a drafted rule for a limit that the safety officer must give."""

# The line within a section, the problem, and the path within its table if it is known.
_Found = tuple[int, str, tuple[str | int, ...] | None]


def blanks_in(rule: object) -> Iterator[InputError]:
    for key, value in rule.items() if isinstance(rule, dict) else ():
        if value == BLANK and key not in ("name", "why"):
            problem = "is still to be filled in: write your limit, as a number with no quotes"
            yield InputError(problem, key)


def mistakes_in(text: str, layout: Layout) -> list[Mistake]:
    return list(islice(_each(text, layout), MAX_MISTAKES))


def _each(text: str, layout: Layout) -> Iterator[Mistake]:
    lines_before, seen, names = 0, Counter[str](), set[str]()
    for section in sections(text)[: 2 * MAX_RULES]:
        if len(section.text) <= MAX_SECTION_CHARACTERS:
            place = (section.table, seen[section.table])
            for line, problem, path in _in_section(section, layout, names):
                key = "" if path is None else InputError(problem, *place, *path).field
                yield Mistake(lines_before + line, key, problem)
        seen[section.table] += 1
        lines_before += section.text.count("\n")


def _in_section(section: Section, layout: Layout, names: set[str]) -> Iterator[_Found]:
    try:
        require_short_keys("", section.text)
        data, is_whole = yield from _readable_part(section.text)
    except (FileError, RecursionError, ValueError):
        return
    if not isinstance(tables := data.get(section.table), list) or len(tables) != 1:
        return
    for error in _in_table(section.table, tables[0], layout, names):
        # What is said of the whole table, or of a key that it lacks, may be due to a lost line.
        is_of_a_key = error.path and error.path[0] in tables[0] and REQUIRED not in error.problem
        if is_whole or is_of_a_key:
            line = line_of(section.text, (section.table, 0, *error.path))
            yield line or 1, error.problem, error.path


def _readable_part(text: str) -> Generator[_Found, None, tuple[dict[str, Any], bool]]:
    """Leaves out each key that is not TOML. Returns what remains, and whether that is all."""
    lines = text.split("\n")
    while True:
        try:
            return tomllib.loads(left := "\n".join(lines)), left == text
        except tomllib.TOMLDecodeError as error:
            line, problem = blame(left, error)
        yield line, f"not valid TOML: {problem}", None
        starts = [n for n, each in enumerate(lines) if starts_a_statement(each)]
        first = max((n for n in starts if n < line), default=0)
        if first == 0 or problem.startswith(GIVEN_TWICE):
            return {}, False
        last = min((n for n in starts if n >= line), default=len(lines))
        lines[first:last] = [""] * (last - first)


def _in_table(table: str, keys: Any, layout: Layout, names: set[str]) -> Iterator[InputError]:
    data = {"format": RULES_FORMAT, table: [keys]}
    errors = [
        InputError(error.problem, *error.path[2:])
        for error in islice(each_mistake(RulesFile, data), MAX_MISTAKES)
        if error.path[0] == table
    ]
    if table == "test" or errors:
        yield from blanks_in(keys)
        yield from errors
        return
    (rule,) = validate(RulesFile, data).rule
    if rule.name in names:
        yield InputError(f"another rule is named '{rule.name}'", "name")
    names.add(rule.name)
    try:
        RuleBook([rule], layout)
    except InputError as error:
        yield InputError(error.problem, *error.path[2:])
