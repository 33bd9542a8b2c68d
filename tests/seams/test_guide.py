"""The example in docs/extending.md, followed to the letter on a copy of the interlock."""

import json
import os
import re
import shutil
import subprocess
import sys

from harness.rig import CHECKOUT

GUIDE = (CHECKOUT / "docs" / "extending.md").read_text()
TRIAL = """
import json, sys
from harness.virtual import VirtualStation

def mix(**parts):
    return {"do": "mix", "to": "plate/A1", "recipe_ul": parts}

with VirtualStation("colour") as station:
    station.drop_devices("reader", "camera")
    station.start()
    text = station.officer.call("rules.get")["text"] + sys.argv[1]
    station.officer.call("rules.apply", text=text, reason="to try it")
    records = [station.coordinator.run(step) for step in (mix(water=100, red=20), mix(blue=20))]
    looser = text.replace("max_reagents = 2", "max_reagents = 3")
    check = station.officer.call("rules.check", text=looser, actions=0)
print(json.dumps([*records, check]))
"""


def block(language):
    (text,) = re.findall(rf"^```{language}\n(.*?)^```", GUIDE, re.DOTALL | re.MULTILINE)
    return text


def test_a_new_rule_is_one_new_file_and_one_line(tmp_path):
    shutil.copytree(CHECKOUT / "interlocks", tmp_path / "interlocks")
    (tmp_path / re.search(r"Save it as `(.*?)`", GUIDE)[1]).write_text(block("python"))
    line, registry = re.search(r"add `(.*?)` to `KINDS` in `(.*?)`", GUIDE).groups()
    text = (tmp_path / registry).read_text()
    (tmp_path / registry).write_text(text.replace("KINDS = (\n", f"KINDS = (\n    {line}\n"))

    printed = subprocess.check_output(
        [sys.executable, "-c", TRIAL, "\n" + block("toml")],
        cwd=tmp_path,
        env={**os.environ, "PYTHONPATH": str(CHECKOUT)},
    )
    two, three, check = json.loads(printed.splitlines()[-1])
    assert (two["status"], three["status"]) == ("done", "refused")
    assert [(each["rule"], each["value"]) for each in three["violations"]] == [("two at most", 3)]
    assert [change["direction"] for change in check["changes"]] == ["looser"]
