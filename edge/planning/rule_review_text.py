"""Writes a review as TOML that can go at the end of a rules file. Its words are comments."""

import json
import re
import textwrap

from edge.files.rule_mistakes import BLANK
from edge.planning.rule_review import Draft, Review
from interlocks.review.gap import Blank, Table

_WIDTH = 100


def review_text(review: Review) -> str:
    drafts = review.drafts
    findings = [f"{number}. {draft.finding}" for number, draft in enumerate(drafts, start=1)]
    parts = [
        _section("No rule covers these:", findings)
        or _comment("This review found no missing rule."),
        _section("In station.toml:", [f"- {text}" for text in review.omissions]),
        _section("In the rules:", [f"- {text}" for text in review.remarks]),
        _comment("It knows only what station.toml declares, and is no risk assessment."),
    ]
    if drafts:
        parts.append(
            _comment(
                "Drafts follow. Put those that you want at the end of a copy of your rules, write "
                f'a number in place of each "{BLANK}", and run `stationd rules test` on the copy.'
            )
        )
    parts += map(_draft, findings, drafts)
    return "\n" + "\n\n".join(filter(None, parts))


def _section(heading: str, items: list[str]) -> str:
    return "\n".join([_comment(heading), *(_comment(it, "  ") for it in items)]) if items else ""


def _comment(text: str, indent: str = "") -> str:
    return textwrap.fill(
        text,
        _WIDTH,
        initial_indent=f"# {indent}",
        subsequent_indent=f"# {indent * 2}",
        break_long_words=False,
        break_on_hyphens=False,
    )


def _draft(finding: str, draft: Draft) -> str:
    lines = [*map(_comment, [finding, *draft.advice]), "[[rule]]", *_pairs(draft.rule)]
    if draft.example:
        lines += ["", "[[test]]", *_pairs(draft.example)]
    return "\n".join(lines)


def _pairs(table: Table) -> list[str]:
    return [
        f"{key if re.fullmatch(r'[A-Za-z0-9_-]+', key) else _value(key)} = {_value(value)}"
        for key, value in table.items()
    ]


def _value(value: object) -> str:
    if isinstance(value, Blank):
        return f'"{BLANK}"  # {" ".join(value.question.split())}'
    if isinstance(value, dict):
        return f"{{ {', '.join(_pairs(value))} }}"
    if isinstance(value, list):
        return f"[{', '.join(map(_value, value))}]"
    if isinstance(value, float) and value.is_integer():
        return str(int(value))
    return json.dumps(value, ensure_ascii=False)
