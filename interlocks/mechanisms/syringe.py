"""Syringe pumps: with a valve to refill through, or with a barrel that is loaded by hand."""

from dataclasses import dataclass, field, replace
from functools import cache, partial
from math import ceil, floor
from typing import NamedTuple

from interlocks.access import cannot_enter
from interlocks.circumstances import Circumstances
from interlocks.footprint import Doing, Footprint
from interlocks.ledger import Ledger
from interlocks.ledger.part import Part
from interlocks.ledger.renaming import Renaming, rekeyed
from interlocks.liquids.contents import EMPTY
from interlocks.mechanisms.base import Mechanism, out_of_range, unknown_position, unsound
from interlocks.mechanisms.gantry import Head
from interlocks.mechanisms.speeds import rate_at, speed_limits
from interlocks.metrology.plunger import FINE_STEPS, delivered_ul, largest_stroke_nl, steps_for
from interlocks.plumbing.capacity import runs_dry
from interlocks.plumbing.carry_over import film_of
from interlocks.plumbing.pouring import arrival_of, ends_a_wash
from interlocks.plumbing.tubes import tube_at
from interlocks.scene import scene_of
from protocol import events
from protocol.devices import Pump, ValvePort
from protocol.events import Amount, Began, Event, Flow
from protocol.layout import Layout, pump_of, syringe_of, tube_of
from protocol.operations import Draw, Grant, Initialise, Push
from protocol.records import Dose, Violation
from protocol.volume import microlitres, nanolitres, spoken

Stroke = Draw | Push | Initialise

# A rough figure, as station.toml gives no speed for it.
_VALVE_TURN_S = 0.25


class Flush(NamedTuple):
    """What a pump has been sending down one of its tubes since it last changed liquid or tube."""

    source: str
    port: ValvePort | None = None
    pushed_nl: int = 0


@dataclass
class Syringes(Part):
    plungers: dict[str, int] = field(default_factory=dict)
    """In steps, for the pumps that are initialised."""
    flushes: dict[str, Flush] = field(default_factory=dict)

    def fold(self, event: Event, ledger: Ledger, now_s: float) -> None:
        match event:
            case events.Started() | events.Stopped():
                self.plungers.clear()
            case events.Ended() if ledger.stop:
                self.plungers.clear()
            case events.DeviceLost():
                self.plungers.pop(event.device, None)
            case events.VesselsSet():
                for pump in filter(None, map(pump_of, event.vessels)):
                    self.flushes.pop(pump, None)

    def rename(self, new: Renaming) -> None:
        self.plungers = rekeyed(self.plungers, new.device)
        flushes = {
            k: each._replace(source=new.vessel(each.source)) for k, each in self.flushes.items()
        }
        self.flushes = rekeyed(flushes, new.device)


def _footprint(pump: str, is_metered: bool) -> Footprint:
    return Footprint(pump, Doing.ACTUATING, needs_calibration=is_metered)


def _amount_of(stroke: Draw | Push, pump: Pump) -> Amount:
    volume = stroke.volume_nl
    slack = pump.error_nl(volume)
    if stroke.calibrated:
        return Amount(volume, volume, slack)
    nominal, error = stroke.steps * pump.resolution_ul * 1000, pump.max_error_percent / 100
    return Amount(floor(nominal * (1 - error)), ceil(nominal * (1 + error)), slack)


def _gain(push: Push, pump: Pump) -> float:
    if not push.calibrated:
        return 1 + pump.max_error_percent / 100
    return microlitres(push.volume_nl) / (push.steps * pump.resolution_ul) if push.steps > 0 else 1


