from collections.abc import Iterable, Iterator
from dataclasses import astuple
from math import ceil, inf
from typing import Annotated, Literal, NamedTuple

from pydantic import Field

from interlocks.circumstances import Circumstances
from interlocks.footprint import Command, Footprint, Lidding, Placing
from interlocks.ledger import Ledger
from interlocks.ledger.renaming import holder_of
from interlocks.liquids.change import Change
from interlocks.liquids.contents import NOTHING, Contents
from interlocks.plumbing.tubes import unsized, unsized_tubes
from interlocks.rules.base import Check, Patterns, Rule
from interlocks.rules.hazards import Boiling, Hazard
from interlocks.rules.strictness import CEILING, FLOOR, THRESHOLD, VESSELS, Strictness
from interlocks.thermometry import Thermometry
from protocol.devices import Heater
from protocol.heating import says_what_it_heats
from protocol.layout import Layout, spoken_vessel
from protocol.model import InputError, NonNegative, Number, Reference
from protocol.names import matching
from protocol.operations import NO_DEVICE
from protocol.reagents import Celsius
from protocol.records import OfConditions, Violation
from protocol.volume import nanolitres

_EACH_A_CEILING = Strictness(
    lambda one, other: all(one.get(name, inf) <= celsius for name, celsius in other.items()),
    left_out="looser",
)
_IN_PLACE_OF_A_FLOOR = Strictness(lambda one, other: one >= other)
_UNKNOWN = ""
"""Stands for liquid that is of no reagent on record."""


class TemperatureRule(Rule):
    """Limits how hot a vessel gets, by what it holds. The lowest limit that applies is the one.
    Switching off, lowering a setpoint and taking labware off a heater are always allowed."""

    kind: Literal["temperature"]
    vessels: Annotated[Patterns, VESSELS] = "*"
    """The vessels. Syringes, tips and lines are judged too, where warm liquid meets another."""
    below_boiling_celsius: Annotated[NonNegative | None, FLOOR] = None
    """Stay this far below the lowest `boiling_celsius` present. What has none is not heated."""
    below_flash_celsius: Annotated[NonNegative | None, FLOOR] = None
    """Stay this far below the lowest `flash_celsius` present. What has none is not heated if it is
    `flammable`, or has no boiling point either."""
    ceilings_celsius: Annotated[
        Annotated[dict[Reference, Celsius], Field(min_length=1, max_length=1000)] | None,
        _EACH_A_CEILING,
    ] = None
    """The most for a vessel with even a trace of a reagent or class: `{ azide = 40 }`."""
    max_celsius: Annotated[Celsius | None, CEILING] = None
    """The most whatever it holds."""
    capped_celsius: Annotated[Celsius | None, CEILING] = None
    """The most for a vessel that is covered, or may be."""
    capped_below_boiling_celsius: Annotated[Number | None, _IN_PLACE_OF_A_FLOOR] = None
    """In place of `below_boiling_celsius`, for a vessel that is covered. Make it negative only for
    vessels that hold pressure."""
    solids_celsius: Annotated[Celsius | None, THRESHOLD] = None
    """The most for a solid with no `boiling_celsius`. Left out, such a solid is not heated."""
    trace_ul: Annotated[NonNegative | None, THRESHOLD] = None
    """The margins pass over a liquid of which there is at most this, and over residues. Left out,
    every trace counts. Each tube that carries several liquids must have its `hold_up_ul`."""

    def bind(self, layout: Layout) -> Check:
        margins = ("below_boiling_celsius", "below_flash_celsius")
        self.needs_one_of(*margins, "ceilings_celsius", "max_celsius", "capped_celsius")
        if self.capped_below_boiling_celsius is not None and self.below_boiling_celsius is None:
            raise InputError("needs below_boiling_celsius", "capped_below_boiling_celsius")
        for key in ("solids_celsius", "trace_ul"):
            if getattr(self, key) is not None and all(getattr(self, m) is None for m in margins):
                raise InputError(f"needs {' or '.join(margins)}", key)
        if self.trace_ul is not None:
            _require_known_tubes(layout)
        return TemperatureCheck(self, layout)


def _require_known_tubes(layout: Layout) -> None:
    for tube in unsized_tubes(layout):
        raise InputError(unsized(*tube), "trace_ul")


