"""What `station.state` and `station.describe` say."""

from dataclasses import asdict
from functools import cache
from typing import Any

from drivers.base import GuardStatus
from edge.devices.connections import Devices
from edge.engine.deck_descriptions import describe_deck
from edge.engine.descriptions import (
    describe_calibration,
    describe_tips,
    describe_vessel,
)
from edge.files.rules_file import Rules
from edge.journal.journal import Journal
from edge.journal.measured_colours import MeasuredColours
from edge.planning.measuring import kinds_measured
from edge.planning.rules_in_force import RulesInForce
from edge.planning.steps.registry import possible_steps
from edge.station.action_book import ActionBook, OpenAction
from edge.station.lease_ends import off_at_s
from edge.station.motion import describe_motion
from edge.station.questions import Questions
from edge.station.swatches import Swatches
from edge.version import VERSION
from interlocks.ledger import Ledger
from interlocks.ledger.requests import Requests
from interlocks.ledger.temperatures import Temperatures
from interlocks.ledger.work import Doubt
from interlocks.mechanisms.gantry import Head
from interlocks.mechanisms.leases import Controls
from interlocks.mechanisms.registry import leave_in_doubt
from interlocks.prediction.lessons import Lessons
from protocol.layout import Layout, syringe_of
from protocol.operations import CarryByHand, ForAPerson, SetLid
from protocol.steps import STEPS
from protocol.volume import in_microlitres, microlitres

PROTOCOL_VERSION = 1