class SyringeMechanism(Mechanism[Stroke]):
    operations = (Draw, Push, Initialise)
    part = Syringes

    def __init__(self, layout: Layout) -> None:
        super().__init__(layout)
        self._tube_at = cache(partial(tube_at, layout=layout))
        self._inlet_at = cache(partial(tube_at, layout=layout, inward=True))
        self._footprint = cache(_footprint)

    def footprint(self, operation: Stroke, ledger: Ledger, given: Circumstances) -> Footprint:
        is_metered = not isinstance(operation, Initialise) and operation.calibrated
        return self._footprint(operation.device, is_metered)

    def limits(self, operation: Stroke, ledger: Ledger, given: Circumstances) -> Violation | None:
        pump = self.layout.pumps[operation.device]
        if not isinstance(operation, Initialise):
            return self._stroke_limits(operation, pump, ledger, given)
        if given.grant is not Grant.SERVICE or self._role(operation.target) != "waste":
            return unsound("A pump is initialised only by a technician, into waste.")
        return self._leads_to(pump, operation.target, operation.port, ledger, draws=False)

    def flows(self, operation: Stroke, ledger: Ledger) -> tuple[Flow, ...]:
        pump = self.layout.pumps[operation.device]
        if isinstance(operation, Draw):
            return (self._draw(operation, pump, ledger),)
        if isinstance(operation, Push):
            return (self._push(operation, pump, ledger),)
        return self._expel(operation, pump, ledger)

    def at_rate(self, operation: Stroke, rate_ul_s: float, ledger: Ledger) -> Stroke:
        if not isinstance(operation, Push):
            return operation
        gain = _gain(operation, self.layout.pumps[operation.device])
        return replace(operation, speed_ul_s=rate_ul_s / gain)

    def doses(
        self, operation: Stroke, began: Began, ledger: Ledger, *, done: bool
    ) -> tuple[Dose, ...]:
        if not (isinstance(operation, Push) and operation.calibrated):
            return ()
        name, liquid = operation.device, arrival_of(began.flows[0], ledger)
        stepped_ul = delivered_ul(ledger, name, self.layout.pumps[name], operation.steps)
        return (
            Dose(
                began.step,
                name,
                operation.target,
                microlitres(operation.volume_nl),
                stepped_ul if done else None,
                liquid.lots_by_reagent(),
            ),
        )

    def duration_s(self, operation: Stroke, ledger: Ledger) -> float:
        if isinstance(operation, Initialise):
            return 0.0
        pump = self.layout.pumps[operation.device]
        chosen = operation.speed_ul_s if isinstance(operation, Push) else None
        return operation.steps * pump.resolution_ul / (chosen or pump.flow_ul_s) + _VALVE_TURN_S

    def unhomed(self, ledger: Ledger) -> list[str]:
        valved = [name for name, pump in self.layout.pumps.items() if pump.inlets]
        return [name for name in valved if name not in ledger.of(Syringes).plungers]

    def make_ready(self, ledger: Ledger) -> None:
        ledger.of(Syringes).plungers = dict.fromkeys(self.layout.pumps, 0)
        ledger.vessels.contents |= dict.fromkeys(map(syringe_of, self.layout.pumps), EMPTY)

    def metered_steps(self, operation: Stroke) -> int:
        return 0 if isinstance(operation, Initialise) else operation.steps

    @staticmethod
    def carry_out(operation: Stroke, ledger: Ledger, now_s: float, action: str) -> None:
        syringes, name = ledger.of(Syringes), operation.device
        flush = syringes.flushes.get(name)
        if isinstance(operation, Draw):
            syringes.plungers[name] = operation.steps
            if flush is None or flush.source != operation.source:
                syringes.flushes[name] = Flush(operation.source)
        elif isinstance(operation, Push):
            if flush:
                pushed_nl = operation.volume_nl + flush.pushed_nl * (flush.port == operation.port)
                syringes.flushes[name] = Flush(flush.source, operation.port, pushed_nl)
            if name in syringes.plungers:
                syringes.plungers[name] = 0
            _note_push(operation, ledger, action)
        else:
            syringes.plungers[name] = 0
            ledger.vessels.contents.setdefault(syringe_of(name), EMPTY)

    @staticmethod
    def leave_in_doubt(operation: Stroke, ledger: Ledger, now_s: float, action: str) -> None:
        syringes, name = ledger.of(Syringes), operation.device
        if isinstance(operation, Push):
            _note_push(operation, ledger, action)
        syringes.plungers.pop(name, None)
        syringes.flushes.pop(name, None)
        ledger.vessels.wash_strokes.pop(syringe_of(name), None)

    def _role(self, vessel: str) -> str:
        return self.layout.vessels[vessel].role

    def _stroke_limits(
        self, stroke: Draw | Push, pump: Pump, ledger: Ledger, given: Circumstances
    ) -> Violation | None:
        name, draws, plungers = (
            stroke.device,
            isinstance(stroke, Draw),
            ledger.of(Syringes).plungers,
        )
        vessel = stroke.source if isinstance(stroke, Draw) else stroke.target
        if pump.inlets and name not in plungers:
            return unknown_position(name)
        if not stroke.calibrated:
            discards = not draws and self._role(vessel) == "waste"
            on_trial = given.grant is Grant.SERVICE and (draws or self._role(vessel) == "cup")
            if not (discards or on_trial):
                return unsound(f"{name} may dose uncalibrated only into the cup or waste.")
        if draws or pump.barrel:
            problem = _metering_limits(stroke, pump, ledger)
        else:
            held = ledger.contents(syringe_of(name)).total
            as_drawn = not stroke.calibrated or held.low == held.high == stroke.volume_nl
            whole = stroke.steps == plungers[name] and as_drawn
            problem = None if whole else unsound(f"{name} must push just what it drew.")
        if problem is None and isinstance(stroke, Push) and stroke.speed_ul_s is not None:
            problem = speed_limits(stroke.speed_ul_s, name, _gain(stroke, pump), self.layout)
        problem = problem or self._leads_to(pump, vessel, stroke.port, ledger, draws=draws)
        if problem is None and isinstance(stroke, Draw) and vessel not in pump.inlets:
            return self._stays_under(stroke, pump, ledger)
        return problem

    def _stays_under(self, dip: Draw, pump: Pump, ledger: Ledger) -> Violation | None:
        """A tip that came out of the liquid would draw air, and the ledger would be wrong."""
        position = ledger.of(Head).position_mm
        assert pump.nozzle and position
        held, drawn = ledger.contents(dip.source), _amount_of(dip, pump)
        below = scene_of(self.layout, ledger).clearance.out_of_reach_nl(
            pump.nozzle, dip.source, position
        )
        spare = held.total.low - held.error_nl(held.total) - drawn.slack - below
        return runs_dry(dip.source, drawn.high, spare)

    def _leads_to(
        self, pump: Pump, vessel: str, port: ValvePort, ledger: Ledger, *, draws: bool
    ) -> Violation | None:
        if (pump.inlets if draws else pump.outlets).get(vessel) == port:
            return None
        if pump.nozzle and port == pump.nozzle_port:
            if violation := cannot_enter(vessel, self.layout, ledger):
                return violation
            if (position := ledger.of(Head).position_mm) is None:
                return unknown_position(self.layout.gantry_name)
            clearance = scene_of(self.layout, ledger).clearance
            if clearance.is_over(pump.nozzle, vessel, position, dipped=draws):
                return None
            if unfit := clearance.why_unfit(pump.nozzle, vessel, position):
                return unfit
        return unsound(f"Port {port} would not lead to {vessel}.")

    def _draw(self, draw: Draw, pump: Pump, ledger: Ledger) -> Flow:
        syringe, liquid = syringe_of(draw.device), ledger.contents(draw.source)
        dips, carry_over_nl = draw.source not in pump.inlets, nanolitres(pump.carry_over_ul)
        return Flow(
            syringe,
            _amount_of(draw, pump),
            draw.source,
            dips=dips,
            carry_over_nl=carry_over_nl,
            dips_stock=dips and self._role(draw.source) == "source",
            tube=self._inlet_at(draw.device, draw.port),
            film_nl=film_of(syringe, liquid, carry_over_nl, ledger.vessels)
            if carry_over_nl
            else None,
            rounding_nl=_rounding_nl(draw, pump, ledger),
        )

    def _push(self, push: Push, pump: Pump, ledger: Ledger) -> Flow:
        role, tube = self._role(push.target), self._tube_at(push.device, push.port)
        rate_ul_s = rate_at(push.speed_ul_s, push.device, _gain(push, pump), self.layout)
        if pump.barrel:
            return Flow(
                push.target,
                _amount_of(push, pump),
                pump.barrel,
                makes_sample=role == "sample",
                may_be_air=not push.calibrated and role == "waste",
                tube=tube,
                rounding_nl=_rounding_nl(push, pump, ledger),
                rate_ul_s=rate_ul_s,
            )
        syringe = syringe_of(push.device)
        held = ledger.contents(syringe)
        washes = (
            role == "waste"
            # A fixed tube to waste would leave the nozzle as dirty as it was.
            and (pump.nozzle is None or push.port == pump.nozzle_port)
            and {reagent for reagent, part in held.parts.items() if part.low} == {pump.wash_with}
            and push.steps * 2 >= pump.stroke_steps
        )
        return Flow(
            push.target,
            held.total,
            syringe,
            empties=True,
            makes_sample=role == "sample",
            may_be_air=not push.calibrated,
            wash_cycles=pump.wash_strokes if washes else 0,
            tube=tube,
            rate_ul_s=rate_ul_s,
        )

    def _expel(self, initialise: Initialise, pump: Pump, ledger: Ledger) -> tuple[Flow, ...]:
        syringe, target = syringe_of(initialise.device), initialise.target
        tube = self._tube_at(initialise.device, initialise.port)
        if syringe in ledger.vessels.contents:
            held = ledger.contents(syringe).total
            flow = Flow(target, held, syringe, empties=True, may_be_air=True, tube=tube)
            return (flow,) if held.high else ()
        # The station has never seen this syringe empty: it may be full of any of its reagents.
        full = Amount(0, nanolitres(pump.syringe_ul * (1 + pump.max_error_percent / 100)))
        reagents = {self.layout.vessels[inlet].holds for inlet in pump.inlets} - {None}
        return tuple(
            Flow(target, full, reagent=reagent, empties=True, tube=tube)
            for reagent in sorted(reagents, key=str)
        )


