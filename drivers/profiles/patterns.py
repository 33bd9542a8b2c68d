"""Text with the fields {value} and {any}: what is sent, and what a reply must look like."""

import re
from functools import cache
from typing import Annotated

from pydantic import AfterValidator, Field

VALUE, ANY = "{value}", "{any}"
NUMBER = r"(?:[+-] *)?(?:[0-9]+(?:\.[0-9]*)?|\.[0-9]+)(?:[eE][+-]?[0-9]{1,3})?"
# These two bound the time that matching can take.
MAX_LINE = 256
MAX_WILDCARDS = 2


def _has_known_fields(text: str) -> str:
    if not text.isprintable():
        raise ValueError("must be one line, with no control characters")
    for field in re.findall(r"\{[^{}]*\}", text):
        if field not in (VALUE, ANY):
            raise ValueError(f"has the unknown field {field}; there are {VALUE} and {ANY}")
    if text.count(ANY) > MAX_WILDCARDS:
        raise ValueError(f"may have {ANY} at most {MAX_WILDCARDS} times")
    if ANY + VALUE in text or VALUE + ANY in text:
        raise ValueError(f"needs a separator between {ANY} and {VALUE}, which could lose a digit")
    return text


Pattern = Annotated[str, Field(min_length=1, max_length=200), AfterValidator(_has_known_fields)]


def match(pattern: str, text: str, value: str = NUMBER) -> re.Match[str] | None:
    """The whole text must fit. `value` is the regular expression for {value}, group 1."""
    text = text.replace("\t", " ")
    if len(text) > MAX_LINE or not text.isprintable():
        return None
    return _compile(pattern, value).fullmatch(" ".join(text.split()))


@cache
def _compile(pattern: str, value: str) -> re.Pattern[str]:
    fields = {VALUE: f" ?({value})", ANY: ".*?"}
    parts = re.split(r"(\{value\}|\{any\})", " ".join(pattern.split()))
    return re.compile("".join(fields.get(part) or re.escape(part) for part in parts))
