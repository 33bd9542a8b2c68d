"""The client's own wheel, in an environment that has nothing else of ours."""

import os
import subprocess
import sys
import tomllib
import venv
from email import message_from_bytes
from importlib.metadata import distribution
from pathlib import Path
from zipfile import ZipFile

import pytest
from packaging.requirements import Requirement

from harness.rig import CHECKOUT

PROJECT = tomllib.loads((CHECKOUT / "pyproject.toml").read_text())
OURS = PROJECT["tool"]["hatch"]["build"]["targets"]["wheel"]["packages"]


def run(*command, cwd="/", **environment):
    return subprocess.run(command, cwd=cwd, env=environment, capture_output=True, text=True)


def with_what_they_need(*names):
    found = {}
    for name in names:
        found[name] = distribution(name)
        needs = map(Requirement, found[name].requires or ())
        wanted = (each.name for each in needs if not each.marker or each.marker.evaluate())
        found |= with_what_they_need(*wanted)
    return found


@pytest.fixture(scope="module")
def wheel(tmp_path_factory):
    folder = tmp_path_factory.mktemp("wheel")
    build = sys.executable, "-m", "hatchling", "build", "-t", "wheel", "-d", folder
    built = run(*build, cwd=CHECKOUT / "stationd_client", **os.environ)
    assert built.returncode == 0, built.stderr
    return next(folder.iterdir())


@pytest.fixture(scope="module")
def python(wheel, tmp_path_factory):
    """It has the wheel, and links to aiohttp, pytest and what those need."""
    home = tmp_path_factory.mktemp("venv")
    venv.create(home, symlinks=True)
    (packages,) = home.glob("lib/*/site-packages")
    with ZipFile(wheel) as archive:
        archive.extractall(packages)
    for library in with_what_they_need("aiohttp", "pytest").values():
        for top in {file.parts[0] for file in library.files} - {"..", "__pycache__"}:
            if not (packages / top).exists():
                (packages / top).symlink_to(library.locate_file(top))
    return home / "bin/python"


def test_it_holds_the_client_and_needs_only_aiohttp(wheel):
    with ZipFile(wheel) as archive:
        names = archive.namelist()
        metadata = message_from_bytes(archive.read(next(n for n in names if "METADATA" in n)))
    sources = [*CHECKOUT.glob("stationd_client/**/*.py"), CHECKOUT / "stationd_client/py.typed"]
    held = {Path(name) for name in names if ".dist-info/" not in name}
    assert held == {each.relative_to(CHECKOUT) for each in sources}

    daemon = PROJECT["project"]
    assert (metadata["Name"], metadata["Version"]) == ("stationd-client", daemon["version"])
    needs = [each for each in metadata.get_all("Requires-Dist") if "extra ==" not in each]
    assert needs == [each for each in daemon["dependencies"] if each.startswith("aiohttp")]


def test_the_daemon_brings_its_own_client():
    assert "stationd_client" in OURS
    assert not any("stationd" in each for each in PROJECT["project"]["dependencies"])


def test_it_runs_an_experiment(python, rig):
    script = f"""
from importlib.util import find_spec
from stationd_client import Client

print([name for name in {[*OURS, "numpy", "cv2", "pydantic"]} if find_spec(name)])
mix = {{"do": "mix", "recipe_ul": {{"red": 20, "water": 180}}}}
with Client() as station:
    record = station.execute([mix, {{"do": "measure", "kind": "colour"}}]).require_done()
print(len(record.observations[0]["lab"]))
"""
    where = {"STATIOND_DIR": rig.directory, "STATIOND_TOKEN": rig.tokens["coordinator"]}
    done = run(python, "-c", script, **where)
    assert done.stdout.splitlines() == ["['stationd_client']", "3"], done.stderr


def test_what_needs_more_says_so_and_breaks_no_other_test(python, tmp_path):
    (tmp_path / "test_mine.py").write_text(
        "def test_plain(): pass\n"
        "def test_station(simulated_station): pass\n"
        "def test_robot(): import stationd_client.pylabrobot\n"
    )
    options = "--tb=short", f"--basetemp={tmp_path / 'scratch'}"
    said = run(python, "-m", "pytest", *options, cwd=tmp_path, PATH="").stdout
    assert "1 failed, 1 passed, 1 error" in said
    assert "install the daemon in an environment of its own" in said
    assert "pip install 'pylabrobot>=0.2.2,<0.3'" in said
