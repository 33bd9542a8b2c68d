"""What a technician tells the station about the bench."""

from typing import Annotated, Self

from pydantic import Field, model_validator

from edge.api.loader import require_a_fill
from edge.api.methods.station import Reasoned
from edge.api.registry import LOADERS, TECHNICIAN, Call, method
from edge.api.stated_solids import weights_of
from edge.errors import NotNow
from edge.runs.identities import fresh_identity
from edge.station.drift_finding import find_drift
from edge.station.in_use import require_device_free, require_vessels_free
from edge.station.settling import require_at_rest
from interlocks.access import off_the_deck, site_of
from interlocks.dissolving import why_it_may_come_out
from interlocks.mechanisms.syringe import Syringes
from interlocks.mechanisms.tips import Tips
from interlocks.metrology.gravimetry import bound_problem, moved
from protocol.events import Calibrated, RackLoaded, Taught, VesselsSet
from protocol.layout import nozzle_key, pump_of, syringe_of, tube_of
from protocol.model import InputError, Number, Positive, Reference, Triple
from protocol.names import matching, require
from protocol.sites import site_key
from protocol.steps import Recipe
from protocol.units import Amounts, all_counted, asked_in
from protocol.volume import microlitres, nanolitres


class VesselParams(Reasoned):
    vessel: Reference
    """The vessel; or `PUMP:syringe` or `PUMP:tube-PORT`, to say that it was emptied, filled or
    cleaned by hand."""
    contents_ul: Recipe = Field(default_factory=dict)
    """All the liquid that it now holds. `{}`, with no solid, says that it was emptied."""
    contents_mg: Amounts | None = None
    """All the solid, dissolved or not. It must be given with a level of a vessel that has any."""
    dissolved: bool = False
    """You have seen that those solids are all dissolved."""
    lot: Reference | None = None
    """The reagent's lot, which later records give."""
    clean: bool = False
    """It was washed or replaced, so no residue of what it held before counts any more."""

    @model_validator(mode="after")
    def _says_what_it_holds(self) -> Self:
        if "contents_ul" not in self.model_fields_set and self.contents_mg is None:
            raise InputError("is required, unless contents_mg is given", "contents_ul")
        if self.dissolved and not (any(self.contents_ul.values()) and self.contents_mg):
            raise InputError(
                "needs a liquid in contents_ul and a solid in contents_mg", "dissolved"
            )
        return self


class LabwareParams(Reasoned):
    labware: Reference
    """The plate or rack."""
    missing: Annotated[list[Reference], Field(max_length=1000)] = Field(default_factory=list)
    """For a rack of tips: patterns of the places that have none, such as `"?1"`."""
    barcode: Annotated[str, Field(pattern=r"^[!-~]([ -~]*[!-~])?$", max_length=128)] | None = None
    """Its label, in printable ASCII, which later records give."""


class TeachParams(Reasoned):
    labware: Reference | None = None
    """A plate, a rack or a vessel on the deck."""
    nozzle: Reference | None = None
    """Or a nozzle."""
    offset_mm: Triple
    """Where it really is, from where `station.toml` puts it. Replaces any earlier offset."""

    @model_validator(mode="after")
    def _names_one(self) -> Self:
        if (self.labware is None) == (self.nozzle is None):
            raise InputError("give either labware or nozzle", "labware")
        return self


class OutsideCalibrationParams(Reasoned):
    device: Reference
    """A pump or pipette, or a device that keeps its own calibration, such as a pH probe."""
    gain: Positive | None = None
    """For a pump: delivered = gain × nominal + offset_ul."""
    offset_ul: Number = 0
    """See `gain`."""
    reference: Reference | None = None
    """The outside certificate's number."""


