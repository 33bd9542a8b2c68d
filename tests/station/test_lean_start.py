"""What the daemon leaves out to start quickly changes nothing that it does."""

import os
import ssl
import subprocess
import sys
import urllib.request
from pathlib import Path

import pytest
from pydantic import Field

from edge.cli.serving import folder_to_run
from edge.files.folder import Folder
from edge.files.openssl_need import needs_openssl
from harness.rig import CHECKOUT, STATIOND, dispense, rule, wait_until
from protocol.model import Model

LEAN = """
import gc, os, sys
from edge.cli.lean_imports import lean_imports
before = dict(os.environ)
with lean_imports(with_openssl=True):
    import structlog
    print(os.environ.get("SSL_CERT_FILE"))
assert "rich" not in sys.modules and dict(os.environ) == before and gc.isenabled()
import rich
"""
LATER = """
from edge.cli.lean_imports import lean_imports
with lean_imports(with_openssl=False):
    import edge.daemon
import jinja2, numpy.random, tomlkit
import drivers.child.driver, drivers.links.modbus, drivers.ocean_sts, edge.api.openrpc
from http.client import HTTPSConnection
"""
LISTING = """
import sys
from edge.cli.main import main
main()
print("loaded:", *sys.modules)
"""
UNUSED_WITH_SERIAL_DEVICES = {
    "typer", "click", "rich", "ssl", "_ssl", "_hashlib", "cryptography", "numpy", "cv2", "jinja2",
    "tomlkit", "prometheus_client", "pymodbus", "asyncua", "grpc", "stationd_client", "vision",
    "simulators", "edge.exams", "edge.upstream", "edge.api.results", "drivers.opentrons",
}  # fmt: skip
DEVICE = '[devices.it]\nkind = "{}"\ndriver = "{}"\nlink.address = "{}"\n'


class Parent(Model):
    kept: int = 0
    """Over
    two lines."""
    declared_again: int = 0
    """Of the parent only."""


class Child(
    Parent,
):
    declared_again: int = 1

    source: int = Field(0, alias="from")
    """Under its alias."""


def test_a_schema_has_the_words_under_each_field():
    fields = Child.model_json_schema()["properties"]
    assert {name: each.get("description") for name, each in fields.items()} == {
        "kept": "Over\ntwo lines.",
        "declared_again": None,
        "from": "Under its alias.",
    }


def bundle_while_importing(**settings):
    inherited = {key: value for key, value in os.environ.items() if key != "SSL_CERT_FILE"}
    command = [sys.executable, "-c", LEAN]
    return subprocess.check_output(command, env=inherited | settings, cwd=CHECKOUT, text=True)


def test_the_bundle_of_authorities_is_skipped_only_where_they_are_found_anyway(tmp_path):
    folder = {"SSL_CERT_DIR": str(tmp_path)}
    assert bundle_while_importing(**folder) == "None\n"
    (tmp_path / "0a1b2c3d.0").touch()
    assert bundle_while_importing(**folder) == f"{os.devnull}\n"
    assert bundle_while_importing(**folder, SSL_CERT_FILE="ours.pem") == "ours.pem\n"
    systems = ssl.get_default_verify_paths().openssl_cafile
    assert bundle_while_importing(**folder, SSL_CERT_FILE=systems) == f"{os.devnull}\n"


