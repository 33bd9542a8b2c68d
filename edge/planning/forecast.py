"""What `action.check` predicts: volumes, colours, pH and duration."""

from collections.abc import Iterator, Mapping
from typing import TYPE_CHECKING, Any

from edge.planning.rehearsal import Plan
from interlocks.decide import Interlock
from interlocks.ledger import Ledger
from interlocks.liquids.accounts import masses_mg
from interlocks.liquids.contents import Contents
from interlocks.liquids.solids import as_known
from interlocks.prediction.ph import predict_ph
from protocol.samples import Unpredictable
from protocol.volume import in_microlitres

if TYPE_CHECKING:
    from interlocks.prediction.colour import ColourModel, PartsUl

# Enough to share out the cost of each numpy call, and few enough that no client waits long.
_WELLS_AT_ONCE = 32


def describe_contents(held: Contents) -> dict[str, Any]:
    described: dict[str, Any] = {
        "volume_ul": in_microlitres(held.total[:2]),
        "contents_ul": {name: in_microlitres(part[:2]) for name, part in held.parts.items()},
    }
    if held.solids:
        known = as_known(held.solids, held.parts)
        described["contents_mg"] = masses_mg(held)
        described["undissolved"] = sorted(name for name in known if not known[name].dissolved_in)
    return described


def forecast_vessels(
    plan: Plan, interlock: Interlock, ledger: Ledger
) -> Iterator[tuple[str, dict[str, Any]]]:
    layout, model = interlock.layout, interlock.outcomes.model(ledger)
    changed = dict.fromkeys(vessel for step in plan.steps for vessel in step.touched)
    vessels = [name for name in changed if name in layout.vessels]
    for first in range(0, len(vessels), _WELLS_AT_ONCE):
        held = {name: ledger.contents(name) for name in vessels[first : first + _WELLS_AT_ONCE]}
        wells = {
            name: contents.possible_ul()
            for name, contents in held.items()
            if layout.vessels[name].role == "sample" and contents.total.high
        }
        colours = _colours(wells, model) if model else {}
        for name, contents in held.items():
            forecast = describe_contents(contents) | colours.get(name, {})
            if name in wells and any(layout.solutes.values()):
                ph = predict_ph(wells[name], layout.solutes)
                if not isinstance(ph, Unpredictable):
                    forecast["ph"] = [round(value, 3) for value in ph]
            yield name, forecast


def _colours(wells: "Mapping[str, PartsUl]", model: "ColourModel") -> dict[str, dict[str, Any]]:
    from interlocks.prediction.colour import bounds  # loaded already, since there is a model

    answers = zip(wells, model.predict_each(list(wells.values())), strict=True)
    known = {name: answer for name, answer in answers if not isinstance(answer, Unpredictable)}
    return {
        name: {"lab": [round(value, 2) for value in colour.lab], "bound": round(bound, 2)}
        for (name, colour), bound in zip(known.items(), bounds(list(known.values())), strict=True)
    }


def check_result(
    plan: Plan, vessels: Mapping[str, Any], rules_hash: str, starts_in_s: float = 0
) -> dict[str, Any]:
    return {
        "allowed": not plan.violations,
        "violations": plan.violations,
        "warnings": plan.warnings,
        "needs_approval": plan.approvals_needed,
        "vessels": plan.vessels,
        "predicted": {
            "vessels": vessels,
            "duration_s": plan.duration_s,
            "starts_in_s": round(starts_in_s, 1),
            "ends_in_s": round(starts_in_s + plan.duration_s, 1),
            "weighed_first": [pump for step in plan.steps for pump in step.relies_on],
        },
        "rules": rules_hash,
    }
