"""`stationd status`, `stop` and `reset`."""

import json
from collections.abc import Iterator
from typing import Annotated, Any

import typer

from edge.cli.common import HERE, Dir, fail
from edge.cli.remote import explain, with_station
from edge.text import printable

Reason = Annotated[str, typer.Option(help="Stored in the journal.")]


def status(
    as_json: Annotated[bool, typer.Option("--json", help="The whole of station.state.")] = False,
    directory: Dir = HERE,
) -> None:
    """Show the mode, the guard, devices, sensors and levels, and what needs a person."""
    state = with_station(directory, lambda station: station.call("station.state"))
    if as_json:
        typer.echo(json.dumps(state, indent=2))
        return
    colour = {"stopped": "red", "busy": "yellow"}.get(state["mode"], "green")
    name = state["station"] + (" (simulated)" if state["simulated"] else "")
    typer.echo(f"{name}: {typer.style(state['mode'].upper(), fg=colour, bold=True)}")
    for title, lines in _sections(state).items():
        for index, line in enumerate(lines):
            typer.echo(f"  {'' if index else title:<9}{printable(line)}")


def _sections(state: dict[str, Any]) -> dict[str, list[str]]:
    guard, devices = state["guard"], state["devices"]
    online = sum(device["online"] for device in devices.values())
    guarding = {
        "absent": "NO GUARD: nothing cuts actuator power if the daemon dies",
        "armed": "armed",
    }.get(guard["status"], f"{guard['status']}: {guard['cause']}")
    running = ", ".join(state.get("started") or filter(None, [state["running"]]))
    offline = {
        name: "switched off by the guard" if each.get("unpowered") else each["problem"]
        for name, each in devices.items()
        if not each["online"]
    }
    return {
        "Cause": [f"{state['cause']} (by {state['stopped_by']})"] if state["stopped_by"] else [],
        "Guard": [guarding],
        "Running": [f"{running}, {len(state['queue'])} queued"] * bool(running),
        "Devices": [
            f"{online} of {len(devices)} online",
            *(f"{name}: {why}" for name, why in offline.items()),
        ],
        "Caveats": [
            f"{name} {words}"
            for name, each in devices.items()
            for words in each.get("caveats", {}).values()
        ],
        "Sensors": [f"{name}: {_reading(each)}" for name, each in state["sensors"].items()],
        "Vessels": [
            f"{name}: {_held(each)}" for name, each in state["vessels"].items() if "/" not in name
        ],
        "To do": list(_to_do(state)),
    }


def _reading(sensor: dict[str, Any]) -> str:
    if sensor["value"] is None or sensor["quality"] in ("stale", "bad"):
        return str(sensor["quality"]).upper()
    doubt = "" if sensor["quality"] == "good" else f" ({sensor['quality']})"
    return f"{sensor['value']:g} {sensor['unit']}".rstrip() + doubt


def _held(vessel: dict[str, Any]) -> str:
    """The volume of a dry powder says little, so it is given by mass."""
    solids = [
        f"{_span(*mass_mg)} mg of {name}" for name, mass_mg in vessel.get("contents_mg", {}).items()
    ]
    is_dry = solids and not vessel["contents_ul"]
    return ", ".join(solids if is_dry else [f"{_span(*vessel['volume_ul'])} µL", *solids])


def _span(low: float, high: float) -> str:
    return f"{low:,.1f}" if low == high else f"{low:,.1f} to {high:,.1f}"


def _to_do(state: dict[str, Any]) -> Iterator[str]:
    if failure := state["journal"]["failure"]:
        yield f"Free space or mend the disk: {failure}"
    for question in state.get("questions", ()):
        yield f"{question['message']} {question['remedy']}"
    for action in state["unknown"]:
        yield f"Reconcile action {action}: its outcome is unknown"
    for action in state["waiting"]:
        yield f"Action {action} waits for an approval or a person"
    if state["mode"] == "stopped":
        yield "Clear the cause, then `stationd reset` or `stationd commission`"
    if state["unhomed"]:
        yield f"Home {', '.join(state['unhomed'])}: `stationd commission`"
    if due := [name for name, each in state["calibration"].items() if each["status"] != "valid"]:
        yield f"Calibrate {', '.join(due)}: `stationd commission`"
    for each in state.get("requests", ()):
        about = f", about {each['device']}" if each["device"] else ""
        yield f'Request {each["request"]}, from {each["by"]}{about}: "{each["text"]}"'
    for unmet in state.get("unmet", ()):
        yield f"The rule {unmet['rule']} holds work back: {unmet['message']}"
    for client, rule in state["suspended"].items():
        yield f"{client} is suspended by the rule {rule}"
    for file in dict.fromkeys(change["file"] for change in state["file_changes"]):
        yield f"{file} was changed on disk; a safety officer has to see it: `stationd acknowledge`"


def stop(context: typer.Context, reason: Reason = "", directory: Dir = HERE) -> None:
    """Halt every device and latch. Any token will do. The daemon keeps running."""
    # Stray words become the reason: a stop is not turned down for its spelling.
    why = " ".join((reason, *context.args)).strip() or "stopped from the command line"
    try:
        state = with_station(directory, lambda station: station.call("station.stop", reason=why))
    except typer.Exit:
        typer.echo("THE STOP WAS NOT CONFIRMED. Use the e-stop.", err=True)
        raise
    typer.echo(printable(f"Stopped: {state['cause']}"))


def reset(reason: Reason = "reset from the command line", directory: Dir = HERE) -> None:
    """End a stop, and arm the guard. It takes a technician's token, and starts nothing."""
    state = with_station(directory, lambda station: station.call("station.reset", reason=reason))
    if state["mode"] == "stopped":
        fail(f"It is still stopped.\n{explain(state)}")
    typer.echo(f"The station is {state['mode']}.")
    for job in _to_do(state):
        typer.echo(f"  {printable(job)}")


def register(app: typer.Typer) -> None:
    app.command()(status)
    app.command(context_settings={"allow_extra_args": True})(stop)
    app.command()(reset)
