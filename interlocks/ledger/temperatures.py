"""What each heater has been set to, and the warmth that vessels have taken away from one."""

from dataclasses import dataclass, field
from typing import TYPE_CHECKING

from interlocks.ledger.deck import Deck
from interlocks.ledger.part import Part
from interlocks.ledger.renaming import Renaming, rekeyed
from interlocks.liquids.warmth import UNTOUCHED, Warmth
from protocol import events
from protocol.events import Event, Flow
from protocol.heating import Heating
from protocol.layout import pump_of

if TYPE_CHECKING:
    from interlocks.ledger import Ledger

Span = tuple[float, float]


def _wells_of(name: str) -> str:
    """The key for all the wells of this labware, or of this well's."""
    return name.partition("/")[0] + "/"


def sources_under(vessel: str, heating: Heating, deck: Deck) -> list[str]:
    """Those that it stands on, or may. `vessel` may also be a whole labware that can move."""
    labware = vessel.partition("/")[0]
    where = deck.whereabouts(labware, home) if (home := heating.homes.get(labware)) else None
    return [
        name
        for name, source in heating.sources.items()
        if vessel in source.vessels
        or (where and source.sites and not (where.spots and source.sites.isdisjoint(where.sites)))
    ]


@dataclass
class Temperatures(Part):
    heating: Heating = field(default_factory=Heating)
    """As at the last start. While it has no sources, nothing is followed."""
    on: dict[str, dict[str, Span]] = field(default_factory=dict)
    """By device and control: the lowest and the highest that it may be set to."""
    past: dict[str, Warmth] = field(default_factory=dict)
    """By device."""
    kept: dict[str, Warmth] = field(default_factory=dict)
    """By vessel, or for all the wells of a labware."""
    everywhere: Warmth = UNTOUCHED
    """What any heater or sample may have had, in a part of the journal that was lost."""
    was_lost: bool = False
    ahead_s: float = 0.0
    """0 except in a rehearsal, where it is the time that is sure to have gone by."""

    def of_source(self, device: str, now_s: float) -> Warmth:
        warmth = self.past.get(device, UNTOUCHED)
        for span in self.on.get(device, {}).values():
            warmth = warmth.plus(Warmth.at(*span, now_s + self.ahead_s))
        return warmth.plus(self.everywhere)

    def own(self, vessel: str) -> Warmth:
        """Without what it stands on now."""
        warmth = self.kept.get(vessel, UNTOUCHED)
        if self.everywhere.hot and not (vessel in self.heating.unsampled or pump_of(vessel)):
            warmth = warmth.plus(self.everywhere)
        return warmth.plus(self.kept.get(_wells_of(vessel), UNTOUCHED))

    def of_vessel(self, vessel: str, deck: Deck, now_s: float) -> Warmth:
        warmth = self.own(vessel)
        for device in sources_under(vessel, self.heating, deck):
            warmth = warmth.plus(self.of_source(device, now_s))
        return warmth

    def switch(
        self, device: str, control: str, value: float | None, now_s: float, *, certain: bool = True
    ) -> None:
        source = self.heating.sources.get(device)
        self._remember(device, now_s)
        settings = dict(self.on.pop(device, {}))
        last = settings.pop(control, None)
        if source and value is not None and control in source.controls:
            stated = source.controls[control]
            ends = [value if stated is None else stated, *(last if last and not certain else ())]
            settings[control] = (min(ends), max(ends))
        if settings:
            self.on[device] = settings

    def lift(self, labware: str, deck: Deck, now_s: float) -> None:
        """It is about to be somewhere else, and keeps the warmth of where it was."""
        for device in sources_under(labware, self.heating, deck):
            self._take(_wells_of(labware), self.of_source(device, now_s))

    def brought_by(self, flow: Flow, ledger: "Ledger", now_s: float) -> Warmth:
        """Asked before it is poured."""
        if not (self.on or self.past or self.kept) or flow.source is None:
            return UNTOUCHED
        if not (flow.amount.high or (flow.empties and ledger.contents(flow.source).total.high)):
            return UNTOUCHED
        warmth = self.of_vessel(flow.source, ledger.deck, now_s)
        for tube in flow.tubes:
            warmth = warmth.plus(self.own(tube.name))
        return warmth

    def pour(self, flow: Flow, ledger: "Ledger", now_s: float) -> None:
        """However little of it there is, since it is that hot where it lands."""
        if not (self.on or self.past or self.kept):
            return
        if self.kept and pump_of(flow.target) and not ledger.contents(flow.target).total.high:
            self.kept.pop(flow.target, None)  # a syringe's or tip's warmth left with its liquid
        warmth = self.brought_by(flow, ledger, now_s)
        self._take(flow.target, warmth)
        for tube in flow.tubes:
            if tube.hold_up_nl:
                self._take(tube.name, warmth)

    def fold(self, event: Event, ledger: "Ledger", now_s: float) -> None:
        match event:
            case events.Started():
                self._start(event.heating, ledger.deck, now_s)
            case events.JournalLost() | events.Restored():
                self.was_lost = True
            case _ if not (self.heating.sources or self.on or self.kept):
                pass
            case events.MadeSafe():
                self._remember(event.device, now_s)
                self.on.pop(event.device, None)
            case events.ControlMadeSafe():
                self.switch(event.device, event.control, None, now_s)
            case events.HeatFound():
                found = Warmth.at(event.celsius, event.celsius, now_s)
                self.past[event.device] = self.past.get(event.device, UNTOUCHED).plus(found)
            case events.Located():
                self.lift(event.labware, ledger.deck, now_s)
            case events.Settled():
                for labware, where in ledger.deck.moved.items():
                    if where.doubted_by == event.id:
                        self.lift(labware, ledger.deck, now_s)
            case events.VesselsSet() if event.fresh:
                for name in (*event.vessels, _wells_of(event.fresh.labware)):
                    self.kept.pop(name, None)

    def rename(self, new: Renaming) -> None:
        """`heating` has the new names already."""
        self.on = rekeyed(self.on, new.device)
        self.past = rekeyed(self.past, new.device, Warmth.plus)
        self.kept = rekeyed(self.kept, new.vessel, Warmth.plus)

    def _start(self, heating: Heating, deck: Deck, now_s: float) -> None:
        if heating != self.heating:
            for labware in self.heating.homes:
                self.lift(labware, deck, now_s)
            for device, source in self.heating.sources.items():
                for vessel in sorted(source.vessels):
                    self._take(vessel, self.of_source(device, now_s))
            self.heating = heating
        if self.was_lost and heating.sources:
            hottest = max(source.hottest_celsius for source in heating.sources.values())
            self.everywhere = self.everywhere.plus(Warmth.at(hottest, hottest, now_s))
        self.was_lost = False

    def _remember(self, device: str, now_s: float) -> None:
        if device in self.on:
            self.past[device] = self.of_source(device, now_s)

    def _take(self, name: str, warmth: Warmth) -> None:
        if warmth.hot:
            self.kept[name] = self.kept.get(name, UNTOUCHED).plus(warmth)
