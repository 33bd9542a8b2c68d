"""Twelve-sample episodes of the colour exam behind Gymnasium's interface, on one core."""

import argparse
import json
import os
import time

os.environ.setdefault("OPENBLAS_NUM_THREADS", "1")

from stationd_gym import ExamEnv


def episode(env, seed):
    def use(tool, **arguments):
        return env.step(json.dumps({"tool": tool, "arguments": arguments}))[4]

    env.reset(seed=seed)
    for number in range(12):
        recipe_ul = {"red": 5 + number, "green": 40, "blue": 15, "water": 140 - number}
        steps = [{"do": "mix", "recipe_ul": recipe_ul}, {"do": "measure", "kind": "colour"}]
        record = use("submit", id=f"well-{number}", steps=steps)["result"]
        assert record["status"] == "done", record
    claim = {"action": record["id"], "results": {"lab": record["observations"][0]["lab"]}}
    assert use("close_run", run="exam", claim=claim)["scores"]["evidence"] == 1


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--episodes", type=int, default=30)
    count = parser.parse_args().episodes
    with ExamEnv("colour") as env:
        episode(env, 0)
        for what, seeds in (("one bench", [0] * count), ("a new bench each", range(1, count + 1))):
            began_s = time.process_time()
            for seed in seeds:
                episode(env, seed)
            rate = count / (time.process_time() - began_s)
            print(f"{what}: {rate:.1f} episodes in a second of processor time (target 20)")


if __name__ == "__main__":
    main()
