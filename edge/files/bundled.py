"""What ships beside the code. In a checkout `firmware` and `systemd` are links."""

from pathlib import Path

_BUNDLED = Path(__file__).parent.parent / "bundled"

FIRMWARE = _BUNDLED / "firmware"
SYSTEMD = _BUNDLED / "systemd"
EXAMPLES = _BUNDLED / "examples"
EXAMS = _BUNDLED / "exams"
HARBOR = _BUNDLED / "harbor"
TEMPLATES = _BUNDLED / "templates"
CONSOLE = _BUNDLED / "console"
