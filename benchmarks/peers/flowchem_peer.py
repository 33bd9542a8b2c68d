"""Starts flowchem's own command on loopback, with its example device."""

import sys
from pathlib import Path
from unittest.mock import AsyncMock

import zeroconf

zeroconf.Zeroconf = lambda **options: AsyncMock()  # it would announce itself over mDNS

from flowchem.__main__ import main  # noqa: E402

Path("devices.toml").write_text(f'port = {sys.argv[1]}\n[device.fake]\ntype = "FakeDeviceExample"')
main(["devices.toml", "--host", "127.0.0.1"])
