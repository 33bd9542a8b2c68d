"""The string under each field of a class, read from its source only when a schema is asked for.

pydantic's `use_attribute_docstrings` reads them as each class is made, which slows every start.
"""

import ast
import inspect
import re
import sys
from functools import cache
from itertools import pairwise
from textwrap import dedent
from typing import Any


def field_docs(model: type) -> dict[str, str]:
    """With those of the fields that it inherits and does not declare again."""
    docs: dict[str, str | None] = {}
    for ancestor in reversed(model.__mro__):
        if ancestor.__module__.partition(".")[0] not in ("builtins", "pydantic"):
            docs |= _declared_in(ancestor)
    return {name: text for name, text in docs.items() if text}


@cache
def _declared_in(model: type) -> dict[str, str | None]:
    body = _body_of(model)
    return {
        field.target.id: _text_of(following)
        for field, following in pairwise([*body, None])
        if isinstance(field, ast.AnnAssign) and isinstance(field.target, ast.Name)
    }


def _text_of(statement: Any) -> str | None:
    match statement:
        case ast.Expr(value=ast.Constant(value=str(text))):
            return inspect.cleandoc(text)
    return None


def _body_of(model: type) -> list[ast.stmt]:
    """Parses the class alone, since the parser holds up every thread while it works."""
    try:
        source = inspect.getsource(sys.modules[model.__module__])
    except (KeyError, OSError, TypeError):
        return []
    # As far as the next line that is indented no more, and does not close the header.
    block = rf"^( *)class {re.escape(model.__name__)}\b.*\n(?:(?:\1[ )].*)?\n)*"
    found = re.search(block, source, re.MULTILINE)
    try:
        return ast.parse(dedent(found[0])).body[0].body if found else []  # type: ignore[attr-defined]
    except SyntaxError:  # a string in it has a line at the margin
        return []
