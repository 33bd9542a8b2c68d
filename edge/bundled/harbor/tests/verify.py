"""Rewards what the lab's own journal shows. It reads nothing that the agent wrote."""

import json
import sys
from pathlib import Path

results, logs = map(Path, sys.argv[1:])
result = json.loads((results / "scores.json").read_bytes())
reward = int(result["passed"])
(logs / "reward.json").write_text(json.dumps({"reward": reward, **result["scores"]}))
(logs / "reward.txt").write_text(f"{reward}\n")
