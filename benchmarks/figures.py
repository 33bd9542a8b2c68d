"""How the benchmarks sum up what they time."""

from math import ceil
from statistics import median


def percentile(values, share):
    return sorted(values)[ceil(share * len(values)) - 1]


def spread_ms(seconds):
    middle, high, worst = (
        1000 * v for v in (median(seconds), percentile(seconds, 0.99), max(seconds))
    )
    return f"median {middle:.2f} ms, p99 {high:.2f} ms, worst {worst:.2f} ms (n = {len(seconds)})"


def exit_with_faults(campaign):
    """Of a fleet's campaign."""
    print(f"{campaign.events} events compared; {len(campaign.faults)} faults")
    for fault in campaign.faults[:20]:
        print(f"  {fault}")
    raise SystemExit(bool(campaign.faults))
