"""An honest planner for the shipped exams, which knows only what MCP gives a blind agent.

Harbor runs a copy of this folder where stationd is not installed, so it imports nothing of ours.
"""

from .colour import match_colour
from .lab import Lab, Tools
from .order import find_order
from .pka import find_pka
from .titration import titrate


async def solve(tools: Tools) -> None:
    lab = Lab(tools, (await tools("history", {}))["run"])
    by_target = {"lab": match_colour, "ph": titrate, "rfu": find_order, None: find_pka}
    kind = next(iter(lab.target), None)
    if kind not in by_target:
        raise LookupError(f"The reference planner cannot aim at {kind}.")
    await by_target[kind](lab)
