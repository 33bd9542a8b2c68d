"""A small station with round numbers, judged and folded with no process, clock or file."""

from functools import cache
from unittest.mock import patch

from interlocks.circumstances import Circumstances
from interlocks.decide import Interlock
from interlocks.fold import fold
from interlocks.ledger import Ledger
from interlocks.mechanisms.gantry import Head
from interlocks.metrology.plunger import steps_for
from interlocks.permits import Permits
from interlocks.prediction.outcomes import Outcomes
from interlocks.rulebook import RulesFile
from protocol import events
from protocol.devices import Capabilities, Control
from protocol.layout import Layout
from protocol.operations import ByHand, Draw, Initialise, Outcome, Push, Travel
from protocol.readings import SensorState
from protocol.station import StationFile
from protocol.volume import nanolitres
from tests.interlocks.verdicts import verdict

HOME = (300, 200, 150)
REAGENTS = {
    "water": {"solutes": []},
    "hcl": {"classes": ["acid"], "molar": 0.1, "solutes": [{"molar": 0.1, "charge": -1}]},
    "vinegar": {"classes": ["acid"], "molar": 0.02},
    "bleach": {"classes": ["hypochlorite"]},
    "lye": {"classes": ["base"], "solutes": [{"molar": 0.1, "charge": 1}]},
}


def box(x, y, z):
    return {"x": list(x), "y": list(y), "z": list(z)}


def _device(kind, **keys):
    return {"kind": kind, "driver": "none", "link": {"address": "none"}, **keys}


def _pump(**keys):
    """A step is 0.1 µL, and a dose of 100 µL is good to 1.1 µL."""
    sizes = {"syringe_ul": 1000, "stroke_steps": 10_000, "min_dose_ul": 1}
    return _device("pump", **sizes, tolerance_percent=1, tolerance_ul=0.1, **keys)


def _source(reagent):
    return {"role": "source", "holds": reagent, "capacity_ul": 10_000, "dead_ul": 100}


def _on_deck(x):
    return {"box_mm": box((x - 10, x + 10), (90, 110), (0, 15)), "mouth_mm": 10}


VESSELS = {
    **{f"bottle-{reagent}": _source(reagent) for reagent in REAGENTS},
    "barrel": _source("water"),
    "a": {"capacity_ul": 500},
    "b": {"capacity_ul": 500},
    "cup": {"role": "cup", "capacity_ul": 5000},
    "waste": {"role": "waste", "capacity_ul": 50_000},
    "tube": {"capacity_ul": 900, **_on_deck(50), "depth_mm": 12},
    "sink": {"role": "waste", "capacity_ul": 50_000, **_on_deck(250)},
}
DEVICES = {
    "gantry": _device(
        "gantry",
        travel_mm=box((0, 300), (0, 200), (0, 150)),
        home_mm=HOME,
        body_mm=box((-10, 30), (-10, 10), (30, 60)),
        nozzles={"first": {"offset_mm": (0, 0, 0)}, "second": {"offset_mm": (20, 0, 0)}},
    ),
    "pump": _pump(
        inlets={f"bottle-{reagent}": port for port, reagent in enumerate(REAGENTS, 1)},
        outlets={"a": 11, "b": 12, "cup": 13, "waste": 14, "barrel": 15},
    ),
    "needle": _pump(
        inlets={"bottle-water": 1},
        outlets={"waste": 2, "a": 3},
        nozzle="first",
        wash_with="water",
        carry_over_ul=0.2,
    ),
    "press": _pump(barrel="barrel", nozzle="second"),
    "heater": _device("heater", min_celsius=20, max_celsius=90),
    "shaker": _device("instrument"),
    "io": _device("instrument"),
    "reader": _device("reader", vessels="[ab]"),
}
CAPABILITIES = {
    **dict.fromkeys(DEVICES, Capabilities()),
    "heater": Capabilities({"temperature": "°C"}, {"celsius": Control("°C", 10, 120, 0.1)}),
    "shaker": Capabilities({}, {"rpm": Control("rpm", 0, 900), "tilt": Control("", -5, 5)}),
    "io": Capabilities({"fumes": "ppm"}),
    "reader": Capabilities(senses=frozenset({"dark", "light"})),
}


def layout_with(**tables):
    keys = {"reagents": REAGENTS, "vessels": VESSELS, "devices": DEVICES, **tables}
    station = StationFile.model_validate({"format": 1, "name": "small", "unguarded": True, **keys})
    return Layout(station, {}, CAPABILITIES)


usual_layout = cache(layout_with)


def without_gantry():
    return layout_with(
        devices={name: DEVICES[name] for name in ("pump", "heater")},
        vessels={name: keys for name, keys in VESSELS.items() if "box_mm" not in keys},
    )


def altered(device, **keys):
    """The usual layout, but for some keys of one device."""
    return layout_with(devices={**DEVICES, device: {**DEVICES[device], **keys}})


def rule(kind, name="rule", **keys):
    return {"name": name, "kind": kind, **keys}


def figures(violations):
    return [(found.rule, found.value, found.limit) for found in violations]


def names(violations):
    return [found.rule for found in violations]


def renamed(kind, old, new):
    return events.Renamed(kind, old, new, False, "", "technician")


def settled(fraction, action="action"):
    return events.Settled(action, "done", fraction, "", "technician")


