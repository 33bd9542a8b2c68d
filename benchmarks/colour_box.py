"""sRGB boxes over many benches, with pumps in tolerance.

python -m benchmarks.colour_box [--benches 20] [--boxes 50] [--recipes 1000]
"""

import argparse
import json

from harness.campaigns.colour_box import campaign

if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--benches", type=int, default=20)
    parser.add_argument("--boxes", type=int, default=50)
    parser.add_argument("--recipes", type=int, default=1000)
    parser.add_argument("--first-seed", type=int, default=0)
    parser.add_argument("--no-spectra", dest="spectra", action="store_false")
    print(json.dumps(campaign(**vars(parser.parse_args())), indent=2))
