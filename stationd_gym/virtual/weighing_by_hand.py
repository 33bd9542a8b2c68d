"""The parts of a weighing that a person does."""

from collections.abc import Mapping
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from stationd_gym.virtual.station import VirtualStation


def weigh_by_hand(
    station: "VirtualStation", job: Mapping[str, Any], share: float = 1.0
) -> dict[str, Any]:
    """`share` of the target is aimed at. Returns what the job asks to be told, truly."""
    world, deed, vessel = station.world, job["do"], job["vessel"]
    if deed == "see_dissolved":
        station.hand("stir", vessel=vessel)
        return {"dissolved": not world.powders.undissolved(world.vessels[vessel])}
    if deed in ("new_boat", "tip_boat"):
        station.hand(deed, device=job["balance"], vessel=vessel)
    elif deed == "weigh_out":
        into = {"device": job["balance"]} if vessel.endswith(":boat") else {"vessel": vessel}
        mass_mg = job["mass_mg"] * share
        if source := job["from"]:
            there_mg = world.powders.masses(world.vessels[source].contents_ul)
            mass_mg = min(mass_mg, there_mg.get(job["reagent"], 0))
        mass_mg = round(mass_mg, 3)
        error = 0 if job["asks_for"] else min(2, 50 * job["tolerance_mg"] / job["mass_mg"])
        what = {"contents_mg": {job["reagent"]: mass_mg}, "from": source}
        station.hand(deed, **into, **what, error_percent=error)
        return {"actual_mg": mass_mg} if job["asks_for"] else {}
    return {}
