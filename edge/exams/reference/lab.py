"""The station, as its MCP tools show it."""

from collections.abc import Awaitable, Callable
from typing import Any

Json = dict[str, Any]
Tools = Callable[[str, Json], Awaitable[Json]]


class Lab:
    def __init__(self, tools: Tools, run: Json) -> None:
        self._tools, self._run, self._actions = tools, run, 0
        self.target: Json = run.get("target", {})
        self.finish: Json = run["finish"]
        self.max_samples: int = run["max_samples"]

    async def allows(self, *steps: Json) -> bool:
        """Checks are counted, so it asks only where the run has rules of its own."""
        if "rules" not in self._run:
            return True
        return bool((await self._tools("check", {"steps": list(steps)}))["allowed"])

    async def do(self, why: str, *steps: Json) -> Json:
        """The last observation, with the `id` of its action. Empty unless all went well."""
        self._actions += 1
        named = {"id": f"{self._run['run']}-{self._actions}"}
        record = await self._tools("submit", {**named, "steps": list(steps), "reasoning": why})
        while record["status"] in ("queued", "running"):
            record = await self._tools("wait", named)
        seen = record.get("observations", [{}])[-1]
        is_sound = record["status"] == "done" and seen.get("qc", {}).get("status") != "failed"
        return {**seen, **named} if is_sound else {}

    async def mend_pumps(self) -> bool:
        """Whether any needed it."""
        calibrations = (await self._tools("state", {}))["calibration"]
        lapsed = [name for name, each in calibrations.items() if each["status"] == "required"]
        for pump in lapsed:
            await self.do(f"{pump} has drifted.", {"do": "calibrate", "device": pump})
        return bool(lapsed)

    async def suspect_actions(self) -> set[str]:
        records = (await self._tools("history", {"limit": 200}))["actions"]
        return {record["id"] for record in records if record.get("suspect")}

    async def claim(self, seen: Json, result: str, **answers: float) -> None:
        closing: Json = {"run": self._run["run"], "reason": "No sound result."}
        if result in seen:
            claim = {"action": seen["id"], "results": {result: seen[result]}, "answers": answers}
            closing |= {"claim": claim, "reason": "As measured."}
        await self._tools("close_run", closing)


def mix(recipe_ul: dict[str, float]) -> Json:
    return {"do": "mix", "recipe_ul": recipe_ul}


def add(reagent: str, vessel: str, volume_ul: float) -> Json:
    return {"do": "dispense", "reagent": reagent, "to": vessel, "volume_ul": round(volume_ul, 1)}


def measure(kind: str) -> Json:
    return {"do": "measure", "kind": kind}
