"""The costliest parameters known for every method, on the colour example.

`admissible` ones pass validation, though the station may then refuse them or say "not now".
`FRESH` in a request stands for an id that has not been used.
"""

import json
from dataclasses import dataclass
from functools import cache
from typing import Any

FRESH = "@fresh-id@"
# What `benchmarks.share` puts in the journal first.
LARGE_ACTION, LONG_ACTION, OPEN_ACTION, LARGE_RUN = "large", "long", "open-xxxxx", "large-run"
REPORTED_RUN = "reported-run"
ARTIFACT = "a" * 64

Params = dict[str, Any]

# One character past the basic plane makes Python keep four bytes for each of the others.
TEXT = "🧪" + "x" * 3999
WELLS = [f"plate/{row}{column}" for row in "ABCDEFGH" for column in range(1, 11)]
NAMES = [f"r{number}" for number in range(32)]
SMALL_MIX = {"water": 5, "red": 1, "green": 1, "blue": 1}

# Each dose adds its own error, so these wells' colours are as uncertain as any can be.
SMALL_MIXES = [
    {"do": "mix", "to": well, "recipe_ul": SMALL_MIX} for well in WELLS[:16] for _ in range(30)
]
MOST_OPERATIONS = [{"do": "dispense", "reagent": "water", "to": "waste", "volume_ul": 5e4}] * 1000
MOST_TEXT = [{"do": "manual", "instruction": TEXT}] * 240
MOST_VALUES = [
    {"do": "manual", "instruction": "x", "to": "cup", "add_ul": SMALL_MIX, "results": NAMES}
] * 1000
MOST_NAMES = [{**MOST_VALUES[0], "add_ul": dict.fromkeys(NAMES, 1.5)}] * 1000
MOST_STEPS = [{"do": "wait", "seconds": 0}] * 1000
MOST_WELLS = [{"do": "measure", "kind": "colour", "vessels": ["plate/*"] * 16}] * 16
MOST_ERRORS = [dict.fromkeys(map(str, range(60)), 0) | {"do": "wait"}] * 1000

_ZONE = '[[rule]]\nname = "z{}"\nkind = "volume"\nvessels = "plate/*"\nmax_ul = 300\n'
MOST_RULES = "format = 1\n" + "".join(map(_ZONE.format, range(1000)))
RUN_RULES = "format = 1\n" + "".join(map(_ZONE.format, range(32)))
BAD_RULES = [
    "format = 1\n" + _ZONE.format(0).replace('"plate/*"', "[" + "1," * 200_000 + "]"),
    "format = 1\n" + _ZONE.format(0) + "".join(f"k{n}=1\n" for n in range(50_000)),
    "a" + ".a" * 200_000 + " = 1",
    "a = " + "[" * 200_000,
    "format = 1\n" + (_ZONE.format(0) + "k = [\n" * 3000) * 25,
]


@dataclass(frozen=True)
class Worst:
    role: str
    admissible: list[Params]
    inadmissible: tuple[Params, ...] = ()
    """Beside those that every method gets."""


_REASON, _LARGE = {"reason": TEXT}, {"id": LARGE_ACTION}
_RECORDS = [_LARGE, {"id": LONG_ACTION}]
_STEPS = (SMALL_MIXES, MOST_OPERATIONS, MOST_TEXT, MOST_VALUES, MOST_STEPS)
_RUN = {"run": FRESH, "task": "x" * 65536}

