"""Whether a station has a use for OpenSSL. It is asked before pydantic or asyncio load that."""

import tomllib
from contextlib import suppress
from importlib.util import find_spec
from typing import Any

from edge.files.folder import Folder
from edge.files.toml_syntax import line_with_a_long_key

_MOST_BYTES = 100_000


def needs_openssl(folder: Folder) -> bool:
    """When in doubt, it does. The file is not validated yet, and its mistakes are told later."""
    with suppress(Exception):
        if folder.station_file.stat().st_size <= _MOST_BYTES:
            text = folder.station_file.read_text("utf-8-sig")
            return bool(line_with_a_long_key(text)) or _is_used_by(tomllib.loads(text))
    return True


def _is_used_by(station: dict[str, Any]) -> bool:
    has_tls = "certificate_file" in station.get("server", {}) or "upstream" in station
    return has_tls or any(map(_may_use_it, station.get("devices", {}).values()))


def _may_use_it(device: dict[str, Any]) -> bool:
    """A plug-in may call anywhere, and a camera's pictures need the faster hash."""
    driver = device["driver"]
    is_ours = driver.endswith(".toml") or find_spec(f"drivers.{driver.replace('-', '_')}")
    return not is_ours or device["kind"] == "camera" or "://" in device["link"]["address"]
