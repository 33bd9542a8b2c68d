"""What ships beside the code. In a checkout these are links to the top-level folders."""

from pathlib import Path

_BUNDLED = Path(__file__).parent.parent / "bundled"

FIRMWARE = _BUNDLED / "firmware"
SYSTEMD = _BUNDLED / "systemd"