class StateReport:
    def __init__(
        self,
        journal: Journal,
        rules: RulesInForce,
        devices: Devices,
        book: ActionBook,
        questions: Questions,
        swatches: Swatches,
    ) -> None:
        self._journal, self._ledger = journal, journal.ledger
        self._rules = rules
        self._devices = devices
        self._book = book
        self._questions, self._swatches = questions, swatches

    def now(self, guard: GuardStatus | None) -> dict[str, Any]:
        ledger, book, now_s = self._ledger, self._book, self._journal.now_s()
        busy = book.running or book.queue
        liquids = _with_work_in_flight(ledger, now_s)
        thermometry = self._rules.interlock.thermometry
        celsius = thermometry.intervals(liquids, self._devices.circumstances())
        by_hand = list(filter(None, map(_by_hand, book.started)))
        unpowered = self._unpowered(guard)
        return {
            "station": self._rules.layout.station.name,
            "simulated": self._rules.layout.station.simulated,
            "mode": "stopped" if ledger.stop else "busy" if busy else "ready",
            "cause": ledger.stop.cause if ledger.stop else None,
            "stopped_by": ledger.stop.by if ledger.stop else None,
            "guard": self._guard(guard),
            "unhomed": self._rules.interlock.mechanisms.unhomed(ledger),
            "unmet": [
                {"rule": each.rule, "message": each.message, "remedy": each.remedy}
                for each in self._rules.interlock.unmet(self._devices.circumstances())
            ],
            "gantry_mm": ledger.of(Head).position_mm,
            **describe_motion(book, self._rules.interlock, ledger, now_s),
            "vessels": {
                name: {
                    **describe_vessel(name, liquids),
                    "srgb": self._swatches.srgb(name),
                    "celsius": celsius[name],
                }
                for name in self._rules.layout.vessels
            },
            "measured_srgb": dict(ledger.of(MeasuredColours).srgb),
            "room_celsius": self._rules.layout.station.heat.room_celsius,
            "calibration": {
                name: describe_calibration(name, self._rules.interlock, ledger, now_s)
                for name in sorted(self._rules.layout.calibratable)
            },
            "sensors": {
                name: {**asdict(sensor), "unit": self._rules.layout.sensors[name]}
                for name, sensor in self._devices.sensors.items()
            },
            "devices": {
                name: {**self._device(name, liquids), "unpowered": name in unpowered}
                for name in self._rules.layout.devices
            },
            **describe_deck(self._rules.layout, ledger),
            "running": book.running.id if book.running else None,
            "started": [action.id for action in book.started],
            "holds": {
                action.id: {"step": action.record.steps_done, "left_s": action.pause_ends_s - now_s}
                for action in book.started
                if action.is_aside and action.pause_ends_s is not None
            },
            "queue": [action.id for action in book.queue],
            "waiting": [
                name for name, each in book.open.items() if each.record.status == "waiting"
            ],
            "approvals": {
                action.id: {"left_s": action.expires_s - now_s}
                for action in book.open.values()
                if action.expires_s is not None and action not in book.started
            },
            "cancelling": [action.id for action in book.started if action.cancelled_by],
            "by_hand": by_hand[0] if by_hand else None,
            "all_by_hand": by_hand,
            "unknown": list(ledger.work.doubts),
            "doubts": {name: _doubt(doubt) for name, doubt in ledger.work.doubts.items()},
            "questions": self._questions.described(),
            "requests": [
                {key: getattr(asked, key) for key in ("request", "text", "device", "by", "run")}
                for asked, _ in ledger.of(Requests).waiting.values()
            ],
            "suspended": dict(ledger.governance.suspended),
            "suspended_after": {
                client: ledger.governance.last_refused.get(client, ())
                for client in ledger.governance.suspended
            },
            "runs": list(ledger.governance.runs),
            "offsets_mm": dict(ledger.deck.offsets_mm),
            "colour_samples": len(ledger.of(Lessons).reference_samples)
            + len(ledger.of(Lessons).samples),
            "rules": self._rules.rules.hash,
            "file_changes": [
                {"file": file, "diff": diff} for file, diff in ledger.governance.unacknowledged
            ],
            "journal": {"seq": self._journal.durable_seq, "failure": self._journal.failure},
        }

    def _guard(self, status: GuardStatus | None) -> dict[str, Any]:
        if self._rules.layout.guard is None:
            return {"status": "absent", "cause": "this station has no guard"}
        if status is None or self._rules.layout.guard_name in self._devices.offline:
            return {
                "status": "offline",
                "cause": self._devices.offline.get(self._rules.layout.guard_name),
            }
        return {"status": "armed" if status.armed else "tripped", **asdict(status)}

    def _unpowered(self, guard: GuardStatus | None) -> set[str]:
        """Those that say nothing while the guard's relay is open, which is no fault of theirs."""
        layout = self._rules.layout
        if self._guard(guard)["status"] != "tripped":
            return set()
        return {*layout.on_guard_power, *layout.boots_s} & self._devices.offline.keys()

    def _device(self, name: str, ledger: Ledger) -> dict[str, Any]:
        now_s = self._journal.now_s()
        device: dict[str, Any] = {
            "online": name not in self._devices.offline,
            "problem": self._devices.offline.get(name),
            "silent": name in self._devices.offline and self._devices.silent.get(name, False),
            "polls": self._devices.polls[name],
            "halt_problem": self._devices.halt_problems.get(name),
            "identity": self._devices.identities.get(name),
            "caveats": dict(self._rules.layout.capabilities[name].caveats),
            "settings": {
                control: {
                    "value": setting.value,
                    "lease_left_s": off_at_s(name, control, self._rules, self._ledger) - now_s,
                }
                for control, setting in self._ledger.of(Controls).settings.get(name, {}).items()
            },
        }
        if name in self._rules.layout.pumps and self._rules.layout.pumps[name].inlets:
            device["syringe_ul"] = in_microlitres(ledger.contents(syringe_of(name)).total[:2])
        if line := self._rules.layout.lines.get(name):
            device["tubes"] = {tube: describe_vessel(tube, ledger) for tube in line.hold_ups_nl}
        if name in self._rules.layout.pipettes:
            device |= describe_tips(name, self._rules.layout, ledger)
        return device


