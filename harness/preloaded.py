"""Imported once by the process that `forks` copies. It must start no thread and keep no loop."""

import gc
import os
from importlib import import_module
from pkgutil import walk_packages

os.environ.setdefault("OPENBLAS_NUM_THREADS", "1")  # as `stationd` does

_PACKAGES = "protocol", "interlocks", "drivers", "vision", "edge", "simulators"
# Programs, and the users of an extra.
_LEFT_OUT = "__main__", ".bundled", ".child", "pylabrobot", "sila", ".upstream.", ".exams"


def _import_everything():
    for package in map(import_module, _PACKAGES):
        for found in walk_packages(package.__path__, f"{package.__name__}."):
            if not any(part in found.name for part in _LEFT_OUT):
                import_module(found.name)


def _build_models():
    from pydantic import BaseModel

    models = [BaseModel]
    for model in models:
        models += model.__subclasses__()
        if model.__module__.partition(".")[0] in _PACKAGES:
            model.model_rebuild(raise_errors=False)


def _build_address_space():
    """OPC UA's standard nodes take seconds to make. A fork's first server gets these."""
    from asyncua.server.internal_server import InternalServer
    from asyncua.server.standard_address_space.standard_address_space import fill_address_space

    made, load = InternalServer(), InternalServer.load_standard_address_space
    fill_address_space(made.node_mgt_service)

    async def take(server, _):
        InternalServer.load_standard_address_space = load
        vars(server.aspace).update(vars(made.aspace))

    InternalServer.load_standard_address_space = take


gc.disable()
_import_everything()
_build_models()
_build_address_space()
gc.freeze()
gc.enable()
