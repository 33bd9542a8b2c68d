"""Writes a table as TOML."""

import json
import re
from collections.abc import Mapping
from typing import Any

from drivers.toml_text import quoted


def as_toml(table: Mapping[str, Any]) -> str:
    plain, headed = {}, []
    for key, value in table.items():
        if isinstance(value, dict):
            headed.append(f"[{_key(key)}]\n{_lines(value)}")
        elif value and isinstance(value, list) and all(isinstance(each, dict) for each in value):
            headed += [f"[[{_key(key)}]]\n{_lines(each)}" for each in value]
        else:
            plain[key] = value
    return "\n".join([_lines(plain), *headed]).lstrip()


def _lines(table: Mapping[str, Any]) -> str:
    return "".join(f"{_key(key)} = {_value(value)}\n" for key, value in table.items())


def _key(key: str) -> str:
    return key if re.fullmatch(r"[A-Za-z0-9_-]+", key) else quoted(key)


def _value(value: object) -> str:
    if isinstance(value, dict):
        return "{ " + ", ".join(f"{_key(k)} = {_value(v)}" for k, v in value.items()) + " }"
    if isinstance(value, list):
        return f"[{', '.join(map(_value, value))}]"
    return quoted(value) if isinstance(value, str) else json.dumps(value)
