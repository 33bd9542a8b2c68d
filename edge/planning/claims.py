"""What a step needs to itself, and whether two actions may run beside each other.

Actions that do not clash commute, so admitting them in order says what they do when they overlap.
"""

from collections.abc import Iterable, Mapping
from typing import Any, NamedTuple

from edge.planning.steps.base import Company, StepKind
from interlocks.decide import Interlock, Rehearsed, Touch
from interlocks.footprint import Command, Doing
from protocol.devices import Camera
from protocol.layout import Layout, pump_of
from protocol.operations import NO_DEVICE

Names = frozenset[str]
Setting = tuple[tuple[str, float], ...] | None
"""What a hold keeps its device at, which other holds may share. None for any other use."""


class Claims(NamedTuple):
    turns: Names = frozenset()
    """The devices and vessels that it has to itself while a step runs."""
    kept: Names = frozenset()
    """Those that no other action may touch until it is done with them."""
    settings: frozenset[tuple[str, Setting]] = frozenset()
    """The devices whose controls it sets or relies on."""
    yet_to_set: Names = frozenset()
    """Those that it has still to switch on, which will change the vessels that stand on them."""
    held: Names = frozenset()
    hindered: Names = frozenset()
    """The devices and vessels whose work a rule will refuse, once its hold has switched on."""
    is_alone: bool = False

    def clashes_with(self, other: "Claims", served: Mapping[str, Names]) -> bool:
        return self._bars(other, served) or other._bars(self, served)

    def _bars(self, other: "Claims", served: Mapping[str, Names]) -> bool:
        if self.is_alone and (other.turns or other.kept or other.settings):
            return True
        if not (self.kept.isdisjoint(other.kept) and self.kept.isdisjoint(other.turns)):
            return True
        if not self.hindered.isdisjoint(other.turns):
            return True
        for device, setting in self.settings:
            if theirs := {each for name, each in other.settings if name == device}:
                if setting is None or theirs != {setting}:
                    return True
            elif served.get(device, frozenset()) & (
                other.kept if device in self.yet_to_set else other.held
            ):
                return True
        return False


def together(claims: Iterable[Claims]) -> Claims:
    *sets, alone = zip(Claims(), *claims, strict=True)
    return Claims._make([*(frozenset[Any]().union(*each) for each in sets), any(alone)])


def claims_of(
    step: Rehearsed, kind: StepKind[Any], vessel: str | None, holder: str | None
) -> Claims:
    interlock, layout, footprints = kind.interlock, kind.layout, step.footprints
    devices = {each.device for each in footprints if each.doing is not Doing.WAITING} - {""}
    commands = [(each.device, each.command) for each in footprints if each.command]
    commanded = frozenset(device for device, _ in commands)
    controlled = commanded | {
        each.device for each in footprints if each.doing in (Doing.WAITING, Doing.SWITCHING_OFF)
    } - {""}
    # Whether a step moves the head depends on where the last one left it.
    if layout.gantry and (commands or any(_needs_the_head(each, interlock) for each in devices)):
        devices.add(layout.gantry_name)
    named = {name for each in footprints for name in each.vessels} | ({vessel} if vessel else set())
    if holder:
        named |= {name for name, place in layout.vessels.items() if holder in (name, place.labware)}
    kept = named | {
        name for name, touch in step.touched.items() if not _commutes(name, touch, interlock)
    }
    kept |= {name for name in devices & layout.lines.keys() if _minds_order(name, layout)}
    turns = devices.union(step.touched, named)
    values = tuple((command.control, command.value) for _, command in commands)
    # A setting that is left on can make a sensor rule refuse anybody's work.
    hindered = _hindered_by(commands, interlock)
    is_alone = (
        kind.company is Company.NONE
        or bool(hindered and not kind.stands_aside)
        # A lid on the deck changes where the head may go.
        or bool(layout.gantry and (holder in layout.solids or holder in layout.homes))
    )
    return Claims(
        frozenset(turns),
        frozenset(kept | devices if kind.company is Company.ON_OTHER_DEVICES else kept),
        frozenset((device, values if kind.stands_aside else None) for device in controlled),
        commanded,
        frozenset(named if kind.stands_aside else ()),
        hindered,
        is_alone,
    )


def _hindered_by(commands: Iterable[tuple[str, Command]], interlock: Interlock) -> Names:
    names = set[str]()
    for device, command in commands:
        for check in interlock.book.checks:
            reads_it = any(sensor.partition(".")[0] == device for sensor in check.sensors)
            if reads_it and check.agreeable(command.value) != command.value:
                names.update(check.devices, check.vessels)
    return frozenset(names.union(interlock.layout.vessels) if NO_DEVICE in names else names)


def _needs_the_head(device: str, interlock: Interlock) -> bool:
    spec = interlock.layout.devices[device]
    return isinstance(spec, Camera) or getattr(spec, "nozzle", None) is not None


def _minds_order(pump: str, layout: Layout) -> bool:
    """What a run leaves in the line decides the next one's flush, or reaches the next vessel."""
    line = layout.lines[pump]
    is_shared = not line.wastes and len(line.outlets) > 1
    return is_shared or len(line.inlets) > 1 or not line.stocks


def _commutes(vessel: str, touch: Touch, interlock: Interlock) -> bool:
    """Draws from a bottle and additions to a waste come to the same in any order. So does work by
    a pipette, which takes a fresh tip, or by a pump that only ever has one liquid."""
    layout, (adds, traces) = interlock.layout, touch
    if doser := pump_of(vessel):
        stocks = layout.stocks_of(doser) if doser in layout.dosers else ()
        liquids = traces.union(layout.vessels[each].holds or "" for each in stocks)
        return doser in layout.pipettes or len(liquids) <= 1
    checks = interlock.book.on_change.get(vessel, ())
    is_sample = layout.vessels[vessel].role == "sample"
    return not (is_sample or (adds and any(check.minds_order for check in checks)))
