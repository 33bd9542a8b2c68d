"""Answers an agent's requests on a simulated bench, where no person would."""

from collections.abc import Mapping
from typing import Any

from stationd_client import AsyncClient
from stationd_client.streams import AsyncEvents


async def answer_requests(examiner: AsyncClient, events: AsyncEvents) -> None:
    async for event in events:
        if event.data["event"] == "technician_requested":
            await answer_request(examiner, event.data)


async def answer_request(examiner: AsyncClient, asked: Mapping[str, Any]) -> None:
    """Whatever is asked, it calibrates the pump that is named, and any that needs it."""
    devices = (await examiner.describe()).devices
    for name, calibration in (await examiner.state()).calibration.items():
        is_due = name == asked["device"] or calibration["status"] == "required"
        if is_due and devices[name]["kind"] in ("pump", "pipette"):
            await examiner.execute([{"do": "calibrate", "device": name}])
    await examiner.call("technician.dismiss", request=asked["request"], reason="simulated")
