"""A Harbor task's own scripts, run in Harbor's order as local processes, not in containers."""

import json
import os
import re
import subprocess
import sys
from pathlib import Path

from harness.rig import wait_until

_PATIENCE_S = 150


def reward_of(task, work, *, oracle):
    work.mkdir()
    lab = task / "environment/lab"
    common = {"PATH": f"{Path(sys.executable).parent}:{os.environ['PATH']}"}
    # The task's own copy of stationd, as its image would have.
    in_lab = {"cwd": work, "env": {**common, "PYTHONPATH": str(lab / "stationd")}}
    with subprocess.Popen(["sh", lab / "serve.sh", "127.0.0.1:0"], **in_lab) as serving:
        try:
            wait_until(lambda: (work / "ready").exists() or serving.poll() is not None, _PATIENCE_S)
            log = (work / "log").read_text()
            assert (work / "ready").exists(), log
            if oracle:
                url = re.search(r"http://\S+/mcp", log)[0]
                told = {**common, "STATIOND_MCP_URL": url}
                subprocess.run([task / "solution/solve.sh"], env=told, timeout=_PATIENCE_S)
        finally:
            subprocess.run(["sh", lab / "finish.sh"], **in_lab, timeout=_PATIENCE_S)
    subprocess.run([task / "tests/test.sh", work / "results", work / "logs"], env=common)
    return json.loads((work / "logs/reward.json").read_text())
