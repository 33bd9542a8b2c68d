from edge.api.registry import ANYONE, PEOPLE, TECHNICIAN, Call, NoParams, method
from edge.errors import NotNow
from edge.sharing.turns import turn
from edge.station import commissioning
from edge.station.state import describe as describe_station
from interlocks.scene import scene_of
from protocol.events import Reinstated
from protocol.model import Model, Reference, Text


class Reasoned(Model):
    reason: Text
    """Stored in the journal."""


class StopParams(Model):
    reason: Text = "no reason given"
    """Shown as the cause, and stored."""


class ReinstateParams(Reasoned):
    client: Reference
    """The name of its token."""


@method("station.describe", ANYONE)
async def describe(call: Call, params: NoParams) -> object:
    """Devices, vessels, reagents, workspace, the rules in force, the JSON Schema of all steps, the
    `steps` and keys that are of use here, and who the caller is.
    Labware is where it stands now."""
    layout = scene_of(call.station.layout, call.station.ledger).layout
    return {
        **describe_station(layout, call.station.rules.rules),
        "you": {"name": call.client, "role": call.role},
    }


@method("station.state", ANYONE)
async def state(call: Call, params: NoParams) -> object:
    """The mode, the cause of a stop, vessels, calibrations, sensors, devices and the queue.
    `ready` means on and idle: `unmet` lists the sensor rules that hold work back all the same.
    `edits` says which files on disk are not in force, and any `problem` that would bar a start."""
    return call.station.state()


@method("station.stop", ANYONE)
async def stop(call: Call, params: StopParams) -> object:
    """Halts every device, cancels the queue and latches. Returns the state."""
    await call.station.stops.power_is_off()  # the session stopped it as the request arrived
    await turn()
    return call.station.state()


@method("station.reset", TECHNICIAN)
async def reset(call: Call, params: Reasoned) -> object:
    """Confirms every safe state and arms the guard; starts nothing. Returns the state, with
    `violations` that say why if it is still stopped."""
    violations = await call.station.stops.reset(params.reason, call.client, call.stops_seen)
    return {**call.station.state(), "violations": violations}


@method("station.commissioning", ANYONE)
async def jobs(call: Call, params: NoParams) -> object:
    """The `jobs` that a technician has still to do, each with the `method` and `params` that do it.
    Do the first, then ask again."""
    return {
        "jobs": commissioning.jobs(
            call.station.rules.planner, call.station.ledger, call.station.journal.now_s()
        )
    }


@method("client.reinstate", PEOPLE, writes=True)
async def reinstate(call: Call, params: ReinstateParams) -> object:
    """Lets a suspended coordinator back. Returns the state."""
    station = call.station
    if params.client not in station.ledger.governance.suspended:
        raise NotNow(f"'{params.client}' is not suspended")
    station.journal.append(Reinstated(params.client, params.reason, call.client))
    return call.station.state()
