"""Brings a weak acid to a pH from below, by the Henderson-Hasselbalch equation."""

from .lab import Lab, add, measure

_SAMPLE_UL, _FIRST_UL, _LEAST_UL = 20_000, 1_000, 5
_PKA = 4.76  # as `describe` gives it
_CAUTION, _MOST_DOSES = 0.9, 7


async def titrate(lab: Lab) -> None:
    steps = [add("sample", "beaker", _SAMPLE_UL), add("base", "beaker", _FIRST_UL)]
    base_ul, seen = float(_FIRST_UL), {}
    for _ in range(_MOST_DOSES):
        if not await lab.allows(*steps):
            break
        seen = await lab.do("Stay short of the target.", *steps, measure("ph"))
        if not seen or seen["ph"] >= lab.target["ph"] - lab.finish["within"] / 2:
            break
        needed_ul = base_ul * (_ionised(lab.target["ph"]) / _ionised(seen["ph"]) - 1)
        dose_ul = max(_LEAST_UL, _CAUTION * needed_ul)
        steps, base_ul = [add("base", "beaker", dose_ul)], base_ul + dose_ul
    await lab.claim(seen, "ph")


def _ionised(ph: float) -> float:
    return float(1 / (1 + 10 ** (_PKA - ph)))