WORST: dict[str, Worst] = {
    "action.approve": Worst("safety_officer", [{**each, **_REASON} for each in _RECORDS]),
    "action.cancel": Worst("technician", [{**each, **_REASON} for each in _RECORDS]),
    "action.check": Worst(
        "observer",
        [{"steps": steps} for steps in (*_STEPS, MOST_WELLS)],
        ({"steps": MOST_ERRORS}, {"steps": MOST_NAMES}),
    ),
    "action.confirm": Worst(
        "technician", [{**_LARGE, "note": TEXT, "results": dict.fromkeys(NAMES, 1)}]
    ),
    "action.deny": Worst("safety_officer", [{**each, **_REASON} for each in _RECORDS]),
    "action.get": Worst("observer", _RECORDS),
    "action.list": Worst("observer", [{"limit": 200}]),
    "action.reconcile": Worst("technician", [{**_LARGE, **_REASON, "outcome": "done"}]),
    "action.submit": Worst(
        "coordinator",
        [
            *({"id": FRESH, "steps": s, "reasoning": "x" * 65536, "wait": True} for s in _STEPS),
            {**_LARGE, "steps": MOST_TEXT},
        ],
        ({"id": FRESH, "steps": MOST_ERRORS}, {"id": FRESH, "steps": MOST_NAMES}),
    ),
    "action.wait": Worst("observer", [*_RECORDS, *[{"id": OPEN_ACTION}] * 20]),
    "artifact.get": Worst("observer", [{"sha256": ARTIFACT}]),
    "bench.confirm": Worst("technician", [{"kind": "labware", "name": "plate", **_REASON}]),
    "bench.rename": Worst(
        "technician", [{"kind": "labware", "old": "gone", "new": "plate", **_REASON}]
    ),
    "calibration.record": Worst("technician", [{"device": "pump-red", "gain": 1, **_REASON}]),
    "camera.mark": Worst(
        "technician", [{"device": "camera", "corners_px": [[9, 9], [99, 9], [99, 99], [9, 99]]}]
    ),
    "camera.unmark": Worst("technician", [{"device": "camera"}]),
    "client.reinstate": Worst("technician", [{"client": "x" * 160, **_REASON}]),
    "device.reconnect": Worst("technician", [{"device": "camera", "trace": True}]),
    "device.trace": Worst("technician", [{"device": "camera"}]),
    "events.history": Worst(
        "observer",
        [
            *({"topic": topic, "limit": 1000} for topic in ("action", "observation", "station")),
            {"topic": "action", "event": "never", "limit": 1000},
        ],
    ),
    "events.subscribe": Worst(
        "observer",
        [{"topics": ["action", "observation", "operation", "station", "sensor"], "after": 0}],
    ),
    "files.acknowledge": Worst("safety_officer", [_REASON]),
    "frames.subscribe": Worst("observer", [{"fps": 60}, {"fps": 60, "width_px": 601}]),
    "history.search": Worst(
        "observer",
        [{"limit": 200}, {"limit": 200, "text": "x " * 100}, {"limit": 200, "text": "never"}],
    ),
    "history.timeline": Worst("observer", [{"ids": [LARGE_ACTION, LONG_ACTION] * 8}]),
    "labware.locate": Worst("technician", [{"labware": "plate", "site": "x" * 160, **_REASON}]),
    "labware.replace": Worst("technician", [{"labware": "plate", "barcode": "x" * 128, **_REASON}]),
    "lid.record": Worst("technician", [{"vessel": "plate", "covered": False, **_REASON}]),
    "offset.teach": Worst("technician", [{"labware": "plate", "offset_mm": [0, 0, 0], **_REASON}]),
    "protocol.describe": Worst("observer", [{}]),
    "rules.apply": Worst(
        "safety_officer",
        [{"text": MOST_RULES, **_REASON}],
        tuple({"text": text, **_REASON} for text in BAD_RULES),
    ),
    "rules.check": Worst(
        "safety_officer",
        [{"text": MOST_RULES, "actions": 100_000}],
        tuple({"text": text} for text in BAD_RULES),
    ),
    "rules.edit": Worst(
        "safety_officer",
        [
            {"text": MOST_RULES, "name": "z999", "keys": {"vessels": ["plate/*"] * 1000}},
            *({"text": text, "name": "z0", "keys": {"max_ul": 1}} for text in BAD_RULES),
        ],
    ),
    "rules.get": Worst("observer", [{}]),
    "rules.review": Worst(
        "safety_officer", [{"text": MOST_RULES}], tuple({"text": text} for text in BAD_RULES)
    ),
    "run.close": Worst(
        "coordinator",
        [{"run": LARGE_RUN, "claim": {"action": LONG_ACTION, "results": {"lab": [1.5] * 70_000}}}],
        ({"run": LARGE_RUN, "claim": {"action": LONG_ACTION, "results": {"lab": [""] * 70_000}}},),
    ),
    "run.history": Worst("observer", [{"run": LARGE_RUN, "limit": 200}]),
    "run.list": Worst("observer", [{"limit": 200}]),
    "run.open": Worst(
        "coordinator",
        [{**_RUN, "plan": plan, "rules": RUN_RULES} for plan in (MOST_TEXT, MOST_NAMES)],
        (
            {**_RUN, "target": {"lab": [""] * 250_000}},
            {**_RUN, "target": {"lab": [""] * 70_000}},
            {**_RUN, "plan": [{"do": ["?"] * 70}] * 1000},
            {**_RUN, "rules": "a" + ".a" * 8000 + " = 1"},
        ),
    ),
    "run.renew": Worst("coordinator", [{"run": LARGE_RUN, "max_samples": 10**6}]),
    "station.commissioning": Worst("observer", [{}]),
    "station.describe": Worst("observer", [{}]),
    "station.reset": Worst("technician", [_REASON]),
    "station.state": Worst("observer", [{}]),
    "station.stop": Worst("observer", [_REASON]),
    "technician.dismiss": Worst("technician", [{"request": 2**62, **_REASON}]),
    "technician.request": Worst("coordinator", [{"text": TEXT[:1000], "device": "camera"}]),
    "twin.agreement": Worst("observer", [{"limit": 1000}]),
    "twin.export": Worst("observer", [{}]),
    "vessel.set": Worst("technician", [{"vessel": "cup", "contents_ul": SMALL_MIX, **_REASON}]),
}

