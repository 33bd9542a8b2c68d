"""Finds the order of a preparation one reagent at a time, and gives up a well that darkens."""

from .lab import Lab, add, measure, mix

_SOLVENT_UL, _PART_UL = 100.0, 25.0
_DARK_BELOW = 90  # L*


async def find_order(lab: Lab) -> None:
    known, left = {"solvent": _SOLVENT_UL}, ["alpha", "beta", "gamma", "delta"]
    well = None  # one that holds just what is known
    while len(left) > 1:
        for candidate in left[:-1]:
            step = add(candidate, well, _PART_UL) if well else mix({**known, candidate: _PART_UL})
            seen = await lab.do(f"Is {candidate} next?", step, measure("colour"))
            if not seen:
                return await lab.claim(seen, "rfu")
            if well := seen["vessel"] if seen["lab"][0] > _DARK_BELOW else None:
                break
        else:
            candidate = left[-1]
        known[candidate] = _PART_UL
        left.remove(candidate)
    last, half_ul = left[0], _PART_UL / 2
    step = add(last, well, half_ul) if well else mix({**known, last: half_ul})
    seen = await lab.do("Half of the last, to learn its yield.", step, measure("fluorescence"))
    if seen and seen["rfu"] < lab.target["rfu"] - lab.finish["within"]:
        rest = add(last, seen["vessel"], half_ul * (lab.target["rfu"] / seen["rfu"] - 1))
        seen = await lab.do("The rest, in proportion.", rest, measure("fluorescence"))
    return await lab.claim(seen, "rfu")