def describe(layout: Layout, rules: Rules) -> dict[str, Any]:
    hidden = {
        "link",
        "options",
        "identity",
    }  # addresses and credentials are not a client's business
    return {
        "name": layout.station.name,
        "version": VERSION,
        "protocol": PROTOCOL_VERSION,
        "simulated": layout.station.simulated,
        "guarded": layout.guard is not None,
        "devices": {
            name: {
                **spec.model_dump(exclude=hidden),
                **asdict(layout.capabilities[name]),
                "senses": sorted(layout.capabilities[name].senses),
                "measures": kinds_measured(name, layout),
                **(
                    {"resolution_ul": layout.dosers[name].resolution_ul}
                    if name in layout.dosers
                    else {}
                ),
                **(
                    {"channels": len(layout.channels[name].tips)} if name in layout.channels else {}
                ),
            }
            for name, spec in layout.devices.items()
        },
        "vessels": {
            name: {
                "capacity_ul": microlitres(place.capacity_nl),
                "role": place.role,
                "holds": place.holds,
                "labware": place.labware,
                "reserved": place.reserved,
                "centre_mm": place.mouth.centre_mm if place.mouth else None,
                "mouth_mm": place.mouth.diameter_mm if place.mouth else None,
                "sides_mm": place.mouth.rectangle_mm if place.mouth else None,
            }
            for name, place in layout.vessels.items()
        },
        "racks": {
            name: {
                "tip_ul": microlitres(rack.capacity_nl),
                "tips": list(rack.tops_mm),
                "centres_mm": [[round(x, 2), round(y, 2)] for x, y, _ in rack.tops_mm.values()],
                "reserved": sorted(rack.reserved),
            }
            for name, rack in layout.racks.items()
        },
        "sites": layout.station.sites,
        "movable": list(layout.homes),
        "reagents": layout.station.reagents,
        "classes": sorted(layout.classes),
        "workspace": {
            "travel_mm": layout.gantry.travel_mm if layout.gantry else None,
            "nozzles_mm": layout.nozzles,
            "solids_mm": {
                name: dict(zip("xyz", zip(*box, strict=True), strict=True))
                for name, box in layout.solids.items()
            },
        },
        "rules": [rule.model_dump(exclude_none=True) for rule in rules.file.rule],
        "rules_hash": rules.hash,
        "steps": possible_steps(layout),
        "steps_schema": steps_schema(),
    }


@cache
def steps_schema() -> dict[str, Any]:
    return STEPS.json_schema()


def _with_work_in_flight(ledger: Ledger, now_s: float) -> Ledger:
    heaters, in_flight = ledger.of(Temperatures).heating.sources, ledger.work.in_flight.values()
    changing = [began for began in in_flight if began.flows or began.operation.device in heaters]
    widened = ledger.copy() if changing else ledger
    for began in changing:
        leave_in_doubt(widened, began, now_s)
    return widened


def _by_hand(action: OpenAction | None) -> dict[str, Any] | None:
    if action is None or action.hand_work is None:
        return None
    work = action.hand_work.work
    return {
        "id": action.id,
        "step": action.record.steps_done,
        "instruction": work.instruction,
        "vessel": work.vessel,
        "add_ul": {reagent: microlitres(volume) for reagent, volume in work.additions_nl},
        "results": work.results,
        **_deed(work),
        **(action.hand_work.details or {}),
    }


def _deed(work: ForAPerson) -> dict[str, Any]:
    match work:
        case CarryByHand():
            ends = {"from": work.source, "to": work.target}
            return {"do": "move_labware", "labware": work.labware, **ends}
        case SetLid():
            return {"do": "cover" if work.covered else "uncover", "vessel": work.holder}
    return {"do": "manual"}


def _doubt(doubt: Doubt) -> dict[str, Any]:
    began = doubt.began
    return {
        "step": began.step,
        "device": began.operation.device,
        "operation": began.operation.op,
        "vessel": began.flows[0].target if began.flows else None,
        "volume_ul": microlitres(doubt.delivered_nl(1)),
        "least_ul": microlitres(doubt.delivered_nl(0)),
        "mass_mg": doubt.mass_mg,
        "reagent": began.flows[0].reagent if began.flows else None,
    }
