"""Stands in for a person at the simulated bench: does each job by hand, then confirms it.

Run it beside `stationd sim`, with a technician's token: `python technician.py`.
"""

import json
import os
import re
import sys
import urllib.request
from contextlib import suppress
from pathlib import Path
from typing import Any

from stationd_client import Client

PROBE_JOB = re.compile(r"Rinse the electrode \((\S+)\) and (?:stand it in the pH ([\d.]+)|put it)")


def bench(path: str, **body: Any) -> Any:
    url = json.loads(Path(os.environ.get("STATIOND_DIR", "."), "sim.json").read_text())["url"]
    direct = urllib.request.build_opener(urllib.request.ProxyHandler({}))
    with direct.open(url + path, json.dumps(body).encode() if body else None) as answer:
        return json.load(answer)


def weigh(job: dict[str, Any]) -> dict[str, Any]:
    """Does a part of a weighing. Returns what the technician has to say of it."""
    if job["do"] == "see_dissolved":
        bench("/hand", do="stir", vessel=job["vessel"])
        return {"dissolved": not bench("/truth")["vessels"][job["vessel"]].get("undissolved_mg")}
    if job["do"] in ("new_boat", "tip_boat"):
        bench("/hand", do=job["do"], device=job["balance"], vessel=job["vessel"])
    elif job["do"] == "weigh_out":
        is_boat = job["vessel"].endswith(":boat")
        into = {"device": job["balance"]} if is_boat else {"vessel": job["vessel"]}
        what = {"contents_mg": {job["reagent"]: job["mass_mg"]}, "from": job["from"]}
        if job["asks_for"]:  # weighed elsewhere, so the figure is known
            bench("/hand", do="weigh_out", **into, **what, error_percent=0)
            return {"actual_mg": job["mass_mg"]}
        bench(
            "/hand",
            do="weigh_out",
            **into,
            **what,
            error_percent=min(2, 50 * job["tolerance_mg"] / job["mass_mg"]),
        )
    return {}


def carry_out(station: Client, job: dict[str, Any]) -> None:
    probe = PROBE_JOB.match(job["instruction"])
    # A coordinator can write those words in a `manual` step, to have a buffer read as its sample.
    if probe and station.get(job["id"])["steps"][job["step"]]["do"] == "calibrate":
        bench("/hand", do="place_probe", device=probe[1], buffer_ph=probe[2] and float(probe[2]))
    if job["do"] == "move_labware":
        bench("/hand", do="move_labware", labware=job["labware"], to=job["to"])
    elif job["do"] in ("cover", "uncover"):
        bench("/hand", do=job["do"], vessel=job["vessel"])
    for reagent, volume_ul in job["add_ul"].items():
        bench("/hand", do="add", vessel=job["vessel"], contents_ul={reagent: volume_ul})
    truth = bench("/truth")["vessels"].get(job["vessel"], {}) if job["results"] else {}
    if unknown := [name for name in job["results"] if name not in truth]:
        print(f"Left for a person: the simulated bench has no {unknown[0]}", flush=True)
        return
    results = {name: round(truth[name], 1) for name in job["results"]}
    which = {key: job[key] for key in ("id", "step", "instruction")}
    station.call("action.confirm", **which, **weigh(job), results=results)
    print(f"Done: {job['instruction']!r}", flush=True)


def certify(station: Client) -> None:
    """A pump that reaches no balance is calibrated elsewhere."""
    for pump, figures in bench("/truth")["certificates"].items():
        if station.state()["calibration"][pump].get("gain") != figures["gain"]:
            station.call("calibration.record", device=pump, **figures, reason="simulated")


if __name__ == "__main__":
    with suppress(KeyboardInterrupt), Client() as client:
        if not client.state()["simulated"]:
            sys.exit("This station is not simulated. Only a person may confirm work on it.")
        events = client.events("action")
        certify(client)
        print("Standing in for the technician.", flush=True)
        while True:
            for waiting in client.state()["all_by_hand"]:
                carry_out(client, waiting)
            next(event for event in events if event.data.get("status") == "waiting")
