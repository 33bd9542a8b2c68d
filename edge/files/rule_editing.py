"""Adds or changes one rule in the text of a rules file. Comments and layout stay as they are."""

import re
import tomllib
from collections.abc import Callable, Mapping
from typing import Any

import tomlkit
from tomlkit.items import Array, Item

from edge.files.rule_sections import MAX_SECTION_CHARACTERS, Section, sections
from edge.files.toml_file import parse, tidy
from edge.files.validation import validate
from interlocks.ledger.governance import RULES_FILE
from interlocks.rulebook import MAX_RULES, RULES_FORMAT, RuleBook, RulesFile
from protocol.layout import Layout
from protocol.model import InputError
from protocol.names import require

_BY_HAND = "is written in a way that only a person can safely change: edit the file's text"


def with_rule(text: str, name: str | None, keys: Mapping[str, Any], layout: Layout) -> str:
    """Sets the keys of the rule `name`, or of a new one. A key that is None is taken out."""
    text = tidy(text)
    data, parts = parse(RULES_FILE, text, RULES_FORMAT), sections(text)
    if len(parts) > 2 * MAX_RULES + 1:
        raise InputError(_BY_HAND, "text")
    rules, tests = (_tables(data, parts, table) for table in ("rule", "test"))
    named = {str(rule.get("name")): at for at, rule in rules.items()}
    at = None if name is None else named.pop(require(name, named, "rule", "name"))
    old = {} if at is None else rules[at]
    new = {key: value for key, value in {**old, **keys}.items() if value is not None}
    _require_sound(new, layout)
    if new["name"] in named:
        raise InputError(f"another rule is named '{new['name']}'", "keys", "name")

    texts = [part.text for part in parts]
    if at is None:
        last = max(rules, default=0)
        added = _changed(Section("rule", "[[rule]]\n"), {}, new)
        texts[last] = _before_the_next_comments(texts[last], lambda own: f"{own}\n{added}")
        data.setdefault("rule", []).append(new)
    else:
        texts[at] = _changed(parts[at], old, new)
        old.clear()
        old.update(new)
        for at, test in tests.items():
            if test.get("refused_by") == name != new["name"]:
                texts[at] = _changed(parts[at], test, test | {"refused_by": new["name"]})
                test["refused_by"] = new["name"]
    if not _says(edited := "".join(texts), data):
        raise InputError(_BY_HAND, "text")
    return edited


def _says(text: str, data: dict[str, Any]) -> bool:
    try:
        return tomllib.loads(text) == data
    except tomllib.TOMLDecodeError:
        return False


def _tables(data: dict[str, Any], parts: list[Section], table: str) -> dict[int, dict[str, Any]]:
    """By the place of each one's section."""
    places, tables = [n for n, it in enumerate(parts) if it.table == table], data.get(table, [])
    if not isinstance(tables, list) or len(tables) != len(places):
        raise InputError(_BY_HAND, "text")
    return dict(zip(places, tables, strict=True))


def _require_sound(rule: dict[str, Any], layout: Layout) -> None:
    try:
        RuleBook(validate(RulesFile, {"format": RULES_FORMAT, "rule": [rule]}).rule, layout)
    except InputError as error:
        raise InputError(error.problem, "keys", *error.path[2:]) from None


def _before_the_next_comments(text: str, change: Callable[[str], str]) -> str:
    """Comments that follow a blank line at a section's end are about what comes next."""
    lines = re.findall(r".*\n", text if text.endswith("\n") else text + "\n")
    end = len(lines)
    while end and lines[end - 1].strip()[:1] in ("", "#"):
        end -= 1
    while end < len(lines) and lines[end].strip():
        end += 1
    return change("".join(lines[:end])) + "".join(lines[end:])


def _changed(section: Section, old: dict[str, Any], new: dict[str, Any]) -> str:
    if len(section.text) + len(repr(new)) > MAX_SECTION_CHARACTERS:
        raise InputError(f"a rule of over {MAX_SECTION_CHARACTERS:,} characters {_BY_HAND}", "text")

    def change(text: str) -> str:
        document: Any = tomlkit.parse(text)
        table = document[section.table][0]
        orphans = [table.item(key).trivia.comment for key in old if key not in new]
        _update(table, old, new)
        return tomlkit.dumps(document) + "".join(f"{each}\n" for each in orphans if each)

    return _before_the_next_comments(section.text, change)


def _update(table: Any, old: dict[Any, Any], new: dict[Any, Any]) -> None:
    """In place wherever it can, since a value that spans lines may have comments inside it."""
    for key in old.keys() - new.keys():
        del table[key]
    for key, value in new.items():
        if (was := old.get(key)) == value:
            continue
        if isinstance(was, dict) and isinstance(value, dict):
            _update(table[key], was, value)
        elif isinstance(was, list) and isinstance(value, list):
            _update_list(table[key], was, value)
        else:
            table[key] = _inline(value)


def _update_list(items: Array, old: list[Any], new: list[Any]) -> None:
    if len(old) == len(new):
        _update(items, dict(enumerate(old)), dict(enumerate(new)))
        return
    for place, value in enumerate(new):
        while place < len(items) and items[place] != value:
            del items[place]
        if place == len(items):
            items.append(_inline(value))
    while len(items) > len(new):
        del items[len(new)]


def _inline(value: Any) -> Item:
    if isinstance(value, dict):
        table = tomlkit.inline_table()
        table.update({key: _inline(each) for key, each in value.items()})
        return table
    if isinstance(value, list):
        items = tomlkit.array()
        items.extend(map(_inline, value))
        return items
    item: Item = tomlkit.item(value)
    return item