async def _set_vessels(call: Call, event: VesselsSet) -> object:
    station = call.station
    async with call.station.admission.lock:
        flows = [flow for began in station.ledger.work.in_flight.values() for flow in began.flows]
        wet = {name for flow in flows for name in (flow.source, flow.target)}
        wet |= {tube.name for flow in flows for tube in flow.line}
        if busy := wet & {*event.vessels}:
            raise NotNow(f"liquid is going into or out of {busy.pop()}; wait, or stop the station")
        require_at_rest(event.vessels, station.journal)
        require_vessels_free(event, station.book, station.ledger, station.layout)
        station.journal.append(event)
        await call.station.admission.rejudge_queue()
    return call.station.state()


def _tips_that_may_be_pulled_off(call: Call) -> dict[str, list[str]]:
    """All of a pipette's, by the first. Only before it is homed, which ejects any that is left."""
    ledger, layout = call.station.ledger, call.station.layout
    return {
        channels.tips[0]: [
            *channels.tips,
            *(n for n in ledger.vessels.contents if pump_of(n) == name and n not in channels.tips),
        ]
        for name, channels in layout.channels.items()
        if name not in ledger.of(Tips).homed
    }


@method("vessel.set", LOADERS, writes=True)
async def set_vessel(call: Call, params: VesselParams) -> object:
    """Records a refill, an emptying, a clean or a measured level. A loader may only refill a
    source, or empty a waste or a cup. Returns the state."""
    layout, plungers = call.station.layout, call.station.ledger.of(Syringes).plungers
    capacities_nl = {name: place.capacity_nl for name, place in layout.vessels.items()}
    capacities_nl |= {syringe_of(pump): 0 for pump in layout.pumps if not plungers.get(pump)}
    capacities_nl |= {
        tube_of(name, port): nanolitres(pump.hold_up_at(port) or 0)
        for name, pump in layout.pumps.items()
        for port in pump.tube_ends
    }
    pulled_off = _tips_that_may_be_pulled_off(call)
    capacities_nl |= dict.fromkeys(pulled_off, 0)
    capacities_nl |= dict.fromkeys(layout.boats, 0)
    for line in layout.lines.values():
        capacities_nl |= line.hold_ups_nl
    capacity_nl = capacities_nl[require(params.vessel, capacities_nl, "vessel", "vessel")]
    contents_nl = all_counted(asked_in("contents", ul=params.contents_ul), layout.station.reagents)
    if sum(contents_nl.values()) > capacity_nl:
        capacity = microlitres(capacity_nl)
        raise InputError(f"must add up to at most its capacity, {capacity:g}", "contents_ul")
    present = {name: volume for name, volume in contents_nl.items() if volume}
    on_record = call.station.ledger.contents(params.vessel).solids
    if on_record and present and params.contents_mg is None and not params.clean:
        problem = f"is required, since {min(on_record)} is on record there; {{}} says it has gone"
        raise InputError(problem, "contents_mg")
    if params.dissolved:
        given = call.station.devices.circumstances()
        if why := why_it_may_come_out(params.vessel, layout, call.station.ledger, given):
            raise InputError(f"cannot be relied on, since {why}; leave it out", "dissolved")
    solids = weights_of(params.contents_mg or {}, capacity_nl - sum(present.values()), layout)
    event = VesselsSet(
        pulled_off.get(params.vessel, [params.vessel]),
        present,
        params.clean,
        params.lot,
        params.reason,
        call.client,
        solids=solids,
        dissolved=params.dissolved,
    )
    if call.role != "technician":
        require_a_fill(event, layout, call.station.ledger)
    return await _set_vessels(call, event)


