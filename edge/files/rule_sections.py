"""Cuts a rules file at each `[[rule]]` and `[[test]]`, so that one can be read or changed alone."""

import re
from dataclasses import dataclass

from edge.files.toml_syntax import STRING_OR_COMMENT

MAX_SECTION_CHARACTERS = 20_000
"""A longer one is neither searched for further mistakes nor edited."""

# A heading with a bracket too few still starts a section.
_HEADING = re.compile(
    r"^[ \t]*+\[{1,2}[ ]*+(?P<table>rule|test)[ ]*+\]{0,2}(?=[ \t]*+(?:\#|$))|" + STRING_OR_COMMENT,
    re.DOTALL | re.VERBOSE | re.MULTILINE,
)


@dataclass(frozen=True)
class Section:
    table: str
    """`rule` or `test`, or nothing for what comes before the first."""
    text: str


def sections(text: str) -> list[Section]:
    """Joined, their texts are the whole."""
    headings = [(it.start(), it["table"]) for it in _HEADING.finditer(text) if it["table"]]
    ends = [*(start for start, _ in headings), len(text)]
    starts = [(0, ""), *headings]
    return [Section(table, text[at:end]) for (at, table), end in zip(starts, ends, strict=True)]
