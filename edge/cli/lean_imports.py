"""Keeps libraries from loading, as they are imported, what the daemon never uses."""

import gc
import os
import sys
from collections.abc import Iterator
from contextlib import contextmanager
from importlib.util import find_spec
from pathlib import Path

# structlog takes these if they are installed, for a renderer and a context that we do not use.
_UNUSED = ("rich", "greenlet")
# Python can be built without these, so asyncio, aiohttp and hashlib all do without them.
_OPENSSL = ("ssl", "_hashlib")
# These then lack their HTTPS classes, which prometheus_client imports at the first scrape.
_PARTIAL_WITHOUT_SSL = ("http.client", "urllib.request")


@contextmanager
def lean_imports(*, with_openssl: bool) -> Iterator[None]:
    """Afterwards the environment is as it was, and anything can be imported. But asyncio and
    aiohttp, once imported without OpenSSL, refuse TLS for the rest of the process's life."""
    # frozenlist's extension brings the C++ library, for lists that are only read at the start.
    settings, unused = {"FROZENLIST_NO_EXTENSIONS": "1"}, [*_UNUSED]
    if not with_openssl and _has_hashes_of_its_own():
        unused += _OPENSSL
    elif _authorities_are_found_on_demand():
        # aiohttp would parse every authority's certificate, twice.
        settings["SSL_CERT_FILE"] = os.devnull
    before = {name: os.environ[name] for name in settings if name in os.environ}
    hidden = [name for name in unused if name not in sys.modules]
    os.environ.update(settings)
    sys.modules.update(dict.fromkeys(hidden))  # type: ignore[arg-type]
    gc.disable()  # nearly all that an import makes is kept, so searching it for garbage is wasted
    try:
        yield
    finally:
        gc.freeze()
        gc.enable()
        for name in settings:
            del os.environ[name]
        os.environ.update(before)
        for name in hidden:
            del sys.modules[name]
        for name in _PARTIAL_WITHOUT_SSL if "ssl" in hidden else ():
            sys.modules.pop(name, None)


def _has_hashes_of_its_own() -> bool:
    """Some distributions build Python with only OpenSSL's."""
    return find_spec("_sha1") is not None


def _authorities_are_found_on_demand() -> bool:
    """Debian and Ubuntu also keep those of the system's bundle one to a file, named by a hash that
    OpenSSL looks up."""
    import ssl

    paths = ssl.get_default_verify_paths()
    bundle = os.environ.get(paths.openssl_cafile_env, paths.openssl_cafile)
    is_the_systems = Path(bundle).resolve() == Path(paths.openssl_cafile).resolve()
    return is_the_systems and paths.capath is not None and any(Path(paths.capath).glob("*.0"))