def test_a_station_of_serial_devices_works_without_what_others_need(new_rig):
    rig = new_rig()
    rig.drop_devices("heater", "io", "reader", "camera", "pump-green", "pump-blue", "pump-water")
    fill = rule("fill", "volume", 'vessels = "plate/*"', "max_ul = 300")
    rig.folder.rules_file.write_text(f"format = 1\n{fill}")
    rig.start(commission=False).end_daemon()
    rig.start_daemon([sys.executable, "-c", LISTING])
    technician = rig.technician
    wait_until(lambda: not technician.call("station.reset", reason="test")["violations"])
    technician.call("vessel.set", vessel="bottle-red", contents_ul={"red": 9e4}, reason="")
    technician.call("calibration.record", device="pump-red", gain=1, reason="")
    technician.do({"do": "home"}, {"do": "prime", "device": "pump-red"})
    assert rig.coordinator.do(dispense("red", "plate/A1", 50))["status"] == "done"
    assert rig.coordinator.call("station.describe")["steps_schema"]
    assert rig.end_daemon() == 0
    loaded = set(rig.log().partition("loaded:")[2].split())
    assert "drivers.cavro" in loaded
    assert loaded & UNUSED_WITH_SERIAL_DEVICES == set()


@pytest.mark.parametrize(
    ("text", "is_needed"),
    [
        ("[server]\nport = 0", False),
        (DEVICE.format("balance", "mt-sics", "/dev/ttyUSB0"), False),
        (DEVICE.format("instrument", "bath.toml", "/dev/ttyUSB0"), False),
        (DEVICE.format("instrument", "bath.toml", "opc.tcp://localhost"), True),
        (DEVICE.format("instrument", "acme-lamp", "/dev/ttyUSB0"), True),
        (DEVICE.format("camera", "camera.toml", "/dev/video0"), True),
        ('server.certificate_file = "certificate.pem"', True),
        ('upstream.url = "wss://localhost"', True),
        ("devices = 3", True),
        ("not TOML", True),
        ("a." * 20 + "a = 1", True),
    ],
)
def test_openssl_is_left_out_only_where_it_is_surely_not_needed(tmp_path, text, is_needed):
    (folder := Folder(tmp_path)).station_file.write_text(text)
    assert needs_openssl(folder) == is_needed


def with_one_beaker(rig, server=""):
    rig.folder.station_file.write_text(
        'format = 1\nname = "bare"\nunguarded = true\nvessels.beaker.capacity_ul = 1000\n'
        f"[server]\nport = 0\n{server}"
    )
    fill = rule("fill", "volume", 'vessels = "beaker"', "max_ul = 300")
    rig.folder.rules_file.write_text(f"format = 1\n{fill}")
    return rig


def test_a_daemon_that_started_without_openssl_can_be_scraped(new_rig):
    rig = with_one_beaker(new_rig())
    assert not needs_openssl(rig.folder)
    rig.start_daemon(STATIOND)
    token = {"Authorization": f"Bearer {rig.tokens['observer']}"}
    opener = urllib.request.build_opener(urllib.request.ProxyHandler({}))
    with opener.open(urllib.request.Request(f"{rig.http_url}/metrics", headers=token)) as answer:
        assert b"stationd_stops_total" in answer.read()


def test_what_is_imported_later_does_not_miss_openssl():
    subprocess.run([sys.executable, "-c", LATER], cwd=CHECKOUT, check=True)


def test_a_daemon_that_starts_afresh_serves_tls(new_rig):
    rig = with_one_beaker(new_rig(), 'certificate_file = "certificate.pem"\nkey_file = "key.pem"')
    rig.cli("tls", "create", check=True)
    rig.start_daemon(STATIOND)
    assert rig.url.startswith("wss://")
    assert '"mode": "stopped"' in rig.cli("call", "station.state", check=True).stdout


def test_only_a_plain_run_of_a_station_passes_the_command_line_by(tmp_path, monkeypatch):
    for name in ("named", "set"):
        (tmp_path / name).mkdir()
        (tmp_path / name / "station.toml").touch()
    monkeypatch.chdir(tmp_path)
    monkeypatch.setenv("STATIOND_DIR", "set")
    assert folder_to_run(["run"]) == Folder(Path("set").absolute())
    for arguments in ("run --dir named", "--dir named run"):
        assert folder_to_run(arguments.split()) == Folder(Path("named").absolute())
    for arguments in ("", "check", "run --help", "run --dir", "run --dir missing", "run named"):
        assert folder_to_run(arguments.split()) is None