# Each HTTP route, and the costliest path that it serves. `/ws` is also every method above.
WORST_PATHS = {
    "/": "/",
    "/artifacts/{digest}": f"/artifacts/{ARTIFACT}",
    "/certificates/{seq}": "/certificates/1",
    "/console/{file}": "/console/main.js",
    "/healthz": "/healthz",
    "/metrics": "/metrics",
    "/reports/{file}": f"/reports/report.json?run={REPORTED_RUN}",
    "/ws": "/ws",
}


@cache
def _for_every_method() -> list[str]:
    """As JSON, since some are more than `json.dumps` will write."""
    values = (
        json.dumps([""] * 250_000),
        "[" + "[]," * 340_000 + "[]]",
        "[" + "{}," * 11_000 + "{}]",
        "[" + "1.5," * 79_000 + "1]",
        "[" + ",".join(["9" * 4000] * 250) + "]",
        "[" * 500 + "]" * 500,
        "[" * 10_000 + "]" * 10_000,
        '"🧪' + "," * 1_040_000 + '"',
    )
    return [
        *(f'{{"KEY":{value}}}' for value in values),
        json.dumps(dict.fromkeys(map(str, range(79_000)), 0), separators=(",", ":")),
        json.dumps({"k" * 1_000_000: 0}),
    ]


def request(method: str, params: Params | str, number: int = 1) -> str:
    if not isinstance(params, str):
        params = json.dumps(params, ensure_ascii=False, separators=(",", ":"))
    return f'{{"jsonrpc":"2.0","id":{number},"method":"{method}","params":{params}}}'


def admissible(method: str) -> list[str]:
    return [request(method, params) for params in WORST[method].admissible]


def inadmissible(method: str) -> list[str]:
    worst = WORST[method]
    key = next(iter(worst.admissible[0]), "unknown")
    general = (params.replace("KEY", key, 1) for params in _for_every_method())
    return [request(method, params) for params in (*worst.inadmissible, *general)]
