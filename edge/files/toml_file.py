"""Reads the TOML files that people edit, and says where a mistake is."""

import re
import tomllib
from collections import Counter
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any, NamedTuple

from edge.files.toml_syntax import MAX_KEY_PARTS, blame, line_with_a_long_key
from protocol.model import InputError

MAX_FILE_BYTES = 512 * 1024
MAX_MISTAKES = 50

_HEADER = re.compile(r"\s*(\[\[?)\s*([\w.\-\"' ]+?)\s*\]\]?\s*(?:#.*)?$")
_KEY = re.compile(r"\s*([\w.\-\"'/ ]+?)\s*=")


class Mistake(NamedTuple):
    line: int | None
    key: str
    problem: str

    def in_words(self, file: str) -> str:
        place = f"{file}, line {self.line}" if self.line else file
        return ": ".join(filter(None, (place, self.key, self.problem)))


class FileError(Exception):
    """A file cannot be used. The message gives the file, and the line and key where known."""

    def __init__(self, file: str, problem: str, line: int | None = None, key: str = "") -> None:
        self.file, self.line, self.key = file, line, key
        self.mistakes = [Mistake(line, key, problem)]
        super().__init__(self.mistakes[0].in_words(file))

    def add(self, others: Iterable[Mistake]) -> None:
        """Its message then tells of them too: one for each line, in the file's order."""
        by_line: dict[int, Mistake] = {}
        for each in (*self.mistakes, *others):
            by_line.setdefault(each.line or 0, each)
        self.mistakes = [by_line[line] for line in sorted(by_line)][:MAX_MISTAKES]
        self.line, self.key, _ = self.mistakes[0]
        self.args = ("\n".join(each.in_words(self.file) for each in self.mistakes),)


def read_text(path: Path) -> str:
    try:
        if path.stat().st_size > MAX_FILE_BYTES:
            raise FileError(path.name, f"is larger than {MAX_FILE_BYTES // 1024} KiB")
        return path.read_text(encoding="utf-8-sig")
    except UnicodeDecodeError:
        raise FileError(path.name, "is not UTF-8 text; save it with the encoding UTF-8") from None
    except OSError as error:
        raise FileError(str(path), error.strerror or str(error)) from None


def tidy(text: str) -> str:
    """Text that came over the wire, as `read_text` would give it."""
    return text.removeprefix("\ufeff").replace("\r\n", "\n")


def newer_format(version: int, newest: int) -> str:
    return f"is {version}, and this stationd reads up to {newest}; upgrade stationd"


def parse(file: str, text: str, newest_format: int) -> dict[str, Any]:
    require_short_keys(file, text)
    try:
        data = tomllib.loads(text)
    except tomllib.TOMLDecodeError as error:
        line, problem = blame(text, error)
        raise FileError(file, f"not valid TOML: {problem}", line) from None
    except (RecursionError, ValueError):
        raise FileError(file, "has values that are nested too deeply or too long") from None
    if not data:
        raise FileError(file, "is empty")
    version = data.get("format")
    if isinstance(version, int) and version > newest_format:
        problem = newer_format(version, newest_format)
        raise FileError(file, problem, line_of(text, ("format",)), "format")
    return data


def require_short_keys(file: str, text: str) -> None:
    if line := line_with_a_long_key(text):
        raise FileError(file, f"a key has at most {MAX_KEY_PARTS} dotted parts", line)


@contextmanager
def located(file: str, text: str) -> Iterator[None]:
    """Turns an InputError into a FileError that points at its line."""
    try:
        yield
    except InputError as error:
        raise FileError(file, error.problem, line_of(text, error.path), error.field) from None


def line_of(text: str, path: tuple[str | int, ...]) -> int | None:
    """The first line that spells out the most of the path. tomllib keeps no positions."""
    best_line, best_depth = None, 0
    table: list[str | int] = []
    counts: Counter[tuple[str | int, ...]] = Counter()
    for number, line in enumerate(text.split("\n"), start=1):
        if header := _HEADER.match(line):
            table, names = [], _split(header[2])
            for depth, name in enumerate(names, start=1):
                table.append(name)
                if header[1] == "[[" and depth == len(names):
                    counts[tuple(table)] += 1
                if seen := counts[tuple(table)]:
                    table.append(seen - 1)
            here = table
        elif key := _KEY.match(line):
            here = [*table, *_split(key[1])]
        else:
            continue
        depth = min(len(here), len(path))
        if depth > best_depth and tuple(here[:depth]) == path[:depth]:
            best_line, best_depth = number, depth
    return best_line


def _split(dotted: str) -> list[str]:
    return [part.strip("\"' ") for part in dotted.split(".")]
