"""Raw frames, spectra and plots, stored by SHA-256 under a quota. Blocking: call from a thread."""

import heapq
import mimetypes
import os
import re
import shutil
import threading
from collections.abc import Iterator
from contextlib import suppress
from hashlib import sha256
from pathlib import Path
from typing import NamedTuple

from edge import clock
from edge.files.folder import write_atomically

# Artifacts give way before the disk is too full for the journal.
JOURNAL_RESERVE_BYTES = 64 * 1024 * 1024
_OLDEST_REMEMBERED = 5000
_DIGEST = re.compile("[0-9a-f]{64}")


class _File(NamedTuple):
    written_ns: int
    name: str
    size: int


class Artifacts:
    """A quota may hold a million files, so the folder is the only list of them. It is read at first
    use, and again whenever the oldest that were remembered have been dropped."""

    def __init__(self, directory: Path, quota_bytes: int) -> None:
        directory.mkdir(parents=True, exist_ok=True)
        self._directory, self._quota = directory, quota_bytes
        self._lock = threading.Lock()
        self._size, self._is_surveyed = 0, False
        self._suffixes = frozenset[str]()
        self._oldest_last: list[_File] = []

    def put(self, content: bytes, media_type: str) -> tuple[str, bool]:
        """Its hash, and whether there was room to keep it."""
        digest, suffix = (
            sha256(content).hexdigest(),
            mimetypes.guess_extension(media_type) or ".bin",
        )
        path = self._directory / (digest + suffix)
        with self._lock:
            try:
                more = 0 if path.exists() else len(content)
                if len(content) > self._quota or not self._make_room(more):
                    return digest, False
                more = 0 if path.exists() else len(content)  # it may itself have made room
                write_atomically(path, content, 0o640)
                self._size, self._suffixes = self._size + more, self._suffixes | {suffix}
                os.utime(path, (now_s := clock.wall_s(), now_s))  # the kernel's own is too coarse
            except OSError:
                return digest, False
        return digest, True

    def find(self, digest: str) -> Path | None:
        if not self._is_surveyed:
            self.give_way()
        suffixes = self._suffixes if _DIGEST.fullmatch(digest) else ()
        paths = (self._directory / (digest + suffix) for suffix in suffixes)
        return next(filter(os.path.isfile, paths), None)

    def give_way(self) -> None:
        """Free the journal's reserve, if something else has filled the disk."""
        with self._lock, suppress(OSError):
            self._make_room(0)

    def _make_room(self, size: int) -> bool:
        """Raises OSError."""
        if not self._directory.is_dir():  # someone has deleted it, to free the disk
            self._directory.mkdir()
            self._is_surveyed = False

        def is_tight() -> bool:
            free = shutil.disk_usage(self._directory).free
            return self._size + size > self._quota or free - size < JOURNAL_RESERVE_BYTES

        if not self._is_surveyed:
            self._survey()
        while is_tight():
            if self._oldest_last:
                self._drop(self._oldest_last.pop())
            elif not self._survey() and is_tight():
                return False
        return True

    def _drop(self, file: _File) -> None:
        path = self._directory / file.name
        with suppress(FileNotFoundError):
            if path.stat().st_mtime_ns != file.written_ns:
                return  # it has been put again since
            path.unlink()
        self._size -= file.size

    def _survey(self) -> bool:
        """Whether there are any."""
        size, suffixes = 0, set()

        def files() -> Iterator[_File]:
            nonlocal size
            with os.scandir(self._directory) as entries:
                for entry in entries:
                    if digest := _DIGEST.match(entry.name):
                        stat = entry.stat()
                        size += stat.st_size
                        suffixes.add(entry.name[digest.end() :])
                        yield _File(stat.st_mtime_ns, entry.name, stat.st_size)

        self._oldest_last = heapq.nsmallest(_OLDEST_REMEMBERED, files())[::-1]
        self._size, self._suffixes, self._is_surveyed = size, frozenset(suffixes), True
        return bool(self._oldest_last)
