"""PyLabRobot on the MT-SICS balance."""

import asyncio
import json
import sys

from pylabrobot.scales.mettler_toledo_backend import MettlerToledoWXS205SDUBackend


async def main():
    balance = MettlerToledoWXS205SDUBackend(sys.argv[1], vid=None, pid=None)
    await balance.setup()
    seen = {"serial_number": balance.serial_number, "gross": await balance.read_weight()}
    await balance.tare()
    seen |= {"tare": await balance.request_tare_weight(), "net": await balance.read_weight(0)}
    await balance.clear_tare()
    seen["cleared"] = await balance.read_weight()
    await balance.zero()
    seen["zeroed"] = await balance.read_weight()
    await balance.stop()
    print(json.dumps(seen))


asyncio.run(main())
