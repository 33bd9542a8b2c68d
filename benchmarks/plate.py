"""A 96-well plate at real speed, against the time that its motions add up to."""

import argparse
import random
from concurrent.futures import ThreadPoolExecutor

from benchmarks.measuring import commission_quickly, mixes, serial_only, station, timed


def plate_with_pumps_at(baud):
    with station(speed=1) as rig:
        rig.edit("station.toml", '"sim/pumps"', f'"sim/pumps", baud = {baud}')
        rig.edit("bench.toml", '"sim/pumps"', f'"sim/pumps"\nbaud = {baud}')
        commission_quickly(serial_only(rig).start(commission=False))
        before_s = rig.truth()["moving_s"]
        took_s = timed(lambda: rig.coordinator.do(*mixes(random.Random(1))))
        moving_s = rig.truth()["moving_s"] - before_s
    return f"{baud} baud: {took_s:.0f} s; motions {moving_s:.0f} s; ratio {took_s / moving_s:.2f}"


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--baud", type=int, nargs="+", default=[9600, 38400])
    with ThreadPoolExecutor() as threads:  # they mostly wait
        print(*threads.map(plate_with_pumps_at, parser.parse_args().baud), sep="\n")


if __name__ == "__main__":
    main()