class Limit(NamedTuple):
    celsius: float
    because: str


_NO_LIMIT = Limit(inf, "")


class TemperatureCheck(Check):
    def __init__(self, rule: TemperatureRule, layout: Layout) -> None:
        super().__init__(rule)
        self.rule, self._layout, self._thermometry = rule, layout, Thermometry(layout)
        self._room, self._sources = self._thermometry.room_celsius, layout.heating.sources
        self._named = matching(rule.vessels, layout.vessels, "vessel", "vessels")
        self.vessels = self._named.union(layout.inner_vessels)
        self.devices = frozenset([*self._sources, NO_DEVICE, layout.gantry_name])
        self.sensors = frozenset(self._thermometry.sensors.values())
        self._by_holder: dict[str, list[str]] = {}
        for vessel in filter(self._named.__contains__, layout.vessels):
            self._by_holder.setdefault(holder_of(vessel).name, []).append(vessel)
        self._ceilings: dict[str, Limit] = {}
        for word, celsius in (rule.ceilings_celsius or {}).items():
            for name in layout.reagents_in(word, "ceilings_celsius"):
                limit = Limit(celsius, f"the ceiling for {name}")
                self._ceilings[name] = min(limit, self._ceilings.get(name, _NO_LIMIT))
        self._watched: tuple[int, Violation | None] = (-1, None)

    def operation(
        self, footprint: Footprint, ledger: Ledger, given: Circumstances
    ) -> Violation | None:
        if footprint.command and footprint.device in self._sources:
            return self._setting(footprint.device, footprint.command, ledger)
        if footprint.placing:
            return self._placing(footprint.placing, ledger, given)
        return self._lidding(footprint.lidding, ledger, given) if footprint.lidding else None

    def change(self, change: Change, ledger: Ledger, given: Circumstances) -> Violation | None:
        """What was there already is judged only if warm liquid joins it, so a quench is allowed."""
        vessel, thermometry = change.vessel, self._thermometry
        celsius = thermometry.highest(thermometry.of_vessel(vessel, ledger, given), ledger, given)
        is_inner = vessel not in self._named
        if is_inner and (celsius <= self._room or not change.before.total.high):
            return None
        gained = _gained(change)
        if not (change.adds or gained):
            return None
        lid = ledger.deck.is_covered(holder_of(vessel).name)
        limit_of = self._by_contents if is_inner else self._limit
        limit = limit_of(change.after, gained, lid)
        if celsius <= limit.celsius:
            celsius = thermometry.highest(change.warmth, ledger, given)
            limit = limit_of(change.after, _present(change.after), lid)
            if celsius <= max(limit.celsius, self._room):
                return None
        under = thermometry.under(vessel, ledger)
        remedy = self._cool(limit, under, ledger, given)
        found = self._too_hot(f"{spoken_vessel(vessel)} may be at", celsius, limit, remedy)
        # A reading that has since been lost does not make a dose that was cut short a breach.
        return OfConditions(*astuple(found)) if thermometry.unread(under, given) else found

    def watch(self, ledger: Ledger, given: Circumstances) -> Violation | None:
        """A new rule, or a person's record, can make a setpoint too high. The stop ends that."""
        if not (on := ledger.temperatures.on):
            return None
        if self._watched[0] != ledger.work.revision or ledger.work.revision < 0:
            found = (
                self._heating(device, max(high for _, high in settings.values()), ledger)
                for device, settings in on.items()
                if device in self._sources
            )
            self._watched = ledger.work.revision, next(filter(None, found), None)
        return self._watched[1]

    def covers(self, hazard: Hazard) -> bool:
        """`max_celsius` does so only for a liquid that is known not to boil by then."""
        if not isinstance(hazard, Boiling):
            return super().covers(hazard)
        name, ceiling = hazard.reagent, self.rule.max_celsius
        boiling = self._layout.station.reagents[name].boiling_celsius
        return hazard.vessel in self._named and (
            name in self._ceilings
            or min(self._margins(name, lid=False)) != _NO_LIMIT
            or (ceiling is not None and boiling is not None and ceiling < boiling)
        )

    def cautions(self) -> list[str]:
        layout, margin = self._layout, self.rule.below_boiling_celsius
        found = [
            f"takes {name} to heat every vessel, since it has no `vessels` and no site"
            for name in self._sources
            if not says_what_it_heats(name, layout)
        ]
        found += [
            f"has a margin of {margin:g} °C, and {name} may overshoot by {spec.band_celsius:g} °C"
            for name, spec in layout.of_kind(Heater).items()
            if margin is not None and margin < spec.band_celsius
        ]
        if self._sources and "cooling_s" not in layout.station.heat.model_fields_set:
            found.append("takes vessels to cool by half in an hour; measure `cooling_s` in [heat]")
        return found

    def _setting(self, device: str, command: Command, ledger: Ledger) -> Violation | None:
        controls = self._sources[device].controls
        if command.control not in controls:
            return None
        celsius = command.value if (stated := controls[command.control]) is None else stated
        last = ledger.temperatures.on.get(device, {}).get(command.control)
        return None if last and celsius < last[0] else self._heating(device, celsius, ledger)

    def _heating(self, device: str, celsius: float, ledger: Ledger) -> Violation | None:
        vessel, limit = self._lowest(self._warmed_by(device, ledger), ledger)
        if celsius <= (most := max(limit.celsius, self._room)):
            return None
        remedy = f"Ask for at most {most:g} °C, or take {vessel} off {device} or empty it first."
        return self._too_hot(f"{device} would take {vessel} to", celsius, limit, remedy)

    def _warmed_by(self, device: str, ledger: Ledger) -> Iterator[str]:
        """What stands on it, and what a pump is filling from there."""
        under = self._thermometry.under
        yield from sorted(self._sources[device].vessels & self._named)
        for labware in self._layout.homes:
            if device in under(labware, ledger):
                yield from self._by_holder.get(labware, ())
        for began in ledger.work.in_flight.values():
            for flow in began.flows:
                if flow.target in self._named and device in under(flow.source or "", ledger):
                    yield flow.target

    def _placing(self, placing: Placing, ledger: Ledger, given: Circumstances) -> Violation | None:
        thermometry = self._thermometry
        for device in (name for name, each in self._sources.items() if placing.site in each.sites):
            warmth = thermometry.of_source(device, ledger, given)
            celsius = thermometry.highest(warmth, ledger, given)
            vessel, limit = self._lowest(self._by_holder.get(placing.labware, ()), ledger)
            if celsius > max(limit.celsius, self._room):
                remedy = self._cool(limit, [device], ledger, given)
                return self._too_hot(f"On {device}, {vessel} could reach", celsius, limit, remedy)
        return None

    def _lidding(self, lidding: Lidding, ledger: Ledger, given: Circumstances) -> Violation | None:
        thermometry, lid = self._thermometry, ledger.deck.is_covered(lidding.holder)
        for vessel in self._by_holder.get(lidding.holder, ()):
            held = ledger.contents(vessel)
            limit = self._limit(held, _present(held), lidding.covered)
            # A lid in doubt may be either way, so this may be what lowers the limit.
            other = self._limit(held, _present(held), not lidding.covered)
            if lid is lidding.covered or limit.celsius >= other.celsius:
                continue
            warmth = thermometry.of_vessel(vessel, ledger, given)
            if (celsius := thermometry.highest(warmth, ledger, given)) > limit.celsius:
                remedy = self._cool(limit, thermometry.under(vessel, ledger), ledger, given)
                subject = f"{'Covered' if lidding.covered else 'Uncovered'}, {vessel} may be at"
                return self._too_hot(subject, celsius, limit, remedy)
        return None

    def _lowest(self, vessels: Iterable[str], ledger: Ledger) -> tuple[str, Limit]:
        worst = "", _NO_LIMIT
        for vessel in vessels:
            held, lid = ledger.contents(vessel), ledger.deck.is_covered(holder_of(vessel).name)
            limit = self._limit(held, _present(held), lid)
            stock = self._layout.vessels[vessel].holds
            if stock and vessel not in ledger.vessels.contents:  # its level was never recorded
                limit = min(limit, self._ceilings.get(stock, limit), *self._margins(stock, lid))
            if limit.celsius < worst[1].celsius:
                worst = vessel, limit
        return worst

    def _limit(self, held: Contents, reagents: Iterable[str], lid: bool | None) -> Limit:
        """`lid` is None in doubt."""
        rule, limits = self.rule, [self._by_contents(held, reagents, lid)]
        if rule.max_celsius is not None:
            limits.append(Limit(rule.max_celsius, "the most for any contents"))
        if rule.capped_celsius is not None and lid is not False:
            limits.append(Limit(rule.capped_celsius, "the most for a covered vessel"))
        return min(limits)

    def _by_contents(self, held: Contents, reagents: Iterable[str], lid: bool | None) -> Limit:
        limits = [_NO_LIMIT]
        for name in reagents:
            limits.append(self._ceilings.get(name, _NO_LIMIT))
            if not self._is_negligible(name, held):
                limits += self._margins(name, lid)
        return min(limits)

    def _is_negligible(self, name: str, held: Contents) -> bool:
        if self.rule.trace_ul is None or name == _UNKNOWN or name in held.solids:
            return False
        part = held.parts.get(name, NOTHING)
        return part.high + held.error_nl(part) <= nanolitres(self.rule.trace_ul)

    def _margins(self, name: str, lid: bool | None) -> Iterator[Limit]:
        rule, reagent = self.rule, self._layout.station.reagents.get(name)
        margin, flash_margin = rule.below_boiling_celsius, rule.below_flash_celsius
        yield _NO_LIMIT
        if margin is None and flash_margin is None:
            return
        if reagent is None:
            yield Limit(self._room, f"the room's, as {name or 'what it holds'} is not known")
            return
        boiling, flash = reagent.boiling_celsius, reagent.flash_celsius
        if flash_margin is not None and flash is not None:
            yield Limit(flash - flash_margin, f"{flash_margin:g} below the flash point of {name}")
        elif flash_margin is not None and "flammable" in reagent.classes:
            yield Limit(self._room, f"the room's, as {name} has no flash_celsius")
        if boiling is None and (margin is not None or flash is None):
            yield self._unstated(name, is_solid=reagent.is_solid)
        elif boiling is not None and margin is not None:
            if (capped := rule.capped_below_boiling_celsius) is not None and lid is not False:
                margin = capped if lid else max(capped, margin)
            side = "above" if margin < 0 else "below"
            yield Limit(
                round(boiling - margin, 6), f"{abs(margin):g} {side} the boiling point of {name}"
            )

    def _unstated(self, name: str, *, is_solid: bool) -> Limit:
        if is_solid and self.rule.solids_celsius is not None:
            return Limit(
                max(self._room, self.rule.solids_celsius), f"the most for the solid {name}"
            )
        also = ", and the rule has no solids_celsius" if is_solid else ""
        return Limit(self._room, f"the room's, as {name} has no boiling_celsius{also}")

    def _cool(self, limit: Limit, under: list[str], ledger: Ledger, given: Circumstances) -> str:
        if limit.celsius < self._room:
            return f"The room itself may be at {self._room:g} °C, so ask the safety officer."
        if unread := self._thermometry.unread(under, given):
            return f"{unread[0]} gives no good reading. Have a technician check it and its cable."
        on = ledger.temperatures.on
        for device in under:
            if any(high > limit.celsius for _, high in on.get(device, {}).values()):
                return f"Switch {device} off or set it below {limit.celsius:g} °C, and let it cool."
        every_s = self._layout.station.heat.cooling_s
        return (
            f"Wait until it has cooled to {limit.celsius:g} °C. It keeps its heat for "
            f"{every_s:g} s, and then loses half in each {every_s:g} s."
        )

    def _too_hot(self, subject: str, celsius: float, limit: Limit, remedy: str) -> Violation:
        celsius = ceil(round(celsius * 10, 6)) / 10
        message = f"{subject} {celsius:g} °C; its limit is {limit.celsius:g} °C ({limit.because})."
        return self.refuse(message, remedy, celsius, limit.celsius)


def _present(held: Contents) -> set[str]:
    return {*held.traces, *held.reagents} or ({_UNKNOWN} if held.total.high else set())


def _gained(change: Change) -> set[str]:
    before = _present(change.before)
    return {
        name
        for name in _present(change.after)
        if name not in before or change.adds_any(one := frozenset([name])) or change.enriches(one)
    }


RULE = TemperatureRule
