"""What each pump has dosed since its last check, in order, and what spectra have said of it."""

from collections.abc import Container, Mapping
from dataclasses import dataclass, field
from typing import NamedTuple, TypeVar

from interlocks.ledger import Ledger
from interlocks.ledger.metrology import MAX_ACTIONS_SINCE_CHECK
from interlocks.ledger.part import Part
from interlocks.ledger.renaming import Renaming, rekeyed
from protocol import events
from protocol.events import Event, Flow
from protocol.layout import pump_of

MAX_SAMPLES = 400
"""Earlier ones are forgotten, so nothing vouches for them."""
_MAX_READINGS = 4
_UNKNOWN_SAMPLE = -1

K = TypeVar("K")
V = TypeVar("V")


class Made(NamedTuple):
    """A sample. A pump's doses are counted from 1, and its liquid rests on those in this span."""

    vessel: str
    first: int
    last: int
    readings: tuple[tuple[float, float], ...] = ()
    """Delivered over commanded and its standard deviation: the first, then the furthest out."""


class Reliance(NamedTuple):
    samples: frozenset[int] = frozenset()
    elsewhere: int = 0
    """Its last dose into anything but a sample."""


class Trail(NamedTuple):
    doses: int
    next_number: int
    made: Mapping[int, Made]
    """By a number that is never used again, for a well's name is."""
    on_bench: Mapping[str, int]
    spans: Mapping[str, tuple[int, int]]
    """For everything wet: the first and last doses that its liquid may rest on."""
    actions: Mapping[str, Reliance]


NO_TRAIL = Trail(0, 0, {}, {}, {}, {})


@dataclass
class Trails(Part):
    of_pump: dict[str, Trail] = field(default_factory=dict)

    def fold(self, event: Event, ledger: Ledger, now_s: float) -> None:
        match event:
            case events.Ended() if flows := ledger.work.flows_ended(event):
                device = ledger.work.in_flight[event.id].operation.device
                wet = {name for flow in flows for name in _wetted(flow)}
                pumps = {pump for name in wet for pump in ledger.contents(name).unchecked}
                pumps |= {p for p, t in self.of_pump.items() if not wet.isdisjoint(t.spans.keys())}
                for pump in sorted(pumps):
                    self._follow(pump, pump == device, flows, event.id, ledger)
            case events.Observed() if event.liquid:
                for pump in self.of_pump.keys() & event.liquid.unchecked:
                    trail = self.of_pump[pump]
                    number = trail.on_bench.get(event.observation["vessel"], _UNKNOWN_SAMPLE)
                    self.of_pump[pump] = _relied_on(trail, event.id, {number}, 0, ledger)
            case events.Charted():
                for pump in self.of_pump.keys() & event.deliveries:
                    self._read(pump, event.vessel, event.deliveries[pump])
            case events.VesselsSet() if event.empties:
                for pump, trail in self.of_pump.items():
                    self.of_pump[pump] = trail._replace(
                        on_bench=_without(trail.on_bench, {*event.vessels}),
                        spans=_without(trail.spans, {*event.vessels}),
                    )
            case events.Calibrated() | events.CheckPassed() | events.DriftFound():
                self.of_pump.pop(event.device, None)
            case events.JournalLost():
                self.of_pump = {}

    def rename(self, new: Renaming) -> None:
        self.of_pump = {
            pump: trail._replace(
                made={
                    number: made._replace(vessel=new.vessel(made.vessel))
                    for number, made in trail.made.items()
                },
                on_bench=rekeyed(trail.on_bench, new.vessel, lambda *_: _UNKNOWN_SAMPLE),
                spans=rekeyed(trail.spans, new.vessel, lambda *both: _joined(*both) or both[0]),
            )
            for pump, trail in rekeyed(self.of_pump, new.device, lambda *_: NO_TRAIL).items()
        }

    def _follow(
        self, pump: str, is_dosing: bool, flows: tuple[Flow, ...], action: str, ledger: Ledger
    ) -> None:
        """The flows have been poured already."""
        trail = self.of_pump.get(pump, NO_TRAIL)
        now, count = trail.doses + 1, trail.next_number
        made, on_bench, spans = dict(trail.made), dict(trail.on_bench), dict(trail.spans)
        samples, elsewhere = set(), 0
        for flow in flows:
            source, *onward = _wetted(flow)
            brought = [spans[name] for name in (source, *onward[:-1]) if name in spans]
            brought += [(now, now)] * is_dosing
            # What a stroke leaves behind rests on it as much as what it takes.
            for name in [source, *onward] if is_dosing else onward:
                spans[name] = _joined(*brought, *filter(None, [spans.get(name)])) or (0, now)
            if pump not in ledger.contents(flow.target).unchecked:
                continue
            if flow.makes_sample:
                if flow.target not in on_bench:
                    on_bench[flow.target], count = count, count + 1
                    made[count - 1] = Made(flow.target, 0, now)
                samples.add(on_bench[flow.target])
            elif is_dosing and not pump_of(flow.target):
                elsewhere = now
        for name in {name for flow in flows for name in _wetted(flow)}:
            if (number := on_bench.get(name, _UNKNOWN_SAMPLE)) in made:
                first, last = spans.get(name, (0, now))
                made[number] = made[number]._replace(first=first, last=last)
            if pump not in ledger.contents(name).unchecked:
                spans.pop(name, None)
        while len(made) > MAX_SAMPLES:
            del made[next(iter(made))]
        doses = now if is_dosing and (samples or elsewhere) else trail.doses
        trail = Trail(doses, count, made, on_bench, spans, trail.actions)
        if samples or elsewhere:
            trail = _relied_on(trail, action, samples, elsewhere, ledger)
        self.of_pump[pump] = trail

    def _read(self, pump: str, vessel: str, reading: tuple[float, float]) -> None:
        trail = self.of_pump[pump]
        if made := trail.made.get(number := trail.on_bench.get(vessel, _UNKNOWN_SAMPLE)):
            first, *others = *made.readings, reading
            others.sort(key=lambda each: -abs(each[0] - 1) / each[1])
            read = made._replace(readings=(first, *others)[:_MAX_READINGS])
            self.of_pump[pump] = trail._replace(made={**trail.made, number: read})


def _wetted(flow: Flow) -> list[str]:
    """From the source, which is "" for an addition by hand, to the target."""
    return [flow.source or "", *(tube.name for tube in flow.tubes), flow.target]


def _joined(*spans: tuple[int, int]) -> tuple[int, int] | None:
    return (min(first for first, _ in spans), max(last for _, last in spans)) if spans else None


def _without(table: Mapping[K, V], keys: Container[K]) -> dict[K, V]:
    return {key: value for key, value in table.items() if key not in keys}


def _relied_on(
    trail: Trail, action: str, samples: set[int], elsewhere: int, ledger: Ledger
) -> Trail:
    was = trail.actions.get(action, Reliance())
    actions = {
        **trail.actions,
        action: Reliance(was.samples | samples, max(was.elsewhere, elsewhere)),
    }
    if len(actions) > MAX_ACTIONS_SINCE_CHECK:  # one that is open would come back with no past
        actions.pop(next((a for a in actions if a not in ledger.work.open_actions), ""), None)
    return trail._replace(actions=actions)
