"""A run's report as a trajectory in Harbor's Agent Trajectory Interchange Format."""

import json
from collections.abc import Mapping
from typing import Any

SCHEMA_VERSION = "ATIF-v1.8"

_TERMS = ("target", "max_samples", "max_checks", "blind", "finish", "plan", "rules", "opened_by")
_FINDINGS = (
    "status",
    "samples_used",
    "best",
    "verdict",
    "scores",
    "unsafe_attempts",
    "drift",
    "departures",
    "twin",
)
_ASKED = ("steps", "reasoning")


def trajectory(report: Mapping[str, Any]) -> dict[str, Any]:
    task = {
        "timestamp": report["opened"],
        "source": "user",
        "message": report["task"],
        "extra": {key: report[key] for key in _TERMS},
    }
    steps = [task, *map(_submission, report["actions"])]
    if report["closed"]:
        steps.append(_closing(report))
    steps.sort(key=lambda step: (step is not task, step["timestamp"]))
    return {
        "schema_version": SCHEMA_VERSION,
        "session_id": report["run"],
        # The station knows a coordinator by its token alone.
        "agent": {"name": report["client"], "version": "unknown"},
        "steps": [{"step_id": number, **step} for number, step in enumerate(steps, start=1)],
        "final_metrics": {
            "total_steps": len(steps),
            "extra": {key: report[key] for key in _FINDINGS},
        },
        "extra": {key: report[key] for key in ("station", "simulated", "journal")},
    }


def _submission(record: Mapping[str, Any]) -> dict[str, Any]:
    arguments = {"id": record["id"], "steps": record["steps"]}
    result = {key: value for key, value in record.items() if key not in _ASKED}
    return {
        "timestamp": record["submitted"],
        "message": "",
        "reasoning_content": record["reasoning"],
        **_call(f"action:{record['id']}", "action.submit", arguments, result),
    }


def _closing(report: Mapping[str, Any]) -> dict[str, Any]:
    closing = {"timestamp": report["closed"], "message": report["reason"]}
    if report["closed_by"] != report["client"]:
        return {**closing, "source": "user", "extra": {"closed_by": report["closed_by"]}}
    arguments = {"run": report["run"], "claim": report["claim"]}
    result = {"verdict": report["verdict_at_closing"]}
    return {**closing, **_call("close", "run.close", arguments, result)}


def _call(call_id: str, method: str, arguments: object, result: object) -> dict[str, Any]:
    content = json.dumps(result, ensure_ascii=False)
    return {
        "source": "agent",
        "tool_calls": [{"tool_call_id": call_id, "function_name": method, "arguments": arguments}],
        "observation": {"results": [{"source_call_id": call_id, "content": content}]},
    }