def _metering_limits(stroke: Draw | Push, pump: Pump, ledger: Ledger) -> Violation | None:
    name, volume = stroke.device, stroke.volume_nl
    if volume < nanolitres(pump.min_dose_ul):
        return out_of_range(
            f"{spoken(volume)} is below {name}'s least dose, {pump.min_dose_ul:g} µL.",
            f"Ask for 0, or for at least {pump.min_dose_ul:g} µL.",
            microlitres(volume),
            pump.min_dose_ul,
        )
    if not 0 < stroke.steps <= pump.stroke_steps:
        most = largest_stroke_nl(ledger, name, pump)
        return out_of_range(
            f"{spoken(volume)} is more than a stroke of {name}.",
            f"Ask for at most {spoken(most)}.",
            microlitres(volume),
            microlitres(most),
        )
    if stroke.calibrated and stroke.steps != steps_for(ledger, name, pump, volume):
        return unsound(f"The stroke does not match {name}'s calibration.")
    if ledger.of(Syringes).plungers.get(name) or (pump.barrel and isinstance(stroke, Draw)):
        return unsound(f"{name} cannot draw now.")
    return None


def _rounding_nl(stroke: Draw | Push, pump: Pump, ledger: Ledger) -> int:
    if not stroke.calibrated or stroke.steps > FINE_STEPS:
        return 0
    return nanolitres(delivered_ul(ledger, stroke.device, pump, stroke.steps)) - stroke.volume_nl


def _note_push(push: Push, ledger: Ledger, action: str) -> None:
    if push.calibrated:
        ledger.metrology.count_use(push.device)
        ledger.metrology.rely_on([push.device], action)
    began = ledger.work.in_flight.get(action)
    if began and began.flows and began.flows[0].tube is None:
        # Flows that 1.0 stored name no tube, but their liquid went through one.
        flow, tube = began.flows[0], tube_of(push.device, push.port)
        held, pushed = ledger.contents(tube), ledger.contents(flow.source or "")
        left = frozenset() if ends_a_wash(ledger.vessels, flow) else held.traces
        ledger.vessels.contents[tube] = held._replace(traces=left | pushed.traces)


MECHANISM = SyringeMechanism
