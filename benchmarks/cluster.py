"""A fleet on a three-node NATS cluster, with its leaders killed in turn."""

import argparse
import asyncio
import resource
import tempfile
from pathlib import Path

from benchmarks.figures import exit_with_faults
from harness.campaigns.cluster import ClusterCampaign
from harness.probed_daemon import MEMORY_CAP_BYTES


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--stations", type=int, default=20)
    parser.add_argument("--actions", type=int, default=700)
    parser.add_argument("--rounds", type=int, default=7, help="Each kills another leader.")
    parser.add_argument("--keep", type=Path, help="A new folder to leave the stations in.")
    options = parser.parse_args()
    resource.setrlimit(resource.RLIMIT_DATA, (MEMORY_CAP_BYTES, MEMORY_CAP_BYTES))  # for each
    with tempfile.TemporaryDirectory() as directory:
        folder = options.keep or Path(directory)
        campaign = ClusterCampaign(folder, options.stations, options.actions, seed=1)
        try:
            asyncio.run(campaign.run(options.rounds))
        finally:
            for led, node, took_s in campaign.kills:
                print(f"killed {node}, which led {led}: the round ended {took_s:.0f} s later")
    shares = campaign.shares.values()
    print(f"{options.actions} actions, each published twice: {dict(campaign.statuses)}")
    print(f"{len(shares)} of {options.stations} stations took {min(shares)} to {max(shares)} each")
    exit_with_faults(campaign)


if __name__ == "__main__":
    main()
