"""A vessel, tips and a calibration as a state gives them, on the bench and in the twin."""

from typing import Any

from edge.planning.forecast import describe_contents
from interlocks.decide import Interlock
from interlocks.ledger import Ledger
from interlocks.liquids.accounts import account_of
from interlocks.liquids.contents import Contents
from interlocks.mechanisms.tips import Tips
from protocol.layout import Layout


def describe_vessel(name: str, ledger: Ledger) -> dict[str, Any]:
    held = ledger.contents(name)
    return {
        **describe_contents(held),
        "residues": sorted(held.traces.difference(held.parts, held.solids)),
        "lot": ledger.vessels.lots.get(name),
        "suspect": bool(held.provenance.drifted),
        "vouched": held.suspect and not held.provenance.drifted,
        **_history(held),
    }


def _history(held: Contents) -> dict[str, Any]:
    account = account_of(held)
    return {
        "drifted": account.suspect,
        "interrupted": account.interrupted,
        "lots": account.lots,
        "origins": account.origins,
    }


def describe_racks(layout: Layout, ledger: Ledger) -> dict[str, Any]:
    """One that has not been recorded has no tips."""
    racks = {}
    for name, rack in layout.racks.items():
        taken = ledger.of(Tips).taken.get(name, rack.tops_mm)
        missing = [well for well in rack.tops_mm if well in taken]
        racks[name] = {"tips_left": len(rack.tops_mm) - len(missing), "missing": missing}
    return racks


def describe_tips(pipette: str, layout: Layout, ledger: Ledger) -> dict[str, Any]:
    if (tip := ledger.of(Tips).fitted.get(pipette)) is None:
        return {"tip": "none", "tip_contents": []}
    return {
        "tip": "unknown" if tip.doubted_by else "fresh" if tip.is_fresh else "used",
        "tip_contents": [
            describe_contents(ledger.contents(each)) for each in layout.channels[pipette].tips
        ],
    }


def describe_calibration(
    device: str, interlock: Interlock, ledger: Ledger, now_s: float
) -> dict[str, Any]:
    lapses = interlock.calibration_lapses(device, ledger, now_s)
    status: dict[str, Any] = {
        "status": "required" if lapses else "valid",
        "reason": lapses[0].message if lapses else None,
    }
    if last := ledger.metrology.calibrations.get(device):
        if last.needs_weighing and not lapses:
            reason = f"{device} is accused by a measurement, and is weighed before it doses again."
            status |= {"status": "required", "reason": reason}
        numbers = {key: value for key, value in last.correction.items() if isinstance(value, float)}
        age_h = (now_s - last.made_s) / 3600
        status |= {
            "age_h": age_h,
            "uses": last.uses,
            "chart": ledger.metrology.charts.get(device),
            **numbers,
        }
    return status
