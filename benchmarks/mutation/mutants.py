"""The mutants of a module's functions, by mutmut's operators, and how one is put in place."""

import __future__

import ast
import re
from collections.abc import Iterator
from dataclasses import dataclass
from importlib import import_module
from inspect import getattr_static, unwrap
from pathlib import Path
from types import FunctionType
from typing import Any

import libcst
from mutmut.mutation.file_mutation import create_mutations

from benchmarks.mutation.wording import without_words

_CONTEXT = 16


@dataclass
class Mutant:
    description: str
    """By what it changes, for a number would shift with every edit."""
    module: str
    function: str
    """Its qualified name."""
    line: int
    original: str
    code: str
    status: str


def label_of(path: Path) -> str:
    """`rules/hold`, for `interlocks/rules/hold.py`."""
    return "/".join(path.with_suffix("").parts[1:])


def mutants_of(path: Path, wordsmiths: list[str]) -> Iterator[Mutant]:
    # mutmut passes over whatever is decorated, as the ledger's parts and every property are.
    source = re.sub(r"(?m)^ *@\w.*$", "", path.read_text("utf-8"))
    module = ".".join(path.with_suffix("").parts)
    tree, mutations, *_ = create_mutations(str(path), source)
    functions = list(functions_in(ast.parse(source)))
    originals: dict[str, tuple[str, str]] = {}
    for mutation in mutations:
        function, span = mutation.contained_by_top_level_function, mutation.source_span
        if not isinstance(function, libcst.FunctionDef):
            continue
        assert span
        line = span.start_line
        name = next(n for n, f in functions if f.lineno <= line <= (f.end_lineno or 0))
        owner = _owner(module, name)
        if name not in originals:
            old = tree.code_for_node(function)
            originals[name] = old, without_words(old, module, owner)
        old, behaviour = originals[name]
        mutated = function.deep_replace(mutation.original_node, mutation.mutated_node)
        assert isinstance(mutated, libcst.FunctionDef)
        new, label = tree.code_for_node(mutated), f"{label_of(path)}.{function.name.value}"
        is_words = label in wordsmiths or without_words(new, module, owner) == behaviour
        status = "wording only" if is_words else "survived"
        yield Mutant(f"{label}: {_difference(old, new)}", module, name, line, old, new, status)


def functions_in(tree: ast.Module) -> Iterator[tuple[str, ast.FunctionDef]]:
    for node in tree.body:
        if isinstance(node, ast.FunctionDef):
            yield node.name, node
        elif isinstance(node, ast.ClassDef):
            methods = (each for each in node.body if isinstance(each, ast.FunctionDef))
            yield from ((f"{node.name}.{each.name}", each) for each in methods)


def redefine(owner: Any, definition: ast.FunctionDef) -> None:
    """In place, so that whatever has imported or inherited the function gets the new code."""
    function = _bare(getattr_static(owner, definition.name))
    definition.decorator_list = []
    holder = ast.parse("class Holder: pass")  # gives `super()` its cell
    assert isinstance(holder.body[0], ast.ClassDef)
    holder.body[0].body = [definition]
    made: dict[str, Any] = {}
    flags = __future__.annotations.compiler_flag
    exec(compile(holder, "<mutant>", "exec", flags), function.__globals__, made)
    for part in ("__code__", "__defaults__", "__kwdefaults__"):
        setattr(function, part, getattr(vars(made["Holder"])[definition.name], part))


def put_in_place(mutant: Mutant) -> None:
    (definition,) = ast.parse(mutant.code).body
    assert isinstance(definition, ast.FunctionDef)
    redefine(_owner(mutant.module, mutant.function), definition)


def _owner(module: str, function: str) -> Any:
    holder = function.rpartition(".")[0]
    return getattr(import_module(module), holder) if holder else import_module(module)


def _bare(found: Any) -> FunctionType:
    function = unwrap(getattr(found, "fget", None) or getattr(found, "func", found))
    assert isinstance(function, FunctionType), found
    return function


def _difference(old: str, new: str) -> str:
    old, new = " ".join(old.split()), " ".join(new.split())
    start = _alike(old, new)
    spare = max(0, _alike(old[start:][::-1], new[start:][::-1]) - _CONTEXT)
    start = max(0, start - _CONTEXT)
    return " → ".join(text[start : len(text) - spare].strip() for text in (old, new))


def _alike(one: str, other: str) -> int:
    """For how many characters they start alike."""
    pairs = enumerate(zip(one, other, strict=False))
    return next((n for n, (a, b) in pairs if a != b), min(len(one), len(other)))
