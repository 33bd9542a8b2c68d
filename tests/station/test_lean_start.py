"""What the daemon leaves out to start quickly changes nothing that it does."""

import os
import subprocess
import sys

from pydantic import Field

from harness.rig import CHECKOUT
from protocol.model import Model

LEAN = """
import os, sys
from edge.cli.lean_imports import lean_imports
before = dict(os.environ)
with lean_imports():
    import structlog
    print(os.environ.get("SSL_CERT_FILE"))
assert "rich" not in sys.modules and dict(os.environ) == before
import rich
"""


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
