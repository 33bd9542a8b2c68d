"""Instruments described in TOML. A protocol's library is imported only when a profile uses it."""

import tomllib
from collections.abc import Mapping
from importlib import import_module
from pathlib import Path

from drivers.profiles.model import Profile
from protocol.model import InputError
from protocol.names import require

PROTOCOLS = ("modbus", "opcua", "line", "sila")
BUNDLED = Path(__file__).with_name("bundled")


def names() -> list[str]:
    return sorted(path.stem for path in BUNDLED.glob("*.toml"))


def bundled(name: str) -> Profile:
    data = tomllib.loads((BUNDLED / f"{name}.toml").read_text(encoding="utf-8"))
    return model_for(data).model_validate(data)


def model_for(data: Mapping[str, object]) -> type[Profile]:
    if "protocol" not in data:
        raise InputError(f"is required; choose from {', '.join(PROTOCOLS)}", "protocol")
    protocol = require(str(data["protocol"]), PROTOCOLS, "protocol", "protocol")
    model: type[Profile] = import_module(f"{__name__}.{protocol}").PROFILE
    return model
