"""Finds a driver by the name that `station.toml` gives, importing only that one.

`mt-sics` is the module `drivers.mt_sics`, which exposes its class as `DRIVER`.
"""

import importlib
import importlib.util
import pkgutil
import re

import drivers
from drivers import profiles
from drivers.base import Driver, Setup
from protocol.model import InputError


def create(setup: Setup) -> Driver:
    """Opens nothing. Raises InputError, or pydantic's ValidationError for the options."""
    name, kind = setup.device.driver, setup.device.kind
    if name in profiles.names():
        return profiles.bundled(name).driver(setup)
    driver = _bundled(name)
    if driver is None:
        raise InputError(f"there is no driver {name!r}; choose from {', '.join(names())}", "driver")
    if kind not in driver.kinds:
        raise InputError(f"{name} drives a {' or '.join(driver.kinds)}, not a {kind}", "driver")
    return driver(setup)


def names() -> list[str]:
    """Every bundled driver. This imports them all."""
    modules = (module.name.replace("_", "-") for module in pkgutil.iter_modules(drivers.__path__))
    return sorted([*filter(_bundled, modules), *profiles.names()])


def _bundled(name: str) -> type[Driver] | None:
    module = f"drivers.{name.replace('-', '_')}"
    if not re.fullmatch(r"[a-z][a-z0-9-]*", name) or not importlib.util.find_spec(module):
        return None
    return getattr(importlib.import_module(module), "DRIVER", None)
