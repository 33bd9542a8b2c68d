"""Answers an agent's requests on a simulated bench, where no person would."""

from stationd_client import AsyncClient
from stationd_client.streams import AsyncEvents


async def answer_requests(examiner: AsyncClient, events: AsyncEvents) -> None:
    """Whatever is asked, it calibrates the pump that is named, and any that needs it."""
    devices = (await examiner.describe()).devices
    async for event in events:
        if (asked := event.data)["event"] != "technician_requested":
            continue
        for name, calibration in (await examiner.state()).calibration.items():
            is_due = name == asked["device"] or calibration["status"] == "required"
            if is_due and devices[name]["kind"] in ("pump", "pipette"):
                await examiner.execute([{"do": "calibrate", "device": name}])
        await examiner.call("technician.dismiss", request=asked["request"], reason="simulated")