@method("labware.replace", LOADERS, writes=True)
async def replace_labware(call: Call, params: LabwareParams) -> object:
    """Records a fresh plate or rack: wells empty and clean, or tips unused. It gets a new
    identity, and stands where the last one did. Returns the state."""
    layout = call.station.layout
    require(params.labware, layout.station.labware, "labware", "labware")
    for other in layout.station.labware.keys() - {params.labware} if params.barcode else ():
        if call.station.ledger.deck.identity(other).barcode == params.barcode:
            raise InputError(f"is that of {other}, which is on the bench", "barcode")
    fresh = fresh_identity(params.labware, params.barcode)
    if rack := layout.racks.get(params.labware):
        missing = sorted(matching(params.missing, rack.tops_mm, "tip", "missing"))
        async with call.station.admission.lock:
            in_flight = call.station.ledger.work.in_flight.values()
            if any(began.operation.device in layout.pipettes for began in in_flight):
                raise NotNow("a pipette is at work; wait, or stop the station")
            call.station.journal.append(
                RackLoaded(params.labware, missing, params.reason, call.client, fresh=fresh)
            )
            await call.station.admission.rejudge_queue()
        return call.station.state()
    if params.missing:
        raise InputError("is only for a rack of tips", "missing")
    wells = [name for name, place in layout.vessels.items() if place.labware == params.labware]
    event = VesselsSet(wells, {}, True, None, params.reason, call.client, fresh=fresh)
    return await _set_vessels(call, event)


@method("offset.teach", TECHNICIAN, writes=True)
async def teach(call: Call, params: TeachParams) -> object:
    """Corrects a position. Zones are judged on the corrected one. For labware that has a site,
    it corrects the site that it is on. Returns the state."""
    station, layout = call.station, call.station.layout
    if layout.gantry is None:
        raise NotNow("this station has no gantry")
    if params.nozzle:
        target = nozzle_key(require(params.nozzle, layout.nozzles, "nozzle", "nozzle"))
    else:
        movable = layout.solids.keys() - layout.station.obstacles.keys()
        target = require(params.labware or "", sorted(movable), "labware", "labware")
    if max(map(abs, params.offset_mm)) > (bound := layout.gantry.max_teach_mm):
        problem = f"must be within ±{bound:g} on each axis; for more, correct station.toml"
        raise InputError(problem, "offset_mm")
    async with call.station.admission.lock:
        if station.book.running or station.book.queue:
            raise NotNow("the station is busy")
        if away := off_the_deck(target, layout, station.ledger):
            raise NotNow(away.message)
        if site := site_of(target, layout, station.ledger):
            target = site_key(site)
        station.journal.append(Taught(target, params.offset_mm, params.reason, call.client))
        await station.rules.change(station.rules.rules)
    return call.station.state()


@method("calibration.record", TECHNICIAN, writes=True)
async def record_calibration(call: Call, params: OutsideCalibrationParams) -> object:
    """Records a calibration that was made elsewhere, within the same bound as the station's own.
    Returns the state, with the path of its `certificate`."""
    station, layout = call.station, call.station.layout
    able = [
        name
        for name in sorted(layout.calibratable)
        if "dark" not in layout.capabilities[name].senses
    ]
    require(params.device, able, "device for an outside calibration", "device")
    correction = {}
    if pump := layout.dosers.get(params.device):
        if params.gain is None:
            raise InputError("is required for a pump", "gain")
        if problem := bound_problem(pump, params.gain, params.offset_ul):
            raise InputError(problem, "gain")
        correction = {"gain": params.gain, "offset_ul": params.offset_ul}
    elif params.gain is not None or params.offset_ul:
        raise InputError("is only for a pump", "gain")
    if station.book.running:
        raise NotNow("the station is busy")
    require_device_free(params.device, station.book)
    evidence = {"reference": params.reference, "reason": params.reason}
    last = station.ledger.metrology.calibrations.get(params.device)
    if pump and last and not last.problem and (problem := moved(pump, last.correction, correction)):
        find_drift(
            station.book,
            station.journal,
            layout,
            params.device,
            problem,
            {"method": "outside", **evidence},
            correction["gain"] / last.correction.get("gain", 1.0),
        )
    event = Calibrated(params.device, "outside", correction, evidence, None, call.client)
    row = station.journal.append(event)
    return {**call.station.state(), "certificate": f"/certificates/{row.seq}"}
