"""`stationd twin fit` on 96 and 192 rows of a simulated bench, in processor time with its start."""

import argparse
import csv
import json
import tempfile
from pathlib import Path

from benchmarks.measuring import processor_s
from harness.dye_bench import REAGENTS, DyeBench

TARGET_S, TARGET_RATIO = 10, 4


def write_table(path, rows, seed):
    bench = DyeBench(seed, spectra=False)
    with path.open("w", newline="") as file:
        table = csv.writer(file)
        table.writerow([*(f"{name}_ul" for name in REAGENTS), "lab_l", "lab_a", "lab_b"])
        for _ in range(rows):
            sample = bench.measure(bench.any_recipe())
            numbers = [*(sample.parts_ul.get(name, 0) for name in REAGENTS), *sample.lab]
            table.writerow(f"{number:.3f}" for number in numbers)


def main(seed):
    took_s = {}
    with tempfile.TemporaryDirectory() as directory:
        for rows in (96, 192):
            write_table(table := Path(directory) / "recipes.csv", rows, seed)
            took_s[rows], output = processor_s("twin", "fit", table, "--json")
            print(f"{rows} rows of four reagents: {took_s[rows]:.1f} s; {json.loads(output)}")
    ratio = took_s[192] / took_s[96]
    print(f"192 rows: {ratio:.1f} times as long (targets: {TARGET_RATIO}, and {TARGET_S} s)")


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--seed", type=int, default=1)
    main(**vars(parser.parse_args()))
