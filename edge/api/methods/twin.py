from typing import Annotated

from pydantic import Field

from edge.api.registry import ANYONE, Call, NoParams, method
from edge.journal.replay import decode
from edge.journal.store import Store
from edge.twin.agreement import agreement
from edge.twin.blueprint import Blueprint, calibration_evidence, packed
from protocol.events import Observed
from protocol.model import Model


class AgreementParams(Model):
    limit: Annotated[int, Field(ge=1, le=1000)] = 100
    """How many of the latest predicted colours."""


@method("twin.export", ANYONE)
async def export(call: Call, params: NoParams) -> object:
    """The station as it will be once its queue is done, to give whole to `stationd_twin.Twin`:
    the `station`'s name, its version as `stationd`, and an opaque `blueprint`."""
    core, admissions = call.station.core, call.station.admissions
    async with admissions.turns[call.client], admissions.lock:
        layout, rules = core.layout, core.rules.rules.text
        ledger = await admissions.after_queue()
    now_s, sensors, offline = core.journal.now_s(), dict(core.fleet.sensors), {**core.fleet.offline}

    def pack(store: Store) -> object:
        return packed(
            Blueprint(
                layout.station,
                dict(layout.definitions),
                dict(layout.capabilities),
                rules,
                ledger,
                now_s,
                sensors,
                offline,
                calibration_evidence(store, ledger),
                call.client,
            )
        )

    return await core.journal.browse(pack)


@method("twin.agreement", ANYONE)
async def compare(call: Call, params: AgreementParams) -> object:
    """How far twin and bench have differed. `measurements`, newest first, each have the measured
    `lab` and what was `predicted`. `devices` gives each instrument's `count`, `median_delta_e`,
    `worst_delta_e` and `coverage`, the share inside their 95 % bound."""

    def read(store: Store) -> object:
        rows = store.newest_with("observation", "$.observation.predicted", params.limit)
        events = (event for event in map(decode, rows) if isinstance(event, Observed))
        return agreement((event.id, event.observation) for event in events)

    return await call.station.core.journal.browse(read)
