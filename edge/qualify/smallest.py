"""The smallest thing that each kind of device can be asked to do."""

import math
from collections.abc import Mapping
from dataclasses import dataclass, field
from fnmatch import fnmatchcase
from typing import Any

JOG_MM = 1.0
LEASE_S = 120.0
IN_A_LINE = ("continuous_pump", "selector")
_SHARE_OF_RANGE = 0.01

Table = Mapping[str, Any]


@dataclass(frozen=True)
class Trial:
    words: str
    step: dict[str, Any]
    homed_first: list[str] = field(default_factory=list)
    sources: list[str] = field(default_factory=list)
    """Vessels whose levels must have been recorded."""


@dataclass(frozen=True)
class Choice:
    """What a technician may give in place of the least."""

    control: str | None = None
    value: float | None = None


def smallest_trial(name: str, described: Table, state: Table, choice: Choice) -> Trial | None:
    """None for a device that only gives readings."""
    device = described["devices"][name]
    gantry = [other for other, each in described["devices"].items() if each["kind"] == "gantry"]
    if device["controls"]:
        return _setting(name, device, state, choice)
    if name in gantry:
        low, high = device["travel_mm"]["x"]
        dx_mm = -JOG_MM if device["home_mm"][0] > (low + high) / 2 else JOG_MM
        return Trial(f"Move the head {dx_mm:+g} mm along x", {"do": "jog", "dx_mm": dx_mm}, gantry)
    if device["kind"] == "pump":
        volume_ul, sources = device["min_dose_ul"], list(device["inlets"]) or [device["barrel"]]
        return Trial(
            f"Pump {volume_ul:g} µL from {', '.join(sources)} into waste",
            {"do": "prime", "device": name, "volume_ul": volume_ul},
            [*(gantry if device["nozzle"] else []), name],
            sources,
        )
    if device["kind"] in IN_A_LINE:
        return _least_run(name, described)
    if "dark" in device["senses"]:
        return Trial("Take one scan with the lamp off", {"do": "dark_scan", "device": name})
    if "image" in device["measures"]:
        words = "Park the head and take a picture" if gantry else "Take a picture"
        return Trial(words, {"do": "measure", "kind": "image", "device": name}, gantry)
    is_calibrated = state["calibration"].get(name, {}).get("status") != "required"
    offered = [{"kind": kind} for kind in device["measures"]]
    offered += ({"kind": "reading", "reading": each} for each in device["measurements"])
    for what in offered if is_calibrated else ():
        step = {"do": "measure", **what, "device": name}
        if device["kind"] == "reader" or ("reading" in what and device.get("vessels")):
            served = (each for each in described["vessels"] if fnmatchcase(each, device["vessels"]))
            step["vessel"] = next(served)
        return Trial(f"Measure the {what.get('reading', what['kind'])} once", step)
    return None


def _least_run(name: str, described: Table) -> Trial | None:
    """A selector is turned only by its pump's work."""
    devices, vessels = described["devices"], described["vessels"]
    pumps = {each: it for each, it in devices.items() if it["kind"] == "continuous_pump"}
    pump = next(each for each, it in pumps.items() if name in (each, it["inlet"], it["outlet"]))
    inlets, outlets = (
        list(devices[end]["ports"]) if devices.get(end, {}).get("kind") == "selector" else [end]
        for end in (devices[pump]["inlet"], devices[pump]["outlet"])
    )
    sources = [each for each in inlets if vessels[each]["holds"]]
    if not (sources and any(vessels[each]["role"] == "waste" for each in outlets)):
        return None
    volume_ul = devices[pump]["min_dose_ul"]
    words = f"Pump {volume_ul:g} µL from {', '.join(sources)} into waste"
    return Trial(words, {"do": "prime", "device": pump, "volume_ul": volume_ul}, [], sources)


def _setting(name: str, device: Table, state: Table, choice: Choice) -> Trial:
    key = choice.control or next(iter(device["controls"]))
    control = device["controls"][key]
    low, high = control["minimum"], control["maximum"]
    step = control["resolution"] or (high - low) * _SHARE_OF_RANGE
    if device["kind"] == "heater" and key == "celsius":
        # Its own temperature, since the lowest setpoint is a long way for one that also cools.
        low, high = max(low, device["min_celsius"]), min(high, device["max_celsius"])
        wanted = math.floor(state["sensors"][f"{name}.temperature"]["value"] or 0)
    else:
        wanted = step if high > 0 else -step
    if grid := control["resolution"]:
        low, high = math.ceil(low / grid - 1e-9) * grid, math.floor(high / grid + 1e-9) * grid
        wanted = round(wanted / grid) * grid
    if choices := [each for each in control["choices"] if low <= each <= high]:
        wanted = min(choices, key=lambda each: abs(each - wanted))
    value = round(min(max(wanted, low), high), 9) if choice.value is None else choice.value
    return Trial(
        f"Set {key} to {value:g} {control['unit']}".strip() + f", for at most {LEASE_S:g} s",
        {"do": "set", "device": name, "control": key, "value": value, "lease_s": LEASE_S},
    )
