"""What a person does at the bench."""

from typing import Literal

from pydantic import Field

from simulators.config import BenchError, Table, Volumes
from simulators.world import World


class HandAction(Table):
    do: Literal["replace_plate", "remove_plate", "refill", "empty", "add", "place_probe"]
    plate: str = "plate"
    vessel: str | None = None
    contents_ul: Volumes | None = None
    device: str | None = None
    buffer_ph: float | None = Field(default=None, ge=0, le=14)


def perform(world: World, action: HandAction) -> None:
    world.sync()
    if action.do == "place_probe":
        if action.device not in world.probes:
            raise BenchError(f"device: the bench has no probe {action.device!r}")
        probe = world.probes[action.device]
        probe.buffer_ph, probe.moved_s = action.buffer_ph, world.now_s
        return
    if action.do in ("replace_plate", "remove_plate"):
        if action.plate not in world.plates:
            raise BenchError(f"plate: the bench has no plate {action.plate!r}")
        world.plates[action.plate].present = action.do == "replace_plate"
        for well in world.plates[action.plate].vessels if action.do == "replace_plate" else ():
            well.contents_ul.clear()
        return
    if action.vessel is None:
        raise BenchError(f"vessel: {action.do} needs one")
    vessel, contents = world.vessel(action.vessel), action.contents_ul
    if action.do == "empty":
        contents = {}
    elif contents is None and action.do == "refill" and vessel.name in world.config.vessels:
        contents = world.config.vessels[vessel.name].contents_ul
    if contents is None:
        raise BenchError(f"contents_ul: {action.do} needs it for {vessel.name}")
    if action.do != "add":
        vessel.contents_ul.clear()
    world.pour(vessel, contents)
