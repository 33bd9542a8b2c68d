"""The manual's station of a Modbus profile, a SiLA server and a PyLabRobot reader."""

import re
import subprocess
import sys

from edge.files.bundled import EXAMPLES
from harness.far_end import serving as serving_bytes
from harness.rig import CHECKOUT, rules_of
from tests.profiles.support import Registers, changed
from tests.profiles.support import example as profile
from tests.sila.support import certify, serving
from tests.sila.support import example as sila_profile

PAGE = (CHECKOUT / "docs/own-instruments.md").read_text()
STATION, RULES = re.findall(r"(?s)```toml\n(.*?)```", PAGE)
(SCRIPT,) = re.findall(r"(?s)```python\n(.*?)```", PAGE)
FILES = {
    "station.toml": STATION,
    "rules.toml": RULES,
    "stirrer.toml": profile("Example stirrer"),
    "shaker.toml": sila_profile("Example shaker"),
}


def test_it_is_described_in_under_80_lines():
    assert sum(len(text.splitlines()) for text in FILES.values()) < 80


def test_it_stirs_shakes_and_reads_a_plate(new_rig):
    rig, stirrer = new_rig(), Registers()
    certify(certificate := rig.directory / "shaker.pem")
    with serving("unitelabs", certificate) as shaker, serving_bytes(stirrer.talk) as port:
        # Only the ports differ, and the patience that a loaded machine needs.
        station = changed(STATION, ':5020"', f':{port}", timeout_s = 20')
        station = changed(station, ':50052", timeout_s = 5', f':{shaker.port}", timeout_s = 20')
        for name, text in (FILES | {"station.toml": f"{station}[server]\nport = 0\n"}).items():
            rig.write(name, text)
        rig.write("plate.json", (EXAMPLES / "plate.json").read_text())
        rig.start_daemon()
        rig.commission()

        environment = rig.environment | {"STATIOND_TOKEN": rig.tokens["coordinator"]}
        printed = subprocess.check_output(
            [sys.executable, "-c", SCRIPT], env=environment, text=True
        )

        load, *wells = printed.splitlines()
        assert load == "None load 12.5 g"
        assert len(set(wells)) == 96 and wells[-1].startswith("plate/H12 od600 ")
        assert (stirrer.holding[10], shaker["Speed"]) == (300, 500)
        too_fast = {"do": "stir", "device": "shaker", "rpm": 601}
        assert rules_of(rig.coordinator.run(too_fast)) == ["gentle"]
        rig.end_daemon()
