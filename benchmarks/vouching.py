"""After a drift: the spoilt samples that are kept as good, and the earlier ones (simulated).

python -m benchmarks.vouching [--benches 200] [--first-seed 1000] [--station] [--reagent water]

A dye's pump drifts, unless --reagent says which. --station plays the whole station, slowly.
"""

import argparse

import structlog

from harness.campaigns.vouching import campaign, on_a_model, on_a_station

if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--benches", type=int, default=200)
    parser.add_argument("--first-seed", type=int, default=1000)
    parser.add_argument("--reagent")
    parser.add_argument(
        "--station", dest="play", action="store_const", const=on_a_station, default=on_a_model
    )
    structlog.configure(logger_factory=structlog.ReturnLoggerFactory())
    tallies = campaign(**vars(parser.parse_args()))
    for group, tally in sorted(tallies.items()):
        shares = (
            f"{kind} and kept: {tally[f'{kind}_kept']} of {tally[kind]} "
            f"({tally[f'{kind}_kept'] / max(tally[kind], 1):.1%})"
            for kind in ("spoilt", "before")
        )
        print(f"{group:<14}", *shares, sep="  ")
    print("The targets are under 1 % and at least 80 %.")
