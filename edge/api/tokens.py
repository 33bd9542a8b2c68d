"""Bearer tokens. Only their hashes are stored. Blocking: the daemon calls it from a thread."""

import fcntl
import json
import os
import secrets
import time
from collections.abc import Iterator
from contextlib import contextmanager
from hashlib import sha256
from typing import Literal

from pydantic import Field

from edge.files.folder import Folder, write_atomically
from edge.files.toml_file import FileError, newer_format
from edge.files.validation import validate
from edge.journal.replay import timestamp
from protocol.model import InputError, Model, Name
from protocol.names import require
from protocol.service import Role

TOKENS_FORMAT = 1

# The journal gives these as the author of what no client did.
_RESERVED_NAMES = ("station", "guard", "file", "upstream")


class Holder(Model):
    name: Name
    role: Role
    created: str
    sha256: str


class TokenFile(Model):
    format: Literal[1] = 1
    tokens: list[Holder] = Field(default_factory=list)


def digest(token: str) -> str:
    """A token is 256 random bits, so a fast hash is enough."""
    return sha256(token.encode(errors="replace")).hexdigest()


class Tokens:
    def __init__(self, folder: Folder) -> None:
        self._folder = folder

    def holders(self) -> list[Holder]:
        path = self._folder.tokens
        try:
            data = json.loads(path.read_bytes())
            version = data.get("format") if isinstance(data, dict) else None
            if isinstance(version, int) and version > TOKENS_FORMAT:
                raise FileError(str(path), newer_format(version, TOKENS_FORMAT), key="format")
            return validate(TokenFile, data).tokens
        except FileNotFoundError:
            return []
        except OSError as error:
            raise FileError(str(path), error.strerror or str(error)) from None
        except (ValueError, RecursionError) as error:
            raise FileError(str(path), f"is damaged: {error}") from None

    def add(self, name: str, role: str) -> str:
        token = "stn_" + secrets.token_urlsafe(32)
        fields = {"name": name, "role": role, "created": timestamp(time.time())}
        holder = validate(Holder, {**fields, "sha256": digest(token)})
        with self._editing() as holders:
            if name in _RESERVED_NAMES or any(other.name == name for other in holders):
                raise InputError(f"'{name}' is already in use", "name")
            holders.append(holder)
        return token

    def revoke(self, name: str) -> None:
        with self._editing() as holders:
            require(name, [holder.name for holder in holders], "token", "name")
            holders[:] = [holder for holder in holders if holder.name != name]

    @contextmanager
    def _editing(self) -> Iterator[list[Holder]]:
        self._folder.make_state()
        directory = os.open(self._folder.state, os.O_RDONLY)
        try:
            fcntl.flock(directory, fcntl.LOCK_EX)
            holders = self.holders()
            yield holders
            content = TokenFile(tokens=holders).model_dump_json(indent=2).encode()
            write_atomically(self._folder.tokens, content, 0o600)
        finally:
            os.close(directory)
