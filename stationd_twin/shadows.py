"""The twin imports the daemon's packages, whose plain names a user's own file may hide."""

from importlib.util import find_spec
from pathlib import Path

_PACKAGES = ("protocol", "interlocks", "drivers", "vision", "edge")


def refuse_shadows() -> None:
    """Importing a user's `protocol.py` by mistake would run it, and it may drive a real bench."""
    installed = Path(__file__).resolve().parents[1]
    for name in _PACKAGES:
        origin = spec.origin if (spec := find_spec(name)) else None
        if origin and Path(origin).resolve().parent != installed / name:
            raise ImportError(f"{origin} hides the package '{name}' that the twin needs; rename it")
