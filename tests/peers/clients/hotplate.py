"""ika-control on the hotplate.

Its `get` is not used: it also asks `IN_PV_7` and `STATUS_4`, which the RCT's commands lack.
"""

import asyncio
import json
import sys

from ika import Hotplate


async def main():
    plate = Hotplate(sys.argv[1], timeout=30)
    await plate.set("process", 60)
    await plate.set("shaker", 300)
    for part in ("heater", "motor"):
        await plate.control(part, on=True)
    queries = {
        "name": plate.READ_DEVICE_NAME,
        "setpoint": plate.READ_PROCESS_TEMP_SETPOINT,
        "rpm": plate.READ_ACTUAL_SPEED,
        "heating": plate.READ_PROCESS_HEATER_STATUS,
    }
    print(json.dumps({key: await plate.query(query) for key, query in queries.items()}))


asyncio.run(main())
