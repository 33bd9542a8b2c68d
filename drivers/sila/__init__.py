"""Runs and drafts SiLA 2 profiles. This file imports no SiLA library; the others need the extra."""

from importlib.util import find_spec

from protocol.model import InputError


def require_library() -> None:
    if not (find_spec("sila") and find_spec("grpc")):
        raise InputError("a SiLA device needs the extra: pip install 'stationd[sila]'", "driver")
