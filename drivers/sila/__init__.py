"""Runs and drafts SiLA 2 profiles. This file imports no SiLA library; the others need the extra."""

import os
from importlib.util import find_spec

from protocol.model import InputError


def require_library() -> None:
    """Call this before importing the rest."""
    # gRPC would write a line for each failed handshake, four times a second.
    os.environ.setdefault("GRPC_VERBOSITY", "ERROR")
    if not (find_spec("sila") and find_spec("grpc")):
        raise InputError("a SiLA device needs the extra: pip install 'stationd[sila]'", "driver")
