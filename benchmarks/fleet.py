"""A shared queue, with its broker and a station killed."""

import argparse
import asyncio
import tempfile
from pathlib import Path

from benchmarks.figures import exit_with_faults
from harness.campaigns.fleet import (
    Campaign,
)


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--stations", type=int, default=3)
    parser.add_argument("--actions", type=int, default=100)
    parser.add_argument("--rounds", type=int, default=4, help="Each has one of each kill.")
    parser.add_argument("--seed", type=int, default=1)
    options = parser.parse_args()
    with tempfile.TemporaryDirectory() as directory:
        campaign = Campaign(Path(directory), options.stations, options.actions, options.seed)
        asyncio.run(campaign.run(options.rounds))
    print(f"{options.actions} actions; {options.rounds} kills each of the broker and of a station")
    print(
        f"records: {dict(campaign.statuses)}; by station: {dict(sorted(campaign.shares.items()))}"
    )
    exit_with_faults(campaign)


if __name__ == "__main__":
    main()
