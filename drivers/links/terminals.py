"""A simulator that is killed leaves its links, and the kernel gives their pseudo-terminals to
whoever asks next: perhaps a person's shell. A child's worker loads this file too, so it imports
only the standard library."""

from __future__ import annotations

import fcntl
import os
from pathlib import Path

_TERMINALS = Path("/dev/pts")
_SIMULATOR_FOLDER = "sim"


def require_owned(url: str) -> None:
    """Raises OSError if this is a link that a simulator has left behind. Blocking."""
    link, terminal = Path(url), Path(os.path.realpath(url))
    if terminal.parent != _TERMINALS or not link.is_symlink():
        return
    try:
        is_owned = _claimed(link.with_name(f".{link.name}.owner")) == str(terminal)
    except FileNotFoundError:
        # If no owner is recorded, a terminal that is newer than the link belongs to someone else.
        is_newer = terminal.stat().st_ctime_ns > link.lstat().st_mtime_ns
        is_owned = not (link.parent.name == _SIMULATOR_FOLDER and is_newer)
    if not is_owned:
        raise OSError("its simulator has ended; start `stationd sim`")


def _claimed(claim: Path) -> str | None:
    """The simulator keeps this file locked while it has the terminal that is named in it."""
    with claim.open(errors="replace") as file:
        try:
            fcntl.flock(file, fcntl.LOCK_SH | fcntl.LOCK_NB)
        except BlockingIOError:
            return file.read()
    return None
