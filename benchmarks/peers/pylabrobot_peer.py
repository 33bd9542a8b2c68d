"""Times PyLabRobot on 384 aspirate and dispense pairs, with volumes tracked and no device."""

import asyncio
import json
import sys
import time

from pylabrobot import resources
from pylabrobot.liquid_handling import LiquidHandler
from pylabrobot.liquid_handling.backends import LiquidHandlerChatterboxBackend


class Silent(LiquidHandlerChatterboxBackend):
    """Printing each operation would be timed too."""

    async def aspirate(self, ops, use_channels, **options):
        pass

    dispense = aspirate


async def time_a_plate():
    deck = resources.STARLetDeck()
    tips = resources.hamilton_96_tiprack_300uL("tips")
    plate = resources.cor_96_wellplate_360uL_Fb("plate")
    troughs = [resources.hamilton_1_trough_60mL_Vb(f"trough-{n}") for n in range(4)]
    for n, resource in enumerate([tips, plate, *troughs]):
        x_mm = 100 + 140 * min(n, 2) + 30 * max(n - 2, 0)
        deck.assign_child_resource(resource, location=resources.Coordinate(x_mm, 100, 100))
    for trough in troughs:
        trough.tracker.set_volume(50_000)
    handler = LiquidHandler(Silent(), deck)
    await handler.setup()
    await handler.pick_up_tips(tips["A1"])
    began = time.perf_counter()
    for well in plate.get_all_items():
        for trough in troughs:
            await handler.aspirate([trough], [45])
            await handler.dispense([well], [45])
    seconds = time.perf_counter() - began
    assert plate.get_item("H12").tracker.get_used_volume() == 180
    return seconds


if __name__ == "__main__":
    resources.set_volume_tracking(True)
    resources.set_tip_tracking(True)
    print(json.dumps([asyncio.run(time_a_plate()) for _ in range(int(sys.argv[1]))]))
