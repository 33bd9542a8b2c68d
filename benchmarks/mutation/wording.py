"""What counts as wording, in the code that is mutated and in the tests that judge it."""

import ast
import re
from functools import cache
from importlib import import_module
from inspect import getsource, isfunction, signature
from textwrap import dedent
from typing import Any

WORDS = frozenset({"message", "remedy", "problem", "subject", "because", "what"})
"""The parameters that take words for people."""
_PROSE = re.compile(r"[a-z] [a-z]")
_READS_WORDS = re.compile(rf"\.({'|'.join(sorted(WORDS))}|cautions)\b|\bstr\(")


def without_words(code: str, module: str, owner: Any) -> str:
    """A function, less its prose, the arguments that are words and the variables that serve only
    those. A mutant changes only wording if this is the same for it as for the original."""
    return ast.dump(_wordless(ast.parse(code), module, owner, looks_inside=True))


def _wordless(tree: ast.Module, module: str, owner: Any, *, looks_inside: bool) -> ast.Module:
    for node in list(ast.walk(tree)):
        match node:
            case ast.Constant(str(text)) if _PROSE.search(text):
                node.value = ""
            case ast.Call(callee, args) if not any(isinstance(each, ast.Starred) for each in args):
                for index in _worded_parameters(ast.unparse(callee), module, owner, looks_inside):
                    if index < len(args):
                        args[index] = ast.Constant("")
    before = None
    while before != (before := ast.dump(tree)):
        _Unread(tree).visit(tree)
    return tree


@cache
def _worded_parameters(callee: str, module: str, owner: Any, looks_inside: bool) -> list[int]:
    """Those that are named for words, and those that the callee reads only to make words."""
    holder, _, name = callee.rpartition(".")
    found: Any = getattr({"": import_module(module), "self": owner}.get(holder), name, None)
    try:
        names = [each for each in signature(found).parameters if each != "self"]
    except (TypeError, ValueError):
        return []
    worded = set(WORDS)
    if looks_inside and isfunction(found) and found.__module__.startswith("interlocks."):
        tree = ast.parse(dedent(getsource(found)))
        read = _read_in(tree)
        worded |= read - _read_in(_wordless(tree, found.__module__, owner, looks_inside=False))
    return [index for index, each in enumerate(names) if each in worded]


def _read_in(tree: ast.AST) -> set[str]:
    names = (node for node in ast.walk(tree) if isinstance(node, ast.Name))
    return {name.id for name in names if isinstance(name.ctx, ast.Load)}


class _Unread(ast.NodeTransformer):
    """Drops what is assigned to a variable that nothing reads, and any `if` which that empties."""

    def __init__(self, tree: ast.AST) -> None:
        self._read = _read_in(tree)

    def visit_Assign(self, node: ast.Assign) -> ast.AST | None:
        match node:
            case ast.Assign([ast.Tuple(targets)], ast.Tuple(values)) if len(targets) == len(values):
                values[:] = [
                    ast.Constant("") if self._is_unread(target, value) else value
                    for target, value in zip(targets, values, strict=True)
                ]
        return None if self._is_unread(*node.targets, node.value) else node

    def visit_AugAssign(self, node: ast.AugAssign) -> ast.AST | None:
        return None if self._is_unread(node.target, node.value) else node

    def visit_If(self, node: ast.If) -> ast.AST | None:
        self.generic_visit(node)
        return node if node.body or node.orelse or not self._is_unread(node.test) else None

    def _is_unread(self, *nodes: ast.AST) -> bool:
        return all(
            isinstance(each, ast.Tuple)
            or (isinstance(each, ast.Name) and each.id not in self._read)
            for node in nodes
            for each in ast.walk(node)
            if isinstance(getattr(each, "ctx", None), ast.Store)
        )


class Deafened(ast.NodeTransformer):
    """A test, less each comparison of words, and each `match=` of `pytest.raises`."""

    def visit_Assert(self, node: ast.Assert) -> ast.AST:
        match node.test:
            case ast.Compare(ast.Tuple(found), [ast.Eq()], [ast.Tuple(expected)]):
                if len(found) == len(expected):
                    kept = [n for n, each in enumerate(found) if not reads_words(each)]
                    found[:], expected[:] = [found[n] for n in kept], [expected[n] for n in kept]
        return ast.copy_location(ast.Pass(), node) if reads_words(node) else node

    def visit_keyword(self, node: ast.keyword) -> ast.AST | None:
        return None if node.arg == "match" else node


def reads_words(node: ast.AST) -> bool:
    return bool(_READS_WORDS.search(ast.unparse(node)))
