"""Reads the TOML files that people edit, and says where a mistake is."""

import re
import tomllib
from collections import Counter
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

from protocol.model import InputError

MAX_FILE_BYTES = 512 * 1024

_HEADER = re.compile(r"\s*(\[\[?)\s*([\w.\-\"' ]+?)\s*\]\]?\s*(?:#.*)?$")
_KEY = re.compile(r"\s*([\w.\-\"'/ ]+?)\s*=")


class FileError(Exception):
    """A file cannot be used. The message gives the file, and the line and key where known."""

    def __init__(self, file: str, problem: str, line: int | None = None, key: str = "") -> None:
        place = f"{file}, line {line}" if line else file
        super().__init__(": ".join(filter(None, (place, key, problem))))
        self.line, self.key = line, key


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
    try:
        data = tomllib.loads(text)
    except tomllib.TOMLDecodeError as error:
        where = re.search(r" \(at line (\d+), column \d+\)$", str(error))
        line = int(where[1]) if where else max(1, len(text.splitlines()))
        problem = str(error)[: where.start() if where else None]
        problem = problem.replace("Cannot overwrite a value", "this key is given twice")
        quoted = text.split("\n")[line - 1].strip()[:80]
        raise FileError(file, f"not valid TOML: {problem}: {quoted}", line) from None
    except (RecursionError, ValueError):
        raise FileError(file, "has values that are nested too deeply or too long") from None
    if not data:
        raise FileError(file, "is empty")
    version = data.get("format")
    if isinstance(version, int) and version > newest_format:
        problem = newer_format(version, newest_format)
        raise FileError(file, problem, _line_of(text, ("format",)), "format")
    return data


@contextmanager
def located(file: str, text: str) -> Iterator[None]:
    """Turns an InputError into a FileError that points at its line."""
    try:
        yield
    except InputError as error:
        raise FileError(file, error.problem, _line_of(text, error.path), error.field) from None


def _line_of(text: str, path: tuple[str | int, ...]) -> int | None:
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