def travel(x, y, z, inside=None):
    return Travel("gantry", (x, y, z), 100, inside)


def by_hand(vessel, **additions_ul):
    return ByHand("Add it.", vessel, tuple((k, nanolitres(v)) for k, v in additions_ul.items()))


def reading(value, quality="good", age_s=0.0, rate_per_s=None):
    return {"io.fumes": SensorState(value, quality, age_s, rate_per_s)}


def submitted(action, run=None):
    return events.Submitted(action, "queued", [], [], "planner", "coordinator", "", [], run)


def progressed(action, status):
    return events.Progressed(action, status, 0, "")


def _raise(_check, error):
    raise error


def _strictly():
    """A rule that raises refuses, which must not pass for the refusal that a test expects."""
    return patch("interlocks.decide._unanswered", _raise)


class Bench:
    """Homed and calibrated at time 0, with 10 mL in every source."""

    def __init__(self, *tables, layout=None, outcomes=None):
        rules = RulesFile.model_validate({"format": 1, "rule": list(tables)}).rule if tables else []
        self.layout = layout or usual_layout()
        self.interlock = Interlock(self.layout, rules, outcomes or Outcomes())
        self.ledger, self.permits, self.now_s = Ledger(Head(HOME)), Permits(), 0.0
        for name, place in self.layout.vessels.items():
            if place.holds:
                self.fill(name, **{place.holds: 10_000})
        for device in self.layout.calibratable:
            self.calibrate(device)
        for pump in ("pump", "needle"):
            self.note(events.Began("", 0, Initialise(pump, "waste", 1), ()))
            self.note(events.Ended("", Outcome.DONE))

    def note(self, *happenings):
        for event in happenings:
            fold(self.ledger, event, self.now_s)

    def fill(self, vessel, clean=True, **contents_ul):
        stated = {reagent: nanolitres(ul) for reagent, ul in contents_ul.items()}
        self.note(events.VesselsSet([vessel], stated, clean, None, "", "technician"))
        return self

    def calibrate(self, device, problem=None, **correction):
        self.note(events.Calibrated(device, "", correction, {}, problem, "technician"))

    def at(self, *position_mm):
        self.ledger.of(Head).position_mm = position_mm or None
        return self

    def total(self, vessel):
        return tuple(self.ledger.contents(vessel).total)

    def parts(self, vessel):
        return {name: part[:2] for name, part in self.ledger.contents(vessel).parts.items()}

    def strokes(self, source, target, volume_ul, pump="pump", calibrated=True):
        spec, volume_nl = self.layout.pumps[pump], nanolitres(volume_ul)
        size = (volume_nl, steps_for(self.ledger, pump, spec, volume_nl), calibrated)
        return (
            Draw(pump, source, spec.inlets.get(source, "output"), *size),
            Push(pump, target, spec.outlets.get(target, "output"), *size),
        )

    def dose(self, reagent, target, volume_ul):
        return self.strokes(f"bottle-{reagent}", target, volume_ul)

    def ready(self):
        """Each mechanism as commissioning would leave it."""
        self.interlock.mechanisms.make_ready(self.ledger)
        return self

    def ask(self, question, operation, *more, **keys):
        """Its mechanism alone."""
        return getattr(self.interlock.mechanisms[operation], question)(operation, *more, **keys)

    def flows(self, operation):
        return self.ask("flows", operation, self.ledger)

    def footprint(self, operation):
        return self.ask("footprint", operation, self.ledger, Circumstances(self.now_s))

    def limit(self, operation, **given):
        given = Circumstances(self.now_s, **given)
        return verdict(self.ask("limits", operation, self.ledger, given))

    def seconds(self, operation):
        """How long it takes, and may take."""
        return tuple(self.ask(each, operation, self.ledger) for each in ("duration_s", "longest_s"))

    def doses(self, operation, done=True):
        began = events.Began("action", 7, operation, self.flows(operation))
        return self.ask("doses", operation, began, self.ledger, done=done)

    def decide(self, operation, **given):
        given = Circumstances(self.now_s, **given)
        with _strictly():
            return self.interlock.decide(operation, self.ledger, given, self.permits)

    def judge(self, operation, **given):
        """As just before it is sent."""
        decision = self.decide(operation, **given)
        assert (decision.permit is None) == bool(decision.violations)
        return decision.violations

    def check(self, *operations, **given):
        """As one step at admission: the first violation of each rule."""
        given = Circumstances(self.now_s, **given)
        with _strictly():
            step = self.interlock.rehearse(operations, self.ledger.copy(), given)
        first = {}
        return [found for found in step.violations if first.setdefault(found.rule, found) is found]

    def do(self, *operations, ending=Outcome.DONE, action="action"):
        """They happen, allowed or not. `ending` is that of the last."""
        for index, operation in enumerate(operations, 1):
            flows = self.flows(operation)
            outcome = ending if index == len(operations) else Outcome.DONE
            self.note(events.Began(action, 0, operation, flows), events.Ended(action, outcome))
        return self

    def interrupt(self, *operations, action="action"):
        return self.do(*operations, ending=Outcome.UNKNOWN, action=action)

    def initialise(self, pump="pump"):
        return self.do(Initialise(pump, "waste", self.layout.pumps[pump].outlets["waste"]))
