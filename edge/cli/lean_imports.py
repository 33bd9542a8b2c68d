"""Keeps libraries from loading, as they are imported, what the daemon never uses."""

import os
import ssl
import sys
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

# structlog takes these if they are installed, for a renderer and a context that we do not use.
_UNUSED = ("rich", "greenlet")


@contextmanager
def lean_imports() -> Iterator[None]:
    """Afterwards the environment is as it was, and anything can be imported."""
    # frozenlist's extension brings the C++ library, for lists that are only read at the start.
    settings = {"FROZENLIST_NO_EXTENSIONS": "1"}
    if _authorities_are_found_on_demand():
        # aiohttp would parse every authority's certificate, twice.
        settings["SSL_CERT_FILE"] = os.devnull
    added = {name: value for name, value in settings.items() if name not in os.environ}
    hidden = [name for name in _UNUSED if name not in sys.modules]
    os.environ.update(added)
    sys.modules.update(dict.fromkeys(hidden))  # type: ignore[arg-type]
    try:
        yield
    finally:
        for name in added:
            del os.environ[name]
        for name in hidden:
            del sys.modules[name]


def _authorities_are_found_on_demand() -> bool:
    """Debian and Ubuntu also keep them one to a file, named by a hash that OpenSSL looks up."""
    folder = ssl.get_default_verify_paths().capath
    return folder is not None and any(Path(folder).glob("*.0"))
